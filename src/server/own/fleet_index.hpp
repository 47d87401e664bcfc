#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "hub/mirror.hpp"
#include "server/own/fleet_view.hpp"

namespace drover::server::own {

/// Every Application's entry, shared by all who look at the fleet. It does no work while nobody does.
class FleetIndex {
 public:
  explicit FleetIndex(hub::Mirror& mirror);

  FleetView view(const FleetFilter& filter, const access::Caller& caller);

  /// Grows with each change that could show in a view.
  size_t version() const { return version_; }
  net::Signal& changes() { return changes_; }

 private:
  void refresh();

  hub::Mirror& mirror_;
  std::shared_ptr<const fleet::Clusters> clusters_;  ///< as the entries know them
  std::unordered_map<std::string, FleetEntry> entries_;
  std::vector<const FleetEntry*> sorted_;
  size_t version_ = 1;
  size_t sorted_version_ = 0;
  net::Signal changes_;
  net::Subscription subscription_;
};

}  // namespace drover::server::own
