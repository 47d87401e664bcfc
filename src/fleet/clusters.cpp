#include "fleet/clusters.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/cluster_secret.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"

namespace drover::fleet {
namespace {

using ClustersByName = std::map<std::string, Cluster>;

bool names_hub(std::string_view name) {
  return name == hub_name || name == ocm_hub_name;
}

std::string_view without_last_slashes(std::string_view server) {
  return server.substr(0, server.find_last_not_of('/') + 1);
}

/// Safe as a file name, and free of any user and password.
std::string name_for_server(std::string_view server) {
  if (const size_t scheme = server.find("://"); scheme != std::string_view::npos) server.remove_prefix(scheme + 3);
  std::string name(server.substr(server.rfind('@') + 1));
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '-');
  return name;
}

void take_metadata(Cluster& cluster, const Value& object) {
  if (cluster.labels.empty()) {
    cluster.labels = labels_of(object);
  } else {
    for (const Entry& label : labels_of(object).entries()) cluster.labels.set(label);
  }
  for (const Entry& annotation : annotations_of(object).entries()) {
    // On a Secret, this one holds the credentials in plain text.
    if (annotation.key.text() != "kubectl.kubernetes.io/last-applied-configuration")
      cluster.annotations.set(annotation);
  }
}

// A broken Secret still declares its cluster. Leaving it out would make generators drop the cluster's Applications.
void add_secret(ClustersByName& clusters, const Value& secret, Diagnostics& diagnostics) {
  const auto field = [&](std::string_view key) {
    Outcome<std::string> read = attempt(secret.position(), [&](Diagnostics&) { return secret_field(secret, key); });
    append(diagnostics, read.diagnostics);
    return read.value.value_or("");
  };
  std::string name = field("name");
  if (name.empty()) name = name_of(secret);
  Cluster& cluster = clusters[name];
  if (!cluster.secret.is_null()) {
    diagnostics.push_back(error_at(position_of_name(secret), "the Secrets {} and {} both declare the cluster \"{}\"",
                                   name_of(cluster.secret), name_of(secret), name));
    cluster.server.clear();
    return;
  }
  cluster.secret = secret;
  cluster.server = without_last_slashes(trim(field("server")));
  cluster.project = field("project");
  take_metadata(cluster, secret);
  if (cluster.server.empty()) {
    diagnostics.push_back(error_at(position_of_name(secret), "the cluster Secret {} has no server", name_of(secret)));
  }
}

void add_managed_cluster(ClustersByName& clusters, const Value& managed) {
  Cluster& cluster = clusters[std::string(name_of(managed))];
  cluster.managed_cluster = managed;
  take_metadata(cluster, managed);
  if (!cluster.secret.is_null()) return;
  // Selectors use this label to mean every declared cluster.
  cluster.labels.set(secret_type_label, "cluster");
  cluster.server = server_of(managed);
}

}  // namespace

std::string server_of(const Value& managed_cluster) {
  const std::span<const Value> configs = managed_cluster["spec"]["managedClusterClientConfigs"].items();
  const std::string_view url = configs.empty() ? "" : without_last_slashes(configs.front()["url"].text());
  return url.empty() ? fmt::format("https://{}-control-plane", name_of(managed_cluster)) : std::string(url);
}

void check_scope(const Cluster& cluster, const Value& object, bool namespaced) {
  const std::vector<std::string> namespaces = namespaces_of(cluster.secret);
  if (namespaces.empty()) return;
  if (namespaced ? std::ranges::count(namespaces, namespace_of(object)) > 0 : allows_cluster_wide(cluster.secret))
    return;
  throw Error(position_of_name(object), "{} \"{}\" is {}, and the Secret of the cluster {} allows only {}",
              kind_of(object), name_of(object),
              namespaced ? fmt::format("in the namespace {}", namespace_of(object)) : "cluster-wide", cluster.name,
              fmt::join(namespaces, ", "));
}

Clusters::Clusters(const HubObjects& hub, std::string hub_namespace, Undeclared undeclared)
    : hub_namespace_(std::move(hub_namespace)), undeclared_(undeclared) {
  ClustersByName clusters;
  for (const Value& secret : hub.all(HubKind::Secret, hub_namespace_)) {
    if (labels_of(secret)[secret_type_label].text() == "cluster") add_secret(clusters, secret, diagnostics_);
  }
  for (const Value& managed : hub.all(HubKind::ManagedCluster)) add_managed_cluster(clusters, managed);
  if (std::ranges::none_of(clusters, [](const auto& entry) { return entry.second.server == hub_server; })) {
    clusters.try_emplace(std::string(hub_name), Cluster{.server = std::string(hub_server)});
  }

  for (auto& [name, cluster] : clusters) {
    cluster.name = name;
    cluster.is_hub = names_hub(name) || cluster.server == hub_server;
    // Of two names for one server, the one with credentials is of more use.
    const auto [known, added] = by_server_.emplace(cluster.server, clusters_.size());
    if (!added && clusters_[known->second].secret.is_null() && !cluster.secret.is_null()) {
      known->second = clusters_.size();
    }
    clusters_.push_back(std::move(cluster));
  }
  by_server_.erase("");
  by_server_.emplace(hub_server, named(hub_name) - clusters_.data());
}

const Cluster* Clusters::named(std::string_view name) const {
  const auto found = std::ranges::lower_bound(clusters_, name, std::less<>(), &Cluster::name);
  if (found != clusters_.end() && found->name == name) return &*found;
  return names_hub(name) ? at_server(hub_server) : nullptr;
}

const Cluster* Clusters::at_server(std::string_view server) const {
  const auto found = by_server_.find(without_last_slashes(server));
  return found == by_server_.end() ? nullptr : &clusters_[found->second];
}

Cluster Clusters::resolve(const Value& destination) const {
  const bool by_name = !destination["name"].text().empty();
  if (by_name == !destination["server"].text().empty()) {
    throw Error(destination.position_of("server"), "a destination needs a name or a server{}",
                by_name ? ", not both" : "");
  }
  return by_name ? resolve_name(destination["name"]) : resolve_server(destination["server"]);
}

std::optional<Cluster> Clusters::destination_of(const Value& application) const {
  return attempt({}, [&](Diagnostics&) { return resolve(application["spec"]["destination"]); }).value;
}

std::string Clusters::destination_id(const Value& application) const {
  return std::string(destination_of(application).value_or(Cluster()).id());
}

Cluster Clusters::resolve_name(const Value& name) const {
  if (const Cluster* cluster = named(name.text())) return *cluster;
  if (undeclared_ == Undeclared::Accept) return {.name = name.string()};
  throw Error(name.position(), "no ManagedCluster or cluster Secret has the name \"{}\"", name.text());
}

Cluster Clusters::resolve_server(const Value& server) const {
  if (const Cluster* cluster = at_server(server.text())) return *cluster;
  const std::string_view address = without_last_slashes(server.text());
  if (undeclared_ == Undeclared::Accept) return {.name = name_for_server(address), .server = std::string(address)};
  throw Error(server.position(), "no ManagedCluster or cluster Secret has the server \"{}\"",
              contains(address, "@") ? name_for_server(address) : std::string(address));
}

}  // namespace drover::fleet
