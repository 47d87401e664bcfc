#include "sync/drift.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sync/exclusions.hpp"
#include "sync/kept_values.hpp"
#include "sync/placed_holds.hpp"
#include "sync/takeover.hpp"
#include "sync/tracking.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

constexpr int most_tries = 20;

std::string first_few(const std::vector<std::string>& items) {
  constexpr size_t most_named = 3;
  const std::string named =
      fmt::format("{}", fmt::join(std::span(items).first(std::min(items.size(), most_named)), ", "));
  return items.size() > most_named ? fmt::format("{} and {} more", named, items.size() - most_named) : named;
}

bool has_option(const fleet::Application& application, std::string_view option) {
  return lists(application.object["spec"]["syncPolicy"]["syncOptions"], option);
}

/// Without the field, these drop to one replica.
bool is_scaled_workload(const GroupKind& type) {
  return type.group == "apps" || type.is("", "ReplicationController") || type.is("argoproj.io", "Rollout") ||
         type.is("apps.openshift.io", "DeploymentConfig");
}

/// A key that somebody added there may be the only copy of its value.
bool holds_only_data(const GroupKind& type) {
  return type.is("", "Secret") || type.is("", "ConfigMap");
}

bool is_covered(const Value& object, Steps path, const std::vector<std::string>& pointers) {
  const FieldPath field = by_index(object, path);
  return std::ranges::any_of(pointers, [&](const std::string& pointer) {
    const FieldPath other = by_index(object, path_of(pointer));
    const auto [left, right] = std::ranges::mismatch(field, other);
    return left == field.end() || right == other.end();
  });
}

/// The changes that the step undoes, each with the manager that made it.
std::vector<ChangedField> undone_by(const Step& step) {
  return changed_fields(owned_fields(step.predicted), step.live, step.predicted);
}

/// A JSON patch for exactly this version of the object. Empty if it has none of the fields.
Value removal_from(const Value& object, const std::vector<std::string>& pointers) {
  Value rest = object;
  Value patch;
  for (const std::string& pointer : pointers) {
    const FieldPath path = path_of(pointer);
    if (find_field(rest, path) == nullptr) continue;
    patch.push_back(Value::map({{"op", "remove"}, {"path", pointer_of(by_index(rest, path))}}));
    erase_field(rest, path);
  }
  if (patch.empty()) return patch;
  const Value& version = object["metadata"]["resourceVersion"];
  patch.push_back(Value::map({{"op", "replace"}, {"path", "/metadata/resourceVersion"}, {"value", version}}));
  return patch;
}

/// What the server makes of the object without the fields, and the object that it started from. Empty if it refuses.
net::Task<std::optional<std::pair<Value, Value>>> remove_fields(Session& session, const Step& step,
                                                                std::vector<std::string> pointers, bool dry_run) {
  const std::string path = step.resource.path_of(step.desired);
  Value object = step.live;
  for (int tries = 1; uid_of(object) == uid_of(step.live); ++tries) {
    const Value patch = removal_from(object, pointers);
    if (patch.empty()) break;
    try {
      Value result = co_await session.client.patch(path, kube::Patch::Json, patch, dry_run);
      co_return std::pair(std::move(result), object);
    } catch (const kube::ApiError& error) {
      // A path that no longer fits is refused before the version is.
      const bool may_be_stale = error.conflict() || (error.code == 422 && tries == 1);
      if (dry_run && (!may_be_stale || tries == most_tries)) break;
      if (!may_be_stale || tries == most_tries) throw;
    }
    object = co_await session.client.find(path);
  }
  co_return std::nullopt;
}

bool is_vetted(const Session& session, const Step& step) {
  const Record* record = session.inventory.find(owner_of(step.desired));
  if (record == nullptr || !record->objects.contains(step.id)) return false;
  const Digest& live = record->objects.at(step.id).fingerprint.live;
  return live == vetted(live);
}

net::Task<> set_earlier_edits_aside(Session& session, const Step& step) {
  const std::set<std::string> retired = predecessors_of(step.predicted);
  const std::string path = step.resource.path_of(step.desired);
  Value object = step.live;
  for (int tries = 1; uid_of(object) == uid_of(step.live); ++tries) {
    Value entries = object["metadata"]["managedFields"];
    for (Value& entry : entries.edit_items()) {
      const std::string manager = entry["manager"].string();
      const bool is_edit = is_kubectl(manager) && entry["operation"] == "Update" && !entry.contains("subresource");
      if (is_edit && !retired.contains(manager) && !manager.ends_with(earlier_suffix)) {
        entry.set("manager", manager + std::string(earlier_suffix));
      }
    }
    if (entries.empty() || entries == object["metadata"]["managedFields"]) co_return;
    const Value metadata =
        Value::map({{"managedFields", entries}, {"resourceVersion", object["metadata"]["resourceVersion"]}});
    try {
      co_await session.client.patch(path, kube::Patch::Merge, Value::map({{"metadata", metadata}}));
      co_return;
    } catch (const kube::ApiError& error) {
      if (!error.conflict() || tries == most_tries) throw;
    }
    object = co_await session.client.find(path);
  }
}

/// The fields that leave Git and stay on the cluster, because another manager has them too.
std::string describe_retained(const Step& step) {
  std::vector<std::string> retained;
  for (const FieldPath& path : leaves_of(owned_fields(step.live), step.live)) {
    if (find_field(step.desired, path) != nullptr || find_field(step.predicted, path) == nullptr) continue;
    const Holders holders = holders_of(step.predicted, path);
    if (holders.drover || holders.other.empty() || is_covered(step.live, path, step.yielded)) continue;
    retained.push_back(fmt::format("{} keeps {}", holders.other, describe_field(step.live, path)));
  }
  return retained.empty() ? "" : "what leaves Git stays on the cluster: " + first_few(retained);
}

void keep(const Session& session, Step& step, const Digest& agreed) {
  const bool is_clear =
      is_vetted(session, step) || std::ranges::none_of(additions_in(step.live), is_kubectl, &Addition::manager);
  step.action = Action::Keep;
  step.fingerprint.live = is_clear ? vetted(agreed) : agreed;
  step.live = step.predicted = {};
}

}  // namespace

Digest vetted(Digest live) {
  constexpr std::string_view mark = "vet1";
  std::ranges::copy(mark, live.bytes.end() - mark.size());
  return live;
}

DriftJudge::DriftJudge(Session& session, const Delivery& delivery, bool prunes, ApplicationPlan& plan)
    : session_(session),
      application_(delivery.target.application),
      settings_(settings_for(session, delivery.key())),
      prunes_(prunes),
      plan_(plan) {
  for (const Value& object : delivery.rendered.objects) {
    if (kind_of(object) != "HorizontalPodAutoscaler" && kind_of(object) != "ScaledObject") continue;
    if (!is_autoscaler(GroupKind::of(object)) || fleet::is_never_applied(object)) continue;
    ObjectId target = scale_target(object);
    if (target.ns.empty()) target.ns = application_.destination_namespace;
    autoscaled_.insert(std::move(target));
  }
  append(plan.diagnostics, describe_exclusions(session, delivery));
}

IgnoreRules DriftJudge::rules_for(const Value& object) const {
  return {application_, settings_, object};
}

Digest DriftJudge::digest_for(const Step& step) const {
  std::vector<std::string> rules = rules_for(step.desired).summary();
  if (autoscaled_.contains(step.id)) rules.emplace_back(replicas_pointer);
  return digest_of(Value::list({step.desired, to_list(rules)}));
}

void DriftJudge::warn(std::string_view rule, const Step& step, std::string_view text) {
  if (!text.empty())
    plan_.diagnostics.push_back(warning_at(rule, step.desired.position(), "{}: {}", to_string(step.id), text));
}

Digest DriftJudge::basis_of(const Step& step, const Digest& added) const {
  return Digest::of(step.fingerprint.desired.hex() + added.hex() + (application_.self_heal ? "heals" : ""));
}

bool DriftJudge::knows_additions(const Step& step, const Observed& seen) {
  auto& verdicts = session_.drift.verdicts;
  const auto known = verdicts.find(step.id);
  if (known != verdicts.end() && known->second.basis == basis_of(step, seen.added)) {
    warn(added_field_rule, step, known->second.remark);
    return true;
  }
  if (known != verdicts.end()) verdicts.erase(known);
  return seen.added == Digest();
}

/// Asks the cluster only when the count would change, since most workloads have no autoscaler.
net::Task<bool> DriftJudge::leaves_replicas(const Step& step, const Value& declared) {
  const Value& replicas = step.live["spec"]["replicas"];
  if (autoscaled_.contains(step.id)) co_return true;
  if (!replicas.is_int()) co_return false;
  if (declared["spec"]["replicas"].is_null() && is_scaled_workload(step.id.type)) co_return true;
  if (replicas == declared["spec"]["replicas"]) co_return false;
  if (has_outside_autoscaler_.contains(step.id)) co_return has_outside_autoscaler_.at(step.id);
  const std::vector<Value> found = co_await autoscalers_of(session_.client, step.id);
  co_return has_outside_autoscaler_[step.id] = std::ranges::any_of(found, [&](const Value& autoscaler) {
    const bool is_leaving = owner_of(autoscaler) == plan_.key || is_terminating(autoscaler);
    return !is_leaving || !prunes_;
  });
}

net::Task<bool> DriftJudge::leave_to_others(Step& step, const Value& declared) {
  const IgnoreRules rules = rules_for(declared);
  const auto find = [rules, declared, live = step.live] { return rules.pointers(declared, live); };
  try {
    if (rules.runs_jq()) {
      step.yielded = co_await net::offload(find);
    } else {
      step.yielded = find();
    }
  } catch (const Error& error) {
    plan_.diagnostics.push_back(error.diagnostic);
    co_return false;
  }
  std::ranges::move(kept_values(declared, step.live), std::back_inserter(step.yielded));
  if (co_await leaves_replicas(step, declared)) step.yielded.emplace_back(replicas_pointer);
  yield_to_placed_hold(step, declared);
  step.desired = yield_fields(declared, step.live, step.yielded);
  co_return true;
}

/// What a person added after drover's last write, unless it is data, or drover declares only a part of the object.
bool DriftJudge::may_remove(const Step& step, const Addition& addition) const {
  const std::string_view applied = last_applied_at(step.live);
  if (addition.manager.ends_with(earlier_suffix) || addition.is_applied) return false;
  if (!application_.self_heal || !is_kubectl(addition.manager) || addition.is_shared) return false;
  if (applied.empty() || addition.time < applied || holds_only_data(step.id.type)) return false;
  if (!is_vetted(session_, step)) return false;
  constexpr std::string_view partial = "ServerSideApply=true";
  const bool is_an_edit =
      addition.manager == "kubectl-edit" || addition.manager == "kubectl-patch" || addition.manager == "kubectl-set";
  return is_an_edit || !(has_option(application_, partial) || has_sync_option(step.desired, partial));
}

/// Adds to the step what it removes, and answers a remark on the rest.
net::Task<std::string> DriftJudge::judge_additions(Step& step) {
  if (!is_of_application(plan_.key)) co_return "";
  const IgnoreRules rules = rules_for(step.desired);
  std::vector<Addition> additions = additions_in(step.predicted);
  std::erase_if(additions, [&](const Addition& addition) {
    return rules.trusts(addition.manager) || is_covered(step.predicted, addition.path, step.yielded);
  });
  std::vector<std::string> unwanted;
  for (const Addition& addition : additions) {
    if (may_remove(step, addition)) unwanted.push_back(pointer_of(addition.path));
  }
  // The server may refuse, or put the same value back as a default.
  if (const auto trial = co_await remove_fields(session_, step, unwanted, true)) {
    for (const std::string& pointer : unwanted) {
      const Value* after = find_field(trial->first, path_of(pointer));
      const Value* before = find_field(trial->second, path_of(pointer));
      if (before != nullptr && (after == nullptr || *after != *before)) step.removed.push_back(pointer);
    }
    step.predicted = with_fields_of(step.predicted, trial->first, step.removed);
  }
  const std::set<std::string> retired = predecessors_of(step.predicted);
  std::vector<std::string> remarks;
  for (const Addition& addition : additions) {
    if (retired.contains(addition.manager) || std::ranges::count(step.removed, pointer_of(addition.path)) > 0) continue;
    remarks.push_back(fmt::format("{} (by {})", describe_field(step.live, addition.path), addition.manager));
  }
  co_return remarks.empty() ? "" : "set on the cluster and not in Git: " + first_few(remarks);
}

bool DriftJudge::backs_off(Step& step) {
  if (!step.drift || !step.removed.empty()) return false;
  const std::vector<ChangedField> fields = undone_by(step);
  if (!session_.drift.fights.backs_off(step.id, step.fingerprint.desired, fields, net::now())) return false;
  std::vector<std::string> fights;
  fights.reserve(fields.size());
  for (const auto& [path, owners] : fields) {
    fights.push_back(owners.other.empty() ? "something keeps removing " + path
                                          : fmt::format("{} keeps changing {}", owners.other, path));
  }
  warn(contested_field_rule, step,
       first_few(fights) + ", so drover backs off; take it out of Git, or list it in ignoreDifferences");
  step.contested = true;
  // No object has this digest, so every plan looks again.
  keep(session_, step, Digest());
  return true;
}

net::Task<> DriftJudge::conclude(Step& step, const Value& declared, std::function<net::Task<>()> dry_run) {
  const std::string remark = co_await judge_additions(step);
  warn(added_field_rule, step, remark);
  const std::string takeover = describe_takeover(step.predicted);
  const bool same_fields = owned_fields(step.live) == owned_fields(step.predicted);
  const std::string retained = same_fields ? "" : describe_retained(step);
  for (const std::string& note : {takeover, retained}) {
    if (!note.empty()) step.note += (step.note.empty() ? "" : "; ") + note;
  }

  if (content_of(step.live) != content_of(step.predicted)) {
    if (backs_off(step) || !has_option(application_, "RespectIgnoreDifferences=false")) co_return;
    step.yielded = kept_values(declared, step.live);
    if (co_await leaves_replicas(step, declared)) step.yielded.emplace_back(replicas_pointer);
    yield_to_placed_hold(step, declared);
    step.desired = yield_fields(declared, step.live, step.yielded);
    co_await dry_run();
    if (step.predicted.is_map()) {
      for (const std::string& pointer : step.removed) erase_field(step.predicted, path_of(pointer));
    }
    co_return;
  }
  // Sending an ignored field's live value shares it with whoever set it, which is no reason to write.
  const bool shares_ignored = step.drift && !step.yielded.empty() && !owned_fields(step.live).empty();
  if (!takeover.empty() && !shares_ignored) co_return;
  if (!same_fields && !step.drift) {
    if (retained.empty()) step.note = "no value changes, only which fields drover manages";
    co_return;
  }
  if (const Digest added = additions_digest(step.live); added != Digest()) {
    session_.drift.verdicts[step.id] = {basis_of(step, added), remark};
  }
  keep(session_, step, unless_hold_is_placed(step, same_fields ? owned_digest(step.live) : content_digest(step.live)));
}

std::vector<std::string> ignored_in(const Session& session, const fleet::Application& application, const Value& live) {
  const IgnoreRules rules(application, settings_for(session, application.key), live);
  // Without them a saved plan can only be refused more readily.
  return attempt({}, [&](Diagnostics&) { return rules.pointers(live, live); })
      .value.value_or(std::vector<std::string>());
}

net::Task<> remove_additions(Session& session, const Step& step) {
  if (step.action != Action::Update || step.replaces()) co_return;
  if (!step.removed.empty()) co_await remove_fields(session, step, step.removed, false);
  const bool is_first = owned_fields(step.live).empty() || !is_vetted(session, step);
  if (is_first && step.tracked && !holds_only_data(step.id.type)) co_await set_earlier_edits_aside(session, step);
}

void note_written(Session& session, const Step& step) {
  if (!step.drift || step.action != Action::Update || step.predicted.is_null()) return;
  session.drift.fights.note_heal(step.id, step.fingerprint.desired, undone_by(step), net::now());
}

}  // namespace drover::sync
