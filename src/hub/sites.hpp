#pragma once

#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "hub/site_worker.hpp"

namespace drover::hub {

/// Gives each ClusterInstance a worker, and wakes it for what it depends on. With no site, it watches nothing.
class Sites {
 public:
  Sites(Store& store, ClusterPool& pool) : pool_(pool), services_{store} {}

  /// Notes a ClusterInstance that came, changed or went.
  void note(const Value& instance) { changed_.insert(ObjectId::of(instance)); }
  /// Acts on what was noted.
  void dispatch(std::shared_ptr<const fleet::Clusters> clusters);
  /// By `Site::key`. Any other key does nothing.
  void wake(const std::string& key);

 private:
  net::Task<> watch();
  net::Task<> follow(kube::Resource resource, std::string labels, kube::Watch::Handlers handlers);
  void set_rival(const std::string& name, bool is_rival);
  void reconsider();

  ClusterPool& pool_;
  SiteServices services_;
  std::set<ObjectId> changed_;
  std::set<std::string> rivals_;  ///< the webhook configurations of a SiteConfig operator
  bool is_watching_ = false;
  std::map<std::string, std::unique_ptr<SiteWorker>> workers_;
  std::list<kube::Watch> watches_;
  net::Scope task_;
};

}  // namespace drover::hub
