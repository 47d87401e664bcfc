#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "fleet/clusters.hpp"
#include "sync/session.hpp"

namespace drover::hub {

/// A cluster's session, shared by the applications on it.
class ClusterLink : public sync::Session {
 public:
  using Session::Session;

  /// Held by each application whose inputs have changed, until it has claimed its objects anew.
  net::Barrier claiming;
  /// For applications that plan and apply. These keep the connection busy, and more would only take memory.
  net::Semaphore places{256};
  net::Instant next_look;     ///< the first free turn at asking why an application is progressing
  std::string controlled_as;  ///< its Cluster::id if it was opened for this replica's controller
};

/// Connects to clusters through their Secrets, for as long as some application is on them.
class ClusterPool {
 public:
  /// Names an application that should look at its cluster again, or with "" all of those on the link.
  using Listener = std::function<void(const ClusterLink&, const std::string& application)>;

  ClusterPool(kube::Connection hub, Listener listener) : hub_(std::move(hub)), listener_(std::move(listener)) {}

  /// A new link once the credentials have changed. Throws Error if there are none.
  std::shared_ptr<ClusterLink> open(const fleet::Cluster& cluster);

  /// Says which clusters the controller has, by Cluster::id, and what fences its writes. Links to any others are fenced
  /// off for good. A cluster that it gains gets a new link, since another replica has changed the inventory.
  void control(std::function<bool(std::string_view)> has, decltype(kube::Client::fence) fence);

  const fleet::Settings& settings() const { return settings_; }
  /// For the links that are open, and for later ones.
  void use(fleet::Settings settings);

  /// Told of each new link before anything uses it, so that it can be fenced.
  std::function<void(ClusterLink&)> on_open = [](ClusterLink&) {};

 private:
  kube::Connection hub_;
  fleet::Settings settings_;
  Listener listener_;
  std::function<bool(std::string_view)> has_ = [](std::string_view) { return false; };
  decltype(kube::Client::fence) fence_;
  std::map<std::string, std::weak_ptr<ClusterLink>> links_;
  Sweeper sweeper_;
};

}  // namespace drover::hub
