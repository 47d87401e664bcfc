#include "hub/gitops_keeper.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "object/secret.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;

constexpr std::string_view token_label = "authentication.open-cluster-management.io/is-managed-serviceaccount=true";

bool is_imported(const Value& secret) {
  return annotations_of(secret).contains(fleet::account_annotation);
}

/// The cluster that a Secret declares.
std::string cluster_of(const Value& secret) {
  const std::string name = secret_field(secret, "name");
  return name.empty() ? std::string(name_of(secret)) : name;
}

Value credentials_from(const Value& token, const Value& managed_cluster) {
  // The first is the authority that Pods in the cluster see, and the second that of its address outside.
  std::string authority = secret_field(token, "ca.crt");
  const std::span<const Value> configs = managed_cluster["spec"]["managedClusterClientConfigs"].items();
  if (!configs.empty() && configs[0].contains("caBundle")) {
    authority += "\n" + from_base64(configs[0]["caBundle"].text()).value_or("");
  }
  const kube::Connection connection{.transport = {.authority = authority}, .token = secret_field(token, "token")};
  return kube::cluster_secret(connection, "", "")["data"]["config"];
}

std::optional<net::Instant> next_change(const std::vector<fleet::SettledPlacement>& placements) {
  Time first = Time::max();
  for (const fleet::SettledPlacement& settled : placements) first = std::min(first, settled.again.value_or(first));
  if (first == Time::max()) return std::nullopt;
  return net::now() + std::clamp<std::chrono::seconds>(first - current_time(), 1s, 1h);
}

}  // namespace

struct GitOpsKeeper::Pass {
  std::map<std::string, Value> own;  ///< the Secrets that it made, by cluster, until they are dealt with
  std::set<std::string> foreign;     ///< clusters with a Secret of someone else's
  std::map<std::string, bool> done;  ///< clusters that it has imported, and whether they have a Secret
  std::set<std::string> importers;   ///< the keys of the GitOpsClusters
  bool knows_all = true;
  net::Scope writes;
};

void GitOpsKeeper::wake() {
  unsettled_ = true;
  changed_.notify();
}

void GitOpsKeeper::notice(HubKind kind, const Value& before, const Value& after) {
  if (kind == HubKind::Application) {
    if (waits_for_applications_ && before["spec"]["destination"] != after["spec"]["destination"]) wake();
  } else if (kind == HubKind::GitOpsCluster || (is_in_use_ && kind != HubKind::ApplicationSet)) {
    wake();
  }
}

net::Task<> GitOpsKeeper::run() {
  net::Backoff failures(200ms, 30s);
  for (std::optional<net::Instant> again;;) {
    co_await changed_.wait_until([this] { return unsettled_; }, again);
    unsettled_ = false;
    again = net::now() + failures.next();
    if (!store_.is_current()) continue;
    try {
      co_await settle();
      failures.reset();
      again.reset();
      if (!is_in_use_) continue;
      // Where OCM decides, a choice can change with the clock alone, and no write tells of it.
      const PlacementKeeper::Placements placements = co_await placements_.current();
      again = next_change(*placements);
    } catch (const std::exception& error) {
      log_problem("cannot carry out a GitOpsCluster: {}", error.what());
    }
  }
}

net::Task<> GitOpsKeeper::follow_tokens() {
  if (!token_watch_) {
    const auto changed = [this](const Value& secret) {
      tokens_[fleet::key_of(secret)] = Value::map({{"data", secret["data"]}});
      wake();
    };
    const auto removed = [this](const ObjectId& id) { tokens_.erase(id.ns + "/" + id.name); };
    token_watch_.emplace(hub_, kube::secrets(), kube::ListOptions{.labels = std::string(token_label)},
                         kube::Watch::Handlers{changed, removed});
  }
  co_await token_watch_->ready();
}

net::Task<> GitOpsKeeper::settle() {
  const fleet::HubObjects& hub = store_.objects();
  is_in_use_ = !hub.all(HubKind::GitOpsCluster).empty() ||
               std::ranges::any_of(hub.all(HubKind::Secret, hub_namespace_), is_imported);
  if (!is_in_use_) {
    token_watch_.reset();
    tokens_.clear();
    co_return;
  }
  co_await follow_tokens();
  const PlacementKeeper::Placements placements = co_await placements_.current();
  const auto all = fleet::settle_gitops_clusters(hub, *placements, hub_namespace_);

  Pass pass;
  for (const Value& secret : hub.all(HubKind::Secret, hub_namespace_)) {
    if (labels_of(secret)[fleet::secret_type_label] != "cluster") continue;
    is_imported(secret) ? void(pass.own[cluster_of(secret)] = secret) : void(pass.foreign.insert(cluster_of(secret)));
  }
  const Value config_map = fleet::placement_config_map(hub_namespace_);
  if (std::ranges::any_of(all, &fleet::SettledGitOpsCluster::is_ours) &&
      hub.find(HubKind::ConfigMap, hub_namespace_, name_of(config_map)) == nullptr) {
    pass.writes.spawn(net::discard(store_.create(config_map)));
  }
  for (const fleet::SettledGitOpsCluster& settled : all) {
    if (settled.is_ours) import(pass, settled);
  }
  retire(pass);
  co_await pass.writes.join();
}

Value GitOpsKeeper::secret_for(const Value& managed_cluster, const std::string& account, const Value& stored,
                               bool may_be_blank) const {
  Value secret = fleet::imported_secret(managed_cluster, account, hub_namespace_);
  const auto token = tokens_.find(fmt::format("{}/{}", name_of(managed_cluster), account));
  const bool has_address = !managed_cluster["spec"]["managedClusterClientConfigs"].empty();
  if (has_address && token != tokens_.end() && !token->second["data"]["token"].text().empty()) {
    secret.edit("data").set("config", credentials_from(token->second, managed_cluster));
  } else if (stored.is_map()) {
    secret.set("data", stored["data"]);
  } else if (!may_be_blank) {
    return {};
  }
  return secret;
}

void GitOpsKeeper::import(Pass& pass, const fleet::SettledGitOpsCluster& settled) {
  std::vector<std::string> problems;
  for (const Diagnostic& warning : settled.warnings) problems.push_back(warning.message);
  pass.knows_all = pass.knows_all && settled.clusters;
  const std::string& key = *pass.importers.insert(fleet::key_of(settled.object)).first;
  std::vector<std::string> lacking;
  size_t passed_over = 0;
  const std::set<std::string> names = settled.clusters.value_or(std::set<std::string>());
  for (const std::string& name : names) {
    const Value* managed = store_.objects().find(HubKind::ManagedCluster, "", name);
    if (managed == nullptr || pass.foreign.contains(name) || name == fleet::ocm_hub_name || pass.done[name]) continue;
    const auto own = pass.own.find(name);
    const Value stored = own == pass.own.end() ? Value() : own->second;
    if (settled.lost_to_outage.contains(name) && !labels_of(stored).contains(fleet::imported_label)) {
      ++passed_over;
      continue;
    }
    pass.own.erase(name);
    Value wanted =
        secret_for(*managed, settled.account, stored, settled.object["spec"]["createBlankClusterSecrets"].boolean());
    pass.done[name] = wanted.is_map();
    if (wanted.is_map()) wanted.edit("metadata").edit("annotations").set(fleet::importer_annotation, key);
    wanted.is_map() ? pass.writes.spawn(write_secret(stored, wanted)) : lacking.push_back(name);
  }
  if (!lacking.empty()) {
    problems.push_back(
        fmt::format("no credentials for {0}, such as {1}: it needs a cluster Secret, or an address and the "
                    "Secret {1}/{2} of a ManagedServiceAccount, with the label {3}",
                    count_of(lacking.size(), "cluster"), lacking.front(), settled.account, token_label));
  }
  pass.writes.spawn(write_status(settled.object, problems.empty(),
                                 problems.empty()
                                     ? fmt::format("Imported {} into the namespace {}",
                                                   count_of(names.size() - passed_over, "cluster"), hub_namespace_)
                                     : fmt::format("{}", fmt::join(problems, "; "))));
}

// A cluster that is no longer chosen keeps its Secret while Applications are on it, since removing them needs it.
// One whose ManagedCluster has gone does not: the Secret alone would go on declaring it, and so keep them for ever.
void GitOpsKeeper::retire(Pass& pass) {
  waits_for_applications_ = false;
  if (pass.own.empty()) return;
  std::set<std::string> destinations;
  for (const Value& application : store_.objects().all(HubKind::Application)) {
    const Value& destination = application["spec"]["destination"];
    destinations.insert({destination["name"].string(), std::string(trim(destination["server"].text(), "/"))});
  }
  for (const auto& [name, stored] : pass.own) {
    const bool is_used = destinations.contains(name) || destinations.contains(secret_field(stored, "server"));
    const Value* managed = store_.objects().find(HubKind::ManagedCluster, "", name);
    if (managed == nullptr || pass.foreign.contains(name) || (pass.knows_all && !is_used)) {
      pass.writes.spawn(store_.remove(stored));
      continue;
    }
    waits_for_applications_ = true;
    const std::string account = annotations_of(stored)[fleet::account_annotation].string();
    Value wanted = secret_for(*managed, account, stored, true);
    // Deleting a GitOpsCluster is no choice against its clusters, and without the label a set would uninstall.
    const Value& importer = annotations_of(stored)[fleet::importer_annotation];
    const bool has_importer = pass.importers.contains(importer.string());
    if (has_importer) wanted.edit("metadata").edit("annotations").set(fleet::importer_annotation, importer);
    if ((has_importer && pass.knows_all) || !labels_of(stored).contains(fleet::imported_label)) {
      wanted.edit("metadata").edit("labels").erase(fleet::imported_label);
    }
    pass.writes.spawn(write_secret(stored, wanted));
  }
}

net::Task<> GitOpsKeeper::write_secret(Value stored, Value wanted) {
  Edit edit(stored);
  edit.set("/metadata/labels", labels_of(stored), labels_of(wanted));
  for (const std::string_view key : {fleet::account_annotation, fleet::importer_annotation}) {
    annotate(edit, key, annotations_of(wanted)[key]);
  }
  // Other keys, such as a project, are someone else's.
  for (const auto& [key, value] : wanted["data"].entries())
    edit.set("/data/" + key.string(), stored["data"][key.text()], value);
  if (edit.empty()) co_return;
  const net::Semaphore::Permit turn = co_await turns_.acquire();
  co_await (stored.is_null() ? store_.create(wanted) : store_.edit(edit));
}

net::Task<> GitOpsKeeper::write_status(Value object, bool successful, std::string message) {
  const std::string uid(uid_of(object));
  Value status = object["status"];
  // Only news is written, so that a controller of Advanced Cluster Management beside this one starts no fight.
  if (status["message"] != message && (reported_[uid] != message || status.empty())) {
    status.set("phase", successful ? "successful" : "failed");
    status.set("message", message);
    status.set("lastUpdateTime", format_time(current_time()));
    Edit edit(object);
    edit.set("/status", object["status"], status);
    co_await store_.edit(edit, "/status");
  }
  reported_[uid] = message;
}

}  // namespace drover::hub
