#include "sync/replacement.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "sync/guards.hpp"
#include "sync/self_guard.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

/// The API has no code for it, and each kind has its own words.
bool says_immutable(const Value& cause) {
  static const RE2 words(R"((?i)immutable|(may|can) ?not (be )?change|updates to .* are forbidden)");
  // Users' text comes before the reason, as the refused value, or in a diff on the lines after it.
  const std::string_view message = split(cause["message"].text(), '\n').front();
  const size_t last = message.rfind(": ");
  return RE2::PartialMatch(last == std::string_view::npos ? message : message.substr(last), words);
}

/// Some kinds refuse a whole `spec`, with a list of the parts that may change.
void add_fields(const Value& cause, const Value& live, const Value& fresh, std::set<std::string>& fields) {
  const std::string field = cause["field"].string();
  const std::string_view message = cause["message"].text();
  std::set<std::string> parts;
  if (field == "spec" && contains(message, "other than '")) {
    for (const auto& [key, value] : fresh["spec"].entries()) {
      const bool may_change = contains(message, "'" + key.string() + "'");
      if (!may_change && value != live["spec"][key.text()]) parts.insert(member_path(field, key.text()));
    }
  }
  parts.empty() ? void(fields.insert(field)) : fields.merge(parts);
}

/// What the server would make of the object if there were none of its name. Null if it would refuse it.
net::Task<Value> predict_creation(kube::Client& client, const Step& step, Value object) {
  const std::string stand_in = "drover-" + to_hex(random_bytes(8));
  object.edit("metadata").set("name", stand_in);
  try {
    const Value made = co_await client.apply(step.resource.path_of(object), object, true);
    const std::string quoted = to_json(step.id.name);
    co_return parse_json(replace_all(to_json(made), stand_in, quoted.substr(1, quoted.size() - 2)));
  } catch (const kube::ApiError&) {
    co_return Value();
  }
}

}  // namespace

net::Task<bool> plan_replacement(Session& session, Step& step, const Value& declared, const kube::ApiError& refusal,
                                 bool is_forced) {
  const auto causes = refusal.status["details"]["causes"].items();
  if (refusal.code != 422 || causes.empty() || !std::ranges::all_of(causes, says_immutable)) co_return false;
  // Nothing would be left to make it anew.
  if (!(co_await part_of_drover(session, step.live)).empty()) co_return false;
  const Value fresh = co_await predict_creation(session.client, step, declared);
  if (fresh.is_null()) co_return false;

  std::set<std::string> fields;
  for (const Value& cause : causes) add_fields(cause, step.live, fresh, fields);
  Collateral collateral = co_await collateral_of(session, step.live, {});
  step.desired = declared;
  step.predicted = fresh;
  step.forced_by.assign(fields.begin(), fields.end());
  if (is_forced) {
    step.note = "for Force=true";
  } else {
    step.add_hold(fmt::format("{} cannot change, so it would be deleted and made anew", fmt::join(fields, " and ")));
  }
  step.add_hold(collateral.reason);
  step.takes_along = std::move(collateral.objects);
  co_return true;
}

bool is_renewed_by_each_sync(const Value& object) {
  return fleet::has_sync_option(object, "Force=true") && fleet::has_sync_option(object, "Replace=true");
}

net::Task<> plan_renewal(Session& session, Step& step) {
  if (step.action == Action::Create || step.replaces() || !step.hold.empty()) co_return;
  const Value live = step.live.is_map() ? step.live : co_await session.client.find(step.resource.path_of(step.desired));
  if (live.is_null() || !(co_await collateral_of(session, live, {})).reason.empty()) co_return;
  if (!(co_await part_of_drover(session, live)).empty()) co_return;
  if (step.action == Action::Keep) step.predicted = live;
  step.action = Action::Update;
  step.live = live;
  step.drift = false;
  step.forced_by = {"metadata.uid"};
  step.note = "by each sync, for Force=true and Replace=true";
}

std::vector<std::string> known_immutable(const Value& before, const std::vector<FieldChange>& changes) {
  static const std::map<GroupKind, std::vector<std::string>> by_kind{
      {{"", "PersistentVolumeClaim"},
       {"spec.accessModes", "spec.selector", "spec.storageClassName", "spec.volumeMode"}},
      {{"", "Secret"}, {"type"}},
      {{"", "Service"}, {"spec.clusterIP"}},
      {{"apps", "DaemonSet"}, {"spec.selector"}},
      {{"apps", "Deployment"}, {"spec.selector"}},
      {{"apps", "ReplicaSet"}, {"spec.selector"}},
      {{"apps", "StatefulSet"},
       {"spec.podManagementPolicy", "spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"}},
      {{"batch", "Job"}, {"spec.completionMode", "spec.selector", "spec.template"}},
      {{"rbac.authorization.k8s.io", "ClusterRoleBinding"}, {"roleRef"}},
      {{"rbac.authorization.k8s.io", "RoleBinding"}, {"roleRef"}},
      {{"scheduling.k8s.io", "PriorityClass"}, {"preemptionPolicy", "value"}},
      {{"storage.k8s.io", "StorageClass"}, {"parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"}},
  };
  const auto known = by_kind.find(GroupKind::of(before));
  std::vector<std::string> fields = known == by_kind.end() ? std::vector<std::string>() : known->second;
  if (group_of(before).empty() && before["immutable"].boolean()) {
    fields.insert(fields.end(), {"binaryData", "data", "immutable"});
  }
  std::erase_if(fields, [&](const std::string& field) {
    // A field that is only being spelled out, or left out, may have that value by default.
    return std::ranges::none_of(changes, [&](const FieldChange& change) {
      return overlap(change.path, field) && (change.path.size() > field.size() || (change.before && change.after));
    });
  });
  return fields;
}

}  // namespace drover::sync
