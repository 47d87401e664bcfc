#include "sync/self_guard.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/hub_objects.hpp"
#include "kube/account_token.hpp"

namespace drover::sync {
namespace {

constexpr std::string_view rbac = "rbac.authorization.k8s.io";

bool is_drover_program(const Value& container) {
  const std::span<const Value> command = container["command"].items();
  std::string_view name = command.empty() ? container["image"].text() : command.front().text();
  name = name.substr(0, name.find('@'));
  name.remove_prefix(name.rfind('/') + 1);
  return name.substr(0, name.find(':')) == "drover";
}

bool serves(const Value& workload) {
  const bool is_labelled = labels_of(workload)["app.kubernetes.io/name"] == "drover";
  return std::ranges::any_of(workload["spec"]["template"]["spec"]["containers"].items(), [&](const Value& container) {
    return is_labelled || (is_drover_program(container) &&
                           (lists(container["args"], "serve") || lists(container["command"], "serve")));
  });
}

/// What the connection may not list is nothing that it depends on.
net::Task<std::vector<Value>> list_visible(Session& session, kube::Resource resource, std::string ns) {
  try {
    co_return co_await session.client.list(std::move(resource), {.ns = std::move(ns)});
  } catch (const kube::ApiError& error) {
    if (error.code != 403) throw;
  }
  co_return std::vector<Value>();
}

/// The accounts in a namespace as which drover acts: this process, and any controller that runs there.
net::Task<std::set<std::string>> accounts_in(Session& session, std::string ns) {
  std::set<std::string> names;
  const std::optional<kube::TokenFacts> own = kube::TokenFacts::of(session.client.connection().token);
  if (own && own->account.ns == ns) names.insert(own->account.name);
  for (const auto& [kind, plural] :
       {std::pair("Deployment", "deployments"), std::pair("StatefulSet", "statefulsets")}) {
    const std::vector<Value> workloads = co_await list_visible(session, {{"apps", kind}, "v1", plural}, ns);
    for (const Value& workload : workloads) {
      const std::string_view name = workload["spec"]["template"]["spec"]["serviceAccountName"].text();
      if (serves(workload) && !is_terminating(workload)) names.emplace(name.empty() ? "default" : name);
    }
  }
  co_return names;
}

net::Task<bool> binds_drover(Session& session, Value binding) {
  for (const Value& subject : binding["subjects"].items()) {
    if (kind_of(subject) != "ServiceAccount") continue;
    const std::string ns(subject["namespace"].text().empty() ? namespace_of(binding) : subject["namespace"].text());
    if ((co_await accounts_in(session, ns)).contains(subject["name"].string())) co_return true;
  }
  co_return false;
}

net::Task<bool> is_granted_to_drover(Session& session, Value role) {
  const std::string ns(namespace_of(role));
  std::vector<Value> bindings =
      co_await list_visible(session, {{std::string(rbac), "RoleBinding"}, "v1", "rolebindings"}, ns);
  if (ns.empty()) {
    const std::vector<Value> wide = co_await list_visible(
        session, {{std::string(rbac), "ClusterRoleBinding"}, "v1", "clusterrolebindings", false}, "");
    bindings.insert(bindings.end(), wide.begin(), wide.end());
  }
  for (const Value& binding : bindings) {
    if (kind_of(binding["roleRef"]) != kind_of(role) || binding["roleRef"]["name"] != name_of(role)) continue;
    if (co_await binds_drover(session, binding)) co_return true;
  }
  co_return false;
}

bool defines_hub_kind(std::string_view name) {
  return std::ranges::any_of(fleet::hub_types(), [&](const fleet::HubType& type) {
    return name == fmt::format("{}.{}", type.plural, type.group);
  });
}

}  // namespace

net::Task<std::string> part_of_drover(Session& session, Value object) {
  const ObjectId id = ObjectId::of(object);
  const std::string& kind = id.type.kind;
  const bool is_hub = !session.hub_namespace.empty();
  if (id.type.group == "apps") co_return serves(object) ? "it runs drover" : "";
  if (kube::is_definition(id.type))
    co_return is_hub&& defines_hub_kind(id.name) ? "it defines one of drover's kinds" : "";
  if (id.type.group == rbac) {
    const bool is_binding = kind.ends_with("Binding");
    const bool grants = co_await (is_binding ? binds_drover(session, object) : is_granted_to_drover(session, object));
    co_return grants ? "it gives drover its rights" : "";
  }
  if (!id.type.group.empty()) co_return "";
  if (kind == "Namespace") {
    if (is_hub && id.name == session.hub_namespace) co_return "it is drover's hub namespace";
    if (id.name == Inventory::home) co_return "it holds drover's inventory";
    co_return (co_await accounts_in(session, id.name)).empty() ? "" : "it holds drover's account";
  }
  if (kind == "Secret" && (id.name.starts_with("drover-inventory-") || id.name == "drover-random-key"))
    co_return "it holds drover's state";
  const std::string account = kind == "ServiceAccount" ? id.name
                              : kind == "Secret" ? annotations_of(object)["kubernetes.io/service-account.name"].string()
                                                 : "";
  if (account.empty()) co_return "";
  co_return (co_await accounts_in(session, id.ns)).contains(account) ? "drover logs in with it" : "";
}

}  // namespace drover::sync
