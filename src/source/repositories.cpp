#include "source/repositories.hpp"

#include <atomic>
#include <chrono>
#include <set>
#include <utility>
#include <vector>

#include "base/files.hpp"
#include "base/guarded.hpp"
#include "base/text.hpp"
#include "source/disk_cache.hpp"
#include "source/git_command.hpp"
#include "source/path.hpp"
#include "source/remote.hpp"
#include "source/submodules.hpp"

namespace drover::source {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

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
    if (!was_resolved) ++added_;
    load(answer);
    if (was_resolved && answer.failure) {
      // Its files may have left the cache since.
      Answer again = ask(**remote, address);
      if (!again.failure && again.resolved.content == answer.resolved.content) {
        answer = std::move(again);
        load(answer);
      }
    }
    (*answers_.lock())[address] = std::move(answer);
    return *known(address);
  }

  Contents contents() { return (*remote_.lock())->contents(); }
  Commit commit(const Address& address) { return (*remote_.lock())->commit(address); }

  bool refresh() {
    const auto remote = remote_.lock();
    (*remote)->forget();
    bool changed = drop_abandoned();
    std::map<Address, Answer> renewed = *answers_.lock();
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
    const auto answers = answers_.lock();
    for (auto& [address, answer] : renewed) answer.is_wanted = answers->at(address).is_wanted;
    answers->swap(renewed);
    return changed;
  }

 private:
  struct Answer {
    Resolved resolved;
    std::exception_ptr failure;
    std::string problem;  ///< the failure in words
    FileTreePtr tree;
    bool was_used = false;   ///< since the last refresh
    bool is_wanted = false;  ///< since abandoned answers were last dropped

    bool differs_from(const Answer& other) const {
      return problem != other.problem || resolved.revision != other.resolved.revision ||
             resolved.content != other.resolved.content || resolved.copy != other.resolved.copy;
    }
  };

  /// Pinned commits and versions come and go, and nobody says which are no longer wanted. Dropping counts as a
  /// change, so that whoever still wants an address opens it again.
  bool drop_abandoned() {
    constexpr size_t additions_between_drops = 32;
    if (added_ < additions_between_drops) return false;
    added_ = 0;
    const auto answers = answers_.lock();
    std::erase_if(*answers, [](const auto& known) { return !known.second.is_wanted; });
    for (auto& [address, answer] : *answers) answer.is_wanted = false;
    return true;
  }

  /// Those who catch an Error add to its trace, so each gets its own.
  [[noreturn]] static void throw_copy(const std::exception_ptr& failure) try {
    std::rethrow_exception(failure);
  } catch (const NoSuchRevision& error) {
    throw NoSuchRevision(error.diagnostic);
  } catch (const Error& error) {
    throw Error(error.diagnostic);
  }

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
    answer.was_used = answer.is_wanted = true;
    if (answer.failure) throw_copy(answer.failure);
    return answer.tree ? std::optional(Snapshot{answer.tree, answer.resolved.revision, answer.resolved.content})
                       : std::nullopt;
  }

  Guarded<std::unique_ptr<Remote>> remote_;
  size_t added_ = 0;  ///< addresses since the last drop; under the lock of `remote_`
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
  // So are the rounds of refreshing.
  uint64_t answers_round = 0;  ///< the last that its answers are as new as
  uint64_t names_round = 0;    ///< the last that went through all its `names`
  Clock::time_point last_use = Clock::now();
  Clock::time_point last_poll = last_use;
};

Protocol protocol_of(const Address& address) {
  if (address.is_file) return Protocol::File;
  if (trim(address.url).starts_with("oci://")) return Protocol::Oci;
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
  std::atomic<uint64_t> rounds = 0;
  const uintmax_t max_cache_bytes = configured_cache_bytes();
  std::atomic<Clock::time_point> next_trim{};
  // These are under the lock of `by_url`.
  Clock::duration longest_poll = 30s;
  Clock::time_point next_sweep;
  bool has_forgotten = false;

  fs::path folder_of(const Identity& identity) const {
    const std::string name = Digest::of(identity.project + "\n" + identity.url).hex();
    return fs::absolute(options.cache / (identity.protocol == Protocol::Git ? "git" : "charts") / name);
  }

  void trim_if_due() {
    Clock::time_point due = next_trim;
    if (Clock::now() < due || !next_trim.compare_exchange_strong(due, Clock::now() + 20s)) return;
    // A commit's files are read on demand, however long ago the last poll was.
    for (const Identity& identity : identities()) {
      if (identity.protocol == Protocol::Git) mark_as_used(folder_of(identity));
    }
    trim_cache_if_due(options.cache, max_cache_bytes);
  }

  std::vector<Identity> identities() {
    std::vector<Identity> all;
    const auto known = by_url.lock();
    for (const auto& [key, repository] : *known) {
      for (const auto& [identity, answers] : repository.spellings) all.push_back(identity);
    }
    return all;
  }

  /// Nobody says when the last Application has left a repository, but then nothing polls it.
  void forget_unpolled(const std::string& polled) {
    const Clock::time_point now = Clock::now();
    const auto known = by_url.lock();
    longest_poll = std::max(longest_poll, now - std::exchange(use(*known, polled).last_poll, now));
    if (now < next_sweep) return;
    next_sweep = now + 30s;
    const auto is_unused = [&](const auto& entry) { return now - entry.second.last_use > longest_poll * 4; };
    if (std::erase_if(*known, is_unused) > 0) has_forgotten = true;
  }

  /// One that may have been forgotten counts as changed, so that whoever still wants its files opens them again.
  Repository& use(std::map<std::string, Repository>& known, const std::string& key) {
    const auto [entry, is_new] = known.try_emplace(key);
    if (is_new && has_forgotten) entry->second.last_change = ++changes;
    entry->second.last_use = Clock::now();
    return entry->second;
  }

  std::shared_ptr<const Credentials> current_credentials() { return *credentials.lock(); }

  Identity identify(const Address& address) {
    const std::string url(trim(address.url));
    return {protocol_of(address), url, current_credentials()->is_scoped(url, address.project) ? address.project : ""};
  }

  Snapshot open(Address address, std::string_view named_in) {
    const Identity identity = identify(address);
    address.url = identity.url;
    address.project = identity.project;
    if (!named_in.empty()) follow(normalize_url(address.url), normalize_url(named_in));
    return answers_of(identity)->open(address);
  }

  const fs::path* mapping_of(std::string_view url) const {
    for (const auto& [mapped, folder] : options.mapped) {
      if (normalize_url(mapped) == normalize_url(url)) return &folder;
    }
    return nullptr;
  }

  /// Nothing polls a repository while no file names it, so its answers may be old when one does again.
  void follow(const std::string& key, const std::string& named_in) {
    {
      const auto known = by_url.lock();
      Repository& parent = use(*known, named_in);
      parent.names.insert(key);
      const auto found = known->find(key);
      if (found == known->end() || found->second.answers_round >= parent.names_round) return;
    }
    refresh_answers(key, ++rounds);
  }

  std::shared_ptr<Answers> answers_of(const Identity& identity) {
    const std::string key = normalize_url(identity.url);
    const auto known = by_url.lock();
    Repository& repository = use(*known, key);
    auto& spellings = repository.spellings;
    if (spellings.empty()) repository.answers_round = rounds;
    const auto found = spellings.find(identity);
    return found != spellings.end() ? found->second
                                    : spellings[identity] = std::make_shared<Answers>(remote_for(identity));
  }

  void refresh_answers(const std::string& key, uint64_t round) {
    const auto spellings = use(*by_url.lock(), key).spellings;
    bool changed = false;
    for (const auto& [identity, answers] : spellings) changed = answers->refresh() || changed;
    const auto known = by_url.lock();
    Repository& repository = use(*known, key);
    repository.answers_round = std::max(repository.answers_round, round);
    if (!changed) return;
    repository.last_change = ++changes;
    // Its files will be read again, and may no longer name the same repositories.
    repository.names.clear();
  }

  /// Answers the number of the last change to the repository, or to one that it names.
  uint64_t refresh(const std::string& key, uint64_t round, std::set<std::string>& visited) {
    if (!visited.insert(key).second) return 0;
    const std::set<std::string> names = use(*by_url.lock(), key).names;
    refresh_answers(key, round);
    uint64_t last_change = use(*by_url.lock(), key).last_change;
    for (const std::string& other : names) last_change = std::max(last_change, refresh(other, round, visited));
    use(*by_url.lock(), key).names_round = round;
    return last_change;
  }

  std::unique_ptr<Remote> remote_for(const Identity& identity) {
    RemoteSetup setup{
        .url = identity.url,
        .cache = folder_of(identity),
        .access_for =
            [this, identity](std::string_view url) { return current_credentials()->access_for(url, identity.project); },
        .open_submodule =
            [state = weak_from_this(), identity](const std::string& url, const std::string& commit) {
              return std::shared_ptr(state)->open_submodule(identity, url, commit);
            }};
    if (identity.protocol == Protocol::Helm) return helm_remote(std::move(setup));
    if (identity.protocol == Protocol::Oci) return oci_remote(std::move(setup));
    if (identity.protocol == Protocol::File) return file_remote(std::move(setup));
    if (const fs::path* folder = mapping_of(identity.url)) {
      return is_bare_repository(*folder) ? local_git_remote(std::move(setup), *folder) : folder_remote(*folder);
    }
    refuse_own_cache(Url::parse(identity.url));
    return options.checkout.empty() ? git_remote(std::move(setup)) : checkout_remote(std::move(setup), options);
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
    const std::string url = submodule_url(parent.url, written);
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
  state_->trim_if_due();
  return state_->open(address, named_in);
}

Contents Repositories::contents(const Address& address) {
  return state_->answers_of(state_->identify(address))->contents();
}

Commit Repositories::commit(const Address& address) {
  return state_->answers_of(state_->identify(address))->commit(address);
}

void Repositories::require_remote(const Address& address) const {
  const std::string url(trim(address.url));
  if (protocol_of(address) != Protocol::Git || state_->mapping_of(url) != nullptr) return;
  require_git_url(url);
  if (Url::parse(url).is_local()) {
    throw Error({}, "\"{}\" is a path on the server, and `drover serve` does not map it with --repo", url);
  }
}

const RepositoryOptions& Repositories::options() const {
  return state_->options;
}

bool Repositories::refresh(std::string_view url) {
  const std::string key = normalize_url(url);
  state_->trim_if_due();
  state_->forget_unpolled(key);
  std::set<std::string> visited;
  const uint64_t last_change = state_->refresh(key, ++state_->rounds, visited);
  const auto known = state_->by_url.lock();
  uint64_t& reported = state_->use(*known, key).last_reported;
  return last_change > std::exchange(reported, std::max(reported, last_change));
}

}  // namespace drover::source
