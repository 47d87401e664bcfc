#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "source/file_tree.hpp"
#include "value/value.hpp"

namespace drover::source {

/// A repository at one revision.
struct Snapshot {
  FileTreePtr tree;
  std::string revision;  ///< the commit id; empty for a folder that is read as it stands
};

struct RepositoryOptions {
  std::filesystem::path cache;  ///< holds one bare repository for each URL
  /// `--repo URL=DIR`. A bare repository is read by revision, and any other folder as its files stand.
  std::map<std::string, std::filesystem::path> mapped;
  /// A checkout that stands in for its own remote, on the branch being worked on. Empty for none.
  std::filesystem::path checkout;
};

/// Finds repositories' files. Its calls block, and are safe on any thread.
class Repositories {
 public:
  explicit Repositories(RepositoryOptions options);
  ~Repositories();

  /// Replaces the credentials with those in Argo CD's `repository` and `repo-creds` Secrets.
  void set_credentials(const std::vector<Value>& secrets);

  /// The files at a branch, tag or commit; "" means HEAD. Throws Error, with no position and no credentials.
  /// The answer, or the failure, stays the same until `refresh`, and callers that come together share one fetch.
  Snapshot open(std::string_view url, std::string_view revision);

  /// Asks the repository again. True if `open` now answers differently for a revision that was asked for.
  bool refresh(std::string_view url);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One spelling for URLs that name the same repository.
std::string normalize_url(std::string_view url);

/// The root of the Git checkout that holds `path`, or empty.
std::filesystem::path find_checkout(const std::filesystem::path& path);

}  // namespace drover::source
