#include <algorithm>
#include <map>
#include <set>

#include "fleet/placement/placement.hpp"
#include "review/report.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/argo/sets.hpp"
#include "server/own/application_review.hpp"
#include "server/own/listing.hpp"
#include "server/own/rights.hpp"
#include "server/own/routes.hpp"

namespace drover::server::own {
namespace {

using fleet::HubKind;

/// The keys that clusters have, each with some of its values.
class Traits {
 public:
  void add(std::string_view key, std::string_view value) {
    if (known_.size() >= most_keys && !known_.contains(key)) return;
    if (std::set<std::string_view>& values = known_[key]; values.size() < most_values) values.insert(value);
  }

  Value list() const {
    Value traits = Value::map();
    for (const auto& [key, values] : known_) traits.set(key, to_list(values));
    return traits;
  }

 private:
  static constexpr size_t most_keys = 500;
  static constexpr size_t most_values = 50;
  std::map<std::string_view, std::set<std::string_view>> known_;
};

Value list_choices(const hub::Mirror& mirror, const Call& call) {
  std::set<std::string> projects{"default"};
  for (const Value& project : mirror.objects().all(HubKind::AppProject)) projects.emplace(name_of(project));
  std::erase_if(projects, [&](const std::string& name) { return !call.caller.may({"projects", "get", name}); });
  Traits labels;
  Traits claims;
  for (const fleet::Cluster& cluster : mirror.clusters()->all()) {
    if (!call.caller.may(permission_for(cluster, "get"))) continue;
    for (const auto& [key, value] : labels_of(cluster.managed_cluster).entries()) labels.add(key.text(), value.text());
    for (const Value& claim : cluster.managed_cluster["status"]["clusterClaims"].items()) {
      claims.add(claim["name"].text(), claim["value"].text());
    }
  }
  Value sets = Value::list();
  for (const Value& set : mirror.objects().all(HubKind::ManagedClusterSet)) {
    if (!call.caller.may(on_fleet("get"))) break;
    const bool is_bound =
        mirror.objects().find(HubKind::ManagedClusterSetBinding, mirror.ns(), name_of(set)) != nullptr;
    sets.push_back(Value::map({{"bound", is_bound}, {"name", name_of(set)}}));
  }
  return Value::map({{"claims", claims.list()},
                     {"clusterSets", sets},
                     {"labels", labels.list()},
                     {"namespace", mirror.ns()},
                     {"projects", to_list(projects)}});
}

/// A set, and perhaps a Placement for it, that could be stored as they are.
struct Draft {
  Value set;
  Value placement;  ///< null if the set uses one that exists
  std::vector<Value> applications;
  bool is_partial = false;
};

void require_new(const hub::Mirror& mirror, HubKind kind, const Value& object) {
  if (mirror.objects().find(kind, mirror.ns(), name_of(object)) == nullptr) return;
  throw Failure(Code::AlreadyExists, "the {} {} exists already", kind_of(object), name_of(object));
}

/// Adds the decisions that the controller would write.
fleet::HubObjects with_decisions(fleet::HubObjects hub, const Value& placement) {
  hub.put(placement);
  for (const fleet::SettledPlacement& settled : fleet::decide_placements(hub, current_time())) {
    if (fleet::key_of(settled.placement) != fleet::key_of(placement)) continue;
    argo::require_valid(settled.diagnostics, placement);
    for (const Value& decision : settled.decisions) hub.put(decision);
  }
  return hub;
}

net::Task<Draft> read_draft(Bench& bench, const Call& call) {
  hub::Mirror& mirror = bench.mirror;
  Draft draft{argo::given_set(mirror, call, "applicationSet")};
  require_new(mirror, HubKind::ApplicationSet, draft.set);
  VisibleHub hub(mirror, call.caller);
  draft.is_partial = hub.is_partial;
  if (!call.input["placement"].is_null()) {
    call.require(on_fleet("get"));
    draft.placement = argo::declared_in(call.input["placement"], HubKind::Placement, mirror.ns());
    require_new(mirror, HubKind::Placement, draft.placement);
    hub.objects = co_await bench.run(
        [objects = std::move(hub.objects), placement = draft.placement] { return with_decisions(objects, placement); });
  }
  draft.applications = co_await argo::generate_from(mirror, call, draft.set, std::move(hub.objects));
  // The set would take it over, and its plan would show what that has on its cluster.
  for (const Value& application : draft.applications) require_new(mirror, HubKind::Application, application);
  co_return draft;
}

/// One plan of several. A diagnostic that they share is given once.
Value join_plans(const std::vector<Value>& plans) {
  review::Report all;
  std::vector<Value> diagnostics;
  for (const Value& plan : plans) {
    review::Report one = review::report_from(plan);
    std::ranges::move(one.changes, std::back_inserter(all.changes));
    std::ranges::move(one.moves, std::back_inserter(all.moves));
    for (const Value& diagnostic : plan["diagnostics"].items()) {
      if (std::ranges::count(diagnostics, diagnostic) == 0) diagnostics.push_back(diagnostic);
    }
  }
  Value joined = review::to_value(all);
  joined.set("diagnostics", Value::list(std::move(diagnostics)));
  return joined;
}

/// Replaces the Application with its plan.
net::Task<> plan_in_place(hub::Mirror& mirror, Value& application) {
  application = co_await review_sync(mirror, application, {.prune = false}, argo::Freshness::Now);
}

/// Each plan asks a cluster, so only the Applications on the page are planned.
net::Task<Message> plan_draft(Bench& bench, Call& call) {
  hub::Mirror& mirror = bench.mirror;
  Listing listing(call.input, 10, 50);
  const Draft draft = co_await read_draft(bench, call);
  std::vector<Value> planned;
  for (const Value& application : draft.applications) {
    listing.add([&] {
      const fleet::Cluster* cluster = destination_of(mirror, application);
      call.require(permission_for(application, "get", mirror.ns()));
      if (cluster != nullptr) find_cluster(mirror, call, cluster->name);
      planned.push_back(application);
      return Value::map({{"cluster", cluster == nullptr ? "" : cluster->name}, {"name", name_of(application)}});
    });
  }
  co_await net::for_each(planned, [&](Value& application) { return plan_in_place(mirror, application); });
  co_return listing.finish(Value::map({{"partial", draft.is_partial}, {"plan", join_plans(planned)}}));
}

/// Stores both or neither.
net::Task<Message> submit_draft(Bench& bench, Call& call) {
  hub::Store& store = bench.mirror.store;
  if (!call.input["placement"].is_null()) call.require(on_fleet("update"));
  const Draft draft = co_await read_draft(bench, call);
  argo::require_storable(call, draft.set);
  Value placement;
  if (draft.placement.is_map()) placement = co_await store.create(draft.placement);
  std::exception_ptr failure;
  try {
    co_await store.create(draft.set);
  } catch (const kube::ApiError&) {
    // Only a refusal proves that no set is left without its Placement.
    failure = std::current_exception();
  }
  if (!failure) co_return Value::map({{"name", name_of(draft.set)}, {"namespace", namespace_of(draft.set)}});
  if (placement.is_map()) co_await store.remove(placement);
  std::rethrow_exception(failure);
}

}  // namespace

Routes draft_routes(const std::shared_ptr<Bench>& bench) {
  return {
      {.http = "GET /api/drover/v1/drafts/choices",
       .summary = "List the projects, cluster sets, labels and claims that a new set or Placement can name",
       .answers = "drover.Choices",
       .guard = Guard::logged_in(),
       .handle = reading(bench->mirror, list_choices)},
      {.http = "POST /api/drover/v1/drafts/plan",
       .summary = "Plan an ApplicationSet, with any new Placement, without storing them",
       .takes = "drover.DraftQuery",
       .answers = "drover.DraftPlan",
       .body = "*",
       .only_reads = true,
       .guard = argo::may_create("applicationSet"),
       .handle = working(bench, plan_draft)},
      {.http = "POST /api/drover/v1/drafts",
       .summary = "Create an ApplicationSet, with any new Placement",
       .takes = "drover.Draft",
       .answers = "drover.Reference",
       .body = "*",
       .guard = argo::may_create("applicationSet"),
       .handle = working(bench, submit_draft)},
  };
}

}  // namespace drover::server::own
