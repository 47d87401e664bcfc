#include "sync/site_plan.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fleet/clusterinstance/spec.hpp"
#include "fleet/gitops_cluster.hpp"
#include "kube/kubeconfig.hpp"
#include "object/secret.hpp"
#include "sync/desired.hpp"
#include "sync/pruner.hpp"
#include "sync/refusal.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

namespace site = fleet::site;

// In the foreground, the garbage collector would take a host's BMC Secret before the host.
constexpr fleet::SyncOptions site_options{.propagation = fleet::Propagation::Background};

net::Task<> read(Session& hub, const kube::Resource& resource, site::Answers::value_type& answer) {
  const ObjectId& id = answer.first;
  const bool is_of_records = id == site::Record::id_for_all();
  if (!id.name.empty() && !is_of_records) {
    answer.second = co_await hub.client.find(resource.path(id.ns, id.name));
    co_return;
  }
  const std::string label(is_of_records ? site::owned_by_label : site::preserve_label);
  answer.second = Value::list(co_await hub.client.list(resource, {id.ns, label}));
}

ObjectId registration_id(const site::Site& site, const fleet::Clusters& clusters) {
  return site::secret_id(clusters.hub_namespace(), fmt::format("site-{}", site.cluster_name()));
}

/// A cluster Secret that somebody else made wins, unless it is a GitOpsCluster's, which gives way to any other.
bool is_registered_otherwise(const site::Site& site, const fleet::Clusters& clusters) {
  const fleet::Cluster* cluster = clusters.named(site.cluster_name());
  if (cluster == nullptr) return false;
  const bool is_foreign = cluster->secret.is_map() &&
                          name_of(cluster->secret) != registration_id(site, clusters).name &&
                          !annotations_of(cluster->secret).contains(fleet::account_annotation);
  return cluster->is_hub || is_foreign;
}

Value registration(const site::Site& site, const ObjectId& id) {
  try {
    kube::Connection connection = kube::Kubeconfig::self_contained(secret_field(site.kubeconfig, "kubeconfig"));
    connection.name = site.cluster_name();
    if (connection.server.starts_with(fleet::hub_server)) throw Error({}, "it names the hub");
    return site::as_part_of(site.instance, kube::cluster_secret(connection, id.name, id.ns), site::last_wave - 1);
  } catch (const Error& error) {
    throw Error({}, "cannot register the site from Secret {}: {}", fleet::key_of(site.kubeconfig),
                error.diagnostic.message);
  }
}

/// What the installers and OCM change once an object exists. Putting `online` back would switch a server off.
std::vector<fleet::IgnoredFields> installers_fields(const site::Site& site) {
  fleet::IgnoredFields host{.group = "metal3.io", .kind = "BareMetalHost"};
  host.json_pointers = {"/spec/online", "/spec/externallyProvisioned"};
  if (!site.accepted || !site.accepted->spec["holdInstallation"].boolean()) {
    host.json_pointers.emplace_back("/spec/automatedCleaningMode");
    host.json_pointers.emplace_back("/metadata/annotations/inspect.metal3.io");
  }
  fleet::IgnoredFields cluster{.group = "cluster.open-cluster-management.io", .kind = "ManagedCluster"};
  for (const Value& object : site.course->objects) {
    for (const std::string label : {"cloud", "vendor"}) {
      if (labels_of(object)[label] == "auto-detect") cluster.json_pointers.push_back("/metadata/labels/" + label);
    }
  }
  return {host, cluster};
}

net::Task<> add_if_absent(Session& hub, const Value& object, std::string note, std::vector<Step>& steps) {
  const ObjectId id = ObjectId::of(object);
  const kube::Resource resource = id.type.kind == "Secret"      ? kube::secrets()
                                  : id.type.kind == "ConfigMap" ? kube::config_maps()
                                                                : kube::namespaces();
  if ((co_await hub.client.find(resource.path_of(object))).is_map()) co_return;
  steps.push_back({.action = Action::Create,
                   .id = id,
                   .resource = resource,
                   .tracked = false,
                   .only_if_absent = true,
                   .desired = object,
                   .note = std::move(note)});
}

/// An application's plan lets a refusal pass that an earlier wave may lift. For a site, only a new namespace does.
net::Task<> insist_on_dry_run(Session& hub, const Step& step, Diagnostics& diagnostics) {
  if (!step.is_declared() || !step.writes() || step.predicted.is_map() || is_terminating(step.live)) co_return;
  try {
    co_await hub.client.apply(step.resource.path_of(step.desired), step.desired, true);
  } catch (const kube::ApiError& error) {
    if (!error.not_found()) diagnostics.push_back(explain_refusal(error, step, hub.name()));
  }
}

void steer_deletion(Step& step, const std::map<ObjectId, std::string>& doomed) {
  const auto found = doomed.find(step.id);
  if (found == doomed.end()) {
    step.action = Action::Retain;
    step.hold.clear();
  } else if (!found->second.empty()) {
    step.hold = found->second;
  }
}

net::Task<std::optional<kube::Resource>> resource_of(Session& hub, GroupKind type) {
  co_return co_await hub.discovery.find_any(type, site::is_host(type) ? "v1alpha1" : "v1");
}

/// The inventory lacks an object that the SiteConfig operator made and drover has never applied.
net::Task<> add_unlisted_deletion(Session& hub, const site::Site& site, const ObjectId& id, std::vector<Step>& steps) {
  if (std::ranges::count(steps, id, &Step::id) > 0 || !hub.claims.claimants(id).empty()) co_return;
  const std::optional<kube::Resource> resource = co_await resource_of(hub, id.type);
  if (!resource) co_return;
  const Value live = co_await hub.client.find(resource->path(id.ns, id.name));
  const bool is_own = labels_of(live)[site::owned_by_label] == site::owner_label(site.instance);
  if (!is_own || !owner_of(live).empty() || is_terminating(live) || is_protected(live, site_options, false)) co_return;
  steps.push_back({.action = Action::Delete,
                   .id = id,
                   .resource = *resource,
                   .wave = wave_of(live),
                   .tracked = false,
                   .live = live});
}

/// An object is listed before its first write, and gets a fingerprint after it.
bool was_written(const Record& listed, const ObjectId& id) {
  const auto item = listed.objects.find(id);
  return item != listed.objects.end() && item->second.fingerprint != Fingerprint();
}

/// Renaming a node's entry adds a host and leaves the old one, and the new one would install over the running node.
std::string hold_for_second_host(const Step& fresh, std::span<const Step> steps) {
  const auto same = [](const Value& one, const Value& other) {
    return !one.text().empty() && to_lower(one.text()) == to_lower(other.text());
  };
  const Value& wanted = fresh.desired["spec"];
  for (const Step& step : steps) {
    if (!site::is_host(step.id.type) || step.action == Action::Create) continue;
    const Value& spec = (step.is_declared() ? step.desired : step.live)["spec"];
    if (same(spec["bootMACAddress"], wanted["bootMACAddress"]) ||
        same(spec["bmc"]["address"], wanted["bmc"]["address"])) {
      return fmt::format("the host {} still has that machine", step.id.name);
    }
  }
  return "";
}

}  // namespace

net::Task<site::Answers> ask_hub(Session& hub, site::Questions questions) {
  site::Answers answers;
  std::map<GroupKind, std::optional<kube::Resource>> resources;
  net::Scope reading;
  for (const ObjectId& id : questions) {
    if (!resources.contains(id.type)) resources[id.type] = co_await resource_of(hub, id.type);
    auto& answer = *answers.try_emplace(id).first;
    if (const auto& resource = resources.at(id.type)) reading.spawn(read(hub, *resource, answer));
  }
  co_await reading.join();
  co_return answers;
}

Outcome<Delivery> site_delivery(const site::Site& site, const fleet::Clusters& clusters) {
  return attempt(fleet::position_of_name(site.instance), [&](Diagnostics&) {
    Delivery delivery{.target = {.application = {.key = site.key(),
                                                 .object = site.instance,
                                                 .allow_empty = true,
                                                 .options = site_options,
                                                 .ignored = installers_fields(site)},
                                 .cluster = *clusters.named(fleet::hub_name)},
                      .rendered = {.objects = site.course->objects, .sources = site.rendering->sources},
                      .lineage = site.lineage,
                      .on_removal = OnRemoval::Confirm};
    std::vector<Value>& objects = delivery.rendered.objects;
    if (site.kubeconfig.is_map() && site.course->record.is_installed && !is_registered_otherwise(site, clusters)) {
      objects.push_back(registration(site, registration_id(site, clusters)));
    }
    objects.push_back(site.course->record.to_secret(site.instance));
    return delivery;
  });
}

net::Task<ApplicationPlan> plan_site(Session& hub, const site::Site& site, const fleet::Clusters& clusters,
                                     const Delivery& delivery, std::vector<Desired> desired) {
  const site::Course& course = *site.course;
  const ObjectId registered = registration_id(site, clusters);
  const bool registers = std::ranges::count(desired, registered, &Desired::id) > 0;
  if (registers) hub.expected_namespaces.insert(registered.ns);
  ApplicationPlan plan = co_await plan_delivery(
      hub, delivery, std::move(desired), {.verify_creates = true, .heal = false, .hooks = PlanOptions::Hooks::None});

  for (const auto& [id, hold] : course.doomed) co_await add_unlisted_deletion(hub, site, id, plan.steps);
  const Record listed = hub.inventory.record_of(plan.key);
  std::map<ObjectId, std::string> doomed = course.doomed;
  if (course.reinstall != site::Reinstall::None || is_registered_otherwise(site, clusters)) doomed[registered] = "";
  std::vector<Step> more;
  for (Step& step : plan.steps) {
    if (step.action == Action::Delete) steer_deletion(step, doomed);
    if (step.id == registered && step.action == Action::Create) {
      step.note = "registers the cluster, from its admin kubeconfig";
      co_await add_if_absent(hub, kube::namespace_object(registered.ns), "for the cluster Secret", more);
    } else if (step.id == site::Record::id_for(site.instance)) {
      step.note = "drover's record of what it accepted for the site";
    } else if (step.action == Action::Create && was_written(listed, step.id)) {
      step.hold = "somebody deleted it, and the installers could take a new one for an order to install";
    } else if (step.action == Action::Create && site::is_host(step.id.type)) {
      step.add_hold(hold_for_second_host(step, plan.steps));
    }
    if (step.replaces() && step.hold.empty()) step.hold = "it would be deleted and made again";
    if (course.reinstall == site::Reinstall::Begin && step.is_change()) step.hold = "a reinstall erases the cluster";
  }
  co_await net::for_each(course.restored,
                         [&](const Value& object) { return add_if_absent(hub, object, "preserved", more); });
  if (!has_errors(plan.diagnostics)) {
    co_await net::for_each(plan.steps,
                           [&](const Step& step) { return insist_on_dry_run(hub, step, plan.diagnostics); });
  }
  if (const std::string next = course.unfinished(); !next.empty()) {
    plan.diagnostics.push_back(warning_at("site-unfinished", fleet::position_of_name(site.instance),
                                          "this goes step by step, and now stands at {}", next));
    plan.diagnostics.back().hint = "the controller goes on by itself; without one, apply again for the next step";
  }
  std::ranges::move(more, std::back_inserter(plan.steps));
  co_return plan;
}

net::Task<ApplicationPlan> plan_teardown(Session& hub, std::string key) {
  ApplicationPlan plan = co_await plan_removal(hub, std::move(key), site_options);
  for (Step& step : plan.steps) {
    if (step.action == Action::Delete) step.hold = "deleting a site tears its cluster down";
  }
  co_return plan;
}

bool is_registered_site(const fleet::Cluster& cluster) {
  return site::is_site_key(owner_of(cluster.secret));
}

kube::Connection site_connection(const fleet::Cluster& cluster) {
  kube::Connection connection = kube::cluster_secret_connection(cluster.secret);
  if (connection.exec.is_map()) throw Error({}, "the Secret of the site {} may not name a command", cluster.name);
  return connection;
}

}  // namespace drover::sync
