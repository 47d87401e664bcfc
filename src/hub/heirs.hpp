#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fleet/clusters.hpp"
#include "hub/set_monitor.hpp"
#include "hub/store.hpp"
#include "sync/desired.hpp"
#include "sync/plan.hpp"

namespace drover::hub {

/// What the Applications that go to the hub have yet to put there. One that looks unwanted may only be on its way to
/// a parent which fails, waits or is synced by hand, or to a set in a later wave.
class Heirs {
 public:
  /// `changed` is called when an answer of `awaited_by` may no longer be true.
  Heirs(const Store& store, const SetMonitor& sets, std::function<void()> changed)
      : store_(store), sets_(sets), changed_(std::move(changed)) {}

  /// What it renders is unknown until `expect`.
  void doubt(const std::string& key) { pending_[key].reset(); }
  void expect(const sync::Delivery& delivery);
  /// Stops expecting the sets to which the plan brings nothing new.
  void narrow(const sync::ApplicationPlan& plan);
  void forget(const std::string& key);

  /// By key, what each of these Applications may be moving to, in words. They and `parent` are no heirs themselves.
  std::map<std::string, std::string> awaited_by(std::span<const Value> going, const fleet::Clusters& clusters,
                                                std::string_view parent = {});
  /// Holds the plan's deletions of such Applications, and of those that a set may want which came after its guards
  /// looked.
  void spare(sync::ApplicationPlan& plan, const fleet::Clusters& clusters);

 private:
  void tell();
  std::string late_set_for(const Value& application) const;

  const Store& store_;
  const SetMonitor& sets_;
  std::function<void()> changed_;
  std::map<std::string, std::optional<std::vector<Value>>> pending_;  ///< Applications and sets, by their parent
  bool is_awaited_ = false;
};

}  // namespace drover::hub
