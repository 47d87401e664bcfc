#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "fleet/placement/explain.hpp"
#include "fleet/placement/rules.hpp"
#include "review/json_words.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/own/listing.hpp"
#include "server/own/rights.hpp"
#include "server/own/routes.hpp"
#include "value/diagnostic_json.hpp"

namespace drover::server::own {
namespace {

using namespace std::chrono_literals;
using fleet::ClusterVerdict;
using fleet::HubKind;
using Explanation = std::shared_ptr<const fleet::PlacementExplanation>;

Value summarize(const Value& placement, const std::vector<Value>& sets, const access::Caller& caller) {
  const Value& fault = condition_of(placement, "PlacementMisconfigured");
  const Value& satisfied = condition_of(placement, "PlacementSatisfied");
  const bool is_faulty = fault["status"] == "True";
  Value readers = Value::list();
  for (const Value& set : sets) {
    if (fleet::reads_placement(set, placement) && caller.may(permission_for(set, "get", namespace_of(set))))
      readers.push_back(name_of(set));
  }
  Value summary = Value::map({{"applicationSets", readers},
                              {"clusterSets", to_list(placement["spec"]["clusterSets"].items())},
                              {"message", (is_faulty ? fault : satisfied)["message"].text()},
                              {"name", name_of(placement)},
                              {"namespace", namespace_of(placement)},
                              {"selected", placement["status"]["numberOfSelectedClusters"].integer()},
                              {"state", is_faulty                       ? "Misconfigured"
                                        : satisfied.is_null()           ? "Pending"
                                        : satisfied["status"] == "True" ? "Satisfied"
                                                                        : "Unsatisfied"}});
  if (const Value& wanted = placement["spec"]["numberOfClusters"]; wanted.is_int()) summary.set("wanted", wanted);
  return summary;
}

Value list_placements(const hub::Mirror& mirror, const Call& call) {
  const std::string_view ns = call.input["namespace"].text();
  const std::vector<Value> sets = mirror.objects().all(HubKind::ApplicationSet);
  Listing listing(call.input);
  for (const Value& placement : mirror.objects().all(HubKind::Placement)) {
    if ((ns.empty() || namespace_of(placement) == ns) && listing.finds({fleet::key_of(placement)})) {
      listing.add([&] { return summarize(placement, sets, call.caller); });
    }
  }
  return listing.finish();
}

Value get_placement(const hub::Mirror& mirror, const Call& call) {
  const Value placement = find_object(mirror, call, HubKind::Placement);
  Value answer = summarize(placement, mirror.objects().all(HubKind::ApplicationSet), call.caller);
  answer.set("spec", placement["spec"].is_map() ? placement["spec"] : Value::map());
  answer.set("weights", Value::map());
  const auto rules = attempt({}, [&](Diagnostics&) { return fleet::placement::Rules::parse(placement["spec"]); });
  if (!rules.value) return answer;
  for (const fleet::placement::Prioritizer& prioritizer : rules.value->prioritizers) {
    Value& weight = answer.edit("weights").edit(prioritizer.name());
    weight = weight.integer() + prioritizer.weight;
  }
  return answer;
}

Value describe(const ClusterVerdict& verdict) {
  constexpr std::array<std::string_view, 8> reasons{"Chosen",       "Misconfigured", "DecidedElsewhere",
                                                    "BeingDeleted", "OutsideSets",   "NoPredicateMatches",
                                                    "Tainted",      "Outranked"};
  Value row = Value::map({{"chosen", verdict.chosen()},
                          {"cluster", verdict.cluster},
                          {"reason", review::word_for(verdict.reason, reasons)},
                          {"summary", verdict.summary}});
  for (const ClusterVerdict::Unmet& unmet : verdict.unmet) {
    row.edit("unmet").push_back(
        Value::map({{"found", unmet.found}, {"predicate", unmet.predicate}, {"requirement", unmet.requirement}}));
  }
  if (!verdict.rank) return row;
  row.set("rank", *verdict.rank);
  row.set("score", verdict.total);
  for (const ClusterVerdict::Score& score : verdict.scores) {
    row.edit("scores").push_back(
        Value::map({{"prioritizer", score.prioritizer}, {"score", score.score}, {"weight", score.weight}}));
  }
  return row;
}

/// The message drover.Verdicts. Those that differ from `before` come first, and then those nearest to being chosen.
Value list_verdicts(const hub::Mirror& mirror, const Call& call, const fleet::PlacementExplanation& explanation,
                    const fleet::PlacementExplanation* before = nullptr) {
  const std::string_view outcome = choice_of(call.input, "outcome", {"chosen", "left-out"});
  Listing listing(call.input);
  struct Row {
    const ClusterVerdict* verdict;
    bool is_changed;
  };
  std::vector<Row> rows;
  for (size_t index = 0; index < explanation.clusters.size(); ++index) {
    const ClusterVerdict& verdict = explanation.clusters[index];
    if (!may_see_cluster(call.caller, mirror, verdict.cluster)) continue;
    rows.push_back({&verdict, before != nullptr && before->clusters.at(index).chosen() != verdict.chosen()});
  }
  std::ranges::stable_sort(rows, {}, [](const Row& row) {
    return std::tuple(!row.is_changed, !row.verdict->chosen(), -static_cast<int>(row.verdict->reason),
                      row.verdict->rank);
  });
  size_t chosen = 0;
  for (const Row& row : rows) {
    const ClusterVerdict& verdict = *row.verdict;
    chosen += verdict.chosen() ? 1 : 0;
    if (!outcome.empty() && verdict.chosen() != (outcome == "chosen")) continue;
    if (!listing.finds({verdict.cluster, verdict.summary})) continue;
    listing.add([&] {
      Value described = describe(verdict);
      if (row.is_changed) described.set("changed", true);
      return described;
    });
  }
  const bool is_partial = rows.size() < explanation.clusters.size();
  Diagnostics diagnostics = explanation.diagnostics;
  // A warning may give another cluster's label as its example.
  if (is_partial) std::erase_if(diagnostics, [](const Diagnostic& one) { return one.severity != Severity::Error; });
  return listing.finish(Value::map({{"chosen", chosen},
                                    {"clusters", rows.size()},
                                    {"diagnostics", to_value(diagnostics)},
                                    {"partial", is_partial}}));
}

net::Task<Explanation> explain(Bench& bench, fleet::HubObjects hub, const Value& placement) {
  return bench.run([hub = std::move(hub), placement] {
    return std::make_shared<const fleet::PlacementExplanation>(
        fleet::explain_placement(hub, namespace_of(placement), name_of(placement), current_time()));
  });
}

/// Pages and searches ask again and again, so an explanation is kept while its inputs stay as they are.
class StoredPlacements {
 public:
  explicit StoredPlacements(std::shared_ptr<Bench> bench)
      : bench_(std::move(bench)),
        changes_(bench_->mirror.hub_changes.add([this](HubKind kind, const Value&, const Value&) {
          if (kind != HubKind::Application && kind != HubKind::ApplicationSet) forget();
        })) {}

  net::Task<Message> list_clusters(Call& call) {
    constexpr size_t most_kept = 16;
    const hub::Mirror& mirror = bench_->mirror;
    const Value placement = find_object(mirror, call, HubKind::Placement);
    // Tolerations and scores also run out with no change to an object.
    if (net::now() > since_ + 15s || known_->size() > most_kept) forget();
    const auto known = known_;
    const std::string key = fleet::key_of(placement);
    if (!known->contains(key)) known->emplace(key, co_await explain(*bench_, mirror.objects(), placement));
    co_return list_verdicts(mirror, call, *known->at(key));
  }

 private:
  using Known = std::map<std::string, Explanation>;

  void forget() {
    known_ = std::make_shared<Known>();
    since_ = net::now();
  }

  std::shared_ptr<Bench> bench_;
  std::shared_ptr<Known> known_ = std::make_shared<Known>();
  net::Instant since_ = net::now();
  net::Subscription changes_;
};

net::Task<Message> what_if(Bench& bench, Call& call) {
  const hub::Mirror& mirror = bench.mirror;
  const Value placement = find_object(mirror, call, HubKind::Placement);
  const VisibleHub before(mirror, call.caller);
  fleet::HubObjects after = before.objects;
  after.put(fleet::with_weights(placement, call.input["weights"]));
  for (const auto& [name, labels] : call.input["labels"].entries()) {
    relabel(after, find_cluster(mirror, call, name.text()), labels);
  }
  const Explanation was = co_await explain(bench, before.objects, placement);
  const Explanation will = co_await explain(bench, after, placement);
  Value answer = list_verdicts(mirror, call, *will, was.get());
  answer.set("partial", before.is_partial);
  answer.set("effect", co_await describe_effect(bench, call.caller, before.objects, std::move(after)));
  co_return answer;
}

net::Task<Message> preview(Bench& bench, Call& call) {
  const Value placement = argo::declared_in(call.input["placement"], HubKind::Placement, bench.mirror.ns());
  VisibleHub hub(bench.mirror, call.caller);
  hub.objects.put(placement);
  const Explanation explanation = co_await explain(bench, std::move(hub.objects), placement);
  Value answer = list_verdicts(bench.mirror, call, *explanation);
  answer.set("partial", hub.is_partial);
  co_return answer;
}

}  // namespace

Routes placement_routes(const std::shared_ptr<Bench>& bench) {
  const hub::Mirror& mirror = bench->mirror;
  const Guard may_get = guard_fleet("get");
  return {
      {.http = "GET /api/drover/v1/placements",
       .summary = "List the Placements, with how many clusters each selects",
       .takes = "drover.PlacementsQuery",
       .answers = "drover.Placements",
       .guard = may_get,
       .handle = reading(mirror, list_placements)},
      {.http = "GET /api/drover/v1/placements/{namespace}/{name}",
       .summary = "Get a Placement, with its weights",
       .takes = "drover.ObjectQuery",
       .answers = "drover.Placement",
       .guard = may_get,
       .handle = reading(mirror, get_placement)},
      {.http = "GET /api/drover/v1/placements/{namespace}/{name}/clusters",
       .summary = "List each cluster's scores, or the reason for which the Placement leaves it out",
       .takes = "drover.VerdictsQuery",
       .answers = "drover.Verdicts",
       .guard = may_get,
       .handle = [stored =
                      std::make_shared<StoredPlacements>(bench)](Call& call) { return stored->list_clusters(call); }},
      {.http = "POST /api/drover/v1/placements/{namespace}/{name}/what-if",
       .summary = "See what other labels or weights would change",
       .takes = "drover.WhatIfQuery",
       .answers = "drover.Verdicts",
       .body = "*",
       .only_reads = true,
       .guard = may_get,
       .handle = working(bench, what_if)},
      {.http = "POST /api/drover/v1/drafts/placement",
       .summary = "See which clusters a Placement would select, without storing it",
       .takes = "drover.PlacementDraft",
       .answers = "drover.Verdicts",
       .body = "*",
       .only_reads = true,
       .guard = may_get,
       .handle = working(bench, preview)},
  };
}

}  // namespace drover::server::own
