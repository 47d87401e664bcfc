#include "hub/cluster_registry.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/availability.hpp"
#include "fleet/gitops_cluster.hpp"
#include "hub/cluster_report.hpp"
#include "hub/installer.hpp"
#include "hub/store.hpp"
#include "object/cluster_secret.hpp"
#include "object/selector.hpp"
#include "sync/hub_reader.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::hub {
namespace {

using fleet::HubKind;

void check(const ClusterSettings& settings) {
  for (const Value* map : {&settings.labels, &settings.annotations}) {
    for (const auto& [key, value] : map->entries()) {
      if (!is_label_key(key.text())) throw Error({}, "\"{}\" is not a valid key", key.text());
      if (key == fleet::secret_type_label) throw Error({}, "{} cannot be changed", key.text());
      if (map == &settings.labels && !is_label_value(value.text())) {
        throw Error({}, "\"{}\" is not a valid label value", value.text());
      }
    }
  }
  for (const std::string& ns : settings.namespaces.value_or(std::vector<std::string>())) {
    if (!is_dns_subdomain(ns)) throw Error({}, "\"{}\" is not a valid namespace", ns);
  }
}

/// Each key is kept in one place: on the ManagedCluster, which Placements read, if there is one.
void apply_metadata(Value& secret, Value& managed, std::string_view field, const Value& changes) {
  for (const auto& [key, value] : changes.entries()) {
    for (Value* object : {&secret, &managed}) {
      if ((*object)["metadata"][field].contains(key.text())) object->edit("metadata").edit(field).erase(key.text());
    }
    Value& home = managed.is_null() || key == renewal_annotation ? secret : managed;
    if (!value.is_null() && home.is_map()) home.edit("metadata").edit(field).set(key.text(), value);
  }
}

void apply_settings(Value& secret, Value& managed, const ClusterSettings& settings) {
  apply_metadata(secret, managed, "labels", settings.labels);
  apply_metadata(secret, managed, "annotations", settings.annotations);
  const auto set_field = [&](std::string_view key, const std::string& text) {
    if (secret.is_null()) throw Error({}, "the cluster {} has no cluster Secret to hold its {}", name_of(managed), key);
    text.empty() ? void(secret.edit("data").erase(key)) : secret.edit("data").set(key, to_base64(text));
  };
  if (settings.project) set_field("project", *settings.project);
  if (settings.namespaces) set_field("namespaces", fmt::format("{}", fmt::join(*settings.namespaces, ",")));
  if (settings.cluster_resources) set_field("clusterResources", *settings.cluster_resources ? "true" : "");
}

/// Only where the server is and how to trust it. The administrator's own credentials are never stored.
kube::Connection address_of(const kube::Connection& admin) {
  kube::Connection address{.name = admin.name, .server = admin.server, .transport = admin.transport};
  address.transport.certificate.clear();
  address.transport.key.clear();
  return address;
}

bool covers(const std::vector<std::string>& namespaces, const std::string& ns) {
  return namespaces.empty() || std::ranges::count(namespaces, ns) > 0;
}

/// Adding a cluster again must not move it, or widen its rights, unless that is asked for. `earlier` describes it.
void keep_unsaid(Registration& registration, const kube::Connection& admin, const Value& earlier) {
  if (!registration.upsert) {
    throw Error(Diagnostic{.message = fmt::format("the cluster {} is already there", registration.name),
                           .hint = "--upsert gives it new credentials and settings"});
  }
  const std::string_view server = earlier["server"].text();
  if (registration.server.empty() && !server.empty() && server != trim(admin.server, "/")) {
    throw Error(Diagnostic{
        .message =
            fmt::format("the cluster {} is at {}, and the context at {}", registration.name, server, admin.server),
        .hint = "if they are one cluster, give the address that the controller should use as --cluster-address"});
  }
  if (registration.renew_after <= Duration::zero()) {
    registration.renew_after =
        parse_duration(earlier["annotations"][renewal_annotation].text()).value_or(Duration::zero());
  }
  std::optional<std::vector<std::string>>& namespaces = registration.settings.namespaces;
  if (!namespaces) {
    namespaces.emplace();
    for (const Value& ns : earlier["namespaces"].items()) namespaces->push_back(ns.string());
  }

  const std::optional<Account> account = described_account(earlier);
  if (!account || !registration.service_account.empty() || !registration.system_namespace.empty()) return;
  const bool is_drovers = account->name == Account().name;
  if (!is_drovers) registration.service_account = account->name;
  if (!is_drovers || covers(*namespaces, account->ns)) registration.system_namespace = account->ns;
}

/// Checks the registration, gives it its defaults, and answers how the controller is to reach the cluster.
kube::Connection settle(Registration& registration, const kube::Connection& admin, const Value& earlier) {
  const std::string& name = registration.name;
  if (!is_dns_subdomain(name) || !is_label_value(name)) {
    throw Error(Diagnostic{.message = fmt::format("\"{}\" cannot be the name of a ManagedCluster", name),
                           .hint = "give --name with up to 63 lower-case letters, digits and dashes"});
  }
  check(registration.settings);
  if (earlier.is_map()) keep_unsaid(registration, admin, earlier);
  if (registration.renew_after <= Duration::zero()) registration.renew_after = std::chrono::days(30);

  kube::Connection connection = address_of(admin);
  connection.name = name;
  connection.server = trim(registration.server.empty() ? admin.server : registration.server, "/");
  if (!connection.server.starts_with("https://")) throw Error({}, "the cluster's address must start with https://");
  if (registration.proxy) connection.transport.proxy = *registration.proxy;
  if (connection.server == fleet::hub_server) {
    connection.transport = {};
  } else if (name == fleet::hub_name || name == fleet::ocm_hub_name) {
    throw Error({}, "the name {} means the hub: give --in-cluster, or another --name", name);
  }
  return connection;
}

net::Task<std::string> obtain_token(kube::Connection admin, const Registration& registration) {
  const std::vector<std::string> namespaces = registration.settings.namespaces.value_or(std::vector<std::string>());
  Account account{registration.system_namespace};
  if (account.ns.empty()) account.ns = namespaces.empty() ? "kube-system" : namespaces.front();
  kube::Client client(admin);
  if (!registration.service_account.empty()) {
    account.name = registration.service_account;
  } else if (covers(namespaces, account.ns)) {
    co_await grant_access(client, account, namespaces);
  } else {
    throw Error({}, "the system namespace {} must be among the namespaces, or the token cannot be renewed", account.ns);
  }
  kube::Connection own = address_of(admin);
  own.token = co_await request_token(client, account, registration.renew_after);

  // A token that cannot get its successor would lock drover out much later. New rights take a moment to count.
  kube::Client as_account(own);
  const net::Instant deadline = net::now() + std::chrono::seconds(5);
  for (net::Backoff backoff(Duration(20), Duration(500));; co_await net::pause(backoff.next())) {
    try {
      co_return co_await request_token(as_account, account, registration.renew_after);
    } catch (const kube::ApiError& error) {
      if (net::now() < deadline) continue;
      throw Error({}, "the ServiceAccount {}/{} cannot renew its own token: {}", account.ns, account.name,
                  error.what());
    }
  }
}

/// Otherwise the tokens of an account that is no longer used would keep all their rights.
net::Task<> revoke_replaced(kube::Connection admin, Value before, Value after) {
  const std::optional<Account> old = renewed_account(before);
  const std::optional<Account> current = renewed_account(after);
  if (!old || (current && current->ns == old->ns && current->name == old->name)) co_return;
  kube::Client client(admin);
  try {
    co_await revoke_access(client, *old);
  } catch (const kube::ApiError& error) {
    throw Error({}, "the new credentials are stored, but the ServiceAccount {}/{} is left: {}", old->ns, old->name,
                error.what());
  }
}

Value with_address(Value managed, const kube::Connection& connection) {
  if (managed.is_null()) {
    const fleet::HubType& type = fleet::type_of(HubKind::ManagedCluster);
    managed = Value::map({{"apiVersion", fmt::format("{}/{}", type.group, type.version)},
                          {"kind", type.kind},
                          {"metadata", Value::map({{"name", connection.name}})},
                          {"spec", Value::map({{"hubAcceptsClient", true}})}});
  }
  if (is_kept_by_ocm(managed)) return managed;
  Value config = Value::map({{"url", connection.server}});
  if (!connection.transport.authority.empty()) config.set("caBundle", to_base64(connection.transport.authority));
  managed.edit("spec").set("managedClusterClientConfigs", Value::list({config}));
  return managed;
}

/// The Secret with the connection's address and credentials, and with all else that `stored` has.
Value with_credentials(const Value& stored, const kube::Connection& connection, const Registration& registration,
                       std::string_view ns) {
  const Value fresh = kube::cluster_secret(connection, "cluster-" + connection.name, ns);
  Value secret = stored.is_null() ? fresh : stored;
  for (const Entry& entry : fresh["data"].entries()) secret.edit("data").set(entry);
  Value config = parse_json(secret_field(fresh, "config"));
  for (const Entry& entry : registration.config.entries()) config.set(entry);
  secret.edit("data").set("config", to_base64(to_json(config)));

  Value& annotations = secret.edit("metadata").edit("annotations");
  annotations.erase(fleet::account_annotation);
  annotations.erase(fleet::importer_annotation);
  annotations.erase(renewal_annotation);
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(registration.renew_after).count();
  const std::string age = seconds % 3600 == 0 ? fmt::format("{}h", seconds / 3600) : fmt::format("{}s", seconds);
  if (registration.needs_account()) annotations.set(renewal_annotation, age);
  return secret;
}

/// A merge patch.
Value changes_between(const Value& before, const Value& after) {
  if (!before.is_map() || !after.is_map()) return after;
  Value patch = Value::map();
  for (const Entry& entry : before.entries()) {
    if (!after.contains(entry.key.text())) patch.set(entry.key.text(), {});
  }
  for (const auto& [key, value] : after.entries()) {
    if (before[key.text()] != value) patch.set(key.text(), changes_between(before[key.text()], value));
  }
  return patch;
}

std::string_view credentials_of(const kube::Connection& connection) {
  if (!connection.token.empty()) return "bearer token";
  if (!connection.basic.empty()) return "password";
  if (connection.exec.is_map()) return "exec provider";
  return connection.transport.certificate.empty() ? "none" : "client certificate";
}

void describe_secret(Value& description, const Value& secret) {
  if (const auto namespaces = namespaces_of(secret); !namespaces.empty())
    description.set("namespaces", to_list(namespaces));
  const kube::Connection connection = kube::cluster_secret_connection(secret);
  if (secret_field(secret, "clusterResources") == "true") description.set("clusterResources", true);
  Value& config = description.edit("config");
  config.edit("tlsClientConfig").set("insecure", connection.transport.insecure);
  config.set("credentials", credentials_of(connection));
  config.set("usesProxy", !connection.transport.proxy.empty());
  if (const auto account = renewed_account(secret)) config.set("serviceAccount", account->ns + "/" + account->name);
  if (const auto token = TokenFacts::of(connection.token); token && token->expires) {
    config.set("tokenExpires", format_time(*token->expires));
  }
}

}  // namespace

net::Task<fleet::Clusters> ClusterRegistry::list() {
  fleet::HubObjects objects;
  for (const HubKind kind : {HubKind::Secret, HubKind::ManagedCluster}) {
    const auto collection = co_await sync::find_collection(discovery_, kind, hub_namespace_);
    if (!collection) continue;
    co_await hub_.list(collection->resource, collection->options,
                       [&](Value object) { objects.put(std::move(object)); });
  }
  co_return fleet::Clusters(objects, hub_namespace_);
}

net::Task<fleet::Cluster> ClusterRegistry::get(std::string cluster) {
  const fleet::Clusters clusters = co_await list();
  co_return clusters.resolve(Value::map({{contains(cluster, "://") ? "server" : "name", cluster}}));
}

net::Task<kube::Resource> ClusterRegistry::resource_of(const Value& object) {
  const auto resource = co_await discovery_.find(GroupKind::of(object), std::string(version_of(object)));
  if (!resource) throw Error({}, "the hub does not serve {}", kind_of(object));
  co_return *resource;
}

net::Task<> ClusterRegistry::save(Value stored, Value wanted) {
  if (stored == wanted) co_return;
  const kube::Resource resource = co_await resource_of(wanted);
  if (stored.is_null()) {
    co_await hub_.create(resource.path(namespace_of(wanted)), wanted);
    co_return;
  }
  // Only what differs, since the controller may be writing the status, or a new token, at the same moment.
  Value patch = changes_between(stored, wanted);
  patch.edit("metadata").set("uid", uid_of(stored));
  co_await hub_.patch(resource.path_of(stored), kube::Patch::Merge, patch);
}

net::Task<std::string> ClusterRegistry::add(kube::Connection admin, Registration registration) {
  const std::string& name = registration.name;
  const fleet::Clusters clusters = co_await list();
  const fleet::Cluster* known = clusters.named(name);
  const fleet::Cluster earlier = known != nullptr && known->name == name ? *known : fleet::Cluster();
  if (earlier.secret.is_map() && !registration.proxy && admin.transport.proxy.empty()) {
    const auto stored = attempt({}, [&](Diagnostics&) { return kube::cluster_secret_connection(earlier.secret); });
    if (stored.value) registration.proxy = stored.value->transport.proxy;
  }
  kube::Connection connection =
      settle(registration, admin, earlier.secret.is_map() ? describe_cluster(earlier) : Value());
  const fleet::Cluster* twin = clusters.at_server(connection.server);
  if (twin != nullptr && twin->name != name && twin->is_declared()) {
    throw Error({}, "the cluster at {} is already there as {}", connection.server, twin->name);
  }

  co_await install_missing(hub_, discovery_, hub_namespace_);
  if (registration.needs_account()) connection.token = co_await obtain_token(admin, registration);
  Value secret = with_credentials(earlier.secret, connection, registration, hub_namespace_);
  Value managed = with_address(earlier.managed_cluster, connection);
  apply_settings(secret, managed, registration.settings);
  // The labels come first, so that no generator sees the cluster without them.
  co_await save(earlier.managed_cluster, managed);
  co_await save(earlier.secret, secret);
  if (earlier.server == connection.server) co_await revoke_replaced(admin, earlier.secret, secret);
  co_return connection.server;
}

fleet::Cluster with_settings(fleet::Cluster cluster, const ClusterSettings& settings) {
  if (!cluster.is_declared()) throw Error({}, "no object declares the hub: add it first, with --in-cluster");
  check(settings);
  apply_settings(cluster.secret, cluster.managed_cluster, settings);
  return cluster;
}

net::Task<> ClusterRegistry::set(fleet::Cluster cluster, ClusterSettings settings) {
  const fleet::Cluster wanted = with_settings(cluster, settings);
  co_await save(cluster.managed_cluster, wanted.managed_cluster);
  co_await save(cluster.secret, wanted.secret);
}

net::Task<> ClusterRegistry::check_removal(fleet::Cluster cluster) {
  if (!cluster.is_declared()) throw Error({}, "the hub cannot be removed");
  if (annotations_of(cluster.secret).contains(fleet::importer_annotation) &&
      labels_of(cluster.secret).contains(fleet::imported_label)) {
    throw Error(Diagnostic{.message = fmt::format("a GitOpsCluster would import the cluster {} again", cluster.name),
                           .hint = "take it out of that GitOpsCluster's Placement, or delete its ManagedCluster"});
  }
  if (!cluster.is_hub) co_return;
  // The controller reaches the hub without any Secret, so an Application that went would take its objects along.
  const auto collection = co_await sync::find_collection(discovery_, HubKind::Application, hub_namespace_);
  if (!collection) co_return;
  const std::vector<Value> applications = co_await hub_.list(collection->resource, collection->options);
  for (const Value& application : applications) {
    const Value& destination = application["spec"]["destination"];
    const Value set = controller_of(application, "ApplicationSet");
    const bool is_on_it =
        destination["name"] == cluster.name || trim(destination["server"].text(), "/") == cluster.server;
    if (!is_on_it || set.is_null()) continue;
    throw Error({},
                "{} is the hub, so removing it could uninstall the Application {}: first make the ApplicationSet {} "
                "leave it out",
                cluster.name, name_of(application), set["name"].text());
  }
}

net::Task<> ClusterRegistry::remove(fleet::Cluster cluster) {
  co_await check_removal(cluster);
  // The credentials go first, so that the Applications that go with the ManagedCluster uninstall nothing.
  for (const Value* object : {&cluster.secret, &cluster.managed_cluster}) {
    if (object->is_null() || is_kept_by_ocm(*object)) continue;
    co_await hub_.remove((co_await resource_of(*object)).path_of(*object), std::string(uid_of(*object)));
  }
}

net::Task<Value> prepare_cluster(kube::Connection admin, Registration registration, Value earlier) {
  kube::Connection connection =
      settle(registration, admin, earlier["config"].contains("credentials") ? earlier : Value());
  if (earlier["config"]["usesProxy"].boolean() && !registration.proxy && connection.transport.proxy.empty()) {
    throw Error({}, "the API does not show the cluster's proxy: give --server-proxy-url again, or \"\" for none");
  }
  if (registration.needs_account()) connection.token = co_await obtain_token(admin, registration);
  const Value secret = with_credentials({}, connection, registration, "");
  Value cluster = with_settings(std::move(earlier), registration.settings);
  cluster.erase("info");
  cluster.set("name", connection.name);
  cluster.set("server", connection.server);
  cluster.set("config", parse_json(secret_field(secret, "config")));
  cluster.edit("annotations").erase(renewal_annotation);
  for (const Entry& entry : annotations_of(secret).entries()) cluster.edit("annotations").set(entry);
  co_return cluster;
}

Value with_settings(Value description, const ClusterSettings& settings) {
  check(settings);
  if (settings.labels.is_map()) description.set("labels", merge_patch(description["labels"], settings.labels));
  if (settings.annotations.is_map())
    description.set("annotations", merge_patch(description["annotations"], settings.annotations));
  if (settings.project) description.set("project", *settings.project);
  if (settings.namespaces) description.set("namespaces", to_list(*settings.namespaces));
  if (settings.cluster_resources) description.set("clusterResources", *settings.cluster_resources);
  return description;
}

std::optional<Account> described_account(const Value& description) {
  const std::vector<std::string_view> parts = split(description["config"]["serviceAccount"].text(), '/');
  if (parts.size() != 2) return std::nullopt;
  return Account{std::string(parts[0]), std::string(parts[1])};
}

std::optional<Account> renewed_account(const Value& secret) {
  if (!annotations_of(secret).contains(renewal_annotation)) return std::nullopt;
  const auto connection = attempt({}, [&](Diagnostics&) { return kube::cluster_secret_connection(secret); });
  const auto token = TokenFacts::of(connection.value.value_or(kube::Connection()).token);
  return token ? std::optional(token->account) : std::nullopt;
}

Value connection_state(const fleet::Cluster& cluster) {
  const Value& available = condition_of(cluster.managed_cluster, fleet::available_condition);
  if (available["status"] == "True") return Value::map({{"status", "Successful"}});
  if (available.is_map()) return Value::map({{"status", "Failed"}, {"message", available["message"]}});
  std::string_view why = "No controller has reached it yet";
  if (cluster.managed_cluster.is_null()) why = "It has no ManagedCluster";
  if (cluster.secret.is_null() && !cluster.is_hub) why = "It has no cluster Secret";
  return Value::map({{"status", "Unknown"}, {"message", why}});
}

Value describe_cluster(const fleet::Cluster& cluster) {
  Value description = Value::map({{"name", cluster.name}, {"server", cluster.server}});
  Value labels = cluster.labels;
  labels.erase(fleet::secret_type_label);
  if (!labels.empty()) description.set("labels", labels);
  if (!cluster.annotations.empty()) description.set("annotations", cluster.annotations);
  if (!cluster.project.empty()) description.set("project", cluster.project);
  Value state = connection_state(cluster);
  try {
    if (cluster.secret.is_map()) describe_secret(description, cluster.secret);
  } catch (const Error& error) {
    state = Value::map({{"status", "Failed"}, {"message", error.diagnostic.message}});
  }
  description.set("info",
                  Value::map({{"connectionState", state},
                              {"serverVersion", cluster.managed_cluster["status"]["version"]["kubernetes"].text()}}));
  return description;
}

}  // namespace drover::hub
