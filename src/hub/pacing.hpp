#pragma once

#include <algorithm>

#include "net/coordination.hpp"

namespace drover::hub {

inline bool calls_for_rest(net::Instant::duration work) {
  return work >= std::chrono::milliseconds(5);
}

/// For work that looks at the whole fleet after any change. Changes that come during the rest are seen together, so a
/// stream of them cannot keep the loop from all else.
inline net::Task<> rest_after(net::Instant::duration work, Duration longest = std::chrono::milliseconds(500)) {
  if (calls_for_rest(work)) co_await net::pause(std::min(std::chrono::floor<Duration>(work * 4), longest));
}

}  // namespace drover::hub
