#pragma once

#include "fleet/what_if.hpp"
#include "hub/cluster_registry.hpp"
#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server::own {

/// Runs the work that looks at the whole fleet. Only a little runs at once, so that the controller keeps its threads.
class Bench {
 public:
  explicit Bench(hub::Mirror& hub) : mirror(hub) {}

  template <class Work>
  net::Task<std::invoke_result_t<Work>> run(Work work) {
    const net::Semaphore::Permit turn = co_await turns_.acquire();
    co_return co_await net::offload(std::move(work));
  }

  hub::Mirror& mirror;

 private:
  net::Semaphore turns_{2};
};

/// From a map of labels, where null removes one. Throws a Failure for anything else.
hub::ClusterSettings label_changes(const Value& labels);
/// Changes a cluster's labels among `objects`, as saving them would. Throws Error.
void relabel(fleet::HubObjects& objects, const fleet::Cluster& cluster, const Value& labels);

/// The message drover.Effect. What the caller may not see is only counted.
net::Task<Value> describe_effect(Bench& bench, const access::Caller& caller, fleet::HubObjects before,
                                 fleet::HubObjects after);

}  // namespace drover::server::own
