#include "sync/desired.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fleet/own_annotations.hpp"
#include "object/cluster_secret.hpp"
#include "object/secret.hpp"
#include "sync/exclusions.hpp"
#include "sync/fingerprint.hpp"
#include "sync/locks.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

constexpr std::string_view skip_missing_kind = "SkipDryRunOnMissingResource=true";

using Served = std::map<std::pair<GroupKind, std::string>, std::optional<kube::Resource>>;

net::Task<> look_up(Session& session, Served::value_type& entry, bool cluster_wide) {
  auto& [key, resource] = entry;
  resource = co_await session.discovery.find(key.first, key.second);
  if (!resource || !resource->collectable || (!resource->namespaced && !cluster_wide)) co_return;
  try {
    co_await session.live.read(*resource);
  } catch (const kube::ApiError& error) {
    if (!error.not_found()) throw;
    session.discovery.forget(*resource);
    resource.reset();
  }
}

Desired prepare(const Session& session, const Delivery& delivery, const Served& served, const Value& rendered) {
  const fleet::Application& application = delivery.target.application;
  const std::pair key(GroupKind::of(rendered), std::string(version_of(rendered)));
  Desired desired{.resource = {key.first, key.second}, .served = served.at(key).has_value(), .wave = wave_of(rendered)};
  if (desired.served) {
    desired.resource = *served.at(key);
  } else if (session.expected_kinds.contains(key)) {
    desired.resource = session.expected_kinds.at(key);
  } else if (!has_sync_option(rendered, skip_missing_kind) &&
             !lists(application.object["spec"]["syncPolicy"]["syncOptions"], skip_missing_kind)) {
    Diagnostic error = error_at(rendered.position_of("kind"), "cluster {} does not serve {} in {}", session.name(),
                                key.first.kind, rendered["apiVersion"].text());
    error.hint = "check the spelling of both, or install the kind's CRD there";
    throw Error(error);
  }

  desired.is_hook = !fleet::hook_phases_of(rendered).empty();
  if (desired.is_hook && delivery.key().empty()) {
    throw Error(rendered.position_of("metadata"), "a hook runs only as part of an Application");
  }
  desired.object = normalize(rendered, application.options.locked && !desired.is_hook);
  if (!desired.resource.namespaced) {
    desired.object.edit("metadata").erase("namespace");
  } else if (namespace_of(rendered).empty()) {
    if (application.destination_namespace.empty()) throw Error(fleet::lacks_namespace(rendered));
    desired.object.edit("metadata").set("namespace", application.destination_namespace);
  }
  if (!delivery.key().empty()) fleet::refuse_own_annotations(rendered);
  delivery.target.project.check_object(desired.object, desired.resource.namespaced, delivery.target.cluster);
  if (!delivery.key().empty()) desired.object = with_tracking(std::move(desired.object), delivery.key());
  desired.id = declared_id(desired.object);
  return desired;
}

}  // namespace

ObjectId declared_id(const Value& object) {
  ObjectId id = ObjectId::of(object);
  if (id.name.empty()) id.name = object["metadata"]["generateName"].string() + generated_mark;
  return id;
}

bool is_skipped(const Value& object) {
  if (fleet::is_never_applied(object)) return true;
  fleet::require_syncable(object);
  return false;
}

Value normalize(const Value& rendered, bool locked) {
  Value object = with_lock(content_of(rendered), locked);
  // A few custom kinds keep ordinary data there.
  if (!rendered["status"].empty() && group_of(object) != "argoproj.io") object.set("status", rendered["status"]);
  // With stringData, a key that leaves Git would stay.
  if (is_secret(object)) object = with_data_only(std::move(object));
  // Forcing an aggregated role's rules would empty it until its controller fills it again.
  if (kind_of(object) == "ClusterRole" && object["aggregationRule"].is_map()) object.erase("rules");
  return object;
}

void declare_unknown(Session& session, const Value& application) {
  // No object moves from an application to a site.
  if (kind_of(application) == "ClusterInstance") return;
  session.claims.doubt(fleet::key_of(application), application["spec"]["destination"]["namespace"].string());
}

OnRemoval on_removal_of(const fleet::Application& application) {
  const auto says = [&](const std::string& word) {
    return has_sync_option(application.object, "Prune=" + word) ||
           has_sync_option(application.object, "Delete=" + word);
  };
  if (application.options.never_delete || says("false")) return OnRemoval::Keep;
  return application.options.confirm_delete || says("confirm") ? OnRemoval::Confirm : OnRemoval::Delete;
}

void announce(Session& session, const Delivery& delivery) {
  const fleet::Application& application = delivery.target.application;
  if (application.options.create_namespace) session.expected_namespaces.insert(application.destination_namespace);
  for (const Value& object : delivery.rendered.objects) announce(session, object);
}

void announce(Session& session, const Value& object) {
  if (kind_of(object) == "Namespace") session.expected_namespaces.emplace(name_of(object));
  if (kind_of(object) != "CustomResourceDefinition") return;
  for (const Value& version : object["spec"]["versions"].items()) {
    const kube::Resource resource = kube::Resource::defined_by(object, version["name"].text());
    if (version["served"].boolean()) session.expected_kinds[{resource.type, resource.version}] = resource;
  }
}

net::Task<Outcome<std::vector<Desired>>> declare(Session& session, const Delivery& delivery) {
  const Outcome<std::vector<Value>> included = included_objects(session, delivery);
  if (!included.value) {
    declare_unknown(session, delivery.target.application.object);
    co_return Outcome<std::vector<Desired>>{.diagnostics = included.diagnostics};
  }
  Served served;
  for (const Value& object : *included.value) {
    served.try_emplace({GroupKind::of(object), std::string(version_of(object))});
  }
  net::Scope requests;
  requests.spawn(session.inventory.load());
  const bool cluster_wide = allows_cluster_wide(delivery.target.cluster.secret);
  for (auto& entry : served) requests.spawn(look_up(session, entry, cluster_wide));
  co_await requests.join();

  Outcome<std::vector<Desired>> outcome{.value = std::vector<Desired>()};
  std::map<ObjectId, Position> seen;
  std::set<std::pair<GroupKind, std::string>> skipped;
  for (const Value& object : *included.value) {
    try {
      if (is_skipped(object)) {
        skipped.emplace(GroupKind::of(object), name_of(object));
        continue;
      }
      Desired desired = prepare(session, delivery, served, object);
      if (const auto [first, added] = seen.emplace(desired.id, object.position()); !added) {
        throw Error(object.position(), "{} is also declared at {}", to_string(desired.id),
                    to_string(locate(first->second)));
      }
      outcome.value->push_back(std::move(desired));
    } catch (const Error& error) {
      outcome.diagnostics.push_back(diagnose(error, object.position()));
    }
  }
  if (has_errors(outcome.diagnostics)) {
    if (!delivery.key().empty()) declare_unknown(session, delivery.target.application.object);
    co_return Outcome<std::vector<Desired>>{.diagnostics = outcome.diagnostics};
  }
  // What is skipped from now on has not left Git, and is not to be pruned.
  if (const Record* record = session.inventory.find(delivery.key()); record != nullptr && !skipped.empty()) {
    for (const auto& [id, item] : record->objects) {
      if (skipped.contains({id.type, id.name})) seen.try_emplace(id);
    }
  }
  std::vector<ObjectId> ids = co_await declare_locks(session, delivery.key(), *outcome.value);
  for (const auto& [id, position] : seen) ids.push_back(id);
  session.claims.declare(delivery.key(), std::move(ids));
  co_return outcome;
}

}  // namespace drover::sync
