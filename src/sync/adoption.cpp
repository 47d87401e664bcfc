#include "sync/adoption.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"
#include "sync/exclusions.hpp"
#include "sync/field_sets.hpp"
#include "sync/kept_values.hpp"
#include "sync/pruner.hpp"
#include "sync/takeover.hpp"
#include "sync/tracking.hpp"
#include "sync/yielded_fields.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::sync {
namespace {

/// A hand-over sets the marks by a patch. Only drover's first apply puts them among its own fields.
bool was_only_handed_over(const Value& live) {
  const Holders holders = holders_of(live, FieldPath{"metadata", "labels", std::string(managed_label)});
  return !holders.drover && holders.other.starts_with(kube::field_manager);
}

bool agrees(const Step& step) {
  return step.predicted.is_map() && !step.replaces() &&
         without_tracking(content_of(step.live)) == without_tracking(content_of(step.predicted));
}

Value marks_for(const Value& live, const std::string& application) {
  const Value marked = with_tracking(live, application);
  return Value::map({{"annotations", Value::map({{last_applied_annotation, {}},
                                                 {tracking_annotation, annotations_of(marked)[tracking_annotation]}})},
                     {"labels", Value::map({{managed_label, labels_of(marked)[managed_label]}})}});
}

class AdoptionPlanner {
 public:
  AdoptionPlanner(Session& session, const Delivery& delivery, ArgoFacts facts)
      : session_(session), delivery_(delivery), facts_(std::move(facts)) {}

  net::Task<Adoption> run(std::vector<Desired> desired) {
    for (const Desired& one : desired) declared_[one.id] = one.object;
    plan_ = co_await plan_delivery(session_, delivery_, std::move(desired),
                                   {.prune = application_.prune, .hooks = PlanOptions::Hooks::None});
    if (has_errors(plan_.diagnostics)) co_return std::move(adoption_);

    std::vector<std::pair<Step*, HandOver>> taken;
    for (Step& step : plan_.steps) {
      if (is_to_take(step)) taken.emplace_back(&step, prepare(step));
    }
    if (delivery_.rendered.may_be_random) keep_random_values(taken);
    for (auto& [step, hand_over] : taken) conclude(*step, std::move(hand_over));

    std::set<ObjectId> others(facts_.listed.begin(), facts_.listed.end());
    for (const Step& step : plan_.steps) others.erase(step.id);
    co_await net::for_each(others, [this](const ObjectId& id) { return take_undeclared(id); });
    for (Step& step : plan_.steps) {
      if (facts_.has_synced && step.is_declared() && step.is_change() && step.tracked) step.drift = true;
    }
    std::ranges::sort(adoption_.remarks);
    co_return std::move(adoption_);
  }

 private:
  bool is_to_take(const Step& step) const {
    if (step.action != Action::Update || !step.tracked || step.live.is_null()) return false;
    const std::string owner = owner_of(step.live);
    const Record* record = session_.inventory.find(plan_.key);
    return owner.empty() || (owner == plan_.key && (record == nullptr || !record->objects.contains(step.id)));
  }

  HandOver hand_over_of(const kube::Resource& resource, const Value& live) const {
    return {.resource = resource,
            .live = live,
            .metadata = marks_for(live, plan_.key),
            .retired = {std::string(argo_manager), std::string(kube::field_manager)},
            .item = {resource.version}};
  }

  /// Also makes the step's prediction that of a sync after the hand-over.
  HandOver prepare(Step& step) const {
    HandOver hand_over = hand_over_of(step.resource, step.live);
    hand_over.retired.merge(predecessors_of(step.predicted));
    const Value& declared = declared_.at(step.id);
    if (annotations_of(declared).contains(last_applied_annotation))
      hand_over.metadata.edit("annotations").erase(last_applied_annotation);
    const std::string& label = facts_.tracking.label;
    if (is_from_argo(step.live) && facts_.tracking.has_labelled(step.live) && labels_of(declared).contains(label)) {
      hand_over.metadata.edit("labels").set(label, labels_of(declared)[label]);
      step.live.edit("metadata").edit("labels").set(label, labels_of(declared)[label]);
    }
    // The render adds this mark, so it is no difference from what Argo CD delivered.
    if (const Value* hidden = annotations_of(declared).find(sensitive_annotation);
        hidden != nullptr && !annotations_of(step.live).contains(sensitive_annotation)) {
      hand_over.metadata.edit("annotations").set(sensitive_annotation, *hidden);
      step.live.edit("metadata").edit("annotations").set(sensitive_annotation, *hidden);
    }

    const Value ours = owned_fields(step.predicted);
    const LeavingFields leaving = leaving_fields(hand_over.live, ours, hand_over.retired, facts_.tracking);
    // What an earlier try has handed over is no longer under Argo CD's name.
    hand_over.fields = united(united(ours, owned_fields(step.live)), leaving.set);
    if (step.predicted.is_null() || step.replaces()) return hand_over;
    for (const FieldPath& path : leaving.paths) erase_field(step.predicted, path);
    step.predicted = with_fields_of(step.predicted, step.live, step.yielded);
    return hand_over;
  }

  Value redrawn_of(const ObjectId& id) const {
    for (const Value& object : facts_.redrawn) {
      const bool is_here = namespace_of(object).empty() || namespace_of(object) == id.ns;
      if (is_here && name_of(object) == id.name && GroupKind::of(object) == id.type) return normalize(object, false);
    }
    return {};
  }

  void keep(Step& step, HandOver& hand_over, const std::vector<std::string>& pointers) {
    if (pointers.empty() || step.predicted.is_null()) return;
    step.predicted = with_fields_of(step.predicted, step.live, pointers);
    hand_over.metadata.edit("annotations")
        .set(kept_values_annotation, note_kept_values(declared_.at(step.id), step.live, pointers));
    for (const std::string& pointer : pointers) {
      adoption_.remarks.push_back(fmt::format("{} keeps {}, which follows from a random value", to_string(step.id),
                                              describe_field(step.live, path_of(pointer))));
    }
  }

  void keep_random_values(std::vector<std::pair<Step*, HandOver>>& taken) {
    for (auto& [step, hand_over] : taken)
      keep(*step, hand_over, chance_values(declared_.at(step->id), redrawn_of(step->id), step->live));
    // Otherwise a checksum may well be doing its job.
    if (changes_data(plan_)) return;
    for (auto& [step, hand_over] : taken) keep(*step, hand_over, changed_checksums(declared_.at(step->id), step->live));
  }

  void conclude(Step& step, HandOver hand_over) {
    hand_over.agrees = agrees(step);
    if (hand_over.agrees || facts_.has_synced) hand_over.item.fingerprint.desired = step.fingerprint.desired;
    if (hand_over.agrees) step.action = Action::Keep;
    step.note.clear();
    step.live = without_tracking(std::move(step.live));
    step.predicted = without_tracking(std::move(step.predicted));
    // One that merely has the declared name belongs to the application only once it is synced.
    if (hand_over.agrees || is_from_argo(hand_over.live) || !owner_of(hand_over.live).empty())
      adoption_.hand_overs.push_back(std::move(hand_over));
  }

  /// What has left Git without being pruned, and what hooks have left.
  net::Task<> take_undeclared(ObjectId id) {
    const Record* record = session_.inventory.find(plan_.key);
    const auto is_another = [&](const std::string& claimant) { return claimant != plan_.key; };
    if ((record != nullptr && record->objects.contains(id)) || is_excluded(session_, plan_.key, id.type) ||
        std::ranges::any_of(session_.claims.claimants(id), is_another)) {
      co_return;
    }
    const auto resource = co_await session_.discovery.find_any(id.type);
    if (!resource) co_return;
    const Value live = co_await session_.client.find(resource->path(id.ns, id.name));
    const std::string owner = owner_of(live);
    if (!facts_.tracking.tracks(live) || !(owner.empty() || owner == plan_.key)) co_return;
    // Whoever may edit the Application may edit its status.
    const auto is_hook = attempt({}, [&](Diagnostics&) {
      delivery_.target.project.check_object(live, resource->namespaced, delivery_.target.cluster);
      return !fleet::hook_phases_of(live).empty();
    });
    if (!is_hook.value || fleet::is_never_applied(live)) co_return;

    HandOver hand_over = hand_over_of(*resource, live);
    hand_over.fields = united(owned_fields(live), leaving_fields(live, {}, hand_over.retired, facts_.tracking).set);
    if (*is_hook.value) {
      hand_over.item.hook = id.name;
    } else {
      const bool goes = application_.prune && !is_protected(live, plan_.options, false);
      plan_.steps.push_back(
          {.action = goes ? Action::Delete : Action::Retain, .id = id, .resource = *resource, .live = live});
      if (!goes) adoption_.remarks.push_back(to_string(id) + " has left Git, and is not pruned");
    }
    adoption_.hand_overs.push_back(std::move(hand_over));
  }

  Session& session_;
  const Delivery& delivery_;
  const fleet::Application& application_ = delivery_.target.application;
  ArgoFacts facts_;
  std::map<ObjectId, Value> declared_;
  Adoption adoption_;
  ApplicationPlan& plan_ = adoption_.plan;
};

/// Gives the object these fields under `manager`, in place of the `retired`, in one write with the rest of `metadata`.
Value transfer(const Value& live, Value metadata, const std::set<std::string>& retired, std::string_view manager,
               const Value& fields) {
  metadata.set("resourceVersion", live["metadata"]["resourceVersion"]);
  for (const Value& entry : live["metadata"]["managedFields"].items()) {
    if (!retired.contains(entry["manager"].string()) || entry["subresource"] == "status")
      metadata.edit("managedFields").push_back(entry);
  }
  metadata.edit("managedFields")
      .push_back(Value::map({{"apiVersion", live["apiVersion"]},
                             {"fieldsType", "FieldsV1"},
                             {"fieldsV1", united(fields, {})},
                             {"manager", manager},
                             {"operation", "Apply"},
                             {"time", format_time(current_time())}}));
  // Nobody would take it off, and the hook could never run again.
  Value finalizers = live["metadata"]["finalizers"];
  if (std::erase(finalizers.edit_items(), Value(argo_hook_finalizer)) > 0) metadata.set("finalizers", finalizers);
  return Value::map({{"metadata", metadata}});
}

/// Answers the object as it was just before, and after. Both are null if it has gone, or another has its name.
net::Task<std::pair<Value, Value>> patch_latest(kube::Client& client, std::string path, Value object,
                                                std::function<Value(const Value&)> patch_for) {
  constexpr int most_tries = 20;
  const std::string uid(uid_of(object));
  for (int tries = 1; uid_of(object) == uid; ++tries) {
    try {
      Value patched = co_await client.patch(path, kube::Patch::Merge, patch_for(object));
      co_return std::pair(object, std::move(patched));
    } catch (const kube::ApiError& error) {
      if ((!error.conflict() && !error.not_found()) || tries == most_tries) throw;
    }
    object = co_await client.find(path);
  }
  co_return std::pair<Value, Value>();
}

net::Task<> carry_out(Session& session, const HandOver& hand_over, Record& record) {
  const auto patch_for = [&](const Value& live) {
    return transfer(live, hand_over.metadata, hand_over.retired, kube::field_manager, hand_over.fields);
  };
  const auto [before, after] =
      co_await patch_latest(session.client, hand_over.resource.path_of(hand_over.live), hand_over.live, patch_for);
  Record::Item& item = record.objects[ObjectId::of(hand_over.live)] = hand_over.item;
  if (hand_over.agrees && content_of(before) == content_of(hand_over.live)) item.fingerprint.live = owned_digest(after);
}

/// The part of a value that a FieldsV1 set names.
Value restricted_to(const Value& fields, const Value& value) {
  if (fields.empty()) return value;
  Value part = value.is_list() ? Value::list() : Value::map();
  std::map<size_t, Value> items;
  for (const auto& [key, children] : fields.entries()) {
    const std::string_view step = key.text();
    if (step.starts_with("f:") && value.contains(step.substr(2))) {
      part.set(step.substr(2), restricted_to(children, value[step.substr(2)]));
    } else if (const auto index = step == "." ? std::nullopt : index_in(value, key.string())) {
      items[*index] = restricted_to(children, value.items()[*index]);
    }
  }
  for (auto& [index, item] : items) part.push_back(std::move(item));
  return part;
}

Value return_of(const Value& live, const fleet::Application& application, const ArgoTracking& tracking) {
  Value metadata = Value::map({{"labels", Value::map({{managed_label, {}}})}});
  for (const std::string_view mark : {kept_values_annotation, sensitive_annotation, tracking_annotation})
    metadata.edit("annotations").set(mark, {});
  const ObjectId id = ObjectId::of(live);
  // Argo CD prunes only what has its mark, which what drover has created lacks.
  if (!kube::is_definition(id.type) && !tracking.has_labelled(live)) {
    metadata.edit("annotations")
        .set(argo_tracking_annotation, fmt::format("{}:{}/{}:{}/{}", tracking.instance, id.type.group, id.type.kind,
                                                   id.ns.empty() ? application.destination_namespace : id.ns, id.name));
  }
  const auto says = [&](std::string_view option) {
    return has_sync_option(live, option) || lists(application.object["spec"]["syncPolicy"]["syncOptions"], option);
  };
  if (!owned_fields(live).empty() && !says("ServerSideApply=true") && !says("Replace=true")) {
    constexpr size_t longest_annotation = 200'000;
    Value identity = Value::map({{"apiVersion", live["apiVersion"]}, {"kind", live["kind"]}});
    identity.edit("metadata").set("name", id.name);
    if (!id.ns.empty()) identity.edit("metadata").set("namespace", id.ns);
    const std::string applied =
        to_json(merge_patch(without_tracking(restricted_to(owned_fields(live), live)), identity));
    if (applied.size() < longest_annotation) metadata.edit("annotations").set(last_applied_annotation, applied);
  }
  return transfer(live, metadata, {std::string(kube::field_manager), std::string(argo_manager)}, argo_manager,
                  owned_fields(live));
}

net::Task<> give_object_back(Session& session, ObjectId id, std::string version, const fleet::Application& application,
                             const ArgoTracking& tracking) {
  const auto resource = co_await session.discovery.find_any(id.type, std::move(version));
  if (!resource) co_return;
  const std::string path = resource->path(id.ns, id.name);
  const Value live = co_await session.client.find(path);
  if (owner_of(live) != application.key) co_return;
  co_await patch_latest(session.client, path, live,
                        [&](const Value& latest) { return return_of(latest, application, tracking); });
}

}  // namespace

bool awaits_adoption(const Session& session, const ApplicationPlan& plan) {
  return session.inventory.find(plan.key) == nullptr && std::ranges::any_of(plan.steps, [&](const Step& step) {
           if (!step.tracked || step.live.is_null()) return false;
           const std::string owner = owner_of(step.live);
           return owner.empty() ? is_from_argo(step.live) : owner == plan.key && was_only_handed_over(step.live);
         });
}

bool changes_data(const ApplicationPlan& plan) {
  return std::ranges::any_of(plan.steps, [](const Step& step) {
    const bool is_data = step.id.type.is("", "Secret") || step.id.type.is("", "ConfigMap");
    return is_data && step.action == Action::Update && step.live["data"] != step.predicted["data"];
  });
}

net::Task<Adoption> plan_adoption(Session& session, const Delivery& delivery, std::vector<Desired> desired,
                                  ArgoFacts facts) {
  co_return co_await AdoptionPlanner(session, delivery, std::move(facts)).run(std::move(desired));
}

net::Task<> adopt(Session& session, const Adoption& adoption) {
  if (adoption.hand_overs.empty()) co_return;
  const ApplicationPlan& plan = adoption.plan;
  Record taken;
  co_await net::for_each(adoption.hand_overs, [&](const HandOver& one) { return carry_out(session, one, taken); });
  Record record = plan.intent(session.inventory.record_of(plan.key));
  for (const Step& step : plan.steps) {
    if (step.action == Action::Create && step.tracked && step.drift)
      record.objects[step.id] = {step.resource.version, {step.fingerprint.desired}};
  }
  for (auto& [id, item] : taken.objects) record.objects[id] = std::move(item);
  co_await session.inventory.save(plan.key, std::move(record));
}

net::Task<size_t> give_back(Session& session, fleet::Application application, ArgoTracking tracking) {
  co_await session.inventory.load();
  const Record record = session.inventory.record_of(application.key);
  co_await net::for_each(record.objects, [&](const auto& entry) {
    return give_object_back(session, entry.first, entry.second.version, application, tracking);
  });
  co_await session.inventory.save(application.key, std::nullopt);
  co_return record.objects.size();
}

}  // namespace drover::sync
