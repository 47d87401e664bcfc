#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/plan_output.hpp"
#include "cli/planning.hpp"

namespace drover::cli {
namespace {

struct PlanFlags {
  bool detailed_exit_code = false;
  std::string out;
  std::string base;
};

int conclude(const review::Report& report, const Diagnostics& diagnostics, const CommonOptions& common,
             const PlanFlags& flags) {
  print_report(report, diagnostics, common.format);
  if (has_errors(diagnostics)) return 1;
  return flags.detailed_exit_code && !report.empty() ? 2 : 0;
}

/// An earlier plan must not pass for this one, should this one fail. Nothing else is overwritten.
void make_way(const std::filesystem::path& out, const CommonOptions& common) {
  for (const std::string& path : common.paths) {
    if (!std::filesystem::exists(path)) throw Error({}, "{} does not exist", path);
  }
  if (!exists(out)) return;
  if (!review::is_plan_file(out)) throw Error({}, "--out: {} exists, and is not a saved plan", out.string());
  std::filesystem::remove(out);
}

int run_plan(const CommonOptions& common, const PlanFlags& flags) {
  if (!flags.base.empty()) {
    if (!flags.out.empty()) throw Error({}, "--base asks no cluster, so its plan cannot be saved with --out");
    const Outcome<review::Report> branch = plan_branch(common, flags.base);
    return conclude(*branch.value, branch.diagnostics, common, flags);
  }
  if (review::is_plan_file(common.paths.front()))
    throw Error({}, "{} is a saved plan: `drover show` prints it", common.paths.front());
  if (!flags.out.empty()) make_way(flags.out, common);
  sync::Sessions sessions(kube::Kubeconfig::load(common.kubeconfig), common.context);
  const LivePlan live =
      plan_clusters(common, sessions, {.controlled = flags.out.empty() ? Severity::Warning : Severity::Error});
  if (!flags.out.empty())
    write_file(flags.out, review::encode_plan_file(live.plan, review::PlanKey::from_environment()));
  return conclude(live.report, live.diagnostics, common, flags);
}

int run_show(const CommonOptions& common, const PlanFlags& flags) {
  const review::PlanFile file(flags.out, read_file(flags.out));
  review::SavedPlan plan = file.outline();
  const Diagnostics diagnostics = select_clusters(common, plan);
  std::set<std::string> selected;
  for (const sync::ClusterPlan& cluster : plan.clusters) selected.insert(cluster.cluster);
  review::Report report = file.report();
  const auto is_elsewhere = [&](const auto& one) { return !selected.contains(one.cluster); };
  std::erase_if(report.changes, is_elsewhere);
  std::erase_if(report.moves, is_elsewhere);
  std::erase_if(report.failed_clusters, [&](const std::string& name) { return !selected.contains(name); });
  return conclude(report, diagnostics, common, flags);
}

Flag exit_code_flag(PlanFlags& flags) {
  return {"--detailed-exitcode", &flags.detailed_exit_code, "", "Exit 0 for no changes, 2 for changes, 1 for an error"};
}

}  // namespace

Command plan_command(CommonOptions& common) {
  const auto flags = std::make_shared<PlanFlags>();
  const auto set_base = [flags](const std::string& revision) {
    if (revision.empty()) throw Error({}, "--base needs a revision, such as origin/main");
    flags->base = revision;
  };
  const Flags own{
      {"--out", &flags->out, "FILE", "Also save the plan, for `drover apply FILE`"},
      {"--base", Flag::Setter(set_base), "REV", "Compare with this commit instead of the clusters, offline"},
      exit_code_flag(*flags)};
  return {"plan",
          "Show what would change on each cluster",
          path_flags(common) + own,
          [&common, flags] { return run_plan(common, *flags); },
          {Format::Text, Format::Json, Format::Markdown}};
}

Command show_command(CommonOptions& common) {
  const auto flags = std::make_shared<PlanFlags>();
  const Flags own{{.names = "FILE", .target = &flags->out, .help = "From `drover plan --out`", .required = true},
                  exit_code_flag(*flags)};
  return {"show",
          "Print a saved plan",
          own,
          [&common, flags] { return run_show(common, *flags); },
          {Format::Text, Format::Json, Format::Markdown}};
}

}  // namespace drover::cli
