#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "source/file_tree.hpp"
#include "source/url.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::source {

/// Some files in a Git repository, a Helm repository or an OCI registry.
struct Address {
  std::string url;
  std::string revision;           ///< a branch, tag, commit, chart version, OCI digest or version range; "" means HEAD
  std::string chart;              ///< set for a chart in a Helm repository or an OCI registry
  std::string tag_prefix;         ///< what comes before the version in the tags that count
  std::string project;            ///< unlocks the credentials that are scoped to this project
  bool pass_credentials = false;  ///< also to another host that a Helm repository's index names
  bool is_file = false;           ///< the URL names one file, which is the root of the tree

  friend auto operator<=>(const Address&, const Address&) = default;
};

/// A repository at one revision. While `open` answers with the same tree object, the files are the same.
struct Snapshot {
  FileTreePtr tree;
  std::string revision;  ///< the commit id, chart version or OCI digest; empty for a folder that is read as it stands
  std::string content;   ///< for one address, differs whenever the files do
};

/// What a repository has to choose from. Each kind of repository fills its own part.
struct Contents {
  std::vector<std::string> branches;
  std::vector<std::string> tags;
  std::map<std::string, std::vector<std::string>> charts;  ///< their versions, by name
};

struct Commit {
  std::string author;
  Time date{};
  std::string message;
  std::vector<std::string> tags;
};

/// The repository answered, and does not have the revision.
class NoSuchRevision : public Error {
 public:
  using Error::Error;
};

struct RepositoryOptions {
  std::filesystem::path cache;  ///< holds a bare repository, or the charts, of each URL
  /// `--repo URL=DIR`. A bare repository is read by revision, and any other folder as its files stand.
  std::map<std::string, std::filesystem::path> mapped;
  /// A checkout that stands in for its own remote, on the branch being worked on. Empty for none.
  std::filesystem::path checkout;
  /// For a preview of a merge: the checkout stands in for this branch, such as "main" or "origin/main", even if it
  /// lacks some of its commits. What names no branch of the remote means the default one.
  std::optional<std::string> merges_into;
};

/// Finds repositories' files. Its calls block, and are safe on any thread.
class Repositories {
 public:
  explicit Repositories(RepositoryOptions options);
  ~Repositories();

  /// Replaces the credentials with those in Argo CD's `repository` and `repo-creds` Secrets and in its ConfigMaps
  /// `argocd-ssh-known-hosts-cm` and `argocd-tls-certs-cm`. Other objects are skipped. Answers with warnings.
  Diagnostics set_credentials(const std::vector<Value>& objects);
  /// The URL in the repository Secret with this `name`, which is what "@name" means in a chart's dependencies.
  std::optional<std::string> url_named(std::string_view name) const;

  /// The files at a branch, tag or commit; "" means HEAD. Throws Error, with no position and no credentials.
  /// The answer, or the failure, stays the same until `refresh`, and callers that come together share one fetch.
  /// `named_in` is the URL of the repository whose files gave the address, if any.
  Snapshot open(const Address& address, std::string_view named_in = {});
  Snapshot open(std::string_view url, std::string_view revision) {
    return open({.url = std::string(url), .revision = std::string(revision)});
  }

  /// As `open`, these answer the same until `refresh`. Any `chart` in the address means a repository of charts.
  Contents contents(const Address& address);
  /// Empty where the files come from no commit.
  Commit commit(const Address& address);

  /// For an address from somebody who may not read this machine's files. Throws Error for a path that is not mapped,
  /// and for a URL that git could take for an option or a program.
  void require_remote(const Address& address) const;
  const RepositoryOptions& options() const;

  /// Asks the repository again, and those that its files name: submodules, remote bases and chart dependencies.
  /// True if `open` answers differently than at this URL's last refresh, for something that was asked for.
  bool refresh(std::string_view url);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The root of the Git checkout that holds `path`, or empty.
std::filesystem::path find_checkout(const std::filesystem::path& path);

}  // namespace drover::source
