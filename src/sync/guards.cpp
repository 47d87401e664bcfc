#include "sync/guards.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/appset/succession.hpp"
#include "object/groups.hpp"
#include "sync/self_guard.hpp"
#include "sync/site_guards.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {

bool holds_data(const GroupKind& type) {
  return type.is("", "PersistentVolumeClaim") || type.is("", "PersistentVolume") ||
         type.is("siteconfig.open-cluster-management.io", "ClusterInstance");
}

bool is_furniture(const ObjectId& id) {
  static const std::set<std::pair<std::string_view, std::string_view>> known{
      {"ConfigMap", "kube-root-ca.crt"},
      {"ConfigMap", "openshift-service-ca.crt"},
      {"ServiceAccount", "default"},
      {"ServiceAccount", "builder"},
      {"ServiceAccount", "deployer"},
      {"RoleBinding", "system:deployers"},
      {"RoleBinding", "system:image-builders"},
      {"RoleBinding", "system:image-pullers"},
  };
  return known.contains({id.type.kind, id.name});
}

namespace {

bool would_be_missed(const Value& object, const std::set<ObjectId>& going) {
  const ObjectId id = ObjectId::of(object);
  if (is_terminating(object)) return false;
  if (holds_data(id.type)) return true;
  if (going.contains(id) || is_furniture(id)) return false;
  if (id.type.is("", "Endpoints")) return false;  // its Service speaks for it
  return object["metadata"]["ownerReferences"].empty();
}

net::Task<Collateral> describe_contents(Session& session, std::vector<kube::Resource> resources, std::string ns,
                                        std::function<bool(const Value&)> counts) {
  constexpr size_t most_named = 3;
  std::set<std::string> found;
  co_await net::for_each(resources, [&](const kube::Resource& resource) {
    return net::discard(session.client.list(resource, {.ns = ns, .metadata_only = true}, [&](const Value& object) {
      if (counts(object)) found.insert(to_string(ObjectId::of(object)));
    }));
  });
  if (found.empty()) co_return Collateral();
  const auto named_end = std::next(found.begin(), static_cast<ptrdiff_t>(std::min(found.size(), most_named)));
  co_return Collateral{fmt::format("it would take along {}: {}{}", count_of(found.size(), "object"),
                                   fmt::join(found.begin(), named_end, ", "), found.size() > most_named ? ", ..." : ""),
                       {found.begin(), found.end()}};
}

net::Task<Collateral> namespace_contents(Session& session, std::string ns, const std::set<ObjectId>& going) {
  const kube::Discovery::Catalog catalog = co_await session.discovery.catalog();
  if (!catalog.failed.empty())
    co_return Collateral{fmt::format("its contents are unknown, as {} does not answer", catalog.failed[0])};
  std::set<GroupKind> seen{{"", "Event"}, {"events.k8s.io", "Event"}, {"authorization.openshift.io", "RoleBinding"}};
  std::vector<kube::Resource> resources;
  for (const kube::Resource& resource : catalog.resources) {
    if (resource.namespaced && resource.collectable && seen.insert(resource.type).second) resources.push_back(resource);
  }
  co_return co_await describe_contents(session, resources, ns,
                                       [&](const Value& object) { return would_be_missed(object, going); });
}

net::Task<Collateral> definition_contents(Session& session, const Value& definition, const std::set<ObjectId>& going) {
  const auto resource = co_await session.discovery.find_any(kube::Resource::defined_by(definition, "").type);
  if (!resource) co_return Collateral{"its objects are unknown, as no version of it is served"};
  co_return co_await describe_contents(session, {*resource}, "", [&](const Value& object) {
    return !is_terminating(object) && !going.contains(ObjectId::of(object));
  });
}

/// A StatefulSet may be told to own its claims, and an operator's kind often does.
bool may_own_claims(const ObjectId& id) {
  const bool is_custom = is_custom_group(id.type.group);
  return !id.ns.empty() && (id.type.is("apps", "StatefulSet") || (is_custom && id.type.group != "argoproj.io"));
}

net::Task<Collateral> owned_claims(Session& session, const Value& owner) {
  const kube::Resource claims{{"", "PersistentVolumeClaim"}, "v1", "persistentvolumeclaims"};
  const auto is_owned = [&](const Value& claim) {
    const auto names_it = [&](const Value& reference) { return reference["uid"] == uid_of(owner); };
    return !is_terminating(claim) && std::ranges::any_of(claim["metadata"]["ownerReferences"].items(), names_it);
  };
  co_return co_await describe_contents(session, {claims}, std::string(namespace_of(owner)), is_owned);
}

net::Task<std::string> set_contents(Session& session, const Value& set) {
  const auto resource = co_await session.discovery.find_any({"argoproj.io", "Application"});
  if (!resource) co_return "";
  size_t count = 0;
  co_await session.client.list(*resource, {.ns = std::string(namespace_of(set)), .metadata_only = true},
                               [&](const Value& one) {
                                 for (const Value& owner : one["metadata"]["ownerReferences"].items())
                                   count += owner["uid"] == uid_of(set) ? 1 : 0;
                               });
  co_return is_mass_removal(count, count) ? fmt::format("it would take along {} Applications", count) : "";
}

/// The hub's sets, each with whether the controller has made its Applications as it now declares them.
net::Task<std::vector<std::pair<Value, bool>>> sets_around(Session& session, const ApplicationPlan& plan) {
  const GroupKind type{"argoproj.io", "ApplicationSet"};
  std::vector<std::pair<Value, bool>> sets;
  if (const auto resource = co_await session.discovery.find_any(type)) {
    co_await session.client.list(*resource, {.ns = session.hub_namespace}, [&](const Value& set) {
      if (!is_terminating(set)) sets.emplace_back(set, session.has_generated(set));
    });
  }
  for (const Step& step : plan.steps) {
    if (step.id.type == type && step.is_change()) sets.emplace_back(step.desired, false);
  }
  co_return sets;
}

net::Task<> spare_moving(Session& session, const std::vector<std::pair<Value, bool>>& sets, Step& step) {
  bool may_have_moved = false;
  for (const auto& [set, has_generated] : sets) {
    if (!fleet::may_generate(set, step.id.name)) continue;
    may_have_moved = true;
    if (!has_generated)
      step.hold = fmt::format("it may have moved to ApplicationSet {}, which has yet to generate", name_of(set));
  }
  if (!may_have_moved || !step.hold.empty()) co_return;
  // The set may have taken it since it was read.
  const Value now = co_await session.client.find(step.resource.path_of(step.live));
  if (owner_of(now) != owner_of(step.live)) step.action = Action::Release;
}

net::Task<> spare_drover(Session& session, bool is_removal, Step& step) {
  if (step.action != Action::Delete) co_return;
  const std::string role = co_await part_of_drover(session, step.live);
  if (role.empty()) co_return;
  step.action = is_removal ? Action::Release : Action::Retain;
  step.hold.clear();
  step.note = fmt::format("never deleted, as {}", role);
}

}  // namespace

net::Task<> spare_essentials(Session& session, const ApplicationPlan& plan, std::vector<Step>& leftovers) {
  co_await net::for_each(leftovers, [&](Step& step) { return spare_drover(session, plan.removal, step); });
  std::vector<Step*> applications;
  for (Step& step : leftovers) {
    if (step.writes() && step.id.type.is("argoproj.io", "Application") && step.id.ns == session.hub_namespace)
      applications.push_back(&step);
  }
  if (applications.empty() || !session.has_generated) co_return;
  const std::vector<std::pair<Value, bool>> sets = co_await sets_around(session, plan);
  co_await net::for_each(applications, [&](Step* step) { return spare_moving(session, sets, *step); });
}

std::string possible_heir(const Session& session, const ObjectId& id, const std::string& owner) {
  const std::string& ns = id.namespace_concerned();
  for (const auto& [application, destination] : session.claims.doubts()) {
    if (application == owner) continue;
    const Record* record = session.inventory.find(application);
    const auto is_there = [&](const auto& object) { return object.first.ns == ns; };
    if (ns.empty() || destination == ns || (record != nullptr && std::ranges::any_of(record->objects, is_there))) {
      return fmt::format("it may have moved to Application {}, which cannot be rendered", application);
    }
  }
  return "";
}

net::Task<Collateral> collateral_of(Session& session, const Value& object, const std::set<ObjectId>& going) {
  const ObjectId id = ObjectId::of(object);
  try {
    if (id.type.is("", "Namespace")) co_return co_await namespace_contents(session, id.name, going);
    if (std::string need = co_await site_needing(session, object, going); !need.empty()) {
      co_return Collateral{std::move(need)};
    }
    if (kube::is_definition(id.type)) co_return co_await definition_contents(session, object, going);
    if (id.type.is("argoproj.io", "ApplicationSet")) co_return Collateral{co_await set_contents(session, object)};
    if (may_own_claims(id) && !holds_data(id.type)) co_return co_await owned_claims(session, object);
  } catch (const kube::ApiError& error) {
    co_return Collateral{fmt::format("its contents are unknown: {}", error.what())};
  }
  if (id.type.is("siteconfig.open-cluster-management.io", "ClusterInstance")) {
    co_return Collateral{"it would tear the site's cluster down, and deprovision its hosts"};
  }
  co_return Collateral{holds_data(id.type) ? "it would take its data along" : ""};
}

}  // namespace drover::sync
