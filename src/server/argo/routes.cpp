#include "server/argo/routes.hpp"

#include "server/argo/service.hpp"
#include "source/url.hpp"

namespace drover::server {
namespace argo {

Value Context::application(const Call& call, const std::string& action, std::string_view field) const {
  const Value& input = call.input;
  const Value& projects = input["projects"].empty() ? input["project"] : input["projects"];
  if (projects.size() > 1) throw Failure(Code::InvalidArgument, "an application is in one project: give one or none");
  const Value& project = projects.empty() ? projects : projects.items().front();
  return applications.find(call, action, {input[field].text(), input["appNamespace"].text(), project.text()});
}

std::string_view Context::setting(std::string_view key) const {
  const Value* settings = mirror.objects().find(fleet::HubKind::ConfigMap, mirror.ns(), "argocd-cm");
  return settings == nullptr ? "" : (*settings)["data"][key].text();
}

bool is_own_machine(const Call& call) {
  return call.request.peer.empty();
}

void check_proxy(std::string_view proxy) {
  const source::Url url = source::Url::parse(proxy);
  if (proxy.empty() || ((url.is_http() || url.scheme == "socks5") && !url.host.empty() && url.path.size() <= 1)) return;
  throw Failure(Code::InvalidArgument, "a proxy must be http://, https:// or socks5:// and a host, with no path");
}

Route& Service::add(std::string http, std::string_view method, std::string summary, std::string takes,
                    std::string answers, Handler handler, Guard guard) {
  return routes_.emplace_back(
      Route{.http = std::move(http),
            .rpc = method.empty() ? "" : fmt::format("{}/{}", name_, method),
            .summary = std::move(summary),
            .takes = std::move(takes),
            .answers = std::move(answers),
            .guard = std::move(guard),
            .handle = [context = context_, handler](Call& call) { return handler(*context, call); }});
}

}  // namespace argo

Routes argo_routes(hub::Mirror& mirror) {
  using namespace argo;
  Routes routes;
  const auto context = std::make_shared<Context>(mirror);
  const auto serve = [&](const char* name, std::initializer_list<void (*)(Service&)> parts) {
    Service service(routes, context, name);
    for (const auto add : parts) add(service);
  };
  serve("application.ApplicationService",
        {add_application_routes, add_operation_routes, add_manifest_routes, add_resource_routes, add_log_routes});
  serve("applicationset.ApplicationSetService", {add_set_routes});
  serve("cluster.ClusterService", {add_cluster_routes});
  serve("repository.RepositoryService", {add_repository_routes, add_browsing_routes});
  serve("repocreds.RepoCredsService", {add_template_routes});
  serve("project.ProjectService", {add_project_routes});
  return routes;
}

}  // namespace drover::server
