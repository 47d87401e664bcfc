#pragma once

#include <functional>
#include <optional>
#include <string>

#include "hub/mirror.hpp"
#include "kube/discovery.hpp"
#include "value/diagnostic.hpp"

// Whether Argo CD's controllers are at work in a hub namespace. Its application controller holds no Lease.
namespace drover::hub {

/// Whether it is a Deployment, StatefulSet or Pod that runs one of them, or would.
bool runs_argo_controller(const Value& object);

/// The error that says what to stop, if they are. Where the namespace shows no workload of theirs, they may run
/// elsewhere: then `may_ask` allows asking for a refresh of a few Applications, to see who answers.
net::Task<std::optional<Diagnostic>> find_running_argo(kube::Client& hub, kube::Discovery& discovery, std::string ns,
                                                       bool may_ask);

/// Says in the log why it waits.
net::Task<> await_end_of_argo(kube::Client& hub, kube::Discovery& discovery, std::string ns);

/// Runs the work that `start` makes. While they run, here or elsewhere, it is cancelled, to be made anew.
net::Task<> run_unless_argo_returns(Mirror& mirror, std::function<net::Task<>()> start);

}  // namespace drover::hub
