#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "cli/workspace.hpp"
#include "hub/approval.hpp"
#include "hub/controller.hpp"
#include "kube/kubeconfig.hpp"

namespace drover::cli {
namespace {

kube::Connection hub_connection(const CommonOptions& common) {
  return kube::Kubeconfig::load(common.kubeconfig).connection(common.context);
}

int serve(const CommonOptions& common, Duration poll, bool ocm_placement) {
  if (!common.clusters.empty()) throw Error({}, "serve takes no --cluster: it serves the whole fleet");
  // A controller must not deliver the uncommitted files of wherever it happens to be started.
  net::run_until_terminated(hub::run_controller({.hub = hub_connection(common),
                                                 .hub_namespace = common.hub_namespace,
                                                 .poll = poll,
                                                 .ocm_placement = ocm_placement,
                                                 .repositories = repository_options(common, false),
                                                 .rendering = renderer_options(common, "")}));
  return 0;
}

int approve(const CommonOptions& common, const std::vector<std::string>& names) {
  kube::Client hub(hub_connection(common));
  Diagnostics problems;
  for (const std::string& name : names) {
    const auto released =
        attempt({}, [&](Diagnostics&) { return net::run(hub::approve(hub, common.hub_namespace, name)); });
    if (released.value) print(printable(fmt::format("Released for {}: {}", name, *released.value)) + "\n");
    append(problems, released.diagnostics);
  }
  report(problems);
  return problems.empty() ? 0 : 1;
}

}  // namespace

Command serve_command(CommonOptions& common) {
  const auto poll = std::make_shared<Duration>(std::chrono::seconds(30));
  const auto ocm = std::make_shared<bool>();
  const Flags own{{"--poll", poll.get(), "", "How often to ask each repository for commits [30s]"},
                  {"--ocm-placement", ocm.get(), "", "Leave Placements to OCM's hub, and read its decisions"}};
  return {"serve", "Run the controller", own + tool_flags(common),
          [&common, poll, ocm] { return serve(common, *poll, *ocm); }};
}

Command approve_command(CommonOptions& common) {
  const auto names = std::make_shared<std::vector<std::string>>();
  return {"approve",
          "Release a change that the controller holds",
          {{.names = "NAME",
            .target = names.get(),
            .help = "Applications, ApplicationSets, or sites as NAMESPACE/NAME",
            .required = true}},
          [&common, names] { return approve(common, *names); }};
}

}  // namespace drover::cli
