#include <algorithm>
#include <charconv>
#include <map>

#include <re2/re2.h>

#include "base/text.hpp"
#include "source/disk_cache.hpp"
#include "source/git_command.hpp"
#include "source/git_objects.hpp"
#include "source/remote.hpp"
#include "source/semver.hpp"
#include "source/url.hpp"

namespace drover::source {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr size_t full_id = 40;
constexpr size_t shortest_id = 7;
constexpr std::string_view branch_prefix = "refs/heads/";
constexpr std::string_view tag_prefix = "refs/tags/";

bool is_commit_id(std::string_view text, size_t least) {
  return text.size() >= least && text.size() <= full_id &&
         text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

/// The ids that a repository's references point at, by full name.
using References = std::map<std::string, std::string>;

References parse_references(std::string_view listing) {
  References references;
  for (const std::string_view line : split(listing, '\n')) {
    const size_t tab = line.find('\t');
    if (tab == std::string_view::npos || line.ends_with("^{}")) continue;
    if (!is_commit_id(line.substr(0, tab), full_id)) throw Error({}, "Git repositories with SHA-256 are not supported");
    references.emplace(line.substr(tab + 1), line.substr(0, tab));
  }
  return references;
}

/// The id that a revision's name or version range stands for.
std::optional<std::string> find_reference(const References& references, const Address& address) {
  const std::string tags = "refs/tags/" + address.tag_prefix;
  std::string name = address.revision.empty() ? "HEAD" : address.revision;
  if (const auto range = Version::parse(name) ? std::nullopt : VersionRange::parse(name)) {
    std::vector<std::string> versions;
    for (const auto& [reference, id] : references) {
      if (reference.starts_with(tags)) versions.push_back(reference.substr(tags.size()));
    }
    if (const std::optional<std::string> highest = range->highest(versions)) return references.at(tags + *highest);
  } else if (Version::parse(name)) {
    name.insert(0, address.tag_prefix);
  }
  for (const char* prefix : {"", "refs/heads/", "refs/tags/", "refs/"}) {
    if (const auto found = references.find(prefix + name); found != references.end()) return found->second;
  }
  return std::nullopt;
}

/// Checking a whole repository is too costly to do each time that its server is down.
bool may_be_damage(const Error& error) {
  static const RE2 signs(
      "corrupt|bad object|bad config|is empty|not a git repository|packed-refs|unable to read|"
      "could not read [0-9a-f]{40}|necessary objects|unresolved delta");
  return RE2::PartialMatch(to_lower(error.what()), signs);
}

bool found_no_room(const Error& error) {
  static const RE2 signs("no space left|out of diskspace|disk quota exceeded");
  return RE2::PartialMatch(to_lower(error.what()), signs);
}

/// What a name means is always the repository's own answer, and the cache is only ever asked for ids.
/// So neither a force push, nor a deleted branch, nor a failed fetch can leave an old commit standing in.
class GitRemote final : public Remote {
 public:
  GitRemote(RemoteSetup setup, const fs::path& in_place)
      : setup_(std::move(setup)), fetches_(in_place.empty()), folder_(fetches_ ? setup_.cache : in_place) {}

  Resolved resolve(const Address& address) override {
    if (fetches_) {
      require_git_url(setup_.url);
      mark_as_used(folder_);
    }
    const std::optional<std::string> commit = find_or_mend(address);
    if (!commit) {
      throw NoSuchRevision({}, "{} has no branch, tag or commit \"{}\"", without_credentials(setup_.url),
                           address.revision.empty() ? "HEAD" : address.revision);
    }
    keep_reference(*commit);
    const auto load = [objects = *objects_, commit = *commit, open = setup_.open_submodule] {
      return objects.files_of(commit, open);
    };
    return {*commit, *commit, load, copy_};
  }

  Contents contents() override {
    if (fetches_) require_git_url(setup_.url);
    Contents contents;
    for (const auto& [name, id] : references()) {
      if (name.starts_with(branch_prefix)) contents.branches.push_back(name.substr(branch_prefix.size()));
      if (name.starts_with(tag_prefix)) contents.tags.push_back(name.substr(tag_prefix.size()));
    }
    return contents;
  }

  Commit commit(const Address& address) override {
    const std::string id = resolve(address).revision;
    const Completed shown = run_git(folder_, {"rev-list", "-1", "--format=%x00%an <%ae>%x00%ct%x00%B", id});
    const std::vector<std::string_view> parts = split(shown.output, '\0');
    if (shown.status != 0 || parts.size() < 4) throw Error({}, "cannot read the commit {}", id);
    int64_t seconds = 0;
    std::from_chars(parts[2].begin(), parts[2].end(), seconds);
    Commit commit{std::string(parts[1]), Time(std::chrono::seconds(seconds)), std::string(trim(parts[3]))};
    for (const auto& [name, target] : references()) {
      // What an annotated tag points at is known once it has been fetched.
      const auto peeled = commits_.find(target);
      if (name.starts_with(tag_prefix) && (peeled == commits_.end() ? target : peeled->second) == id)
        commit.tags.push_back(name.substr(tag_prefix.size()));
    }
    return commit;
  }

  void forget() override {
    references_ = {};
    fetched_all_ = {};
    earlier_commits_ = std::exchange(commits_, {});
    was_checked_ = false;
  }

 private:
  void keep_reference(const std::string& id) const {
    if (fetches_) mark_as_used(folder_ / "refs/fetched" / id);
  }

  std::optional<std::string> find_or_mend(const Address& address) {
    if (!fetches_) return find(address);
    if (*alarm_ || (objects_ && !fs::exists(folder_))) mend();
    try {
      return find(address);
    } catch (const Error& error) {
      // The words may be the server's, about its own copy.
      if (!*alarm_ && (was_checked_ || !may_be_damage(error))) throw;
    }
    mend();
    return find(address);
  }

  /// Forgets what the cache held. If that is damaged, and has not only lost some commits, it goes.
  void mend() {
    const Descriptor lock = lock_cached_repository(folder_);
    tidy_cached_repository(folder_);
    // A check that was killed has found nothing.
    const int status = run_git(folder_, {"fsck", "--no-dangling", "--no-progress"}).status;
    if (status != 0 && status <= 128) fs::remove_all(folder_);
    // Files that were handed out before keep the old one.
    alarm_ = std::make_shared<std::atomic<bool>>();
    objects_.reset();
    commits_.clear();
    earlier_commits_.clear();
    forget();
    ++copy_;
    was_checked_ = true;
  }

  std::optional<std::string> find(const Address& address) {
    if (is_commit_id(address.revision, full_id)) return obtain(to_lower(address.revision));
    if (const std::optional<std::string> id = find_reference(references(), address)) return obtain(*id);
    if (!is_commit_id(address.revision, shortest_id)) return std::nullopt;

    const std::string start = to_lower(address.revision);
    if (std::optional<std::string> commit = cached(start)) return commit;
    for (const auto& [name, id] : references()) {
      if (id.starts_with(start)) obtain(id);
    }
    if (!cached(start)) fetch_all();
    return cached(start);
  }

  std::optional<std::string> obtain(const std::string& id) {
    // An annotated tag's is not named after its commit.
    keep_reference(id);
    if (std::optional<std::string> commit = cached(id); commit || !fetches_) return commit;
    try {
      fetch({id + ":refs/fetched/" + id});
    } catch (const Error&) {
      // Older servers hand out only the ids that they list, and all of them refuse one that they lack.
      if (std::ranges::any_of(references(), [&](const auto& reference) { return reference.second == id; })) throw;
      fetch_all();
    }
    return cached(id);
  }

  std::optional<std::string> cached(const std::string& id) {
    commits_.insert(earlier_commits_.extract(id));
    if (const auto known = commits_.find(id); known != commits_.end()) return known->second;
    if (!fs::exists(folder_ / "objects")) return std::nullopt;
    // Anew, as libgit2 keeps each commit and tree that it has read, and the packs that git has since replaced.
    objects_ = GitObjects(folder_ / "objects", alarm_);
    std::optional<std::string> commit = objects_->find_commit(id);
    if (!commit || !is_complete(id, *commit)) return std::nullopt;
    return commits_[id] = *commit;
  }

  /// An interrupted fetch can leave a commit without its files. Git writes the reference last.
  bool is_complete(const std::string& id, const std::string& commit) const {
    return !fetches_ || fs::exists(folder_ / "refs/fetched" / id) ||
           run_git(folder_, {"rev-list", "--objects", "--quiet", commit, "--not", "--all"}).status == 0;
  }

  const References& references() {
    return references_.get([&] {
      // The first protocol lists references in its first answer, where the second needs another request.
      return parse_references(
          fetches_
              ? run_git_against(setup_.url, setup_.access_for(setup_.url),
                                {"--git-dir=" + folder_.string(), "-c", "protocol.version=0", "ls-remote"}, {}, 60s)
              : run_git_against(fs::absolute(folder_), {}, {"ls-remote"}, {}, 60s));
    });
  }

  void fetch_all() {
    if (!fetches_) return;
    fetched_all_.get([&] {
      fetch({"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"});
      return true;
    });
  }

  void fetch(const std::vector<std::string>& specifications) {
    const Access access = setup_.access_for(setup_.url);
    const Descriptor lock = lock_cached_repository(folder_);
    tidy_cached_repository(folder_);
    if (!fs::exists(folder_)) {
      const fs::path draft = folder_.string() + ".new";
      fs::remove_all(draft);
      const Completed made = run_git(draft, {"init", "--bare", "--quiet", "--template="});
      if (made.status != 0) throw Error({}, "cannot make {}: {}", folder_.string(), trim(made.errors));
      fs::rename(draft, folder_);
    }
    mark_as_used(folder_);
    try {
      // References stay files, whose times say which are in use.
      run_git_against(setup_.url, access,
                      {"--git-dir=" + folder_.string(), "-c", "gc.pruneExpire=1.day.ago", "-c", "gc.packRefs=false",
                       "-c", "gc.autoDetach=false", "fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head",
                       "--no-recurse-submodules", "--update-shallow"},
                      specifications, 15min);
    } catch (const Error& error) {
      // Half a pack may be what fills the disk.
      tidy_cached_repository(folder_);
      if (found_no_room(error)) drop_cached_repository_if_loose(folder_);
      throw;
    }
  }

  RemoteSetup setup_;
  bool fetches_;
  fs::path folder_;
  std::optional<GitObjects> objects_;
  GitObjects::Alarm alarm_ = std::make_shared<std::atomic<bool>>();
  size_t copy_ = 0;
  bool was_checked_ = false;                            ///< by `mend`, since the last `forget`
  std::map<std::string, std::string> commits_;          ///< by the id or tag id that was asked for
  std::map<std::string, std::string> earlier_commits_;  ///< those from before `forget`, until the next
  Remembered<References> references_;
  Remembered<bool> fetched_all_;
};

}  // namespace

std::unique_ptr<Remote> git_remote(RemoteSetup setup) {
  return std::make_unique<GitRemote>(std::move(setup), fs::path());
}

std::unique_ptr<Remote> local_git_remote(RemoteSetup setup, const fs::path& git_folder) {
  return std::make_unique<GitRemote>(std::move(setup), git_folder);
}

}  // namespace drover::source
