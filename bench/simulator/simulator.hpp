#pragma once

#include <functional>
#include <list>
#include <map>

#include "http2.hpp"
#include "kube/resource.hpp"
#include "object/selector.hpp"

namespace drover::simulator {

/// Stands in for the API servers of a hub and any number of clusters, which come into being when first asked.
///
/// It stores, lists, watches, patches and deletes a few kinds. It validates and defaults nothing, takes an apply as the
/// whole object, and runs no controllers. So it shows what drover costs, and nothing about how soon a server answers.
class Simulator {
 public:
  Simulator();

  std::string url_of(std::string_view cluster) const;
  std::string kubeconfig() const;
  Value cluster_secret(const std::string& cluster, std::string_view ns) const;

  /// Creates or replaces, as somebody other than drover.
  void put(const std::string& cluster, Value object);

  /// Told of each object that is written. `before` is null for a new one.
  std::function<void(const std::string& cluster, const Value& before, const Value& after)> on_write = [](auto&&...) {};
  size_t requests = 0;
  size_t writes = 0;  ///< but for those of Leases

 private:
  struct Watcher {
    std::weak_ptr<Stream> stream;
    std::string ns;
    Selector selector;
  };
  struct Collection {
    std::map<std::string, Value> objects;  ///< by "namespace/name"
    std::list<Watcher> watchers;
    int64_t last_change = 0;
    int64_t last_deletion = 0;
  };
  struct Call;

  void answer(const Request& request, const std::shared_ptr<Stream>& stream);
  Value discover(const Call& call) const;
  Value list(const Call& call);
  void watch(const Call& call, const std::shared_ptr<Stream>& stream);
  Value write(const Call& call, const Request& request);
  Value store(const std::string& cluster, Collection& collection, const Value& before, Value after);

  net::KeyPair certificate_;
  std::vector<kube::Resource> kinds_;
  std::map<std::pair<std::string, std::string>, Collection> collections_;  ///< by cluster and plural
  int64_t version_ = 1;
  Http2Server server_;
};

}  // namespace drover::simulator
