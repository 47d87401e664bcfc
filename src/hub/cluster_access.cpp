#include "hub/cluster_access.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

/// On the account and its bindings: the account's namespace.
constexpr std::string_view account_label = "drover.io/manager-in";
constexpr std::string_view rbac = "rbac.authorization.k8s.io";

kube::Resource accounts() {
  return {{"", "ServiceAccount"}, "v1", "serviceaccounts"};
}

kube::Resource bindings(bool namespaced) {
  if (namespaced) return {{std::string(rbac), "RoleBinding"}, "v1", "rolebindings"};
  return {{std::string(rbac), "ClusterRoleBinding"}, "v1", "clusterrolebindings", false};
}

Value blank(const kube::Resource& resource, const Account& account, std::string_view name) {
  const Value metadata = Value::map({{"name", name}, {"labels", Value::map({{account_label, account.ns}})}});
  return Value::map({{"apiVersion", resource.api_version()}, {"kind", resource.type.kind}, {"metadata", metadata}});
}

/// `ns` is empty for the whole cluster.
net::Task<Value> bind_in(kube::Client& admin, const Account& account, const std::string& ns) {
  const kube::Resource resource = bindings(!ns.empty());
  const std::string name = fmt::format("{}:{}", account.name, account.ns);
  Value binding = blank(resource, account, name);
  binding.set("roleRef", Value::map({{"apiGroup", rbac}, {"kind", "ClusterRole"}, {"name", "cluster-admin"}}));
  binding.edit("subjects")
      .push_back(Value::map({{"kind", "ServiceAccount"}, {"name", account.name}, {"namespace", account.ns}}));
  return admin.apply(resource.path(ns, name), binding);
}

/// Deletes the account's bindings, apart from those in `kept`, where "" is the whole cluster.
net::Task<> unbind(kube::Client& admin, const Account& account, std::span<const std::string> kept) {
  for (const bool namespaced : {false, true}) {
    const kube::Resource resource = bindings(namespaced);
    std::vector<Value> found;
    try {
      found = co_await admin.list(resource, {.labels = fmt::format("{}={}", account_label, account.ns)});
    } catch (const kube::ApiError& error) {
      // One who administers only some namespaces cannot have granted more than those either.
      if (error.code != 403) throw;
    }
    for (const Value& binding : found) {
      if (std::ranges::count(kept, namespace_of(binding)) > 0) continue;
      co_await admin.remove(resource.path_of(binding), std::string(uid_of(binding)));
    }
  }
}

}  // namespace

net::Task<> grant_access(kube::Client& admin, Account account, std::vector<std::string> namespaces) {
  co_await admin.apply(accounts().path(account.ns, account.name), blank(accounts(), account, account.name));
  if (namespaces.empty()) namespaces.emplace_back();
  for (const std::string& ns : namespaces) co_await bind_in(admin, account, ns);
  co_await unbind(admin, account, namespaces);
}

net::Task<bool> revoke_access(kube::Client& admin, Account account) {
  const std::string path = accounts().path(account.ns, account.name);
  const Value found = co_await admin.find(path);
  if (!labels_of(found).contains(account_label)) co_return false;
  co_await admin.remove(path, std::string(uid_of(found)));
  co_await unbind(admin, account, {});
  co_return true;
}

net::Task<std::string> request_token(kube::Client& client, Account account, Duration renew_after) {
  // Kubernetes gives no token for less than ten minutes.
  const auto lifetime = std::max<std::chrono::seconds>(std::chrono::ceil<std::chrono::seconds>(3 * renew_after), 10min);
  const Value request = Value::map({{"spec", Value::map({{"expirationSeconds", lifetime.count()}})}});
  const Value answer = co_await client.create(accounts().path(account.ns, account.name) + "/token", request);
  if (answer["status"]["token"].text().empty()) throw Error({}, "the cluster gave no token");
  co_return answer["status"]["token"].string();
}

}  // namespace drover::hub
