#include "hub/repository_poller.hpp"

#include <thread>

#include "base/text.hpp"
#include "hub/log.hpp"
#include "source/url.hpp"

namespace drover::hub {
namespace {

size_t turns_per_repository() {
  return std::max(2U, std::thread::hardware_concurrency());
}

std::string host_of(std::string_view url) {
  if (contains(url, "://")) url.remove_prefix(url.find("://") + 3);
  return std::string(url.substr(0, url.find('/')));
}

}  // namespace

RepositoryPoller::Repository::Repository(RepositoryPoller& poller, std::string url, net::Semaphore& host)
    : poller_(poller), url_(std::move(url)), host_(host), turns_(turns_per_repository()) {
  polling_.spawn(poll());
}

net::Task<RepositoryPoller::Repository::Turn> RepositoryPoller::Repository::take_turn() {
  Turn turn{.repository = co_await turns_.acquire()};
  turn.host = co_await host_.acquire();
  co_return turn;
}

net::Task<> RepositoryPoller::Repository::ask() {
  const net::Semaphore::Permit turn = co_await host_.acquire();
  if (co_await net::offload(
          [repositories = poller_.repositories_, url = url_] { return repositories->refresh(url); })) {
    poller_.listener_(*this);
  }
}

net::Task<> RepositoryPoller::Repository::refresh() {
  try {
    co_await refreshes_.run([this] { return ask(); });
  } catch (const std::exception& error) {
    log_problem("cannot poll a repository: {}", error.what());
  }
}

net::Task<> RepositoryPoller::Repository::poll() {
  for (;;) {
    co_await net::pause(poller_.interval_);
    co_await refresh();
  }
}

std::shared_ptr<RepositoryPoller::Repository> RepositoryPoller::follow(const std::string& url) {
  const std::string name = source::normalize_url(url);
  std::shared_ptr<Repository> repository = followed_[name].lock();
  if (!repository) {
    net::Semaphore& host = hosts_.try_emplace(host_of(name), turns_per_repository() * 2 + 2).first->second;
    followed_[name] = repository = std::make_shared<Repository>(*this, url, host);
  }
  return repository;
}

}  // namespace drover::hub
