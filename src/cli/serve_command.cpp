#include <mimalloc.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/remote/app.hpp"
#include "cli/terminal.hpp"
#include "cli/workspace.hpp"
#include "hub/approval.hpp"
#include "hub/log.hpp"
#include "kube/kubeconfig.hpp"
#include "server/server.hpp"

namespace drover::cli {
namespace {

kube::Connection hub_connection(const CommonOptions& common) {
  return kube::Kubeconfig::load(common.kubeconfig).connection(common.context);
}

int serve(const CommonOptions& common, server::ServerOptions options) {
  if (!common.clusters.empty()) throw Error({}, "serve takes no --cluster: it serves the whole fleet");
  options.mirror.hub = hub_connection(common);
  options.mirror.hub_namespace = common.hub_namespace;
  // A controller must not deliver the uncommitted files of wherever it happens to be started.
  options.mirror.repositories = repository_options(common, false);
  options.mirror.rendering = renderer_options(common, "");
#ifdef DROVER_MIMALLOC
  // With its usual delay, free pages pile up under steady work. Only a short command is the faster for that.
  mi_option_set(mi_option_decommit_delay, 0);
#endif
  net::run_until_terminated(server::run_server(std::move(options)));
  return 0;
}

/// As hub::approve, through the API.
std::string approve_on_server(remote::Client& client, const std::string& name) {
  const remote::AppName wanted(name, "");
  const std::string hub_namespace = client.get(remote::path_of({"settings"}))["controllerNamespace"].string();
  for (const std::string_view kind : {"ApplicationSet", "Application", "ClusterInstance"}) {
    const std::string& usual = kind == "ClusterInstance" ? wanted.name : hub_namespace;
    const std::string path =
        fmt::format("/api/drover/v1/approvals/{}/{}/{}", kind, net::url_escape(wanted.ns.empty() ? usual : wanted.ns),
                    net::url_escape(wanted.name));
    const Value held = client.find(path, Value::map({{"limit", 1}}));
    if (held.is_null()) continue;
    client.call("POST", path, {}, Value::map({{"token", held["token"]}}));
    return held["reason"].string();
  }
  throw Error({}, "no Application, ApplicationSet or site {} that you may see is holding a change", name);
}

int approve(const CommonOptions& common, const std::vector<std::string>& names) {
  remote::Client client(common);
  std::optional<kube::Client> hub;
  if (!client.is_remote()) hub.emplace(hub_connection(common));
  Diagnostics problems;
  for (const std::string& name : names) {
    const auto released = attempt({}, [&](Diagnostics&) {
      return hub ? net::run(hub::approve(*hub, common.hub_namespace, name)) : approve_on_server(client, name);
    });
    if (released.value) print(printable(fmt::format("Released for {}: {}", name, *released.value)) + "\n");
    append(problems, released.diagnostics);
  }
  report(problems);
  return problems.empty() ? 0 : 1;
}

}  // namespace

Command serve_command(CommonOptions& common) {
  const auto options = std::make_shared<server::ServerOptions>();
  const Flag::Setter log_format = [](const std::string& format) {
    if (format == "json") hub::log_as_json();
  };
  const Flags own{
      {"--poll", &options->mirror.poll, "", "How often to ask each repository for commits [30s]"},
      {"--lease", &options->controller.lease, "", "How long a replica that does not answer keeps its clusters [15s]"},
      {"--read-only", &options->read_only, "", "Write nothing, and report where drover would differ from Argo CD"},
      {"--ocm-placement", &options->controller.ocm_placement, "",
       "Leave Placements to OCM's hub, and read its decisions"},
      {.names = "--application-namespaces",
       .target = &options->mirror.application_namespaces,
       .type = "PATTERN",
       .help = "Also serve the Applications in these namespaces",
       .splits_at_commas = true},
      {"--listen", &options->listen, "ADDR", "Where the API and the console answer, or none [127.0.0.1:8080]"},
      {"--tls-cert", &options->tls.certificate_file, "FILE", "The certificate and its chain, in PEM [a generated one]"},
      {"--tls-key", &options->tls.key_file, "FILE", "The certificate's private key"},
      {"--plaintext", &options->plaintext, "", "Answer without TLS, behind a proxy that ends it"},
      {"--metrics-listen", &options->metrics_listen, "ADDR",
       "Also answer /metrics and the probes here, without TLS or a login"},
      {"--log-format", log_format, "FORMAT", "How the log is written [text]", {"text", "json"}}};
  return {"serve", "Run the controller, the API and the console", own + tool_flags(common),
          [&common, options] { return serve(common, *options); }};
}

Command approve_command(CommonOptions& common) {
  const auto names = std::make_shared<std::vector<std::string>>();
  return {.name = "approve",
          .summary = "Release a change that the controller holds",
          .flags = {{.names = "NAME",
                     .target = names.get(),
                     .help = "Applications, ApplicationSets, or sites as NAMESPACE/NAME",
                     .required = true}},
          .run = [&common, names] { return approve(common, *names); },
          .uses_api = true};
}

}  // namespace drover::cli
