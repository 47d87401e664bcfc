#include "fleet/clusterinstance/status.hpp"

#include <algorithm>

#include "fleet/clusterinstance/spec.hpp"
#include "fleet/conditions.hpp"
#include "value/json.hpp"

namespace drover::fleet::site {
namespace {

using State = Progress::State;
using Object = Progress::Object;

/// The CRD allows 32,768.
constexpr size_t max_message = 16'000;

/// A list of conditions, changed in place.
class Conditions {
 public:
  Conditions(Value& list, Time now) : list_(list), now_(now) {}

  Value& set(std::string_view type, std::string_view status, std::string_view reason, std::string_view message) {
    return set_condition_in(
        list_, {type, status, reason, std::string(message.substr(0, message.find(' ', max_message)))}, now_);
  }
  void complete(std::string_view type, std::string_view message) { set(type, "True", "Completed", message); }
  void fail(std::string_view type, std::string_view message) { set(type, "False", "Failed", message); }
  void proceed(std::string_view type, std::string_view message) { set(type, "False", "InProgress", message); }
  void remove(std::string_view type) {
    std::erase_if(list_.edit_items(), [&](const Value& condition) { return condition["type"] == type; });
  }
  void show_hold(std::string_view type, const std::string& hold) {
    hold.empty() ? remove(type) : void(set(type, "True", "Held", hold));
  }

 private:
  Value& list_;
  Time now_;
};

/// Each condition speaks only once the one before it holds.
void report_pass(Conditions& conditions, const Site& site, const Progress& progress) {
  const std::string errors = describe_errors(site.diagnostics);
  if (!site.is_valid) {
    const std::string_view verdict = site.is_refused ? "The change is refused: " : "Validation failed: ";
    return conditions.fail("ClusterInstanceValidated", std::string(verdict) + errors);
  }
  std::string remarks;
  for (const Diagnostic& one : site.diagnostics) remarks += one.severity == Severity::Warning ? "; " + one.message : "";
  conditions.complete("ClusterInstanceValidated", "Validation succeeded" + remarks);
  if (!site.course) return conditions.fail("RenderedTemplates", errors);
  conditions.complete("RenderedTemplates", "The templates are rendered");
  if (progress.state == State::DryRunFailed) return conditions.fail("RenderedTemplatesValidated", progress.message);
  conditions.complete("RenderedTemplatesValidated", "The objects passed a dry run");
  if (progress.state == State::Failed) return conditions.fail("RenderedTemplatesApplied", progress.message);
  if (progress.state == State::Waiting) {
    return conditions.proceed("RenderedTemplatesApplied", "Waiting for " + progress.message);
  }
  conditions.complete("RenderedTemplatesApplied", "The objects are applied");
}

void report_provisioning(Conditions& conditions, Stage stage) {
  if (stage == Stage::Installed) return conditions.complete("Provisioned", "Provisioning completed");
  if (stage == Stage::Failed) return conditions.fail("Provisioned", "Provisioning failed");
  if (stage == Stage::Installing) return conditions.proceed("Provisioned", "Provisioning cluster");
  conditions.set("Provisioned", "Unknown", "Unknown", "Waiting for provisioning to start");
}

void report_removals(Conditions& conditions, const Course& course) {
  if (course.removals.empty()) return conditions.remove("NodesRemoved");
  std::string text;
  for (const Removal& removal : course.removals) text += (text.empty() ? "" : "; ") + to_string(removal);
  course.unfinished().empty() ? conditions.complete("NodesRemoved", text) : conditions.proceed("NodesRemoved", text);
}

void mirror_deployment(Value& status, const Value& deployment, Time now) {
  status.set("clusterDeploymentRef", Value::map({{"name", name_of(deployment)}}));
  const Value earlier = status["deploymentConditions"];
  Conditions mirrored(status.edit("deploymentConditions"), now);
  for (const std::string_view type :
       {"ClusterInstallRequirementsMet", "ClusterInstallCompleted", "ClusterInstallFailed", "ClusterInstallStopped"}) {
    const Value& source = condition_of(deployment, type);
    const auto field = [&](std::string_view key) { return source.is_null() ? "Unknown" : source[key].text(); };
    Value& condition = mirrored.set(type, field("status"), field("reason"), field("message"));
    const auto is_same = [&](Value other) { return other.erase("lastProbeTime") && other == condition; };
    const auto same = std::ranges::find_if(earlier.items(), is_same);
    condition.set("lastProbeTime", same == earlier.items().end() ? Value(format_time(now)) : (*same)["lastProbeTime"]);
  }
}

ObjectId id_in(const Value& entry) {
  return {GroupKind::of(Value::map({{"apiVersion", entry["apiGroup"]}, {"kind", entry["kind"]}})),
          entry["namespace"].string(), entry["name"].string()};
}

/// Adds to what was listed, so that an object which is left behind stays in sight.
Value list_manifests(const Value& earlier, std::span<const Manifest> manifests, const Progress& progress, Time now) {
  std::map<ObjectId, Value> entries;
  std::set<ObjectId> suppressed;
  for (const Value& entry : earlier.items()) entries[id_in(entry)] = entry;
  for (const Manifest& manifest : manifests) {
    const ObjectId id = ObjectId::of(manifest.object);
    if (manifest.fate == Manifest::Fate::Suppress) suppressed.insert(id);
    Value& entry = entries[id];
    entry.set("apiGroup", manifest.object["apiVersion"]);
    entry.set("kind", id.type.kind);
    entry.set("name", id.name);
    if (!id.ns.empty()) entry.set("namespace", id.ns);
    entry.set("syncWave", manifest.wave);
  }
  std::vector<Value> list;
  for (auto& [id, entry] : entries) {
    const auto state = progress.objects.find(id);
    if (state == progress.objects.end() && !suppressed.contains(id)) continue;
    const bool has_failed = progress.state == State::DryRunFailed || progress.state == State::Failed;
    const std::string_view word = suppressed.contains(id)              ? "suppressed"
                                  : state->second == Object::Deleting  ? "deletion-in-progress"
                                  : state->second != Object::Validated ? "rendered"
                                  : has_failed                         ? "failed"
                                                                       : "validated";
    if (entry["status"] != word) entry.set("lastAppliedTime", format_time(now));
    entry.set("status", word);
    list.push_back(std::move(entry));
  }
  std::ranges::stable_sort(list, {},
                           [](const Value& one) { return std::pair(one["syncWave"].integer(), kind_of(one)); });
  return Value::list(std::move(list));
}

void report_reinstall(Value& status, const Course& course, const Progress& progress, Time now) {
  const Record& record = course.record;
  const std::string& generation = record.generations.back();
  if (status["observedGeneration"] == generation) return;
  if (status["inProgressGeneration"] != generation) {
    status.set("inProgressGeneration", generation);
    status.set("requestStartTime", format_time(now));
    status.erase("requestEndTime");
    status.erase("conditions");
  }
  const bool is_done = course.reinstall == Reinstall::None;
  if (is_done) {
    status.erase("inProgressGeneration");
    status.set("observedGeneration", generation);
    status.set("requestEndTime", format_time(now));
    const Value entry = Value::map({{"clusterInstanceSpecDiff", to_json(to_list(record.reinstall_changes))},
                                    {"generation", generation},
                                    {"requestEndTime", status["requestEndTime"]},
                                    {"requestStartTime", status["requestStartTime"]}});
    status.edit("history").push_back(entry);
  }

  Conditions conditions(status.edit("conditions"), now);
  const auto report = [&](std::string_view type, bool is_reached, std::string_view what) {
    is_reached ? conditions.complete(type, what) : conditions.proceed(type, "Pending");
  };
  const Value& mode = record.spec["reinstall"]["preservationMode"];
  const auto report_data = [&](std::string_view type, bool is_reached, std::string_view what) {
    if (mode != "None") return report(type, is_reached, what);
    conditions.set(type, "False", "PreservationNotRequired", "The preservation mode is None");
  };
  const bool has_begun = course.reinstall != Reinstall::Begin;
  conditions.complete("ReinstallRequestValidated", "The request is valid");
  report_data("ReinstallPreservationDataBackedup", has_begun, "The data is backed up");
  if (mode == "ClusterIdentity") {
    conditions.set("ReinstallClusterIdentityDataDetected", "True", "DataAvailable", "The cluster's identity is kept");
  }
  report("ReinstallRenderedManifestsDeleted", is_done || course.reinstall == Reinstall::Restore, "They are deleted");
  report_data("ReinstallPreservationDataRestored", is_done, "The data is restored");
  is_done
      ? conditions.complete("ReinstallRequestProcessed", "The cluster is ready to be provisioned again")
      : conditions.proceed("ReinstallRequestProcessed", progress.hold.empty() ? course.unfinished() : progress.hold);
}

/// Forgets a request that was taken back while it waited for approval.
void drop_withdrawn_reinstall(Value& status, const Record& record) {
  const Value requested = status["reinstall"]["inProgressGeneration"];
  if (requested.is_null() || std::ranges::count(record.generations, requested.text()) > 0) return;
  for (const std::string_view key : {"conditions", "inProgressGeneration", "requestStartTime"}) {
    status.edit("reinstall").erase(key);
  }
  if (status["reinstall"].empty()) status.erase("reinstall");
}

Value unpaused(const Value& instance) {
  Value status = instance["status"];
  status.erase("paused");
  return status;
}

}  // namespace

Value status_of(const Site& site, const Progress& progress, std::string_view held_condition, Time now) {
  Value status = unpaused(site.instance);
  if (site.deployment.is_map()) mirror_deployment(status, site.deployment, now);
  if (site.course) {
    status.set("manifestsRendered",
               list_manifests(status["manifestsRendered"], site.rendering->manifests, progress, now));
    if (progress.state == State::Done && progress.hold.empty()) {
      status.set("observedGeneration", site.instance["metadata"]["generation"]);
    }
    drop_withdrawn_reinstall(status, site.course->record);
    if (!site.course->record.generations.empty()) {
      report_reinstall(status.edit("reinstall"), *site.course, progress, now);
    }
  }
  Conditions conditions(status.edit("conditions"), now);
  report_pass(conditions, site, progress);
  if (site.accepted) report_provisioning(conditions, site.stage);
  if (site.course) report_removals(conditions, *site.course);
  conditions.show_hold(held_condition, progress.hold);
  return status;
}

Value teardown_status(const Value& instance, const Progress& progress, std::string_view held_condition, Time now) {
  Value status = unpaused(instance);
  status.set("manifestsRendered", list_manifests(status["manifestsRendered"], {}, progress, now));
  Conditions conditions(status.edit("conditions"), now);
  progress.state == State::Failed
      ? conditions.fail("RenderedTemplatesDeleted", progress.message)
      : conditions.proceed("RenderedTemplatesDeleted",
                           "Waiting for " + (progress.hold.empty() ? progress.message : "approval"));
  conditions.show_hold(held_condition, progress.hold);
  return status;
}

Value paused_status(const Value& instance, Time now) {
  Value status = instance["status"];
  if (status.contains("paused")) return status;
  status.set("paused", Value::map({{"reason", fmt::format("It has the annotation {}", paused_annotation)},
                                   {"timeSet", format_time(now)}}));
  return status;
}

}  // namespace drover::fleet::site
