#pragma once

#include <string>
#include <vector>

#include "importer/terraform_state.hpp"
#include "kube/client.hpp"

// Turns live objects into manifests. It only reads, and throws rather than answer a part of what was asked for.
namespace drover::importer {

/// An object must fit each of these that is given.
struct Selection {
  std::vector<std::string> kinds;  ///< "Deployment", "deployments" or "deployments.apps"
  std::vector<std::string> namespaces;
  std::string labels;  ///< in kubectl's syntax
};

struct Import {
  std::vector<Value> manifests;   ///< in the order of their identities
  size_t controller_made = 0;     ///< those are left out, and too many to name
  std::vector<LeftOut> left_out;  ///< for other reasons
};

/// Without `with_secrets`, Secrets are left out whole. A manifest without its values would make an empty Secret on
/// another cluster, and pruning it would delete values that Git never had.
net::Task<Import> import_selection(kube::Client& client, Selection selection, bool with_secrets);
net::Task<Import> import_state(kube::Client& client, TerraformState state, bool with_secrets);

}  // namespace drover::importer
