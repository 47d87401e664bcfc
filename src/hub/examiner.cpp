#include "hub/examiner.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/renders.hpp"
#include "fleet/appset/answering.hpp"
#include "fleet/placement/board.hpp"
#include "hub/argo_presence.hpp"
#include "hub/cluster_render.hpp"
#include "hub/lineage.hpp"
#include "hub/log.hpp"
#include "sync/hub_questions.hpp"
#include "sync/hub_reader.hpp"

namespace drover::hub {
namespace {

using fleet::HubKind;

sync::ArgoFacts facts_of(const Examination& one, const fleet::HubObjects& hub, std::string_view hub_namespace) {
  const Value& status = one.application["status"];
  sync::ArgoFacts facts{argo_tracking_of(one.application, hub, hub_namespace)};
  for (const Value& entry : status["resources"].items()) {
    facts.listed.push_back(
        {{entry["group"].string(), entry["kind"].string()}, entry["namespace"].string(), entry["name"].string()});
  }
  const OperationState state(status["operationState"]);
  const Value synced = state.origin();
  const Value wanted = origin_of(one.application["spec"], one.delivery->rendered.revisions);
  const auto is_as_wanted = [&](std::string_view key) { return synced[key] == wanted[key]; };
  facts.has_synced = state.has_succeeded() && state.operation().makes_history() &&
                     (wanted.contains("revisions") ? is_as_wanted("revisions") && is_as_wanted("sources")
                                                   : is_as_wanted("revision") && is_as_wanted("source"));
  return facts;
}

void add_obstacles(Examination& one, std::string_view hub_namespace) {
  std::vector<std::string>& obstacles = one.finding.obstacles;
  if (one.application["operation"].is_map() || OperationState(one.application["status"]["operationState"]).is_running())
    obstacles.emplace_back("a sync is under way: let Argo CD finish it, or terminate it there");
  for (const sync::Step& step : one.adoption->plan.steps) {
    if (!one.delivery->target.cluster.is_hub || step.id.ns != hub_namespace || !runs_argo_controller(step.desired))
      continue;
    obstacles.push_back(
        fmt::format("a sync would start Argo CD's controller again: give {} no replicas in Git", to_string(step.id)));
  }
}

/// For an examination that has its delivery.
net::Task<> judge(Examination& one, std::vector<sync::Desired> desired, sync::ArgoFacts facts,
                  std::string hub_namespace) {
  const size_t hooks = std::ranges::count_if(desired, &sync::Desired::is_hook);
  one.adoption = co_await plan_adoption(*one.link, *one.delivery, std::move(desired), std::move(facts));
  const sync::ApplicationPlan& plan = one.adoption->plan;
  Finding& finding = one.finding;
  finding.add(plan.diagnostics);
  if (!one.adoption->hand_overs.empty()) add_obstacles(one, hub_namespace);
  finding.changes = review::describe({{std::string(one.delivery->target.cluster.id()), {plan}}}).changes;
  std::ranges::copy(one.adoption->remarks, std::back_inserter(finding.remarks));
  if (hooks > 0 && plan.delivers_change()) finding.remarks.emplace_back("its hooks run with these changes");
}

net::Task<> take(const Examination& one) {
  co_await adopt(*one.link, *one.adoption);
  log_event("Application {}: took {} over from Argo CD on {}", one.delivery->key(),
            count_of(one.adoption->hand_overs.size(), "object"), one.link->name());
}

}  // namespace

void Examination::report_to(StatusBuilder& status) const {
  if (adoption && !has_errors(adoption->plan.diagnostics)) {
    status.set_compared(delivery->rendered, adoption->plan, nullptr, link->live);
  } else {
    status.set_unknown(false);
  }
  if (finding.verdict() == Finding::Verdict::Same) return;
  const bool is_adopted = link && link->inventory.find(fleet::key_of(application)) != nullptr;
  const std::string how =
      is_adopted ? "it is" : fmt::format("Argo CD had it until `drover adopt {}`", name_of(application));
  status.add_condition(adoption_condition, fmt::format("it is left as {}, and {}", how, finding.summary()));
}

net::Task<> load_as_it_is(Mirror& mirror) {
  std::vector<HubKind> served;
  for (const fleet::HubType& type : fleet::hub_types()) {
    if (co_await sync::find_collection(mirror.discovery, type.id, mirror.ns())) served.push_back(type.id);
  }
  if (std::ranges::count(served, HubKind::Application) == 0) {
    throw Error(Diagnostic{.message = fmt::format("cluster {} has no Argo CD: it does not serve Applications",
                                                  mirror.client.connection().name),
                           .hint = "--context names the hub"});
  }
  const std::string key = co_await sync::read_random_key(mirror.client);
  co_await mirror.load(key.empty() ? random_bytes(32) : key, std::move(served));
}

sync::ArgoTracking argo_tracking_of(const Value& application, const fleet::HubObjects& hub,
                                    std::string_view hub_namespace) {
  const Value* found = hub.find(HubKind::ConfigMap, hub_namespace, fleet::settings_name);
  const Value settings = found == nullptr ? Value() : (*found)["data"];
  sync::ArgoTracking tracking{.instance = std::string(name_of(application)),
                              .labels_too = settings["application.resourceTrackingMethod"] == "annotation+label"};
  if (namespace_of(application) != hub_namespace)
    tracking.instance.insert(0, fmt::format("{}_", namespace_of(application)));
  if (const std::string key = settings["application.instanceLabelKey"].string(); !key.empty()) tracking.label = key;
  return tracking;
}

struct Examiner::Candidate : Examination {
  fleet::Target target;
  std::optional<std::vector<sync::Desired>> desired;
};

Examiner::Examiner(Mirror& mirror, render::RendererOptions rendering) : mirror_(mirror) {
  rendering.random_key.clear();
  // Work on other threads may outlive the mirror.
  redrawer_ = {new render::Renderer(*mirror.repositories(), std::move(rendering)),
               [kept = mirror.repositories()](const render::Renderer* renderer) { delete renderer; }};
}

net::Task<> Examiner::examine(std::vector<Value> applications, std::function<void(Examination)> visit) {
  std::map<const ClusterLink*, std::vector<Candidate>> by_cluster;
  const std::shared_ptr<const fleet::Clusters> clusters = mirror_.clusters();
  fleet::Admission admission(mirror_.objects(), *clusters);
  for (const Value& application : applications) {
    Candidate one{{application, {"Application", fleet::key_of(application)}}};
    const Outcome<fleet::Target> target = admission.admit(application, parent_of(application, mirror_.objects()));
    one.finding.add(target.diagnostics);
    if (is_terminating(application)) one.finding.obstacles.emplace_back("it is being deleted: let Argo CD finish that");
    if (one.finding.obstacles.empty()) {
      one.target = *target.value;
      one.repositories = one.target.application.repositories;
      const auto link = attempt({}, [&](Diagnostics&) { return mirror_.pool.open(one.target.cluster); });
      one.finding.add(link.diagnostics);
      one.link = link.value.value_or(nullptr);
    }
    by_cluster[one.link.get()].push_back(std::move(one));
  }
  co_await net::for_each(by_cluster, [&](auto& entry) { return examine_cluster(entry.second, visit); });
}

net::Task<> Examiner::examine_cluster(std::vector<Candidate>& candidates,
                                      const std::function<void(Examination)>& visit) {
  const net::Semaphore::Permit turn = co_await clusters_at_once_.acquire();
  // All claims come first, so that an object which two of them declare is found.
  co_await net::for_each(candidates, [this](Candidate& one) { return claim(one); });
  co_await net::for_each(candidates, [this](Candidate& one) { return compare(one); });
  for (Examination& one : candidates) visit(std::move(one));
  candidates.clear();
}

net::Task<> Examiner::claim(Candidate& candidate) try {
  if (!candidate.link) co_return;
  const fleet::Target& target = candidate.target;
  if (target.cluster.is_hub) candidate.link->hub_namespace = mirror_.ns();
  Outcome<render::Rendered> rendered = co_await render_for_cluster(
      candidate.link, target, {}, [renderer = mirror_.renderer(), target](const render::Request& request) {
        return check::render_checked(*renderer, request, target);
      });
  std::erase_if(rendered.diagnostics,
                [](const Diagnostic& one) { return one.severity == Severity::Warning && one.rule != "unimplemented"; });
  candidate.finding.add(rendered.diagnostics);
  if (!rendered.value) co_return;
  candidate.delivery = {target, std::move(*rendered.value), lineage_of(candidate.application, mirror_.objects()),
                        target.application.cascades ? sync::on_removal_of(target.application) : sync::OnRemoval::Keep};
  announce(*candidate.link, *candidate.delivery);
  Outcome<std::vector<sync::Desired>> desired = co_await declare(*candidate.link, *candidate.delivery);
  candidate.finding.add(desired.diagnostics);
  candidate.desired = std::move(desired.value);
} catch (const std::exception& error) {
  candidate.finding.add({diagnose(error)});
}

net::Task<> Examiner::compare(Candidate& candidate) try {
  if (!candidate.desired) co_return;
  sync::ArgoFacts facts = facts_of(candidate, mirror_.objects(), mirror_.ns());
  if (candidate.delivery->rendered.may_be_random) {
    const Outcome<render::Rendered> redrawn = co_await render_for_cluster(
        candidate.link, candidate.target, {},
        [renderer = redrawer_](const render::Request& request) { return renderer->render(request); });
    if (redrawn.value) facts.redrawn = redrawn.value->objects;
  }
  co_await judge(candidate, std::move(*candidate.desired), std::move(facts), mirror_.ns());
} catch (const std::exception& error) {
  candidate.finding.add({diagnose(error)});
}

net::Task<std::vector<Finding>> Examiner::examine_hub(bool ocm_placement, std::set<std::string>& repositories) {
  using fleet::placement::Decider;
  const Diagnostics credentials = mirror_.read_credentials();
  auto [findings, read] =
      co_await net::offload([hub = mirror_.objects(), clusters = mirror_.clusters(), sources = mirror_.repositories(),
                             ocm_placement, reader = sync::hub_reader_for(mirror_.client)] {
        const auto placements =
            fleet::placement::Board(ocm_placement ? Decider::Ocm : Decider::Drover).decide(hub, current_time());
        fleet::Answering answering(reader);
        fleet::Settled settled;
        do {
          settled = fleet::settle(hub, *clusters, *sources, placements, answering.answers());
        } while (answering.answer(settled.sets));

        std::pair<std::vector<Finding>, std::set<std::string>> result;
        result.first.push_back(examine_settings(hub, *clusters));
        for (const fleet::SettledPlacement& placement : placements) {
          if (!ocm_placement) result.first.push_back(examine_placement(placement, hub));
        }
        for (const fleet::SettledSet& set : settled.sets) {
          result.first.push_back(examine_set(set, hub, *clusters));
          result.second.insert(set.repositories.begin(), set.repositories.end());
        }
        return result;
      });
  findings.front().add(credentials);
  repositories = std::move(read);
  co_return std::move(findings);
}

net::Task<bool> adopt_if_same(Examination examination, std::vector<sync::Desired> desired, const fleet::HubObjects& hub,
                              std::string hub_namespace, bool may_write, StatusBuilder& status) {
  ClusterLink& link = *examination.link;
  const std::string key = examination.delivery->key();
  // `drover adopt` may have run meanwhile.
  co_await link.inventory.reload();
  if (link.inventory.find(key) != nullptr) co_return true;
  co_await judge(examination, std::move(desired), facts_of(examination, hub, hub_namespace), hub_namespace);
  if (!may_write || examination.finding.verdict() != Finding::Verdict::Same) {
    examination.report_to(status);
    co_return false;
  }
  co_await take(examination);
  co_return link.inventory.find(key) != nullptr;
}

net::Task<std::string> adopt_for_request(Examination examination, std::vector<sync::Desired> desired,
                                         const fleet::HubObjects& hub, std::string hub_namespace) {
  ClusterLink& link = *examination.link;
  const sync::Delivery& delivery = *examination.delivery;
  Value& application = examination.application;
  co_await link.inventory.reload();
  // The request may select only some of the objects.
  const sync::ApplicationPlan whole =
      co_await plan_delivery(link, delivery, desired, {.hooks = sync::PlanOptions::Hooks::None});
  if (!awaits_adoption(link, whole)) co_return "";
  if (Operation(application["operation"]).is_automated())
    co_return "Argo CD left this automatic sync unfinished, and drover does not go on with it";

  // The request itself is no obstacle.
  application.erase("operation");
  if (OperationState(application["status"]["operationState"]).is_running())
    application.edit("status").erase("operationState");
  co_await judge(examination, std::move(desired), facts_of(examination, hub, hub_namespace), hub_namespace);
  if (examination.finding.verdict() == Finding::Verdict::Refused) co_return "it " + examination.finding.summary();
  // Only a render from another seed tells a random value from a change in Git.
  if (delivery.rendered.may_be_random && changes_data(examination.adoption->plan)) {
    co_return fmt::format("it could change a password that the chart drew under Argo CD: run `drover adopt {}` first",
                          name_of(application));
  }
  co_await take(examination);
  co_return "";
}

}  // namespace drover::hub
