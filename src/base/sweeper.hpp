#pragma once

#include <cstddef>

namespace drover {

/// Keeps a container free of entries that have lapsed unannounced, such as weak pointers. It looks only when the
/// container has doubled, so a call before each insertion costs constant time on average.
class Sweeper {
 public:
  /// True if it has erased any.
  template <class Container, class Predicate>
  bool sweep(Container& entries, Predicate has_lapsed) {
    if (entries.size() < limit_) return false;
    const size_t erased = erase_if(entries, has_lapsed);
    limit_ = 2 * entries.size() + slack;
    return erased > 0;
  }

 private:
  static constexpr size_t slack = 4;
  size_t limit_ = slack;
};

}  // namespace drover
