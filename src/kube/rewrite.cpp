#include "kube/rewrite.hpp"

namespace drover::kube {

net::Task<Value> rewrite(Client& client, Resource resource, std::string ns, std::string name,
                         std::function<Value(Value)> change) {
  using namespace std::chrono_literals;
  constexpr int most_attempts = 10;
  net::Backoff backoff(10ms, 500ms);
  for (int attempts = 1;; ++attempts) {
    const Value stored = co_await client.find(resource.path(ns, name));
    const Value wanted = change(stored);
    if (wanted == stored) co_return Value();
    try {
      if (stored.is_null()) co_return co_await client.create(resource.path(ns), wanted);
      co_return co_await client.replace(resource.path(ns, name), wanted);
    } catch (const ApiError& error) {
      if (!error.conflict() || attempts == most_attempts) throw;
    }
    co_await net::pause(backoff.next());
  }
}

}  // namespace drover::kube
