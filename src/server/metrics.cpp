#include "server/metrics.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "fleet/availability.hpp"
#include "source/url.hpp"

namespace drover::server {
namespace {

using fleet::HubKind;
using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// One metric in Prometheus's text format.
class Family {
 public:
  Family(std::string_view name, std::string_view type, std::string_view help)
      : text(fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type)), name_(name) {}

  /// `common` is from `spell`.
  void add(std::string_view common, Labels labels, int64_t value) {
    fmt::format_to(std::back_inserter(text), "{}{{{}{}{}}} {}\n", name_, common, std::empty(labels) ? "" : ",",
                   spell(labels), value);
  }

  static std::string spell(Labels labels) {
    std::string out;
    for (const auto& [name, value] : labels) {
      out.append(out.empty() ? "" : ",").append(name) += "=\"";
      for (const char c : value) {
        if (c == '\\' || c == '"' || c == '\n') out += '\\';
        out += c == '\n' ? 'n' : c;
      }
      out += '"';
    }
    return out;
  }

  std::string text;

 private:
  std::string_view name_;
};

std::string_view or_unknown(const Value& status) {
  return status.text().empty() ? "Unknown" : status.text();
}

std::string_view operation_of(const Value& application) {
  return is_terminating(application) ? "delete" : application["operation"].is_map() ? "sync" : "";
}

std::string describe_findings(const std::vector<hub::Finding>& findings) {
  Family info("drover_adoption_info", "gauge", "Whether drover would do the same as Argo CD, differ, or refuse.");
  Family changes("drover_adoption_changes", "gauge", "The objects that drover would create, change or delete.");
  Family remarks("drover_adoption_remarks", "gauge", "What else the log says, such as unsupported settings.");
  for (const hub::Finding& finding : findings) {
    const std::string common = Family::spell({{"kind", finding.kind}, {"name", finding.key}});
    info.add(common, {{"verdict", to_string(finding.verdict())}}, 1);
    changes.add(common, {}, std::ssize(finding.changes));
    remarks.add(common, {}, std::ssize(finding.remarks));
  }
  return info.text + changes.text + remarks.text;
}

}  // namespace

struct Metrics::Snapshot {
  std::vector<Value> applications;
  std::vector<Value> sets;
  std::vector<Value> managed_clusters;
  std::shared_ptr<const fleet::Clusters> clusters;
  std::map<std::string, Syncs> syncs;
  hub::ReplicaFacts replica;

  std::string describe_applications() const {
    Family info("argocd_app_info", "gauge", "An application, with its sync and health status.");
    Family conditions("argocd_app_condition", "gauge", "A condition of an application, such as HeldWarning.");
    Family count("argocd_app_sync_total", "counter", "Syncs that ended.");
    Family time("argocd_app_sync_duration_seconds_total", "counter", "The time that those syncs took.");
    for (const Value& application : applications) {
      const Value& spec = application["spec"];
      const Value& status = application["status"];
      const Value& automated = spec["syncPolicy"]["automated"];
      const fleet::Cluster* named = clusters->named(spec["destination"]["name"].text());
      const std::string server =
          source::without_credentials(named != nullptr ? named->server : spec["destination"]["server"].text());
      const std::string common = Family::spell({{"namespace", namespace_of(application)},
                                                {"name", name_of(application)},
                                                {"project", spec["project"].text()}});
      const Value& first_source = spec["sources"].empty() ? spec["source"] : spec["sources"].items().front();
      info.add(common,
               {{"autosync_enabled", automated.is_map() && automated["enabled"] != false ? "true" : "false"},
                {"repo", source::without_credentials(first_source["repoURL"].text())},
                {"dest_server", server},
                {"dest_namespace", spec["destination"]["namespace"].text()},
                {"sync_status", or_unknown(status["sync"]["status"])},
                {"health_status", or_unknown(status["health"]["status"])},
                {"operation", operation_of(application)}},
               1);
      std::map<std::string_view, int> types;
      for (const Value& condition : status["conditions"].items()) ++types[condition["type"].text()];
      for (const auto& [type, number] : types) conditions.add(common, {{"condition", type}}, number);
      const auto ended = syncs.find(fleet::key_of(application));
      if (ended == syncs.end()) continue;
      for (const auto& [phase, number] : ended->second.by_phase)
        count.add(common, {{"dest_server", server}, {"phase", phase}}, number);
      time.add(common, {{"dest_server", server}}, ended->second.seconds);
    }
    return info.text + conditions.text + count.text + time.text;
  }

  std::string describe_sets() const {
    Family info("argocd_appset_info", "gauge", "An ApplicationSet.");
    Family owned("argocd_appset_owned_applications", "gauge", "The Applications of an ApplicationSet.");
    std::map<std::string_view, int> counts;
    for (const Value& application : applications) ++counts[fleet::owning_set(application)];
    for (const Value& set : sets) {
      const std::string common = Family::spell({{"namespace", namespace_of(set)}, {"name", name_of(set)}});
      info.add(common, {{"resource_update_status", or_unknown(condition_of(set, "ResourcesUpToDate")["reason"])}}, 1);
      owned.add(common, {}, counts[name_of(set)]);
    }
    return info.text + owned.text;
  }

  std::string describe_clusters() const {
    Family info("argocd_cluster_info", "gauge", "A cluster.");
    Family connection("argocd_cluster_connection_status", "gauge", "1 while a cluster answers.");
    for (const Value& cluster : managed_clusters) {
      const fleet::Cluster* known = clusters->named(name_of(cluster));
      if (known == nullptr) continue;
      const std::string common = Family::spell({{"server", source::without_credentials(known->server)},
                                                {"k8s_version", cluster["status"]["version"]["kubernetes"].text()},
                                                {"name", known->name}});
      info.add(common, {}, 1);
      const bool has_answered = condition_of(cluster, fleet::available_condition)["status"] == "True";
      connection.add(common, {}, has_answered && !fleet::is_in_outage(cluster) ? 1 : 0);
    }
    return info.text + connection.text;
  }

  std::string describe_replica() const {
    const auto single = [](std::string_view name, std::string_view help, size_t value) {
      const Family family(name, name.ends_with("_total") ? "counter" : "gauge", help);
      return fmt::format("{}{} {}\n", family.text, name, value);
    };
    return single("drover_leader", "1 while this replica leads.", replica.leads ? 1 : 0) +
           single("drover_replicas", "The replicas that this one sees, or 0 while it has no Lease.", replica.replicas) +
           single("drover_owned_clusters", "The clusters that this replica has.", replica.clusters) +
           single("drover_owned_applications", "The Applications that this replica has.", replica.applications) +
           single("drover_leases_lost_total", "How often this replica has lost its Lease.", replica.leases_lost);
  }
};

Metrics::Metrics(hub::Mirror& mirror)
    : mirror_(mirror),
      subscription_(mirror.hub_changes.add([this](HubKind kind, const Value& before, const Value& after) {
        if (kind == HubKind::Application) count_sync(before, after);
      })) {}

void Metrics::count_sync(const Value& before, const Value& after) {
  if (after.is_null()) syncs_.erase(fleet::key_of(before));
  const Value& state = after["status"]["operationState"];
  const auto finished = parse_time(state["finishedAt"].text());
  if (!finished || before.is_null() || state["operation"]["sync"]["dryRun"] == true ||
      state == before["status"]["operationState"])
    return;
  if (state["phase"] == "Running" || state["phase"] == "Terminating") return;
  Syncs& syncs = syncs_[fleet::key_of(after)];
  ++syncs.by_phase[state["phase"].string()];
  syncs.seconds +=
      std::max<int64_t>(0, (*finished - parse_time(state["startedAt"].text()).value_or(*finished)).count());
}

Route Metrics::route(Guard guard) {
  return {
      .http = "GET /metrics", .summary = "Metrics for Prometheus", .guard = std::move(guard), .handle = [this](Call&) {
        return scrape();
      }};
}

net::Task<Message> Metrics::scrape() {
  const fleet::HubObjects& hub = mirror_.objects();
  Snapshot snapshot{hub.all(HubKind::Application),
                    hub.all(HubKind::ApplicationSet),
                    hub.all(HubKind::ManagedCluster),
                    mirror_.clusters(),
                    syncs_,
                    mirror_.replica};
  std::string text = co_await net::offload([snapshot = std::move(snapshot)] {
    return snapshot.describe_applications() + snapshot.describe_sets() + snapshot.describe_clusters() +
           snapshot.describe_replica();
  });
  if (findings) text += describe_findings(findings());
  co_return Message::document("text/plain; version=0.0.4; charset=utf-8",
                              std::make_shared<const std::string>(std::move(text)));
}

}  // namespace drover::server
