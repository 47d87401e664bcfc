#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hub/application_status.hpp"
#include "hub/finding.hpp"
#include "hub/mirror.hpp"
#include "sync/adoption.hpp"

// One look at a hub that Argo CD has served, for `adopt`, for `serve --read-only` and for the controller alike.
namespace drover::hub {

constexpr std::string_view adoption_condition = "AdoptionWarning";

/// One Application, and what it takes to make it drover's.
struct Examination {
  Value application;
  Finding finding;
  std::shared_ptr<ClusterLink> link;  ///< these are unset as far as an obstacle came first
  std::optional<sync::Delivery> delivery;
  std::optional<sync::Adoption> adoption;
  std::vector<std::string> repositories;  ///< the URLs of its sources, if its project allows them

  /// Says how the Application compares, and why it is not simply taken.
  void report_to(StatusBuilder& status) const;
};

/// Loads the kinds that the hub serves, with its random key or else a new one that is not stored.
net::Task<> load_as_it_is(Mirror& mirror);

sync::ArgoTracking argo_tracking_of(const Value& application, const fleet::HubObjects& hub,
                                    std::string_view hub_namespace);

/// It sends nothing but reads and dry runs.
class Examiner {
 public:
  /// `rendering` is what the mirror was made with.
  Examiner(Mirror& mirror, render::RendererOptions rendering);

  /// Each is visited as soon as its cluster is done. One failure never stops the rest.
  net::Task<> examine(std::vector<Value> applications, std::function<void(Examination)> visit);
  /// The settings, Placements and sets. `repositories` gets the URLs that generators read.
  net::Task<std::vector<Finding>> examine_hub(bool ocm_placement, std::set<std::string>& repositories);

 private:
  struct Candidate;

  net::Task<> examine_cluster(std::vector<Candidate>& candidates, const std::function<void(Examination)>& visit);
  net::Task<> claim(Candidate& candidate);
  net::Task<> compare(Candidate& candidate);

  Mirror& mirror_;
  std::shared_ptr<render::Renderer> redrawer_;  ///< has another seed
  net::Semaphore clusters_at_once_{16};
};

/// For a worker whose plan `awaits_adoption`. It takes the objects if nothing would change, and `may_write`. False if
/// they stay Argo CD's, and then the status says why.
net::Task<bool> adopt_if_same(Examination examination, std::vector<sync::Desired> desired, const fleet::HubObjects& hub,
                              std::string hub_namespace, bool may_write, StatusBuilder& status);

/// Before the sync in the Application's `.operation`, takes the objects that are still Argo CD's, whatever differs.
/// Answers why that sync may not go on, or "".
net::Task<std::string> adopt_for_request(Examination examination, std::vector<sync::Desired> desired,
                                         const fleet::HubObjects& hub, std::string hub_namespace);

}  // namespace drover::hub
