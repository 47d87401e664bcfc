#include <algorithm>
#include <iostream>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/plan_report.hpp"
#include "cli/workspace.hpp"
#include "sync/applier.hpp"
#include "sync/cluster_facts.hpp"
#include "sync/hub_reader.hpp"
#include "value/json.hpp"

namespace drover::cli {
namespace {

struct PlanFlags {
  bool detailed_exit_code = false;
  bool approve = false;
  bool yes = false;
  Duration timeout = std::chrono::minutes(5);
};

/// One run of the pipeline, from the given files to a plan and, if asked, its application.
class Run {
 public:
  Run(const CommonOptions& common, const PlanFlags& flags)
      : common_(common),
        flags_(flags),
        repositories_(repository_options(common, true)),
        inputs_(read_inputs(common, repositories_)),
        sessions_(kube::Kubeconfig::load(common.kubeconfig), common.context),
        diagnostics_(inputs_.diagnostics) {}

  /// `severity` is that of a change to an application which a controller owns.
  net::Task<> plan(bool verify_creates, Severity severity) {
    ProgressLine progress;
    progress.show("Planning...");
    const fleet::HubObjects context = co_await read_hub();
    render::Renderer renderer(repositories_, renderer_options(common_, random_key_));
    const fleet::ExpandOptions options{
        .hub_namespace = common_.hub_namespace,
        .now = current_time(),
        .prepare =
            [this, bridge = net::Bridge()](const fleet::Target& target, render::Request& request) {
              sync::connect_render(request, target, bridge,
                                   [this, cluster = target.cluster] { return sessions_.open(cluster); });
            },
        .wanted = cluster_filter(common_)};
    expansion_ =
        co_await net::offload([&] { return fleet::expand(inputs_.hub, context, repositories_, renderer, options); });
    check_cluster_filter(common_, expansion_);
    append(diagnostics_, expansion_.diagnostics);
    // A file that could not be read may hold the cluster or the set that would have kept an application.
    for (auto& [name, owner] : expansion_.owners) owner.known = owner.known && inputs_.complete;

    plans_ = co_await sync::plan_fleet(sessions_, expansion_, inputs_.others,
                                       {.plan = {.verify_creates = verify_creates}, .wanted = options.wanted});
    for (sync::ClusterPlan& cluster : plans_) {
      append(diagnostics_, cluster.diagnostics);
      for (sync::ApplicationPlan& plan : cluster.applications) {
        if (flags_.approve) plan.approve();
        check_controller(plan, context, severity);
        append(diagnostics_, plan.diagnostics);
      }
    }
  }

  net::Task<> apply() {
    if (key_is_new_ && uses_random_key() &&
        co_await sync::offer_random_key(sessions_.hub().client, random_key_) != random_key_) {
      throw Error({}, "another drover has just set the hub's random key: run this again");
    }
    ProgressLine progress;
    net::Scope applying;
    for (const sync::ClusterPlan& cluster : plans_) {
      for (const sync::ApplicationPlan& plan : cluster.applications) {
        if (has_errors(plan.diagnostics) || controlled_.contains(plan.key)) continue;
        applying.spawn(apply_one(sessions_.at(cluster.cluster), plan, progress));
      }
    }
    co_await applying.join();
    if (planned().held > 0) {
      diagnostics_.push_back({.message = count_of(planned().held, "change") + " held, and not made",
                              .hint = "once you have read the plan, apply it with --approve"});
    }
  }

  const Totals& planned() {
    if (!planned_) planned_ = Totals::of(plans_);
    return *planned_;
  }
  const Totals& applied() const { return applied_; }
  bool failed() const { return has_errors(diagnostics_); }

  /// Those that it has not shown before.
  void show_diagnostics() {
    report({diagnostics_.begin() + std::exchange(shown_, std::ssize(diagnostics_)), diagnostics_.end()});
  }

  void show_text() { print(format_plan(plans_, !failed(), Palette(stdout))); }

  void show_json(bool with_result) {
    Value document = plan_to_value(plans_);
    document.set("diagnostics", to_value(diagnostics_));
    if (with_result) document.set("applied", applied_.to_value());
    print(to_json(document, "  ") + "\n");
  }

 private:
  net::Task<fleet::HubObjects> read_hub() {
    sync::Session& hub = sessions_.hub();
    net::Scope reading;
    reading.spawn(read_key());
    fleet::HubObjects context = co_await sync::read_hub(hub.client, hub.discovery, common_.hub_namespace);
    co_await reading.join();
    co_return context;
  }

  net::Task<> read_key() {
    random_key_ = co_await sync::read_random_key(sessions_.hub().client);
    key_is_new_ = random_key_.empty();
    if (key_is_new_) random_key_ = random_bytes(32);
  }

  bool uses_random_key() const {
    return std::ranges::any_of(expansion_.applications, [](const fleet::ExpandedApplication& one) {
      return one.rendered.value && one.rendered.value->may_be_random;
    });
  }

  /// Two writers would undo each other's work.
  void check_controller(sync::ApplicationPlan& plan, const fleet::HubObjects& context, Severity severity) {
    const size_t slash = plan.key.find('/');
    const Value* stored =
        context.find(fleet::HubKind::Application, plan.key.substr(0, slash), plan.key.substr(slash + 1));
    if (stored == nullptr || (*stored)["status"].empty()) return;
    controlled_.insert(plan.key);
    if (!plan.writes()) return;
    plan.diagnostics.push_back(
        {.severity = severity,
         .message = fmt::format("Application {} belongs to the hub's controller, so apply cannot change it", plan.key),
         .hint = "commit the change, or delete the Application from the hub without its finalizer"});
  }

  net::Task<> apply_one(sync::Session& session, const sync::ApplicationPlan& plan, ProgressLine& progress) {
    const auto show = [&](const std::string& what) {
      progress.show(
          fmt::format("{} of {} changes. {}: {}", applied_.writes(), planned().writes(), session.name(), what));
    };
    const sync::Applied result =
        co_await sync::apply(session, plan,
                             {.patience = flags_.timeout,
                              .on_written =
                                  [&](const sync::Step& step) {
                                    applied_.count(step);
                                    show(to_string(step.id));
                                  },
                              .on_waiting = [&](const std::string& reason) { show("waiting for " + reason); }});
    append(diagnostics_, result.diagnostics);
    if (result.state == sync::Applied::State::Waiting) {
      diagnostics_.push_back(error_at({}, "Application {} on cluster {} is still waiting for {}", plan.key,
                                      session.name(), result.waiting_for));
    }
  }

  const CommonOptions& common_;
  const PlanFlags& flags_;
  source::Repositories repositories_;
  Inputs inputs_;
  sync::Sessions sessions_;
  std::string random_key_;
  bool key_is_new_ = false;
  fleet::Expansion expansion_;
  std::vector<sync::ClusterPlan> plans_;
  std::set<std::string> controlled_;
  std::optional<Totals> planned_;
  Totals applied_;
  Diagnostics diagnostics_;
  ptrdiff_t shown_ = 0;
};

bool confirm() {
  finish_output();
  std::cerr << "Make these changes? Only \"yes\" goes ahead: ";
  std::string answer;
  if (!std::getline(std::cin, answer)) std::cerr << '\n';
  return trim(answer) == "yes";
}

int run_plan(const CommonOptions& common, const PlanFlags& flags) {
  Run run(common, flags);
  net::run(run.plan(true, Severity::Warning));
  common.format == Format::Json ? run.show_json(false) : run.show_text();
  run.show_diagnostics();
  if (run.failed()) return 1;
  return flags.detailed_exit_code && run.planned().clusters > 0 ? 2 : 0;
}

int run_apply(const CommonOptions& common, const PlanFlags& flags) {
  if (common.format == Format::Json && !flags.yes) throw Error({}, "apply -o json cannot ask, so it needs --yes");
  Run run(common, flags);
  net::run(run.plan(!flags.yes, Severity::Error));
  if (common.format == Format::Text) run.show_text();
  run.show_diagnostics();
  const bool writes = run.planned().writes() > 0;
  if (writes && !flags.yes && !confirm()) {
    throw Error(Diagnostic{.message = "nothing was changed", .hint = "--yes applies without asking"});
  }
  net::run(run.apply());
  run.show_diagnostics();
  if (common.format == Format::Json) {
    run.show_json(true);
  } else if (const Totals& done = run.applied(); writes) {
    print(fmt::format("Applied: {} created, {} updated, {} deleted.\n", done.creates, done.updates, done.deletes));
  }
  return run.failed() ? 1 : 0;
}

}  // namespace

Command plan_command(CommonOptions& common) {
  const auto flags = std::make_shared<PlanFlags>();
  const Flags own{
      {"--detailed-exitcode", &flags->detailed_exit_code, "", "Exit 0 for no changes, 2 for changes, 1 for an error"}};
  return {"plan", "Show what would change on each cluster", path_flags(common) + own,
          [&common, flags] { return run_plan(common, *flags); }};
}

Command apply_command(CommonOptions& common) {
  const auto flags = std::make_shared<PlanFlags>();
  const Flags own{{"-y,--yes", &flags->yes, "", "Do not ask"},
                  {"--approve", &flags->approve, "", "Also make the changes that the plan holds for approval"},
                  {"--timeout", &flags->timeout, "", "How long to wait for a wave's health or for a deletion [5m]"}};
  return {"apply", "Plan, ask, and make the changes", path_flags(common) + own,
          [&common, flags] { return run_apply(common, *flags); }};
}

}  // namespace drover::cli
