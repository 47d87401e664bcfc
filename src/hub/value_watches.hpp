#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "fleet/project.hpp"
#include "hub/cluster_pool.hpp"
#include "render/renderer.hpp"

namespace drover::hub {

/// Follows the Secrets and ConfigMaps from which Applications take Helm values, with one watch for each kind,
/// namespace and cluster.
class ValueWatches {
 public:
  /// It follows for as long as this lives.
  using Subscription = std::shared_ptr<void>;

  /// Ends once no change can be missed, or the watch has failed, which the render then meets too.
  /// `earlier` is replaced.
  net::Task<> follow(std::shared_ptr<ClusterLink> link, fleet::Target target, std::function<void()> changed,
                     Subscription& earlier);

 private:
  struct Collection;
  struct Subscriber;

  std::shared_ptr<Collection> open(const std::shared_ptr<ClusterLink>& link, const render::LookupQuery& query);

  std::map<std::tuple<const ClusterLink*, std::string, std::string>, std::weak_ptr<Collection>> collections_;
  Sweeper sweeper_;
};

}  // namespace drover::hub
