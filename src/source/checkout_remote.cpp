#include <set>

#include "base/text.hpp"
#include "source/git_command.hpp"
#include "source/remote.hpp"
#include "source/url.hpp"

namespace drover::source {
namespace {

namespace fs = std::filesystem;

/// A repository is the same over HTTPS and SSH, and people often clone by one and deploy by the other.
std::string host_and_path(std::string_view url) {
  const Url parts = Url::parse(normalize_url(url));
  return parts.host + parts.path;
}

class CheckoutRemote final : public Remote {
 public:
  CheckoutRemote(RemoteSetup setup, const RepositoryOptions& options)
      : setup_(std::move(setup)),
        checkout_(options.checkout),
        merges_into_(options.merges_into),
        remote_(git_remote(setup_)) {}

  Resolved resolve(const Address& address) override {
    const Facts& facts = facts_.get([&] { return read_facts(); });
    if (facts.remote.empty()) return remote_->resolve(address);
    std::string_view branch = address.revision.empty() ? "HEAD" : std::string_view(address.revision);
    if (branch.starts_with("refs/heads/")) branch.remove_prefix(11);
    if (facts.worked_on.contains(std::string(branch))) {
      if (!facts.behind.empty()) throw Error({}, "{}", facts.behind);
      if (!files_) files_ = folder_remote(checkout_, ignored_files());
      return files_->resolve(address);
    }

    const std::optional<std::string> pinned = find_pinned(address, facts);
    if (!pinned) return remote_->resolve(address);
    if (!history_)
      history_ = local_git_remote(setup_, git({"rev-parse", "--path-format=absolute", "--git-common-dir"}));
    return history_->resolve({.revision = *pinned});
  }

  void forget() override {
    facts_ = {};
    if (files_) files_->forget();
    remote_->forget();
  }

 private:
  struct Facts {
    std::string remote;  ///< the name of the one with this URL, if any
    std::set<std::string> worked_on;
    std::set<std::string> published;
    std::string behind;  ///< why the files would undo others' work, if they would
  };

  /// Empty if git has no answer.
  std::string git(std::vector<std::string> arguments) const {
    const Completed done = run_git(checkout_ / ".git", std::move(arguments));
    return done.status == 0 ? std::string(trim(done.output)) : "";
  }

  /// They will never be in the repository, and may well be private.
  std::set<std::string> ignored_files() const {
    const Completed done =
        run_git(checkout_ / ".git", {"--work-tree=" + checkout_.string(), "-C", checkout_, "ls-files", "-z", "--others",
                                     "--ignored", "--exclude-standard", "--directory"});
    if (done.status != 0) throw Error({}, "cannot list the files that Git ignores: {}", trim(done.errors));
    std::set<std::string> paths;
    for (const std::string_view path : split(done.output, '\0')) {
      if (!path.empty()) paths.emplace(trim(path, "/"));
    }
    return paths;
  }

  Facts read_facts() const {
    Facts facts;
    const std::string remotes = git({"config", "--get-regexp", R"(^remote\..*\.url$)"});
    for (const std::string_view line : split(remotes, '\n')) {
      const size_t end = line.find(".url ");
      if (end != std::string_view::npos && host_and_path(line.substr(end + 5)) == host_and_path(setup_.url)) {
        facts.remote = line.substr(7, end - 7);
      }
    }
    if (facts.remote.empty()) return facts;

    const std::string prefix = "refs/remotes/" + facts.remote + "/";
    const std::string listing = git({"for-each-ref", "--format=%(refname) %(symref)", prefix});
    std::string usual;
    for (const std::string_view line : split(listing, '\n')) {
      const std::vector<std::string_view> names = split(line, ' ');
      if (names[0].starts_with(prefix)) facts.published.emplace(names[0].substr(prefix.size()));
      if (names.back().starts_with(prefix) && names[0] == prefix + "HEAD") usual = names.back().substr(prefix.size());
    }
    if (usual.empty())
      usual = facts.published.contains("master") && !facts.published.contains("main") ? "master" : "main";

    const std::string current = git({"branch", "--show-current"});
    if (merges_into_) {
      std::string_view branch = *merges_into_;
      for (const std::string& start : {prefix, facts.remote + "/", std::string("refs/heads/")}) {
        if (branch.starts_with(start)) branch.remove_prefix(start.size());
      }
      facts.worked_on = {current, facts.published.contains(std::string(branch)) ? std::string(branch) : usual};
      if (facts.worked_on.contains(usual) || facts.worked_on.contains("HEAD")) facts.worked_on.insert({usual, "HEAD"});
      return facts;
    }
    const std::string upstream = git({"rev-parse", "--symbolic-full-name", "@{upstream}"});
    // A branch that the remote does not have is tracked by nothing, so it is work towards the default branch.
    const std::string target = upstream.starts_with(prefix)        ? upstream.substr(prefix.size())
                               : facts.published.contains(current) ? current
                                                                   : usual;
    facts.worked_on = {current, target};
    if (target == usual) facts.worked_on.insert("HEAD");
    if (const std::string missing = git({"rev-list", "--count", "HEAD.." + prefix + target});
        !missing.empty() && missing != "0") {
      facts.behind = fmt::format(
          "this checkout stands in for {}/{} and lacks {} of its commits: pull or rebase, or pass --repo URL=. to read "
          "it as it is",
          facts.remote, target, missing);
    }
    return facts;
  }

  std::optional<std::string> find_pinned(const Address& address, const Facts& facts) const {
    const std::string& revision = address.revision;
    if (revision.empty() || facts.published.contains(revision) || !address.tag_prefix.empty()) return std::nullopt;
    const std::string tag = revision.starts_with("refs/tags/") ? revision : "refs/tags/" + revision;
    if (std::string id = git({"show-ref", "--verify", "--hash", tag}); !id.empty()) return id;
    if (revision.size() < 7 || revision.find_first_not_of("0123456789abcdef") != std::string::npos) return std::nullopt;
    const std::string id = git({"rev-parse", "--verify", "--quiet", revision + "^{commit}"});
    return id.starts_with(revision) ? std::optional(id) : std::nullopt;
  }

  RemoteSetup setup_;
  fs::path checkout_;
  std::optional<std::string> merges_into_;
  Remembered<Facts> facts_;
  std::unique_ptr<Remote> files_;
  std::unique_ptr<Remote> history_;
  std::unique_ptr<Remote> remote_;
};

}  // namespace

std::unique_ptr<Remote> checkout_remote(RemoteSetup setup, const RepositoryOptions& options) {
  return std::make_unique<CheckoutRemote>(std::move(setup), options);
}

fs::path find_checkout(const fs::path& path) {
  for (fs::path folder = fs::weakly_canonical(fs::absolute(path));; folder = folder.parent_path()) {
    std::error_code unreadable;
    if (fs::exists(folder / ".git", unreadable)) return folder;
    if (folder == folder.root_path()) return {};
  }
}

}  // namespace drover::source
