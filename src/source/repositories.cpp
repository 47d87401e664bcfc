#include "source/repositories.hpp"

#include <atomic>
#include <set>
#include <utility>

#include "base/files.hpp"
#include "base/guarded.hpp"
#include "base/text.hpp"
#include "source/path.hpp"
#include "source/remote.hpp"

namespace drover::source {
namespace {

namespace fs = std::filesystem;

/// One repository's answers. They stay readable while it is being asked again.
class Answers {
 public:
  explicit Answers(std::unique_ptr<Remote> remote) : remote_(std::move(remote)) {}

  Snapshot open(const Address& address) {
    if (std::optional<Snapshot> snapshot = known(address)) return *snapshot;
    const auto remote = remote_.lock();
    if (std::optional<Snapshot> snapshot = known(address)) return *snapshot;
    const bool was_resolved = answers_.lock()->contains(address);
    Answer answer = was_resolved ? answers_.lock()->at(address) : ask(**remote, address);
    load(answer);
    (*answers_.lock())[address] = std::move(answer);
    return *known(address);
  }

  bool refresh() {
    const auto remote = remote_.lock();
    (*remote)->forget();
    std::map<Address, Answer> renewed = *answers_.lock();
    bool changed = false;
    for (auto& [address, answer] : renewed) {
      Answer next = ask(**remote, address);
      if (answer.failure) load(next);
      if (next.differs_from(answer)) {
        changed = true;
      } else if (answer.was_used) {
        // The files of a revision that nobody wanted since the last refresh leave memory, and are loaded on demand.
        next.tree = answer.tree;
      }
      answer = std::move(next);
    }
    *answers_.lock() = std::move(renewed);
    return changed;
  }

 private:
  struct Answer {
    Resolved resolved;
    std::exception_ptr failure;
    std::string problem;  ///< the failure in words
    FileTreePtr tree;
    bool was_used = false;

    bool differs_from(const Answer& other) const {
      return problem != other.problem || resolved.revision != other.resolved.revision ||
             resolved.content != other.resolved.content;
    }
  };

  static Answer ask(Remote& remote, const Address& address) try {
    return {.resolved = remote.resolve(address)};
  } catch (const std::exception& exception) {
    return {.failure = std::current_exception(), .problem = exception.what()};
  }

  static void load(Answer& answer) try {
    if (!answer.failure) answer.tree = answer.resolved.load();
  } catch (const std::exception& exception) {
    answer.failure = std::current_exception();
    answer.problem = exception.what();
  }

  std::optional<Snapshot> known(const Address& address) {
    const auto answers = answers_.lock();
    const auto found = answers->find(address);
    if (found == answers->end()) return std::nullopt;
    Answer& answer = found->second;
    if (answer.failure) std::rethrow_exception(answer.failure);
    answer.was_used = true;
    return answer.tree ? std::optional(Snapshot{answer.tree, answer.resolved.revision, answer.resolved.content})
                       : std::nullopt;
  }

  Guarded<std::unique_ptr<Remote>> remote_;
  Guarded<std::map<Address, Answer>> answers_;
};

enum class Protocol : uint8_t { Git, Helm, Oci, File };

/// Spellings of a URL stay apart, since a server may tell them apart, and so does what only one project may read.
struct Identity {
  Protocol protocol;
  std::string url;
  std::string project;

  friend auto operator<=>(const Identity&, const Identity&) = default;
};

/// All that is known under one normalized URL.
struct Repository {
  std::map<Identity, std::shared_ptr<Answers>> spellings;
  std::set<std::string> names;  ///< the repositories that its files name
  // Changes are numbered, so that one which the refresh of another URL came upon is still reported for this one.
  uint64_t last_change = 0;
  uint64_t last_reported = 0;
};

Protocol protocol_of(const Address& address) {
  if (address.is_file) return Protocol::File;
  if (address.url.starts_with("oci://")) return Protocol::Oci;
  if (address.chart.empty()) return Protocol::Git;
  return contains(address.url, "://") ? Protocol::Helm : Protocol::Oci;
}

bool is_bare_repository(const fs::path& folder) {
  return fs::is_regular_file(folder / "HEAD") && fs::is_directory(folder / "objects") &&
         fs::is_directory(folder / "refs");
}

}  // namespace

struct Repositories::State : std::enable_shared_from_this<State> {
  RepositoryOptions options;
  Guarded<std::shared_ptr<const Credentials>> credentials{std::make_shared<Credentials>()};
  Guarded<std::map<std::string, Repository>> by_url;
  std::atomic<uint64_t> changes = 0;

  std::shared_ptr<const Credentials> current_credentials() { return *credentials.lock(); }

  Snapshot open(Address address, std::string_view named_in) {
    address.url = trim(address.url);
    if (!current_credentials()->is_scoped(address.url, address.project)) address.project.clear();
    return answers_of({protocol_of(address), address.url, address.project}, named_in)->open(address);
  }

  std::shared_ptr<Answers> answers_of(const Identity& identity, std::string_view named_in) {
    const std::string key = normalize_url(identity.url);
    const auto known = by_url.lock();
    if (!named_in.empty()) (*known)[normalize_url(named_in)].names.insert(key);
    auto& spellings = (*known)[key].spellings;
    const auto found = spellings.find(identity);
    return found != spellings.end() ? found->second
                                    : spellings[identity] = std::make_shared<Answers>(remote_for(identity));
  }

  /// Answers the number of the last change to the repository, or to one that it names.
  uint64_t refresh(const std::string& key, std::set<std::string>& visited) {
    if (!visited.insert(key).second) return 0;
    const Repository before = (*by_url.lock())[key];
    bool changed = false;
    for (const auto& [identity, answers] : before.spellings) changed = answers->refresh() || changed;
    if (changed) {
      const auto known = by_url.lock();
      (*known)[key].last_change = ++changes;
      // Its files will be read again, and may no longer name the same repositories.
      (*known)[key].names.clear();
    }
    uint64_t last_change = (*by_url.lock())[key].last_change;
    for (const std::string& other : before.names) last_change = std::max(last_change, refresh(other, visited));
    return last_change;
  }

  std::unique_ptr<Remote> remote_for(const Identity& identity) {
    const std::string name = Digest::of(identity.project + "\n" + identity.url).hex();
    RemoteSetup setup{
        .url = identity.url,
        .cache = fs::absolute(options.cache / (identity.protocol == Protocol::Git ? "git" : "charts") / name),
        .access_for =
            [this, identity](std::string_view url) { return current_credentials()->access_for(url, identity.project); },
        .open_submodule =
            [state = weak_from_this(), identity](const std::string& url, const std::string& commit) {
              return std::shared_ptr(state)->open_submodule(identity, url, commit);
            }};
    if (identity.protocol == Protocol::Helm) return helm_remote(std::move(setup));
    if (identity.protocol == Protocol::Oci) return oci_remote(std::move(setup));
    if (identity.protocol == Protocol::File) return file_remote(std::move(setup));
    for (const auto& [url, folder] : options.mapped) {
      if (normalize_url(url) != normalize_url(identity.url)) continue;
      return is_bare_repository(folder) ? local_git_remote(std::move(setup), folder) : folder_remote(folder);
    }
    refuse_own_cache(Url::parse(identity.url));
    return options.checkout.empty() ? git_remote(std::move(setup))
                                    : checkout_remote(std::move(setup), options.checkout);
  }

  /// The cache holds what other projects' credentials fetched.
  void refuse_own_cache(const Url& url) const {
    if (!url.is_local() || url.path.empty()) return;
    const auto real = [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)).string(); };
    if (is_within(real(percent_decode(url.path)), real(options.cache / "git"))) {
      throw Error({}, "{} lies in drover's own cache", url.path);
    }
  }

  FileTreePtr open_submodule(const Identity& parent, const std::string& written, const std::string& commit) {
    const bool relative = written.starts_with("./") || written.starts_with("../");
    const std::string url = relative ? resolve_url(parent.url, written) : written;
    if (Url::parse(url).is_local() && !Url::parse(parent.url).is_local()) {
      throw Error({}, "the submodule at {} may not be a path of this machine", url);
    }
    return open({.url = url, .revision = commit, .project = parent.project}, parent.url).tree;
  }
};

Repositories::Repositories(RepositoryOptions options) : state_(std::make_shared<State>()) {
  state_->options = std::move(options);
  if (state_->options.cache.empty()) state_->options.cache = cache_folder();
}

Repositories::~Repositories() = default;

Diagnostics Repositories::set_credentials(const std::vector<Value>& objects) {
  Diagnostics warnings;
  *state_->credentials.lock() = std::make_shared<Credentials>(objects, warnings);
  return warnings;
}

std::optional<std::string> Repositories::url_named(std::string_view name) const {
  return state_->current_credentials()->url_named(name);
}

Snapshot Repositories::open(const Address& address, std::string_view named_in) {
  return state_->open(address, named_in);
}

bool Repositories::refresh(std::string_view url) {
  const std::string key = normalize_url(url);
  std::set<std::string> visited;
  const uint64_t last_change = state_->refresh(key, visited);
  const auto known = state_->by_url.lock();
  uint64_t& reported = (*known)[key].last_reported;
  return last_change > std::exchange(reported, std::max(reported, last_change));
}

}  // namespace drover::source
