#pragma once

#include <algorithm>
#include <vector>

#include "net/coordination.hpp"

namespace drover {

template <class Action>
double seconds_for(const Action& action) {
  const net::Instant start = net::now();
  action();
  return std::chrono::duration<double>(net::now() - start).count();
}

inline double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace drover
