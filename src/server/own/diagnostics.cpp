#include <algorithm>

#include "fleet/availability.hpp"
#include "fleet/placement/placement.hpp"
#include "hub/approval.hpp"
#include "hub/set_status.hpp"
#include "server/own/listing.hpp"
#include "server/own/rights.hpp"
#include "server/own/routes.hpp"
#include "source/url.hpp"
#include "value/diagnostic_json.hpp"

namespace drover::server::own {
namespace {

using fleet::HubKind;

struct Finding {
  Severity severity;
  std::string_view kind;
  Value ns;
  Value name;
  Value type;  ///< of a condition, or the rule of a warning
  Value message;
  Value since;
};

/// Empty for a condition that reports no trouble. Each kind has its own way to say so.
std::optional<Severity> severity_of(HubKind kind, const Value& condition) {
  const std::string_view type = condition["type"].text();
  if (type == hub::held_condition) return Severity::Warning;
  if (kind == HubKind::Application) return type.ends_with("Error") ? Severity::Error : Severity::Warning;
  const bool has_failed = kind == HubKind::ClusterInstance ? condition["reason"] == "Failed"
                          : type == hub::rollout_condition ? condition["reason"] == "ApplicationSetRolloutError"
                                                           : type == "ErrorOccurred" && condition["status"] == "True";
  return has_failed ? std::optional(Severity::Error) : std::nullopt;
}

void add_conditions(std::vector<Finding>& findings, const hub::Mirror& mirror, const access::Caller& caller) {
  for (const HubKind kind : {HubKind::ApplicationSet, HubKind::ClusterInstance, HubKind::Application}) {
    for (const Value& object : mirror.objects().all(kind)) {
      for (const Value& condition : object["status"]["conditions"].items()) {
        const std::optional<Severity> severity = severity_of(kind, condition);
        if (!severity || !caller.may(permission_for(object, "get", mirror.ns()))) continue;
        findings.push_back({*severity, fleet::type_of(kind).kind, namespace_of(object), name_of(object),
                            condition["type"], condition["message"], condition["lastTransitionTime"]});
      }
    }
  }
}

/// Answers whether the caller may see every cluster.
bool add_clusters(std::vector<Finding>& findings, const hub::Mirror& mirror, const access::Caller& caller) {
  bool sees_all = true;
  for (const fleet::Cluster& cluster : mirror.clusters()->all()) {
    const bool may_see = caller.may(permission_for(cluster, "get"));
    sees_all = sees_all && may_see;
    const Value& available = condition_of(cluster.managed_cluster, fleet::available_condition);
    if (!may_see || available.is_null() || available["status"] == "True") continue;
    findings.push_back({Severity::Error, "Cluster", "", cluster.name, available["reason"], available["message"],
                        available["lastTransitionTime"]});
  }
  for (const Diagnostic& fault : sees_all ? mirror.clusters()->diagnostics() : Diagnostics()) {
    findings.push_back({fault.severity, "Cluster", "", "", "InvalidSecret", fault.message});
  }
  return sees_all;
}

net::Task<Message> list_diagnostics(Bench& bench, Call& call) {
  const hub::Mirror& mirror = bench.mirror;
  const std::string_view severity = choice_of(call.input, "severity", {"error", "warning"});
  const std::string_view kind =
      choice_of(call.input, "kind", {"Application", "ApplicationSet", "Cluster", "ClusterInstance", "Placement"});
  Listing listing(call.input);
  std::vector<fleet::SettledPlacement> placements;
  if ((kind.empty() || kind == "Placement") && call.caller.may(on_fleet("get"))) {
    placements = co_await bench.run([hub = mirror.objects()] { return fleet::decide_placements(hub, current_time()); });
  }

  std::vector<Finding> findings;
  const bool sees_all_clusters = add_clusters(findings, mirror, call.caller);
  for (const fleet::SettledPlacement& settled : placements) {
    for (const Diagnostic& one : settled.diagnostics) {
      // A warning may give another cluster's label as its example.
      if (one.severity == Severity::Warning && !sees_all_clusters) continue;
      findings.push_back({one.severity, "Placement", namespace_of(settled.placement), name_of(settled.placement),
                          one.rule.empty() ? "PlacementMisconfigured" : one.rule, one.message});
    }
  }
  add_conditions(findings, mirror, call.caller);
  std::ranges::stable_partition(findings, [](const Finding& one) { return one.severity == Severity::Error; });

  for (const Finding& finding : findings) {
    const std::string_view word = name_of(finding.severity);
    if ((!severity.empty() && severity != word) || (!kind.empty() && kind != finding.kind)) continue;
    const std::string message = source::without_credentials(finding.message.text());
    if (!listing.finds({finding.name.text(), message})) continue;
    listing.add([&] {
      return Value::map({{"kind", finding.kind},
                         {"message", message},
                         {"name", finding.name},
                         {"namespace", finding.ns},
                         {"severity", word},
                         {"since", finding.since.text()},
                         {"type", finding.type.text()}});
    });
  }
  co_return listing.finish();
}

}  // namespace

Routes diagnostic_routes(const std::shared_ptr<Bench>& bench) {
  return {{.http = "GET /api/drover/v1/diagnostics",
           .summary = "List what is wrong with clusters, Placements, sets, sites and Applications, errors first",
           .takes = "drover.FindingsQuery",
           .answers = "drover.Findings",
           .guard = Guard::logged_in(),
           .handle = working(bench, list_diagnostics)}};
}

}  // namespace drover::server::own
