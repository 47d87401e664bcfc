#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "object/identity.hpp"

namespace drover::importer {

/// A Terraform resource that stands for one whole object.
struct StateEntry {
  std::string address;
  ObjectId id;
  std::string version;  ///< empty for a typed resource
  std::string uid;      ///< empty for a `kubernetes_manifest`, whose state lacks it
  std::string manager;  ///< its `field_manager`, if it has one of its own
};

struct LeftOut {
  std::string what;
  std::string reason;
};

struct TerraformState {
  std::vector<StateEntry> entries;
  std::vector<LeftOut> left_out;  ///< resources that write to Kubernetes in another way
};

/// From what `terraform show -json` prints. Only identities are taken from it. Throws Error, which names `file` and
/// never quotes it.
TerraformState parse_terraform_state(std::string_view text, std::string_view file);

}  // namespace drover::importer
