#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <thread>
#include <vector>

namespace drover {

/// Calls `work(index)` for each index below `count`, on up to `threads` threads, and waits. `work` must not throw.
template <class Work>
void in_parallel(size_t count, size_t threads, const Work& work) {
  std::atomic<size_t> next = 0;
  const auto run = [&] {
    for (size_t index = next++; index < count; index = next++) work(index);
  };
  std::vector<std::jthread> others;
  while (others.size() + 1 < std::min(count, threads)) others.emplace_back(run);
  run();
}

}  // namespace drover
