#include "cli/command.hpp"

#include <array>

namespace drover::cli {

std::vector<std::string> names_of(const std::vector<Format>& formats) {
  // In the order of Format.
  static constexpr std::array all = {"text",   "json",   "yaml", "wide", "name", "markdown",     "sarif",
                                     "github", "server", "url",  "id",   "tree", "tree=detailed"};
  std::vector<std::string> names;
  names.reserve(formats.size());
  for (const Format format : formats) names.emplace_back(all.at(static_cast<size_t>(format)));
  return names;
}

Flags common_flags(CommonOptions& common) {
  return {{"--kubeconfig", &common.kubeconfig, "FILE", "Instead of $KUBECONFIG or ~/.kube/config"},
          {"--context", &common.context, "NAME", "The hub's context, if not the current one"},
          {"--hub-namespace", &common.hub_namespace, "NAME", "Where Argo CD's objects live [argocd]"},
          {"--cluster", &common.clusters, "NAME", "Only this cluster; repeatable"},
          {"--repo", &common.repositories, "URL=DIR", "Read a repository from a folder; repeatable"}};
}

Flags server_flags(CommonOptions& common) {
  ServerOptions& server = common.server;
  return {{"--server", &server.address, "HOST", "The API server, instead of the login's [$ARGOCD_SERVER]"},
          {"--auth-token", &server.token, "TOKEN", "Instead of the login's [$ARGOCD_AUTH_TOKEN]"},
          {"--argocd-context", &server.login, "NAME", "A stored login, if not the current one"},
          {"--config", &server.logins_file, "FILE", "Where logins are stored [~/.config/drover/logins.json]"},
          {"--core", &server.core, "", "Work through the hub's kubeconfig, although logged in"},
          {"--kube-context", &common.context, "NAME", "The same as --context"},
          {"--insecure", &server.insecure, "", "Do not verify the server's certificate"},
          {"--plaintext", &server.plaintext, "", "Do not use TLS"},
          {"--server-crt", &server.authority_file, "FILE", "Trust this certificate"},
          {"--client-crt", &server.certificate_file, "FILE", "A client certificate, for a proxy that asks for one"},
          {"--client-crt-key", &server.key_file, "FILE", "Its key"},
          {.names = "-H,--header",
           .target = &server.headers,
           .type = "'NAME: VALUE'",
           .help = "Send this header too; repeatable",
           .splits_at_commas = true},
          {"--http-retry-max", &server.retries, "N", "How often to repeat a read that gets no answer [0]"},
          {"--grpc-web", &server.grpc_web, "", "Always on: drover needs no HTTP/2"},
          {"--grpc-web-root-path", &server.root_path, "PATH", "Where a proxy serves the API"},
          unsupported("--port-forward,--port-forward-namespace", "use --core, or `kubectl port-forward` and --server"),
          unsupported(
              "--controller-name,--server-name,--repo-server-name,--redis-name,--redis-haproxy-name,--redis-compress",
              "drover is one program, and has no such parts"),
          unsupported("--loglevel,--logformat", "the commands write no log"),
          unsupported("--prompts-enabled", "the commands ask only before they uninstall something")};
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
