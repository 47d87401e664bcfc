#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "hub/finding.hpp"
#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server {

/// The fleet's state and the syncs since the start, for Prometheus. Both come from the hub's objects alone.
class Metrics {
 public:
  explicit Metrics(hub::Mirror& mirror);

  /// `GET /metrics`. It names every application and cluster.
  Route route(Guard guard);

  /// Set by a server that is read-only.
  std::function<std::vector<hub::Finding>()> findings;

 private:
  struct Syncs {
    std::map<std::string, int64_t> by_phase;
    int64_t seconds = 0;
  };
  struct Snapshot;

  void count_sync(const Value& before, const Value& after);
  net::Task<Message> scrape();

  hub::Mirror& mirror_;
  std::map<std::string, Syncs> syncs_;  ///< by Application
  net::Subscription subscription_;
};

}  // namespace drover::server
