#pragma once

#include <functional>
#include <list>
#include <memory>

#include "net/loop.hpp"

namespace drover::net {

/// Callbacks on one loop, each for as long as its subscription lives.
template <class... Arguments>
class Listeners {
 public:
  using Listener = std::function<void(Arguments...)>;

  [[nodiscard]] Subscription add(Listener listener) {
    auto shared = std::make_shared<Listener>(std::move(listener));
    listeners_.push_back(shared);
    return shared;
  }

  void tell(Arguments... arguments) {
    listeners_.remove_if([](const auto& listener) { return listener.expired(); });
    for (const auto& listener : listeners_) {
      if (const auto alive = listener.lock()) (*alive)(arguments...);
    }
  }

 private:
  std::list<std::weak_ptr<Listener>> listeners_;
};

}  // namespace drover::net
