#include "hub/application_status.hpp"

#include <algorithm>

#include "object/sensitive.hpp"
#include "sync/json_words.hpp"
#include "sync/pruner.hpp"

namespace drover::hub {
namespace {

using sync::Action;
using Health = sync::Health::Status;

/// Argo CD leaves empty strings out.
void set_text(Value& map, std::string_view key, std::string_view text) {
  if (!text.empty()) map.set(key, text);
}

Value identify(const sync::Step& step) {
  Value entry = Value::map({{"kind", step.id.type.kind}, {"name", step.id.name}, {"version", step.resource.version}});
  set_text(entry, "group", step.id.type.group);
  set_text(entry, "namespace", step.id.ns);
  return entry;
}

/// Notes each object's health, and finds the application's.
class HealthTally {
 public:
  void add_missing(Value& resource) {
    any_missing_ = true;
    resource.set("health", Value::map({{"status", to_string(Health::Missing)}}));
  }

  void add(Value& resource, const GroupKind& type, const std::optional<sync::Health>& health) {
    any_live_ = true;
    if (!health) return void(resource.erase("health"));
    resource.set("health", Value::map({{"status", to_string(health->status)}}));
    set_text(resource.edit("health"), "message", health->message);
    if (sync::bears_on_application(type, health->status)) worst_ = std::max(worst_, health->status);
  }

  Health overall() const { return any_live_ || !any_missing_ ? worst_ : Health::Missing; }

 private:
  bool any_live_ = false;
  bool any_missing_ = false;
  Health worst_ = Health::Healthy;
};

Value without(Value map, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) map.erase(key);
  return map;
}

}  // namespace

StatusBuilder::StatusBuilder(Value application, Time now)
    : application_(std::move(application)),
      status_(without(application_["status"], {"conditions"})),
      now_(format_time(now)) {}

void StatusBuilder::add_condition(std::string_view type, std::string_view message) {
  constexpr size_t longest = 4000;
  message = message.substr(0, message.size() > longest ? message.rfind(' ', longest) : longest);
  const Value& earlier = condition_of(application_, type);
  const Value& since = earlier["message"] == message ? earlier["lastTransitionTime"] : now_;
  status_.edit("conditions")
      .push_back(Value::map({{"lastTransitionTime", since}, {"message", message}, {"type", type}}));
}

void StatusBuilder::keep_conditions() {
  const Value built = std::exchange(status_, application_["status"]);
  for (const std::string_view key : {"history", "operationState"}) {
    if (built.contains(key)) status_.set(key, built[key]);
  }
}

void StatusBuilder::set_health(Health health) {
  if (status_["health"]["status"] == to_string(health)) return;
  status_.set("health", Value::map({{"lastTransitionTime", now_}, {"status", to_string(health)}}));
}

void StatusBuilder::add_revisions(Value& map, const render::Rendered& rendered) const {
  if (!application_["spec"]["sources"].empty()) {
    map.set("revisions", to_list(rendered.revisions));
  } else if (!rendered.revisions.empty()) {
    map.set("revision", rendered.revisions.front());
  }
}

void StatusBuilder::set_unknown(bool cluster_is_lost) {
  status_.edit("sync").set("status", "Unknown");
  if (cluster_is_lost || !status_.contains("health")) set_health(Health::Unknown);
}

net::Task<> StatusBuilder::renew_health(sync::Session& cluster, std::string key) {
  co_await cluster.inventory.load();
  const sync::Record record = cluster.inventory.record_of(key);
  Value resources = status_["resources"];
  HealthTally health;
  bool is_any_known = false;
  for (Value& resource : resources.edit_items()) {
    const ObjectId id = sync::id_from(resource);
    if (resource["hook"].boolean() || !record.objects.contains(id)) continue;
    const auto kind = co_await cluster.discovery.find(id.type, resource["version"].string());
    if (!kind || !kind->collectable) continue;
    co_await cluster.live.follow(*kind);
    const sync::Observed* seen = cluster.live.find(*kind, id);
    seen == nullptr ? health.add_missing(resource) : health.add(resource, id.type, seen->health);
    is_any_known = true;
  }
  if (!is_any_known) co_return;
  status_.set("resources", resources);
  set_health(health.overall());
}

void StatusBuilder::set_compared(const render::Rendered& rendered, const sync::ApplicationPlan& plan,
                                 const sync::Applied* applied, const sync::LiveState& live) {
  std::map<ObjectId, Value> resources;
  std::set<std::string> images;
  bool synced = true;
  HealthTally health;
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const sync::Step& step = plan.steps[index];
    const bool done = step.action == Action::Keep || (applied != nullptr && applied->carried_out[index]);
    const sync::Observed* seen = live.find(step.resource, step.id);
    const bool going = step.action == Action::Await || (step.action == Action::Delete && done);
    if (step.patch.is_map() && !done) synced = false;
    if (!step.tracked || step.action == Action::Release || (going && seen == nullptr)) continue;

    Value& resource = resources[step.id] = identify(step);
    const bool agrees = done && step.is_declared() && !step.contested;
    resource.set("status", agrees ? "Synced" : "OutOfSync");
    if (!step.is_declared()) resource.set("requiresPruning", true);
    if (sync::awaits_confirmation(step)) resource.set("requiresDeletionConfirmation", true);
    if (step.wave != 0) resource.set("syncWave", step.wave);
    const bool ignored = fleet::has_compare_option(step.live, "IgnoreExtraneous");
    synced = synced && (agrees || (step.action == Action::Retain && ignored));
    collect_images(SensitiveFields(step.desired).hide(step.desired)["spec"], images);

    if (step.action == Action::Create && !done) {
      health.add_missing(resource);
    } else {
      health.add(resource, step.id.type, seen != nullptr ? seen->health : sync::health_of(step.live, live.settings()));
    }
  }
  set_health(health.overall());

  Value sync = Value::map({{"status", synced ? "Synced" : "OutOfSync"}});
  add_revisions(sync, rendered);
  sync.edit("comparedTo").set("destination", application_["spec"]["destination"]);
  add_sources(sync.edit("comparedTo"), application_["spec"]);
  status_.set("sync", sync);
  status_.set("resources", Value::list());
  for (auto& [id, resource] : resources) status_.edit("resources").push_back(std::move(resource));
  status_.set("summary", images.empty() ? Value::map() : Value::map({{"images", to_list(images)}}));
  status_.set("controllerNamespace", namespace_of(application_));
  set_text(status_, "sourceType", rendered.source_type);
}

void StatusBuilder::add_hook_objects(const sync::Record* record, const sync::LiveState& live) {
  if (record == nullptr) return;
  for (const auto& [id, item] : record->objects) {
    const sync::Step step{.id = id, .resource = {id.type, item.version}};
    const sync::Observed* seen = item.hook.empty() ? nullptr : live.find(step.resource, id);
    if (seen == nullptr) continue;
    Value resource = identify(step);
    resource.set("hook", true);
    if (seen->health) resource.edit("health").set("status", to_string(seen->health->status));
    status_.edit("resources").push_back(std::move(resource));
  }
}

void StatusBuilder::set_behind(const render::Rendered& newest) {
  status_.edit("sync").set("status", "OutOfSync");
  add_revisions(status_.edit("sync"), newest);
}

void StatusBuilder::add_history(const OperationState& state) {
  const Value& operation = state.value();
  std::vector<Value>& history = status_.edit("history").edit_items();
  Value entry = state.origin();
  entry.set("deployStartedAt", operation["startedAt"]);
  entry.set("deployedAt", operation["finishedAt"]);
  entry.set("id", history.empty() ? 0 : history.back()["id"].integer() + 1);
  if (operation["operation"]["initiatedBy"].is_map()) entry.set("initiatedBy", operation["operation"]["initiatedBy"]);
  if (entry.contains("revisions")) entry.erase("revision");
  history.push_back(entry);
  const int64_t limit = std::max<int64_t>(application_["spec"]["revisionHistoryLimit"].integer(10), 0);
  if (std::ssize(history) > limit) history.erase(history.begin(), history.end() - limit);
}

Value StatusBuilder::finish(Time now, bool is_refreshed) {
  // `argocd app wait` takes an operation for unfinished while this is before its `finishedAt`.
  if (is_refreshed || status_ != application_["status"]) status_.set("reconciledAt", format_time(now));
  return status_;
}

}  // namespace drover::hub
