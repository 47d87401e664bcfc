#include "cli/command.hpp"

namespace drover::cli {

Flags common_flags(CommonOptions& common) {
  return {{"--kubeconfig", &common.kubeconfig, "FILE", "Instead of $KUBECONFIG or ~/.kube/config"},
          {"--context", &common.context, "NAME", "The hub's context, if not the current one"},
          {"--hub-namespace", &common.hub_namespace, "NAME", "Where Argo CD's objects live [argocd]"},
          {"--cluster", &common.clusters, "NAME", "Only this cluster; repeatable"},
          {"--repo", &common.repositories, "URL=DIR", "Read a repository from a folder; repeatable"}};
}

Flags path_flags(CommonOptions& common) {
  const Flag paths{.names = "PATH",
                   .target = &common.paths,
                   .help = "Files, folders or kustomizations with hub objects",
                   .required = true};
  return Flags{paths, recursion_flag(common)} + tool_flags(common);
}

Flag recursion_flag(CommonOptions& common) {
  return {"-R,--recursive", &common.rendering.recurse, "", "Also read a plain folder's subfolders"};
}

Flag load_restrictor_flag(CommonOptions& common) {
  const auto restrict_loads = [&common](const std::string& name) {
    common.rendering.kustomize_loads_anywhere = name == "LoadRestrictionsNone";
  };
  return {.names = "--load-restrictor",
          .target = restrict_loads,
          .help = "Which files a kustomization may read",
          .choices = {"LoadRestrictionsRootOnly", "LoadRestrictionsNone"}};
}

Flags tool_flags(CommonOptions& common) {
  return {{"--plugin", &common.plugin_files, "FILE", "A ConfigManagementPlugin; repeatable"},
          load_restrictor_flag(common)};
}

Flags chart_flags(CommonOptions& common) {
  static bool always_on = true;
  render::PathOptions& options = common.rendering;
  render::ChartFlags& chart = options.chart;
  const auto with_commas = [](Flag flag) {
    flag.splits_at_commas = true;
    return flag;
  };
  return {{"--release,--name-template", &chart.release, "NAME", "A chart's release name [release-name]"},
          {"-n,--namespace", &chart.ns, "NAME", "Its namespace [default]"},
          with_commas({"-f,--values", &chart.value_files, "FILE", "Values from a file or URL; repeatable"}),
          {"--set", &chart.set, "KEY=VALUE", "Set values; this and the next four are repeatable"},
          {"--set-string", &chart.set_string, "KEY=VALUE", "Set values to strings"},
          {"--set-json", &chart.set_json, "KEY=JSON", "Set values to JSON"},
          {"--set-file", &chart.set_file, "KEY=FILE", "Set values to files' text"},
          {"--set-literal", &chart.set_literal, "KEY=TEXT", "Set one value to exactly this text"},
          {"-s,--show-only", &chart.show_only, "PATTERN", "Only these templates; repeatable"},
          {"--include-crds", &chart.include_crds, "", "Also give what is under crds/"},
          {"--no-hooks", &chart.no_hooks, "", "Leave out hooks"},
          {"--skip-tests", &chart.skip_tests, "", "Leave out test hooks"},
          {"--skip-schema-validation", &chart.skip_schema_validation, "", "Do not check values.schema.json"},
          {"--is-upgrade", &chart.is_upgrade, "", "Set .Release.IsUpgrade"},
          {"--kube-version,--helm-kube-version", &options.kube_version, "VERSION", "For .Capabilities"},
          with_commas(
              {"-a,--api-versions,--helm-api-versions", &options.api_versions, "API", "For .Capabilities; repeatable"}),
          {"--enable-helm,--dependency-update", &always_on, "",
           "Always on: helmCharts work, and missing dependencies are fetched"}};
}

}  // namespace drover::cli
