#pragma once

#include <string>
#include <vector>

#include "fleet/application.hpp"
#include "fleet/settings.hpp"
#include "kube/client.hpp"

// Fields that drover leaves as they are on the cluster: an autoscaled workload's replicas, and `ignoreDifferences`.
// They are named by the pointers of sync/field_path.hpp.
namespace drover::sync {

constexpr std::string_view replicas_pointer = "/spec/replicas";

/// A HorizontalPodAutoscaler, or KEDA's ScaledObject.
bool is_autoscaler(const GroupKind& type);
/// The workload that it scales.
ObjectId scale_target(const Value& autoscaler);
net::Task<std::vector<Value>> autoscalers_of(kube::Client& client, ObjectId workload);

/// The entries of `ignoreDifferences` that apply to one object, from its Application and from the settings.
struct IgnoreRules {
  IgnoreRules(const fleet::Application& application, const fleet::Settings& settings, const Value& object);

  /// Differs whenever they do.
  std::vector<std::string> summary() const;
  /// Whether `pointers` blocks.
  bool runs_jq() const;
  bool trusts(std::string_view manager) const;
  /// The fields that are ignored between these two states. Throws Error at an expression that fails.
  std::vector<std::string> pointers(const Value& desired, const Value& live) const;

  std::vector<fleet::IgnoredFields> entries;
};

/// `object`, with the fields at these pointers as `other` has them.
Value with_fields_of(Value object, const Value& other, const std::vector<std::string>& pointers);

/// `desired`, changed so that applying it leaves the fields at these pointers as `live` has them.
///
/// A field that another manager has is left out. Any other is sent with its live value, because leaving it out
/// would reset it: a Deployment would drop to one replica. An item that is new to its list stays as declared.
Value yield_fields(const Value& desired, const Value& live, const std::vector<std::string>& pointers);

}  // namespace drover::sync
