#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/client.hpp"

namespace drover::kube {

/// Which kinds a cluster serves. It asks only about the API versions in use.
class Discovery {
 public:
  explicit Discovery(Client& client) : client_(client) {}

  /// Empty only when the server has just said that it does not serve the kind in this version.
  net::Task<std::optional<Resource>> find(GroupKind type, std::string version);
  /// In `preferred` if that is served, or else in any version.
  net::Task<std::optional<Resource>> find_any(GroupKind type, std::string preferred = {});

  struct Catalog {
    std::vector<Resource> resources;  ///< in all versions, each group's preferred one first
    std::vector<std::string> failed;  ///< API versions whose own server did not answer
  };
  /// Everything, asked afresh.
  net::Task<Catalog> catalog();

  /// For when a kind turns out to have gone.
  void forget(const Resource& resource);

 private:
  struct Version {
    std::map<std::string, Resource> kinds;
    net::Batcher loads;
  };

  net::Task<> load(std::string group, std::string version);
  net::Task<> add_version(std::string group, std::string version, Catalog& catalog);

  Client& client_;
  std::map<std::pair<std::string, std::string>, Version> versions_;
};

}  // namespace drover::kube
