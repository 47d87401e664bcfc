#pragma once

#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "source/credentials.hpp"
#include "source/repositories.hpp"

// The kinds of repository behind Repositories.
namespace drover::source {

/// A revision whose files are now on this machine.
struct Resolved {
  std::string revision;
  std::string content;  ///< differs whenever the files do
  std::function<FileTreePtr()> load;
  size_t copy = 0;  ///< differs once the files have been fetched anew, as those loaded before cannot be read
};

/// One repository. Its calls never overlap.
class Remote {
 public:
  virtual ~Remote() = default;

  /// Throws Error, which holds no credentials.
  virtual Resolved resolve(const Address& address) = 0;
  virtual Contents contents() { return {}; }
  virtual Commit commit(const Address& /*address*/) { return {}; }
  /// Makes the next `resolve` ask the repository again.
  virtual void forget() = 0;
};

struct RemoteSetup {
  std::string url;
  std::filesystem::path cache;  ///< this repository's own; it may not exist yet
  std::function<Access(std::string_view url)> access_for;
  std::function<FileTreePtr(const std::string& url, const std::string& commit)> open_submodule;
};

std::unique_ptr<Remote> git_remote(RemoteSetup setup);
/// Reads a Git repository of this machine where it lies, under the name `setup.url`.
std::unique_ptr<Remote> local_git_remote(RemoteSetup setup, const std::filesystem::path& git_folder);
/// Answers every revision with the files as they stand.
std::unique_ptr<Remote> folder_remote(const std::filesystem::path& folder, std::set<std::string> hidden = {});
/// As `git_remote`, but where the URL is a remote of the checkout, its files answer for the branch being worked on,
/// and its history for the tags and commits that it has.
std::unique_ptr<Remote> checkout_remote(RemoteSetup setup, const RepositoryOptions& options);
std::unique_ptr<Remote> helm_remote(RemoteSetup setup);
std::unique_ptr<Remote> oci_remote(RemoteSetup setup);
std::unique_ptr<Remote> file_remote(RemoteSetup setup);

/// The result or the failure of a question, so that a dead server costs one timeout however many revisions are wanted.
template <class T>
class Remembered {
 public:
  template <class Ask>
  const T& get(Ask ask) {
    if (failure_) std::rethrow_exception(failure_);
    try {
      return value_ ? *value_ : value_.emplace(ask());
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

 private:
  std::optional<T> value_;
  std::exception_ptr failure_;
};

}  // namespace drover::source
