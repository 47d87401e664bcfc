#pragma once

#include <algorithm>
#include <iterator>

#include "net/coordination.hpp"

namespace drover::net {
namespace detail {

template <class Iterator, class Action>
Task<> work_through(Iterator& next, Iterator end, Action& action, std::exception_ptr& failure) {
  for (size_t done = 1; next != end; ++done) {
    try {
      co_await action(*next++);
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
    // Many actions that need not wait must not keep the loop from all else.
    if (done % 16 == 0) co_await pause(Duration::zero());
  }
}

}  // namespace detail

/// As `for_each`, with no more than `at_once` under way. The items that wait for their turn take no memory.
template <class Range, class Action>
Task<> for_each_in_turns(Range& items, size_t at_once, Action action) {
  auto next = std::begin(items);
  std::exception_ptr failure;
  Scope scope;
  for (size_t count = 0; count < at_once && next != std::end(items); ++count)
    scope.spawn(detail::work_through(next, std::end(items), action, failure));
  co_await scope.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace drover::net
