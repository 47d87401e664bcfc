#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/consent.hpp"
#include "cli/plan_output.hpp"
#include "cli/planning.hpp"
#include "sync/hub_reader.hpp"
#include "sync/staged_apply.hpp"
#include "value/json.hpp"

namespace drover::cli {
namespace {

struct ApplyFlags {
  bool approve = false;
  bool yes = false;
  bool manual = false;
  Duration timeout = std::chrono::minutes(5);
  Duration lock_timeout{};
};

LivePlan load(const CommonOptions& common, const ApplyFlags& flags) {
  if (common.paths.size() > 1) throw Error({}, "a saved plan is applied by itself, with no other PATH");
  const std::string& path = common.paths.front();
  LivePlan loaded{review::PlanFile(path, read_file(path)).open(review::PlanKey::from_environment())};
  loaded.diagnostics = select_clusters(common, loaded.plan);
  for (sync::ClusterPlan& cluster : loaded.plan.clusters) {
    if (flags.approve) std::ranges::for_each(cluster.applications, &sync::ApplicationPlan::approve);
  }
  loaded.report = review::describe(loaded.plan.clusters);
  return loaded;
}

/// A hold may have come or gone since the plan was saved. A pipeline need not have access to the hub, though.
void renew_holds(sync::Sessions& sessions, review::SavedPlan& plan) {
  const auto stored = attempt({}, [&](Diagnostics&) {
    sync::Session& hub = sessions.hub();
    if (net::run(sync::identify(hub)) != plan.hub_identity) throw Error({}, "this is not the plan's hub");
    return net::run(sync::read_hub(hub.client, hub.discovery, plan.hub_namespace));
  });
  if (stored.value)
    sync::renew_holds(plan.restraints, plan.clusters, *stored.value, plan.hub_namespace, current_time());
}

/// Charts' random values must come out the same in every later plan.
void store_random_key(sync::Sessions& sessions, const review::SavedPlan& plan) {
  if (plan.random_key.empty()) return;
  if (net::run(sync::identify(sessions.hub())) != plan.hub_identity) {
    throw Error({}, "the plan must store a random key on its hub, and the context {} leads to another cluster",
                sessions.hub().name());
  }
  if (net::run(sync::offer_random_key(sessions.hub().client, plan.random_key)) == plan.random_key) return;
  throw Error({}, "another drover has set the hub's random key since the plan was made: plan again");
}

Diagnostics carry_out(const CommonOptions& common, sync::Sessions& sessions, review::SavedPlan plan, sync::PlanAge age,
                      const ApplyFlags& flags, const review::Totals& planned, review::Totals& done) {
  store_random_key(sessions, plan);
  sessions.use(plan.settings);
  if (age != sync::PlanAge::Fresh) renew_holds(sessions, plan);
  ProgressLine progress;
  const auto show = [&](const std::string& cluster, const std::string& what) {
    progress.show(fmt::format("{} of {} changes. {}: {}", done.writes(), planned.writes(), cluster, what));
  };
  sync::StagedApplier applier(
      sessions, std::move(plan.clusters), std::move(plan.rollouts),
      {.age = age,
       .patience = flags.timeout,
       .lock_patience = flags.lock_timeout,
       .on_written =
           [&](const std::string& cluster, const sync::Step& step) {
             done.count(review::verb_of(step));
             show(cluster, to_string(step.id));
           },
       .on_waiting = [&](const std::string& cluster,
                         const std::string& reason) { show(cluster, "waiting for " + reason); }},
      {.is_approved = flags.approve,
       .is_partial = !common.clusters.empty(),
       .is_manual = flags.manual,
       .restraints = std::move(plan.restraints)});
  const bool finished = net::run_until_terminated(applier.run());
  Diagnostics diagnostics = applier.diagnostics();
  if (!finished) {
    net::run(applier.release_locks());
    diagnostics.push_back({.message = "the apply was interrupted", .hint = "the same command takes it up again"});
  }
  if (planned.held > 0) {
    diagnostics.push_back({.message = count_of(planned.held, "change") + " held, and not made",
                           .hint = "once you have read the plan, apply it with --approve"});
  }
  return diagnostics;
}

int run_apply(const CommonOptions& common, const ApplyFlags& flags) {
  const bool is_json = common.format == Format::Json;
  if (is_json && !flags.yes) throw Error({}, "apply -o json cannot ask, so it needs --yes");
  const bool is_saved = std::ranges::any_of(common.paths, review::is_plan_file);
  sync::Sessions sessions(kube::Kubeconfig::load(common.kubeconfig), common.context);
  LivePlan live =
      is_saved ? load(common, flags)
               : plan_clusters(common, sessions,
                               {.verify_creates = !flags.yes, .approve = flags.approve, .controlled = Severity::Error});
  is_json ? report(live.diagnostics) : print_report(live.report, live.diagnostics, common.format);
  const review::Totals planned = live.report.totals();
  const bool orphans =
      std::ranges::count(live.report.moves, review::Move::Kind::LeavesObjects, &review::Move::kind) > 0;
  if ((planned.writes() > 0 || orphans) && !flags.yes) require_consent("Make these changes?");
  finish_output();

  using enum sync::PlanAge;
  review::Totals done;
  const Diagnostics failures = carry_out(common, sessions, std::move(live.plan),
                                         is_saved    ? Saved
                                         : flags.yes ? Fresh
                                                     : Reviewed,
                                         flags, planned, done);
  report(failures);
  append(live.diagnostics, failures);
  if (is_json) {
    Value document = format_json(live.report, live.diagnostics);
    document.set("applied", review::to_value(done));
    print(to_json(document, "  ") + "\n");
  } else if (planned.writes() > 0) {
    print(fmt::format("\nApplied: {} created, {} updated, {} deleted{}{}.\n", done.creates, done.updates, done.deletes,
                      done.replaces > 0 ? fmt::format(", {} replaced", done.replaces) : "",
                      done.hooks > 0 ? fmt::format(", {} started", count_of(done.hooks, "hook")) : ""));
    const auto objects_in = [](const review::Totals& totals) { return totals.writes() - totals.hooks; };
    if (is_saved && failures.empty() && objects_in(done) < objects_in(planned)) {
      print(fmt::format("Skipped {} that had been made already.\n",
                        count_of(objects_in(planned) - objects_in(done), "change")));
    }
  }
  return has_errors(live.diagnostics) ? 1 : 0;
}

}  // namespace

Command apply_command(CommonOptions& common) {
  const auto flags = std::make_shared<ApplyFlags>();
  const Flags own{
      {"-y,--yes", &flags->yes, "", "Do not ask"},
      {"--approve", &flags->approve, "", "Also make the changes that the plan holds for approval"},
      {"--manual", &flags->manual, "",
       "Count as a person's sync: past holds, dependencies, and windows with manualSync"},
      {"--timeout", &flags->timeout, "", "How long to wait for a wave's health, a hook or a deletion [5m]"},
      {"--lock-timeout", &flags->lock_timeout, "", "How long to wait for another apply to the same cluster"}};
  return {"apply", "Plan, ask, and make the changes; or make those of a saved plan", path_flags(common) + own,
          [&common, flags] { return run_apply(common, *flags); }};
}

}  // namespace drover::cli
