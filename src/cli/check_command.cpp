#include <algorithm>
#include <tuple>

#include "cli/check_report.hpp"
#include "cli/commands.hpp"
#include "cli/survey.hpp"
#include "cli/terminal.hpp"

namespace drover::cli {
namespace {

struct CheckFlags {
  bool strict = false;
  bool live = false;
  bool list_rules = false;
};

/// Each file's messages stay together, in the order of its lines. Files come in the order in which they were met.
void sort_by_place(Diagnostics& diagnostics) {
  std::map<std::string, size_t> files;
  for (const Diagnostic& diagnostic : diagnostics) files.try_emplace(diagnostic.location.file, files.size());
  std::ranges::stable_sort(diagnostics, {}, [&](const Diagnostic& diagnostic) {
    return std::tuple(files.at(diagnostic.location.file), diagnostic.location.line, diagnostic.location.column);
  });
}

int run_check(const CommonOptions& common, const CheckFlags& flags) {
  if (flags.list_rules) {
    for (const check::Rule& rule : check::all_rules()) print(fmt::format("{:<24} {}\n", rule.name, rule.summary));
    return 0;
  }
  if (common.paths.empty()) throw Error({}, "check needs a PATH");
  Survey survey(common, repository_options(common, true));
  if (flags.live) {
    sync::Sessions sessions(kube::Kubeconfig::load(common.kubeconfig), common.context);
    net::run(survey.expand_live(sessions));
  } else {
    survey.expand_offline(current_time());
  }

  CheckReport report{.diagnostics = each_once(survey.diagnostics()),
                     .objects = survey.inspection.objects,
                     .silenced = survey.silenced,
                     .undescribed = survey.inspection.undescribed};
  append(report.diagnostics, unknown_clusters(common, survey.expansion));
  sort_by_place(report.diagnostics);
  std::set<std::string_view> clusters;
  const auto wanted = cluster_filter(common);
  for (const fleet::ExpandedApplication& one : survey.expansion.applications) {
    if (one.target && !wanted(one.target->cluster)) continue;
    ++report.applications;
    if (one.target) clusters.insert(one.target->cluster.id());
  }
  report.clusters = clusters.size();
  print_report(report, common.format);
  return has_errors(report.diagnostics) || (flags.strict && !report.diagnostics.empty()) ? 1 : 0;
}

}  // namespace

Command check_command(CommonOptions& common) {
  const auto flags = std::make_shared<CheckFlags>();
  Flags paths = path_flags(common);
  paths.front() = {.names = "PATH", .target = &common.paths, .help = "Files, folders, kustomizations or charts"};
  const Flags own{{"--strict", &flags->strict, "", "Also fail on warnings"},
                  {"--schemas", &common.schemas, "DIR", "CustomResourceDefinitions to check against; repeatable"},
                  {"--live", &flags->live, "", "Ask the hub and the clusters for their objects, versions and CRDs"},
                  {"--config", &common.configuration, "FILE", "Which warnings to silence [the nearest .drover.yaml]"},
                  {"--rules", &flags->list_rules, "", "List the rules, and check nothing"}};
  return {"check",
          "Report every problem, with the line to edit, offline",
          paths + own + chart_flags(common),
          [&common, flags] {
            common.checks = Checks::Alone;
            return run_check(common, *flags);
          },
          {Format::Text, Format::Json, Format::Sarif, Format::Github}};
}

}  // namespace drover::cli
