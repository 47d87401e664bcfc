#include "review/report.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sync/locks.hpp"
#include "sync/tracking.hpp"

namespace drover::review {
namespace {

using sync::Action;

/// The changed fields that somebody else has taken from drover, or had before it.
std::map<std::string, std::string> overwritten(const sync::Step& step, const std::vector<sync::FieldChange>& fields) {
  std::map<std::string, std::string> managers;
  for (const auto& [path, owners] :
       sync::changed_fields(sync::owned_fields(step.predicted), step.live, step.predicted)) {
    if (owners.drover || owners.other.empty()) continue;
    for (const sync::FieldChange& field : fields) {
      if (sync::overlap(field.path, path)) managers[field.path] = owners.other;
    }
  }
  return managers;
}

std::string pods_of(const sync::Step& step, const sync::ApplicationPlan& plan) {
  const Value& status = step.live["status"];
  const int64_t pods = status["replicas"].integer(status["currentNumberScheduled"].integer());
  const bool ends_them = step.id.type.group == "apps" && plan.options.propagation != fleet::Propagation::Orphan;
  return ends_them && pods > 0 ? "takes along " + count_of(pods, "Pod") : "";
}

Change describe(const std::string& cluster, const sync::ApplicationPlan& plan, const sync::Step& step) {
  Change change{.cluster = cluster,
                .application = plan.key,
                .verb = verb_of(step),
                .id = step.id,
                .drift = step.drift,
                .forced_by = step.forced_by,
                .takes_along = step.takes_along,
                .held = step.hold,
                .note = step.note};
  if (change.destroys() && change.note.empty()) change.note = pods_of(step, plan);
  if (change.verb == Verb::Delete) return change;
  // A new object shows what is declared, without the server's defaults.
  if (change.verb == Verb::Create || step.predicted.is_null()) {
    change.fields = declared_fields(step.desired);
    if (change.verb == Verb::Update && change.note.empty()) change.note = "verified at apply; shown whole";
    return change;
  }
  change.fields = sync::diff(step.live, step.predicted);
  change.set_by = overwritten(step, change.fields);
  return change;
}

void add(Report& report, const std::string& cluster, const sync::ApplicationPlan& plan) {
  bool changes = false;
  for (const sync::Step& step : plan.steps) {
    changes = changes || step.is_change();
    if (step.is_change() && !step.repeated) report.changes.push_back(describe(cluster, plan, step));
  }
  for (const sync::Step& hook : plan.runs_hooks() ? std::span(plan.hooks) : std::span<const sync::Step>()) {
    const auto begun = plan.run.hooks.find({hook.phase, hook.id});
    if (begun != plan.run.hooks.end() && begun->second.state > sync::HookRun::State::Running) continue;
    Change& change = report.changes.emplace_back(hook_change(cluster, plan.key, hook.id, hook.phase, hook.wave));
    if (begun != plan.run.hooks.end()) change.note += ", under way";
  }
  if (plan.removal) {
    report.moves.push_back(
        {plan.options.never_delete ? Move::Kind::LeavesObjects : Move::Kind::Leaves, cluster, plan.key});
  } else if (changes && !plan.listed && !plan.key.empty()) {
    report.moves.push_back({Move::Kind::Arrives, cluster, plan.key});
  }
}

}  // namespace

void Totals::count(Verb verb, bool is_held) {
  const std::array counts{&deletes, &replaces, &updates, &creates, &hooks};
  ++(is_held ? held : *counts.at(static_cast<size_t>(verb)));
}

Totals Report::totals() const {
  Totals totals;
  for (const Change& change : changes) totals.count(change.verb, !change.held.empty());
  return totals;
}

Change hook_change(std::string cluster, std::string application, ObjectId id, sync::HookPhase phase, int wave) {
  return {.cluster = std::move(cluster),
          .application = std::move(application),
          .verb = Verb::Run,
          .id = std::move(id),
          .note = fmt::format("{} hook{}{}", to_string(phase), wave == 0 ? "" : fmt::format(", wave {}", wave),
                              phase == sync::HookPhase::SyncFail ? ", only if the sync fails" : "")};
}

Verb verb_of(const sync::Step& step) {
  if (step.is_hook && step.action == Action::Create) return Verb::Run;
  if (step.action == Action::Update) return step.replaces() ? Verb::Replace : Verb::Update;
  return step.action == Action::Create ? Verb::Create : Verb::Delete;
}

Report describe(const std::vector<sync::ClusterPlan>& plans) {
  Report report;
  for (const sync::ClusterPlan& cluster : plans) {
    bool failed = has_errors(cluster.diagnostics);
    for (const sync::ApplicationPlan& plan : cluster.applications) {
      has_errors(plan.diagnostics) ? void(failed = true) : add(report, cluster.cluster, plan);
    }
    if (failed) report.failed_clusters.push_back(cluster.cluster);
  }
  return report;
}

std::vector<sync::FieldChange> declared_fields(const Value& object) {
  Value declared = object;
  if (const Value& allowed = annotations_of(object)[sync::lock_allows_annotation];
      allowed.is_string() && allowed.text().empty()) {
    declared.edit("metadata").edit("annotations").erase(sync::lock_allows_annotation);
  }
  declared = sync::without_tracking(std::move(declared));
  std::vector<sync::FieldChange> fields = sync::diff(
      Value::map({{"apiVersion", declared["apiVersion"]}, {"kind", declared["kind"]}, {"metadata", Value::map()}}),
      declared);
  std::erase_if(fields,
                [](const auto& field) { return field.path == "metadata.name" || field.path == "metadata.namespace"; });
  return fields;
}

}  // namespace drover::review
