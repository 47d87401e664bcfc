#pragma once

#include <map>
#include <string>
#include <string_view>

#include "value/patch.hpp"

namespace drover::render::kustomize {

/// What Kustomize knows about kinds: their scope and their merge keys.
///
/// That is the API of Kubernetes 1.21, whatever the cluster runs, or else the schema that `openapi` names.
class Kinds {
 public:
  /// Of all the kustomizations in a build, the first to choose a schema decides.
  bool is_chosen() const { return chosen_; }
  void choose_built_in() { chosen_ = true; }
  /// An OpenAPI 2 document. It replaces the built-in merge keys, unless those were needed before.
  void choose(const Value& document);

  bool is_cluster_scoped(std::string_view api_version, std::string_view kind);
  const MergeRule* merge_rule(std::string_view api_version, std::string_view kind);

 private:
  const MergeRule* rule_from(const Value& schema, size_t depth);

  bool chosen_ = false;
  bool built_in_needed_ = false;
  Value document_;
  std::map<std::string, Value> definitions_;    ///< by apiVersion and kind
  std::map<std::string, bool> cluster_scoped_;  ///< likewise
  std::map<const void*, MergeRule> rules_;      ///< by the identity of their schema
};

}  // namespace drover::render::kustomize
