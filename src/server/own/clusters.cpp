#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.hpp"
#include "fleet/placement/decisions.hpp"
#include "fleet/placement/placement.hpp"
#include "fleet/placement/selectors.hpp"
#include "hub/cluster_registry.hpp"
#include "object/quantity.hpp"
#include "server/own/listing.hpp"
#include "server/own/rights.hpp"
#include "server/own/routes.hpp"

namespace drover::server::own {
namespace {

using fleet::HubKind;
using fleet::placement::ClusterSet;

std::vector<ClusterSet> parse_sets(const hub::Mirror& mirror) {
  std::vector<ClusterSet> sets;
  for (const Value& set : mirror.objects().all(HubKind::ManagedClusterSet)) {
    auto parsed = attempt({}, [&](Diagnostics&) { return ClusterSet::parse(set); });
    if (parsed.value) sets.push_back(std::move(*parsed.value));
  }
  return sets;
}

bool is_member(const fleet::Cluster& cluster, const ClusterSet& set) {
  return cluster.managed_cluster.is_map() && set.holds({.labels = labels_of(cluster.managed_cluster)});
}

std::vector<const fleet::Cluster*> visible_clusters(const hub::Mirror& mirror, const access::Caller& caller) {
  std::vector<const fleet::Cluster*> clusters;
  for (const fleet::Cluster& cluster : mirror.clusters()->all()) {
    if (caller.may(permission_for(cluster, "get"))) clusters.push_back(&cluster);
  }
  return clusters;
}

std::string_view status_of(const fleet::Cluster& cluster) {
  // An answer from this server is proof enough that the hub is there.
  if (cluster.is_hub && cluster.managed_cluster.is_null()) return "Available";
  const Value state = hub::connection_state(cluster);
  return state["status"] == "Successful" ? "Available" : state["status"] == "Failed" ? "Unavailable" : "Unknown";
}

/// The Applications that the caller may see, by Cluster::id.
using Residents = std::unordered_map<std::string_view, std::vector<Value>>;

Residents find_residents(const hub::Mirror& mirror, const access::Caller& caller) {
  const bool sees_all = caller.rights->allows_all("applications", "get");
  Residents residents;
  for (Value& application : mirror.objects().all(HubKind::Application)) {
    const fleet::Cluster* cluster = destination_of(mirror, application);
    if (cluster != nullptr && (sees_all || caller.may(permission_for(application, "get", mirror.ns())))) {
      residents[cluster->id()].push_back(std::move(application));
    }
  }
  return residents;
}

Value count_applications(const std::vector<Value>& applications) {
  const auto others_than = [&](std::string_view field, std::string_view good) {
    return std::ranges::count_if(applications,
                                 [&](const Value& one) { return one["status"][field]["status"] != good; });
  };
  return Value::map({{"notHealthy", others_than("health", "Healthy")},
                     {"notSynced", others_than("sync", "Synced")},
                     {"total", applications.size()}});
}

/// CPUs in cores, and memory in bytes.
Value amounts_of(const Value& resources) {
  Value amounts = Value::map();
  for (const auto& [name, quantity] : resources.entries()) {
    if (const std::optional<double> amount = parse_quantity(quantity)) amounts.set(name.text(), *amount);
  }
  return amounts;
}

Value summarize(const fleet::Cluster& cluster, const std::vector<ClusterSet>& sets, Residents& residents) {
  const Value& status = cluster.managed_cluster["status"];
  Value labels = cluster.labels.is_map() ? cluster.labels : Value::map();
  labels.erase(fleet::secret_type_label);
  Value summary = Value::map({{"allocatable", amounts_of(status["allocatable"])},
                              {"applications", count_applications(residents[cluster.id()])},
                              {"capacity", amounts_of(status["capacity"])},
                              {"claims", Value::map()},
                              {"declared", cluster.is_declared()},
                              {"hub", cluster.is_hub},
                              {"labels", labels},
                              {"name", cluster.name},
                              {"project", cluster.project},
                              {"server", contains(cluster.server, "@") ? "" : cluster.server},
                              {"sets", Value::list()},
                              {"status", status_of(cluster)},
                              {"version", status["version"]["kubernetes"].text()}});
  if (summary["status"] != "Available") summary.set("message", hub::connection_state(cluster)["message"].text());
  for (const Value& claim : status["clusterClaims"].items()) {
    summary.edit("claims").set(claim["name"].text(), claim["value"].text());
  }
  for (const ClusterSet& set : sets) {
    if (is_member(cluster, set)) summary.edit("sets").push_back(set.name);
  }
  return summary;
}

Value list_clusters(const hub::Mirror& mirror, const Call& call) {
  const Selector selector = Selector::parse(call.input["selector"].text());
  const std::string_view wanted = choice_of(call.input, "status", {"Available", "Unavailable", "Unknown"});
  const std::string_view set_name = call.input["set"].text();
  const std::vector<ClusterSet> sets = parse_sets(mirror);
  const auto set = std::ranges::find(sets, set_name, &ClusterSet::name);
  Residents residents = find_residents(mirror, call.caller);
  Listing listing(call.input);
  Value counts = Value::map({{"Available", 0}, {"Unavailable", 0}, {"Unknown", 0}});
  for (const fleet::Cluster* cluster : visible_clusters(mirror, call.caller)) {
    if (!set_name.empty() && (set == sets.end() || !is_member(*cluster, *set))) continue;
    if (!selector.matches(cluster->labels) || !listing.finds({cluster->name})) continue;
    const std::string_view status = status_of(*cluster);
    counts.set(status, counts[status].integer() + 1);
    if (wanted.empty() || status == wanted) listing.add([&] { return summarize(*cluster, sets, residents); });
  }
  return listing.finish(Value::map({{"counts", counts}}));
}

Value describe(const hub::Mirror& mirror, const access::Caller& caller, const fleet::Cluster& cluster) {
  Residents residents = find_residents(mirror, caller);
  Value answer = summarize(cluster, parse_sets(mirror), residents);
  answer.set("labelling", to_value(permission_for(cluster, "update")));
  answer.set("taints", to_list(cluster.managed_cluster["spec"]["taints"].items()));
  answer.set("placements", Value::list());
  for (const Value& decision : mirror.objects().all(HubKind::PlacementDecision)) {
    const std::vector<Value> one{decision};
    if (std::ranges::count(fleet::placement::names_in(one), cluster.name) == 0) continue;
    const Value* placement = mirror.objects().find(HubKind::Placement, namespace_of(decision),
                                                   labels_of(decision)[fleet::placement_label].text());
    if (placement == nullptr || !caller.may(permission_for(*placement, "get", mirror.ns()))) continue;
    answer.edit("placements")
        .push_back(Value::map({{"name", name_of(*placement)}, {"namespace", namespace_of(*placement)}}));
  }
  return answer;
}

Value get_cluster(const hub::Mirror& mirror, const Call& call) {
  return describe(mirror, call.caller, find_cluster(mirror, call, call.input["name"].text()));
}

Value list_applications(const hub::Mirror& mirror, const Call& call) {
  const fleet::Cluster cluster = find_cluster(mirror, call, call.input["name"].text());
  Residents residents = find_residents(mirror, call.caller);
  Listing listing(call.input);
  for (const Value& application : residents[cluster.id()]) {
    const std::string name = listed_name(application, mirror.ns());
    if (!listing.finds({name})) continue;
    listing.add([&] {
      const auto word = [&](std::string_view field) {
        const Value& status = application["status"][field]["status"];
        return status.is_string() ? status : Value("Unknown");
      };
      return Value::map({{"applicationSet", fleet::owning_set(application)},
                         {"health", word("health")},
                         {"name", name},
                         {"namespace", application["spec"]["destination"]["namespace"].text()},
                         {"project", application["spec"]["project"].text()},
                         {"sync", word("sync")}});
    });
  }
  return listing.finish();
}

net::Task<Message> preview_labels(Bench& bench, Call& call) {
  fleet::HubObjects after = bench.mirror.objects();
  relabel(after, find_cluster(bench.mirror, call, call.input["name"].text(), "update"), call.input["labels"]);
  co_return co_await describe_effect(bench, call.caller, bench.mirror.objects(), std::move(after));
}

net::Task<Message> save_labels(Bench& bench, Call& call) {
  hub::Mirror& mirror = bench.mirror;
  const fleet::Cluster cluster = find_cluster(mirror, call, call.input["name"].text(), "update");
  hub::ClusterRegistry registry(mirror.client, mirror.ns());
  co_await registry.set(cluster, label_changes(call.input["labels"]));
  co_return Value::map();
}

Value list_sets(const hub::Mirror& mirror, const Call& call) {
  std::map<std::string, Value, std::less<>> bound;
  for (const Value& binding : mirror.objects().all(HubKind::ManagedClusterSetBinding)) {
    bound[std::string(name_of(binding))].push_back(namespace_of(binding));
  }
  const std::vector<const fleet::Cluster*> clusters = visible_clusters(mirror, call.caller);
  const bool sees_all = clusters.size() == mirror.clusters()->all().size();
  Listing listing(call.input);
  for (const ClusterSet& set : parse_sets(mirror)) {
    size_t members = 0;
    size_t available = 0;
    for (const fleet::Cluster* cluster : clusters) {
      if (!is_member(*cluster, set)) continue;
      ++members;
      available += status_of(*cluster) == "Available" ? 1 : 0;
    }
    // A set is seen through its clusters.
    if ((members == 0 && !sees_all) || !listing.finds({set.name})) continue;
    listing.add([&] {
      Value summary = Value::map({{"available", available},
                                  {"clusters", members},
                                  {"name", set.name},
                                  {"namespaces", to_list(bound[set.name].items())}});
      const Value& stored = *mirror.objects().find(HubKind::ManagedClusterSet, "", set.name);
      if (set.selector) summary.set("selector", stored["spec"]["clusterSelector"]["labelSelector"]);
      return summary;
    });
  }
  return listing.finish();
}

}  // namespace

Routes cluster_routes(const std::shared_ptr<Bench>& bench) {
  const hub::Mirror& mirror = bench->mirror;
  return {
      {.http = "GET /api/drover/v1/clusters",
       .summary = "List the clusters, with their status, capacity, labels and claims",
       .takes = "drover.ClustersQuery",
       .answers = "drover.Clusters",
       .guard = Guard::logged_in(),
       .handle = reading(mirror, list_clusters)},
      {.http = "GET /api/drover/v1/clusters/{name}",
       .summary = "Get a cluster, with its taints and the Placements that select it",
       .takes = "drover.NameQuery",
       .answers = "drover.Cluster",
       .guard = Guard::logged_in(),
       .handle = reading(mirror, get_cluster)},
      {.http = "GET /api/drover/v1/clusters/{name}/applications",
       .summary = "List the Applications on a cluster",
       .takes = "drover.NamedPageQuery",
       .answers = "drover.Residents",
       .guard = Guard::logged_in(),
       .handle = reading(mirror, list_applications)},
      {.http = "POST /api/drover/v1/clusters/{name}/labels/preview",
       .summary = "See what changing a cluster's labels would do",
       .takes = "drover.Labelling",
       .answers = "drover.Effect",
       .body = "*",
       .only_reads = true,
       .guard = Guard::logged_in(),
       .handle = working(bench, preview_labels)},
      {.http = "PATCH /api/drover/v1/clusters/{name}/labels",
       .summary = "Set a cluster's labels, and remove those that are null",
       .takes = "drover.Labelling",
       .body = "*",
       .guard = Guard::logged_in(),
       .handle = working(bench, save_labels)},
      {.http = "GET /api/drover/v1/clustersets",
       .summary = "List the ManagedClusterSets, with their sizes and bindings",
       .takes = "drover.PageQuery",
       .answers = "drover.ClusterSets",
       .guard = Guard::logged_in(),
       .handle = reading(mirror, list_sets)},
  };
}

}  // namespace drover::server::own
