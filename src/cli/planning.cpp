#include "cli/planning.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "cli/survey.hpp"
#include "cli/terminal.hpp"
#include "sync/hub_reader.hpp"
#include "sync/tracking.hpp"

namespace drover::cli {
namespace {

class Planning {
 public:
  Planning(const CommonOptions& common, sync::Sessions& sessions, const PlanningOptions& options)
      : common_(common), options_(options), sessions_(sessions), survey_(common, repository_options(common, true)) {}

  net::Task<LivePlan> run() {
    ProgressLine progress;
    progress.show("Planning...");
    co_await survey_.expand_live(sessions_);
    // A file that could not be read may hold the cluster or the set that would have kept an application.
    for (auto& [name, owner] : expansion_.owners) owner.known = owner.known && inputs_.complete;
    LivePlan live{.plan = {.diagnostics = survey_.diagnostics(), .settings = expansion_.settings}};
    append(live.plan.diagnostics, unknown_clusters(common_, expansion_));
    if (survey_.key_is_new && uses_random_key()) live.plan.random_key = survey_.random_key;
    live.plan.hub_identity = co_await sync::identify(sessions_.hub());
    live.plan.hub_namespace = common_.hub_namespace;
    co_await read_applications_elsewhere();
    live.plan.clusters = co_await sync::plan_fleet(
        sessions_, expansion_, inputs_.others,
        {.plan = {.verify_creates = options_.verify_creates}, .wanted = cluster_filter(common_)});

    live.diagnostics = live.plan.diagnostics;
    for (sync::ClusterPlan& cluster : live.plan.clusters) {
      append(live.diagnostics, cluster.diagnostics);
      for (sync::ApplicationPlan& plan : cluster.applications) {
        if (options_.approve) plan.approve();
        if (is_controlled(plan) && std::ranges::any_of(plan.steps, &sync::Step::is_change))
          plan.diagnostics.push_back(refusal_of(plan));
        append(live.diagnostics, plan.diagnostics);
        if (plan.key.empty()) plan.sources = inputs_.sources;
      }
    }
    live.plan.restraints = sync::plan_restraints(expansion_, survey_.context, live.plan.clusters, current_time());
    if (options_.controlled == Severity::Warning)
      append(live.diagnostics, sync::forecast_deferrals(live.plan.restraints, live.plan.clusters, current_time()));
    live.plan.rollouts = sync::plan_rollouts(expansion_, live.plan.clusters);
    add_untouched_clusters(live.plan.clusters);
    blame_clusters(live.plan);
    live.report = review::describe(live.plan.clusters);
    for (sync::ClusterPlan& cluster : live.plan.clusters) {
      std::erase_if(cluster.applications,
                    [&](const auto& plan) { return is_controlled(plan) && !has_errors(plan.diagnostics); });
    }
    co_return live;
  }

 private:
  bool uses_random_key() const {
    return std::ranges::any_of(expansion_.applications, [](const fleet::ExpandedApplication& one) {
      return one.rendered.value && one.rendered.value->may_be_random;
    });
  }

  /// The hub's Applications are read in its own namespace only, and a controller may serve others.
  net::Task<> read_applications_elsewhere() {
    std::set<std::string> namespaces;
    for (const fleet::ExpandedApplication& one : expansion_.applications) namespaces.emplace(namespace_of(one.object));
    namespaces.erase(common_.hub_namespace);
    sync::Session& hub = sessions_.hub();
    for (const std::string& ns : namespaces) {
      const auto collection = co_await sync::find_collection(hub.discovery, fleet::HubKind::Application, ns);
      if (!collection) co_return;
      co_await hub.client.list(collection->resource, collection->options,
                               [&](Value one) { survey_.context.put(std::move(one)); });
    }
  }

  /// Two writers would undo each other's work.
  bool is_controlled(const sync::ApplicationPlan& plan) const {
    const bool is_site = fleet::site::is_site_key(plan.key);
    const std::string key = is_site ? plan.key.substr(plan.key.find('/') + 1) : plan.key;
    const size_t slash = key.find('/');
    const Value* stored = survey_.context.find(is_site ? fleet::HubKind::ClusterInstance : fleet::HubKind::Application,
                                               key.substr(0, slash), key.substr(slash + 1));
    return stored != nullptr && !(*stored)["status"].empty();
  }

  Diagnostic refusal_of(const sync::ApplicationPlan& plan) const {
    return {.severity = options_.controlled,
            .message = fmt::format("{} belongs to the hub's controller, so apply cannot change it",
                                   sync::describe_owner(plan.key)),
            .hint = "commit the change, or delete it from the hub without its finalizer"};
  }

  /// A pipeline applies a saved plan to each of its clusters, whether or not it has anything for them.
  void add_untouched_clusters(std::vector<sync::ClusterPlan>& plans) const {
    std::set<std::string> covered;
    for (const sync::ClusterPlan& plan : plans) {
      covered.insert(plan.cluster);
      covered.insert(plan.aliases.begin(), plan.aliases.end());
    }
    const auto wanted = cluster_filter(common_);
    for (const fleet::Cluster& cluster : expansion_.clusters.all()) {
      if (wanted(cluster) && covered.emplace(cluster.id()).second) plans.push_back({std::string(cluster.id())});
    }
  }

  /// An application that cannot be rendered fails its own cluster. On the hub it may be a parent, and fails them all.
  void blame_clusters(review::SavedPlan& plan) const {
    std::map<std::string, size_t> index;
    for (size_t at = 0; at < plan.clusters.size(); ++at) {
      index[plan.clusters[at].cluster] = at;
      for (const std::string& alias : plan.clusters[at].aliases) index[alias] = at;
    }
    const auto wanted = cluster_filter(common_);
    std::set<std::string> local;
    std::set<std::string> general_places;
    for (const fleet::ExpandedApplication& one : expansion_.applications) {
      for (const Diagnostic& error : one.rendered.diagnostics) {
        if (error.severity != Severity::Error) continue;
        if (!one.target || one.target->cluster.is_hub) general_places.insert(to_string(error.location));
        if (!one.target || !wanted(one.target->cluster)) continue;
        const auto [entry, added] = index.try_emplace(std::string(one.target->cluster.id()), plan.clusters.size());
        if (added) plan.clusters.push_back({entry->first});
        plan.clusters[entry->second].diagnostics.push_back(error);
        local.insert(to_string(error));
      }
    }
    std::erase_if(plan.diagnostics, [&](const Diagnostic& diagnostic) {
      static const RE2 tally(R"( \(\d+ Applications\)$)");
      std::string text = to_string(diagnostic);
      RE2::Replace(&text, tally, "");
      return local.contains(text) && !general_places.contains(to_string(diagnostic.location));
    });
  }

  const CommonOptions& common_;
  const PlanningOptions& options_;
  sync::Sessions& sessions_;
  Survey survey_;
  const Inputs& inputs_ = survey_.inputs;
  fleet::Expansion& expansion_ = survey_.expansion;
};

}  // namespace

LivePlan plan_clusters(const CommonOptions& common, sync::Sessions& sessions, const PlanningOptions& options) {
  return net::run(Planning(common, sessions, options).run());
}

Diagnostics select_clusters(const CommonOptions& common, review::SavedPlan& plan) {
  std::set<std::string> selected;
  for (const std::string& given : common.clusters) {
    const std::string name(given == fleet::ocm_hub_name ? fleet::hub_name : given);
    const auto found = std::ranges::find_if(plan.clusters, [&](const sync::ClusterPlan& cluster) {
      return cluster.cluster == name || std::ranges::count(cluster.aliases, name) > 0;
    });
    if (found == plan.clusters.end()) throw Error({}, "--cluster: the plan was not made for a cluster {}", given);
    selected.insert(found->cluster);
  }
  std::erase_if(plan.clusters,
                [&](const auto& cluster) { return !selected.empty() && !selected.contains(cluster.cluster); });
  Diagnostics diagnostics = plan.diagnostics;
  for (const sync::ClusterPlan& cluster : plan.clusters) append(diagnostics, cluster.diagnostics);
  std::set<std::string> seen;
  std::erase_if(diagnostics, [&](const Diagnostic& error) { return !seen.insert(error.message).second; });
  return diagnostics;
}

}  // namespace drover::cli
