#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover {

void PrintTo(const Value& value, std::ostream* out);
void PrintTo(const Diagnostic& diagnostic, std::ostream* out);

namespace test {

/// Parses text as the file "test.yaml", whose positions last as long as the program.
Value yaml(std::string text);
std::vector<Value> manifests(std::string text);

/// The message of what `action` throws, with its place, or "" if it returns.
std::string failure_of(const std::function<void()>& action);

/// The checkout's root.
std::filesystem::path project_folder();
/// Third parties' material beside the checkout. Tests that need it skip when it does not exist.
std::filesystem::path shared_folder();

using Files = std::map<std::string, std::string>;

/// A temporary folder with files in it.
class Folder : public TemporaryFolder {
 public:
  Folder(const Files& files = {}) { write(files); }
  void write(const Files& files) const;
};

/// A real Git repository on branch `main`.
class GitRepository : public Folder {
 public:
  explicit GitRepository(const Files& files = {});

  /// Runs git in it, and answers its output without the last line break. Throws if it fails.
  std::string git(std::vector<std::string> arguments) const;
  /// Writes the files, commits every change, and answers the commit's id.
  std::string commit(const Files& files = {}) const;
};

}  // namespace test
}  // namespace drover
