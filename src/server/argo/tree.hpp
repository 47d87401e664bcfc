#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fleet/project.hpp"
#include "hub/mirror.hpp"

namespace drover::server::argo {

/// An application's live objects, and what they own, down to Pods. Nothing else of a cluster is reached through an
/// application.
class Tree {
 public:
  struct Node {
    ObjectId id;
    kube::Resource resource;
    Value object;  ///< null for one that is declared and missing
    Value health;
    std::vector<size_t> parents;
    Value inherited;  ///< marks the fields that its owners hide, as the object itself may not
  };

  /// With `on_change` it follows what the application's objects own, and tells of each change there.
  Tree(hub::Mirror& mirror, const fleet::Target& target, std::function<void()> on_change = {});

  /// Reads the objects that the status lists.
  net::Task<> read_roots(Value application);
  /// Adds all that those own, in place of what was added before.
  net::Task<> read_owned();

  const std::vector<Node>& nodes() const { return nodes_; }
  kube::Client& client() { return own_client_ ? *own_client_ : link_->client; }
  const hub::ClusterLink& link() const { return *link_; }

  /// As an ApplicationTree.
  Value describe() const;

 private:
  struct Collection {
    kube::Resource resource;
    std::map<std::string, Value> objects;
    std::optional<kube::Watch> watch;
  };
  using Collections = std::map<std::pair<GroupKind, std::string>, Collection>;

  net::Task<> read_root(Node& node);
  net::Task<> read(Collection& collection, std::string ns);

  fleet::Target target_;
  std::shared_ptr<hub::ClusterLink> link_;
  std::function<void()> on_change_;
  std::optional<kube::Client> own_client_;  ///< so that watches for people cannot crowd out the controller's
  Collections collections_;                 ///< by kind and namespace
  std::vector<Node> nodes_;
  size_t roots_ = 0;
};

}  // namespace drover::server::argo
