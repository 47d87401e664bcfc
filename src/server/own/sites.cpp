#include <array>

#include "fleet/clusterinstance/overview.hpp"
#include "hub/approval.hpp"
#include "review/json_words.hpp"
#include "server/own/listing.hpp"
#include "server/own/rights.hpp"
#include "server/own/routes.hpp"

namespace drover::server::own {
namespace {

using fleet::HubKind;
using fleet::site::Overview;
using fleet::site::Removal;

Overview overview_of(const hub::Mirror& mirror, const Value& instance) {
  const fleet::Cluster* cluster = mirror.clusters()->named(instance["spec"]["clusterName"].text());
  return Overview::of(instance, cluster != nullptr && cluster->secret.is_map());
}

Value describe(const std::vector<Overview::Milestone>& milestones) {
  constexpr std::array<std::string_view, 4> states{"waiting", "busy", "done", "failed"};
  Value list = Value::list();
  for (const auto& [name, state, message, since] : milestones) {
    list.push_back(Value::map(
        {{"message", message}, {"name", name}, {"since", since}, {"state", review::word_for(state, states)}}));
  }
  return list;
}

Value summarize(const Value& instance, const Overview& overview) {
  constexpr std::array<std::string_view, 6> phases{"Annotate",  "AwaitInstaller", "DeleteHost",
                                                   "AwaitHost", "DeleteRest",     "Done"};
  Value removals = Value::list();
  for (const Removal& removal : overview.removals) {
    removals.push_back(Value::map({{"node", removal.node}, {"phase", review::word_for(removal.phase, phases)}}));
  }
  return Value::map({{"cluster", instance["spec"]["clusterName"].text()},
                     {"held", hub::held_change_of(instance).value_or(hub::HeldChange()).reason},
                     {"message", overview.message},
                     {"name", name_of(instance)},
                     {"namespace", namespace_of(instance)},
                     {"nodeCount", instance["spec"]["nodes"].size()},
                     {"phase", overview.phase},
                     {"provisioning", describe(overview.provisioning)},
                     {"reinstall", describe(overview.reinstall)},
                     {"release", instance["spec"]["clusterImageSetNameRef"].text()},
                     {"removals", removals}});
}

Value list_sites(const hub::Mirror& mirror, const Call& call) {
  const std::string_view wanted = choice_of(
      call.input, "phase", {"Pending", "Installing", "Installed", "Failed", "Reinstalling", "Deleting", "Paused"});
  Listing listing(call.input);
  Value counts = Value::map();
  for (const Value& instance : mirror.objects().all(HubKind::ClusterInstance)) {
    if (!listing.finds({fleet::key_of(instance)})) continue;
    const Overview overview = overview_of(mirror, instance);
    counts.set(overview.phase, counts[overview.phase].integer() + 1);
    if (wanted.empty() || overview.phase == wanted) listing.add([&] { return summarize(instance, overview); });
  }
  return listing.finish(Value::map({{"counts", counts}}));
}

/// A spec may hold credentials in its addresses and overrides, so only named fields of it are passed on.
Value get_site(const hub::Mirror& mirror, const Call& call) {
  const Value instance = find_object(mirror, call, HubKind::ClusterInstance);
  Value answer = summarize(instance, overview_of(mirror, instance));
  answer.set("baseDomain", instance["spec"]["baseDomain"].text());
  answer.set("nodes", Value::list());
  for (const Value& node : instance["spec"]["nodes"].items()) {
    answer.edit("nodes").push_back(
        Value::map({{"bootMACAddress", node["bootMACAddress"].text()},
                    {"hostName", node["hostName"].text()},
                    {"role", node["role"].text().empty() ? "master" : node["role"].text()}}));
  }
  answer.set("objects", Value::list());
  for (const Value& object : instance["status"]["manifestsRendered"].items()) {
    answer.edit("objects").push_back(Value::map({{"kind", object["kind"].text()},
                                                 {"name", object["name"].text()},
                                                 {"namespace", object["namespace"].text()},
                                                 {"status", object["status"].text()},
                                                 {"wave", object["syncWave"].integer()}}));
  }
  return answer;
}

}  // namespace

Routes site_routes(hub::Mirror& mirror) {
  return {
      {.http = "GET /api/drover/v1/sites",
       .summary = "List the sites, with the progress of provisioning and of removing nodes",
       .takes = "drover.SitesQuery",
       .answers = "drover.Sites",
       .guard = guard_fleet("get"),
       .handle = reading(mirror, list_sites)},
      {.http = "GET /api/drover/v1/sites/{namespace}/{name}",
       .summary = "Get a site, with its nodes and objects",
       .takes = "drover.ObjectQuery",
       .answers = "drover.Site",
       .guard = guard_fleet("get"),
       .handle = reading(mirror, get_site)},
  };
}

}  // namespace drover::server::own
