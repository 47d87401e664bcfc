#include "hub/repository_poller.hpp"

#include <thread>

#include "hub/log.hpp"
#include "source/url.hpp"

namespace drover::hub {
namespace {

size_t turns_per_repository() {
  return std::max(2U, std::thread::hardware_concurrency());
}

}  // namespace

RepositoryPoller::Repository::Repository(RepositoryPoller& poller, std::string url, net::Semaphore& host,
                                         bool was_dropped)
    : poller_(poller),
      url_(std::move(url)),
      host_(host),
      turns_(turns_per_repository()),
      fresh_from_(was_dropped ? 1 : 0) {
  polling_.spawn(poll());
}

net::Task<RepositoryPoller::Repository::Turn> RepositoryPoller::Repository::take_turn() {
  Turn turn{.repository = co_await turns_.acquire()};
  turn.host = co_await host_.acquire();
  co_return turn;
}

net::Task<> RepositoryPoller::Repository::await_room() {
  const net::Semaphore::Permit door = co_await door_.acquire();
  co_await turns_.acquire();
}

bool RepositoryPoller::Repository::bears_on(const source::Reading& reading) const {
  return !reading.named_in.empty() || reading.address.url == url_ ||
         source::normalize_url(reading.address.url) == source::normalize_url(url_);
}

net::Task<> RepositoryPoller::Repository::poll() {
  for (;;) {
    co_await rounds_.await_request(net::now() + poller_.interval_);
    const net::Semaphore::Permit turn = co_await host_.acquire();
    rounds_.begin();
    try {
      const auto ask = [repositories = poller_.repositories_, url = url_] { return repositories->refresh(url); };
      if (co_await net::offload(ask)) {
        co_await readers.tell(poller_.repositories_);
        poller_.listener_(*this);
      }
    } catch (const std::exception& error) {
      log_problem("cannot poll a repository: {}", error.what());
    }
    rounds_.end();
  }
}

std::shared_ptr<RepositoryPoller::Repository> RepositoryPoller::follow(const std::string& url) {
  const std::string name = source::normalize_url(url);
  has_forgotten_ |= sweeper_.sweep(followed_, [](const auto& entry) { return entry.second.expired(); });
  const bool is_known = has_forgotten_ || followed_.contains(name);
  std::shared_ptr<Repository> repository = followed_[name].lock();
  if (!repository) {
    net::Semaphore& host =
        hosts_.try_emplace(source::Url::parse(name).host, turns_per_repository() * 2 + 2).first->second;
    // Only the name of one that was dropped is of use, and `make_shared` would keep all its storage.
    followed_[name] = repository = std::make_unique<Repository>(*this, url, host, is_known);
  }
  return repository;
}

Followed RepositoryPoller::in_use() const {
  Followed repositories;
  for (const auto& [url, followed] : followed_) {
    if (auto repository = followed.lock()) repositories.push_back(std::move(repository));
  }
  return repositories;
}

void RepositoryPoller::ask_now(const std::function<bool(const std::string& url)>& is_chosen) {
  for (const auto& [url, followed] : followed_) {
    if (const auto repository = followed.lock(); repository && is_chosen(url)) repository->ask();
  }
}

void RepositoryPoller::hurry(const std::set<std::pair<std::string, int64_t>>& intervals) {
  std::erase_if(hurried_, [&](const auto& entry) { return !intervals.contains(entry.first); });
  for (const auto& wish : intervals) {
    const std::chrono::seconds interval(wish.second);
    if (interval >= std::chrono::ceil<std::chrono::seconds>(interval_) || hurried_.contains(wish)) continue;
    hurried_[wish].spawn(keep_asking(wish.first, interval));
  }
}

net::Task<> RepositoryPoller::keep_asking(std::string url, Duration interval) {
  const std::shared_ptr<Repository> repository = follow(url);
  for (;;) {
    co_await net::pause(interval);
    co_await repository->refresh();
  }
}

net::Task<> refresh_all(Followed repositories) {
  co_await net::for_each(repositories, [](const auto& repository) { return repository->refresh(); });
}

net::Task<> await_all_news(Followed repositories) {
  co_await net::for_each(repositories, [](const auto& repository) { return repository->await_news(); });
}

net::Task<bool> refresh_stale(Followed repositories) {
  std::erase_if(repositories, [](const auto& repository) { return !repository->is_stale(); });
  co_await refresh_all(repositories);
  co_return !repositories.empty();
}

}  // namespace drover::hub
