#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "fleet/project.hpp"
#include "hub/mirror.hpp"
#include "server/argo/catalog.hpp"
#include "server/argo/probes.hpp"
#include "server/route.hpp"

namespace drover::server::argo {

/// What the handlers share.
struct Context {
  explicit Context(hub::Mirror& hub) : mirror(hub) {}

  /// The Application that the call names in `field`, if the caller may see it and do this to it.
  Value application(const Call& call, const std::string& action = "get", std::string_view field = "name") const;
  /// A key of argocd-cm, or "".
  std::string_view setting(std::string_view key) const;

  hub::Mirror& mirror;
  Catalog applications{mirror, fleet::HubKind::Application};
  Catalog sets{mirror, fleet::HubKind::ApplicationSet};
  Probes cluster_probes{64};
  Probes repository_probes{4};  ///< each takes a thread of the pool, which renders need too
};

/// Whether the files and programs of this machine are the caller's own, as they are for a command without a login.
bool is_own_machine(const Call& call);

/// Adds the routes of one of Argo CD's gRPC services.
class Service {
 public:
  using Handler = net::Task<Message> (*)(Context&, Call&);

  Service(Routes& routes, std::shared_ptr<Context> context, std::string name)
      : routes_(routes), context_(std::move(context)), name_(std::move(name)) {}

  /// Without a guard the handler checks the permissions, since they depend on the project of what the call names.
  Route& add(std::string http, std::string_view method, std::string summary, std::string takes, std::string answers,
             Handler handler, Guard guard = Guard::logged_in());

 private:
  Routes& routes_;
  std::shared_ptr<Context> context_;
  std::string name_;
};

void add_application_routes(Service& service);
void add_operation_routes(Service& service);
void add_manifest_routes(Service& service);
void add_resource_routes(Service& service);
void add_log_routes(Service& service);
void add_set_routes(Service& service);
void add_cluster_routes(Service& service);
void add_repository_routes(Service& service);
void add_browsing_routes(Service& service);
void add_template_routes(Service& service);
void add_project_routes(Service& service);

/// Those that are scoped to the project and that the caller may see, as the API shows them.
std::vector<Value> visible_clusters(const Context& context, const Call& call, std::string_view project);
std::vector<Value> visible_repositories(const Context& context, const Call& call, std::string_view project);
/// Throws Failure if there is no such project.
fleet::Project rules_of(const hub::Mirror& mirror, std::string_view project);

/// Throws Failure for a proxy that is not a host: libcurl takes a path for a socket of this machine.
void check_proxy(std::string_view proxy);

/// A cluster or repository as the policy names it.
inline std::string scoped(std::string_view project, std::string_view url) {
  return project.empty() ? std::string(url) : fmt::format("{}/{}", project, url);
}

inline Message items(std::vector<Value> values) {
  return Value::map({{"items", Value::list(std::move(values))}, {"metadata", Value::map()}});
}

/// Argo CD leaves out what is empty.
inline void set_unless_empty(Value& map, std::string_view key, const Value& value) {
  if (!value.empty() || !value.text().empty() || value.boolean() || value.integer() != 0) map.set(key, value);
}

}  // namespace drover::server::argo
