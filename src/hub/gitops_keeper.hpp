#pragma once

#include <map>
#include <optional>
#include <string>

#include "fleet/clusters.hpp"
#include "fleet/gitops_cluster.hpp"
#include "hub/placement_keeper.hpp"
#include "hub/store.hpp"

namespace drover::hub {

/// Carries out the GitOpsClusters: a cluster Secret for each chosen cluster that has none, from the token that a
/// ManagedServiceAccount left on the hub. It changes no Secret that it did not make.
class GitOpsKeeper {
 public:
  GitOpsKeeper(kube::Client& hub, Store& store, PlacementKeeper& placements, std::string hub_namespace)
      : hub_(hub), store_(store), placements_(placements), hub_namespace_(std::move(hub_namespace)) {}

  /// Takes each change on the hub.
  void notice(fleet::HubKind kind, const Value& before, const Value& after);
  net::Task<> run();

 private:
  struct Pass;

  net::Task<> settle();
  net::Task<> follow_tokens();
  /// Null while it has neither credentials nor a Secret.
  Value secret_for(const Value& managed_cluster, const std::string& account, const Value& stored,
                   bool may_be_blank) const;
  void import(Pass& pass, const fleet::SettledGitOpsCluster& settled);
  void retire(Pass& pass);
  net::Task<> write_secret(Value stored, Value wanted);
  net::Task<> write_status(Value object, bool successful, std::string message);
  void wake();

  kube::Client& hub_;
  Store& store_;
  PlacementKeeper& placements_;
  std::string hub_namespace_;
  std::map<std::string, Value> tokens_;  ///< the ManagedServiceAccounts' Secrets, by key
  std::optional<kube::Watch> token_watch_;
  std::map<std::string, std::string> reported_;  ///< each GitOpsCluster's last message, by uid
  bool is_in_use_ = false;
  bool waits_for_applications_ = false;
  bool unsettled_ = true;
  net::Semaphore turns_{8};
  net::Signal changed_;
};

}  // namespace drover::hub
