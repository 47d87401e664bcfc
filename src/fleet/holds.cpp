#include "fleet/holds.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/argo_extras.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"

namespace drover::fleet {
namespace {

/// Empty for an object that cannot carry a hold.
std::string subject_of(const Value& object) {
  const std::string_view kind = kind_of(object);
  if (kind == "Application") return fmt::format("Application {}", name_of(object));
  if (kind == "ManagedCluster") return fmt::format("cluster {}", name_of(object));
  if (kind == "ConfigMap" && name_of(object) == fleet_hold_carrier) return "the fleet";
  if (kind != "Secret" || labels_of(object)[secret_type_label] != "cluster") return "";
  const std::string name = attempt({}, [&](Diagnostics&) { return secret_field(object, "name"); }).value.value_or("");
  return fmt::format("cluster {}", name.empty() ? name_of(object) : name);
}

/// It takes the spellings of Go's ParseBool.
bool skips_reconcile(const Value& carrier) {
  const std::string value = to_lower(annotations_of(carrier)[skip_reconcile_annotation].text());
  return kind_of(carrier) != "ConfigMap" && (value == "true" || value == "t" || value == "1");
}

Value annotation_patch(Value reason, Value until) {
  Value patch;
  patch.edit("metadata")
      .set("annotations",
           Value::map({{hold_annotation, std::move(reason)}, {hold_until_annotation, std::move(until)}}));
  return patch;
}

}  // namespace

std::string Hold::describe() const {
  return fmt::format("{} is on hold{}{}{}", subject, until ? " until " + format_time(*until) : "",
                     reason.empty() ? "" : ": ", reason);
}

std::optional<Hold> hold_on(const Value& object, Time now) {
  const Value& annotations = annotations_of(object);
  if (!annotations.contains(hold_annotation)) return std::nullopt;
  Hold hold{subject_of(object), annotations[hold_annotation].string(),
            parse_time(annotations[hold_until_annotation].text())};
  if (hold.subject.empty() || !hold.is_in_force(now)) return std::nullopt;
  return hold;
}

std::vector<Value> carriers_of(const Cluster& cluster, const HubObjects& hub) {
  // The hub's ManagedCluster has another name than the one that most Applications give.
  const bool has_other_name = cluster.is_hub && cluster.name != ocm_hub_name;
  std::vector<Value> carriers;
  for (const Value* found : {hub.find(HubKind::ManagedCluster, "", cluster.name),
                             has_other_name ? hub.find(HubKind::ManagedCluster, "", ocm_hub_name) : nullptr,
                             hub.find(HubKind::Secret, namespace_of(cluster.secret), name_of(cluster.secret))}) {
    if (found != nullptr) carriers.push_back(*found);
  }
  return carriers;
}

std::vector<Hold> holds_over(const Value& application, const Cluster* cluster, const HubObjects& hub,
                             std::string_view hub_namespace, Time now) {
  std::vector<Value> carriers = cluster == nullptr ? std::vector<Value>() : carriers_of(*cluster, hub);
  carriers.insert(carriers.begin(), application);
  if (const Value* fleet = hub.find(HubKind::ConfigMap, hub_namespace, fleet_hold_carrier)) carriers.push_back(*fleet);
  std::vector<Hold> holds;
  for (const Value& carrier : carriers) {
    std::optional<Hold> hold = hold_on(carrier, now);
    if (hold && (holds.empty() || holds.back() != *hold)) holds.push_back(std::move(*hold));
    if (skips_reconcile(carrier))
      holds.push_back({subject_of(carrier), fmt::format("it has the annotation {}", skip_reconcile_annotation), {}});
  }
  return holds;
}

Diagnostics check_hold(const Value& object) {
  const Value& annotations = annotations_of(object);
  const Value* until = annotations.find(hold_until_annotation);
  if (!annotations.contains(hold_annotation)) {
    if (until == nullptr) return {};
    return {error_at(annotations.position_of(hold_until_annotation), "{} holds nothing without a reason in {}",
                     hold_until_annotation, hold_annotation)};
  }
  if (subject_of(object).empty()) {
    Diagnostic error =
        error_at(annotations.position_of(hold_annotation), "this {} cannot be put on hold", kind_of(object));
    error.hint = fmt::format("annotate an Application, a ManagedCluster, a cluster Secret, or the ConfigMap {}",
                             fleet_hold_carrier);
    return {error};
  }
  if (until == nullptr || parse_time(until->text())) return {};
  return {error_at(until->position(), "{} must be a time such as 2030-01-31T18:00:00Z", hold_until_annotation)};
}

Value hold_patch(std::string_view reason, std::optional<Time> until) {
  return annotation_patch(reason, until ? Value(format_time(*until)) : Value());
}

Value release_patch() {
  return annotation_patch({}, {});
}

}  // namespace drover::fleet
