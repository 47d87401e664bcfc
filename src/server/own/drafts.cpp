#include <map>
#include <set>

#include "server/own/rights.hpp"
#include "server/own/routes.hpp"

namespace drover::server::own {
namespace {

using fleet::HubKind;

/// The keys that clusters have, each with some of its values.
class Traits {
 public:
  void add(std::string_view key, std::string_view value) {
    if (known_.size() >= most_keys && !known_.contains(key)) return;
    if (std::set<std::string_view>& values = known_[key]; values.size() < most_values) values.insert(value);
  }

  Value list() const {
    Value traits = Value::map();
    for (const auto& [key, values] : known_) traits.set(key, to_list(values));
    return traits;
  }

 private:
  static constexpr size_t most_keys = 500;
  static constexpr size_t most_values = 50;
  std::map<std::string_view, std::set<std::string_view>> known_;
};

Value list_choices(const hub::Mirror& mirror, const Call& call) {
  std::set<std::string> projects{"default"};
  for (const Value& project : mirror.objects().all(HubKind::AppProject)) projects.emplace(name_of(project));
  std::erase_if(projects, [&](const std::string& name) { return !call.caller.may({"projects", "get", name}); });
  Traits labels;
  Traits claims;
  for (const fleet::Cluster& cluster : mirror.clusters()->all()) {
    if (!call.caller.may(permission_for(cluster, "get"))) continue;
    for (const auto& [key, value] : labels_of(cluster.managed_cluster).entries()) labels.add(key.text(), value.text());
    for (const Value& claim : cluster.managed_cluster["status"]["clusterClaims"].items()) {
      claims.add(claim["name"].text(), claim["value"].text());
    }
  }
  Value sets = Value::list();
  for (const Value& set : mirror.objects().all(HubKind::ManagedClusterSet)) {
    if (!call.caller.may(on_fleet("get"))) break;
    const bool is_bound =
        mirror.objects().find(HubKind::ManagedClusterSetBinding, mirror.ns(), name_of(set)) != nullptr;
    sets.push_back(Value::map({{"bound", is_bound}, {"name", name_of(set)}}));
  }
  return Value::map({{"claims", claims.list()},
                     {"clusterSets", sets},
                     {"labels", labels.list()},
                     {"namespace", mirror.ns()},
                     {"projects", to_list(projects)}});
}

}  // namespace

Routes draft_routes(const std::shared_ptr<Bench>& bench) {
  return {
      {.http = "GET /api/drover/v1/drafts/choices",
       .summary = "List the projects, cluster sets, labels and claims that a new set or Placement can name",
       .answers = "drover.Choices",
       .guard = Guard::logged_in(),
       .handle = reading(bench->mirror, list_choices)},
  };
}

}  // namespace drover::server::own
