#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "hub/readers.hpp"
#include "net/coordination.hpp"
#include "source/repositories.hpp"

namespace drover::hub {

/// Polls each repository in use on its own, so that a slow one delays no other.
class RepositoryPoller {
 public:
  /// Polled for as long as somebody holds it.
  class Repository {
   public:
    Repository(RepositoryPoller& poller, std::string url, net::Semaphore& host, bool was_dropped);

    /// Asks now, and ends after the listener has been told of any change.
    net::Task<> refresh() { return rounds_.ask_and_wait(); }
    /// Asks now, and does not wait.
    void ask() { rounds_.ask(); }
    /// Ends once the listener has been told of any commit that a render may already have seen.
    net::Task<> await_news() { return rounds_.await_current(); }

    /// True until the first refresh, if it was followed before: what is remembered from then would roll commits back.
    bool is_stale() const { return rounds_.ended() < fresh_from_; }
    /// Makes it stale, as another replica may have acted on a commit that is not known here.
    void doubt() { fresh_from_ = rounds_.begun() + 1; }
    const std::string& url() const { return url_; }

    /// A turn at the thread pool, of which a repository or host that hangs must not take all.
    struct Turn {
      net::Semaphore::Permit repository;
      net::Semaphore::Permit host;
    };
    net::Task<Turn> take_turn();
    /// Ends when a turn is near. A fleet can wait here in little memory, before it prepares its renders.
    net::Task<> await_room();

    /// Whether the reading is of this repository, or of one that its files may name.
    bool bears_on(const source::Reading& reading) const;

    Readers readers;

   private:
    net::Task<> poll();

    RepositoryPoller& poller_;
    std::string url_;
    net::Semaphore& host_;
    net::Semaphore turns_;
    net::Semaphore door_{32};
    size_t fresh_from_;  ///< the first round whose answer can be trusted
    /// Only `poll` asks the host, since a caller that was cancelled would take the news of a commit with it.
    net::Rounds rounds_;
    net::Scope polling_;
  };
  using Listener = std::function<void(const Repository&)>;

  RepositoryPoller(std::shared_ptr<source::Repositories> repositories, Duration interval, Listener listener)
      : repositories_(std::move(repositories)), interval_(interval), listener_(std::move(listener)) {}

  std::shared_ptr<Repository> follow(const std::string& url);
  std::vector<std::shared_ptr<Repository>> in_use() const;
  /// Asks those of the repositories in use whose URL is chosen.
  void ask_now(const std::function<bool(const std::string& url)>& is_chosen);
  /// Asks these repositories after so many seconds each, where that is sooner than usual. It replaces the last call's.
  void hurry(const std::set<std::pair<std::string, int64_t>>& intervals);

 private:
  net::Task<> keep_asking(std::string url, Duration interval);

  std::shared_ptr<source::Repositories> repositories_;
  Duration interval_;
  Listener listener_;
  std::map<std::string, net::Semaphore> hosts_;
  std::map<std::string, std::weak_ptr<Repository>> followed_;
  Sweeper sweeper_;
  bool has_forgotten_ = false;  ///< if so, any repository may have been followed before
  std::map<std::pair<std::string, int64_t>, net::Scope> hurried_;
};

using Followed = std::vector<std::shared_ptr<RepositoryPoller::Repository>>;

net::Task<> refresh_all(Followed repositories);
net::Task<> await_all_news(Followed repositories);
/// Refreshes those that are stale. False if none was.
net::Task<bool> refresh_stale(Followed repositories);

}  // namespace drover::hub
