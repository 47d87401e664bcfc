#include "sync/fleet_plan.hpp"

#include <algorithm>
#include <list>

#include "base/text.hpp"
#include "fleet/appset/succession.hpp"
#include "sync/guards.hpp"
#include "sync/refusal.hpp"
#include "sync/removal_order.hpp"
#include "sync/site_plan.hpp"

namespace drover::sync {
namespace {

/// The work for one API server, which may go by several names.
struct Visit {
  fleet::Cluster cluster;
  std::vector<std::string> names;
  std::list<Delivery> deliveries;
  Records records;
  std::vector<std::string> abandoned;
  ClusterPlan plan;
};

/// Whether anything in the run could have put applications on clusters that it no longer names.
bool has_parents(const fleet::Expansion& expansion) {
  const auto is_set = [](const auto& owner) { return fleet::is_set(owner.first); };
  const auto on_hub = [](const auto& application) { return application.target && application.target->cluster.is_hub; };
  return std::ranges::any_of(expansion.owners, is_set) || std::ranges::any_of(expansion.applications, on_hub);
}

/// Why an Application that its owner has let go may only have moved to an owner with an error, or "".
std::string possible_new_owner(const fleet::Expansion& expansion, const std::string& key) {
  if (find_application(expansion, key) != nullptr) return "";
  for (const auto& [name, owner] : expansion.owners) {
    if (owner.known) continue;
    const std::vector<std::string_view> parts = split(name, '/');
    const Value* set =
        fleet::is_set(name) ? expansion.hub.find(fleet::HubKind::ApplicationSet, parts.at(1), parts.at(2)) : nullptr;
    const fleet::ExpandedApplication* parent =
        set != nullptr ? nullptr : find_application(expansion, name.substr(name.find('/') + 1));
    const bool may_yield = set != nullptr ? fleet::may_generate(*set, key.substr(key.find('/') + 1))
                                          : parent != nullptr && parent->target && parent->target->cluster.is_hub;
    if (may_yield)
      return fmt::format("the Application may have moved to {} {}, which has an error", parts.at(0), parts.at(2));
  }
  return "";
}

class FleetPlanner {
 public:
  FleetPlanner(Sessions& sessions, const fleet::Expansion& expansion, FleetOptions options)
      : sessions_(sessions), expansion_(expansion), options_(std::move(options)) {}

  net::Task<std::vector<ClusterPlan>> run(std::vector<Value> for_hub) {
    gather(std::move(for_hub));
    co_await net::for_each(visits_, [this](auto& entry) { return survey(entry.second); });
    merge_aliases();
    count_removals();
    co_await net::for_each(visits_, [this](auto& entry) { return plan(entry.second); });
    std::vector<ClusterPlan> plans;
    plans.reserve(visits_.size());
    for (auto& [name, visit] : visits_) plans.push_back(std::move(visit.plan));
    co_return plans;
  }

 private:
  Visit& visit_for(const fleet::Cluster& cluster) {
    const std::string name(cluster.id());
    return visits_
        .try_emplace(name,
                     Visit{.cluster = cluster, .names = {name}, .plan = {.cluster = name, .server = cluster.server}})
        .first->second;
  }

  void gather(std::vector<Value> for_hub) {
    const fleet::Cluster& hub = *expansion_.clusters.named(fleet::hub_name);
    if (!for_hub.empty() && options_.wanted(hub)) {
      visit_for(hub).deliveries.push_back(
          {.target = {.application = {.destination_namespace = expansion_.clusters.hub_namespace()}, .cluster = hub},
           .rendered = {.objects = std::move(for_hub)}});
    }
    for (const fleet::site::Site& site : expansion_.sites) {
      if (!site.course || !options_.wanted(hub)) continue;
      Outcome<Delivery> delivery = site_delivery(site, expansion_.clusters);
      Visit& visit = visit_for(hub);
      if (delivery.value) visit.deliveries.push_back(std::move(*delivery.value));
      if (!delivery.value) visit.plan.applications.push_back({.key = site.key(), .diagnostics = delivery.diagnostics});
    }
    for (const fleet::ExpandedApplication& one : expansion_.applications) {
      if (one.target && one.rendered.value) {
        if (!options_.wanted(one.target->cluster)) continue;
        visit_for(one.target->cluster)
            .deliveries.push_back({*one.target, *one.rendered.value, one.lineage, on_removal_in(expansion_, one)});
        continue;
      }
      const auto cluster = expansion_.clusters.destination_of(one.object);
      if (cluster && options_.wanted(*cluster)) unknown_.emplace(cluster->id(), one.object);
    }
    if (!has_parents(expansion_)) return;
    for (const fleet::Cluster& cluster : expansion_.clusters.all()) {
      if (options_.wanted(cluster) && !expansion_.awaited_clusters.contains(cluster.name)) visit_for(cluster);
    }
  }

  static Diagnostic missing_context(const Visit& visit) {
    if (visit.deliveries.empty()) {
      return warning_at("no-context", {}, "cluster {} has no kubeconfig context, so nothing is removed from it",
                        visit.plan.cluster);
    }
    const Delivery& first = visit.deliveries.front();
    return error_at(first.target.application.object["spec"].position_of("destination"),
                    "Application {} goes to cluster {}, and no kubeconfig context has that name or server", first.key(),
                    visit.plan.cluster);
  }

  net::Task<> survey(Visit& visit) {
    if (!sessions_.can_reach(visit.cluster)) co_return visit.plan.diagnostics.push_back(missing_context(visit));
    try {
      Session& session = *sessions_.open(visit.cluster);
      net::Scope reading;
      reading.spawn(session.inventory.load());
      const std::string identity = co_await identify(session);
      co_await reading.join();
      visit.plan.identity = identity;
      surveyed_[visit.plan.cluster] = visit.plan.identity;
      visit.records = session.inventory.all();
    } catch (const std::exception& error) {
      report(visit, error);
    }
  }

  static void report(Visit& visit, const std::exception& error) {
    const Diagnostic diagnostic = diagnose_cluster(error, visit.plan.cluster);
    if (std::ranges::count(visit.plan.diagnostics, diagnostic) == 0) visit.plan.diagnostics.push_back(diagnostic);
  }

  /// Under two names, each would take the other's applications for abandoned.
  void merge_aliases() {
    std::map<std::string, Visit*> by_identity;
    // It goes by a name that its applications use.
    for (auto& [name, visit] : visits_) {
      if (!visit.deliveries.empty()) by_identity.try_emplace(visit.plan.identity, &visit);
    }
    for (auto entry = visits_.begin(); entry != visits_.end();) {
      Visit& visit = entry->second;
      Visit* first =
          visit.plan.identity.empty() ? &visit : by_identity.try_emplace(visit.plan.identity, &visit).first->second;
      if (first == &visit) {
        ++entry;
        continue;
      }
      first->names.push_back(entry->first);
      first->plan.aliases.push_back(entry->first);
      first->deliveries.splice(first->deliveries.end(), visit.deliveries);
      entry = visits_.erase(entry);
    }
  }

  void count_removals() {
    for (const fleet::ExpandedApplication& one : expansion_.applications) {
      if (!one.lineage.empty()) ++tallies_[one.lineage.back()].generated;
    }
    for (auto& [name, visit] : visits_) {
      std::set<std::string_view> delivered;
      for (const Delivery& delivery : visit.deliveries) delivered.insert(delivery.key());
      for (const auto& [key, record] : visit.records) {
        if (record.lineage.empty() || fleet::site::find_site(expansion_.sites, key) != nullptr) continue;
        Tally& tally = tallies_[record.lineage.back()];
        ++tally.total;
        if (delivered.contains(key) || !is_abandoned(expansion_, key, record.lineage, visit.names)) continue;
        if (may_be_here(key, visit)) continue;
        visit.abandoned.push_back(key);
        if (!keeps_objects(record)) ++tally.going;
      }
    }
  }

  /// The record may date from before its set came to preserve objects.
  bool keeps_objects(const Record& record) const {
    const auto owner = expansion_.owners.find(record.lineage.back());
    return record.on_removal == OnRemoval::Keep ||
           (owner != expansion_.owners.end() && owner->second.policy.preserve_resources);
  }

  /// An application that was sent to a cluster which the run did not get to see may be here under that other name.
  bool may_be_here(const std::string& key, const Visit& here) const {
    const fleet::ExpandedApplication* application = find_application(expansion_, key);
    if (application == nullptr) return false;
    const auto there = surveyed_.find(std::string(application->target->cluster.id()));
    return there == surveyed_.end() || there->second == here.plan.identity;
  }

  net::Task<> plan(Visit& visit) {
    if (visit.plan.identity.empty()) co_return;
    Session& session = sessions_.at(visit.plan.cluster);
    for (const Delivery& delivery : visit.deliveries) announce(session, delivery);
    for (const std::string& key : visit.abandoned) session.claims.declare(key, {});
    for (const std::string& name : visit.names) {
      for (auto [one, end] = unknown_.equal_range(name); one != end; ++one) declare_unknown(session, one->second);
    }
    if (std::ranges::count(visit.names, fleet::hub_name) > 0) {
      session.hub_namespace = expansion_.clusters.hub_namespace();
      claim_hub_objects(session);
    }

    // All claims come first, so that an object which moves between applications is never taken for deleted.
    std::map<const Delivery*, std::vector<Desired>> declared;
    co_await net::for_each(visit.deliveries, [&](const Delivery& one) { return claim(visit, session, one, declared); });
    net::Scope planning;
    for (auto& [delivery, desired] : declared) {
      const fleet::site::Site* site = fleet::site::find_site(expansion_.sites, delivery->key());
      planning.spawn(add(visit, site != nullptr
                                    ? plan_site(session, *site, expansion_.clusters, *delivery, std::move(desired))
                                    : plan_delivery(session, *delivery, std::move(desired), options_.plan)));
    }
    if (!has_errors(visit.plan.diagnostics)) {
      for (const std::string& key : visit.abandoned)
        planning.spawn(add(visit, remove(session, key, visit.records.at(key))));
    }
    co_await planning.join();
    std::ranges::sort(visit.plan.applications, {}, &ApplicationPlan::key);
    // Each application makes sure of its namespace and of the lock policies, and only the first counts as changing
    // anything.
    std::set<ObjectId> made;
    for (ApplicationPlan& plan : visit.plan.applications) {
      if (!plan.removal) plan.rollout_step = order_.step_of(plan.key);
      if (auto record = visit.records.extract(plan.key)) plan.listed = std::move(record.mapped());
      for (Step& step : plan.steps) {
        if (!step.tracked && step.writes() && !has_errors(plan.diagnostics))
          step.repeated = !made.insert(step.id).second && step.patch.is_null();
      }
    }
  }

  /// A controller stores the hub objects that this run only interprets. They are still wanted.
  void claim_hub_objects(Session& session) const {
    std::vector<ObjectId> ids;
    ids.reserve(expansion_.hub_objects.size());
    for (const Value& object : expansion_.hub_objects) ids.push_back(ObjectId::of(object));
    session.claims.declare("/hub", std::move(ids));
  }

  static net::Task<> claim(Visit& visit, Session& session, const Delivery& delivery,
                           std::map<const Delivery*, std::vector<Desired>>& declared) {
    // This stands if the cluster does not answer for one of its kinds.
    if (!delivery.key().empty()) declare_unknown(session, delivery.target.application.object);
    try {
      Outcome<std::vector<Desired>> desired = co_await declare(session, delivery);
      if (desired.value) {
        declared[&delivery] = std::move(*desired.value);
      } else {
        visit.plan.applications.push_back({.key = delivery.key(), .diagnostics = std::move(desired.diagnostics)});
      }
    } catch (const std::exception& error) {
      report(visit, error);
    }
  }

  static net::Task<> add(Visit& visit, net::Task<ApplicationPlan> planning) {
    try {
      ApplicationPlan plan = co_await planning;
      visit.plan.applications.push_back(std::move(plan));
    } catch (const std::exception& error) {
      report(visit, error);
    }
  }

  net::Task<ApplicationPlan> remove(Session& session, const std::string& key, const Record& record) const {
    if (fleet::site::is_site_key(key)) co_return co_await plan_teardown(session, key);
    ApplicationPlan plan = co_await plan_removal(
        session, key,
        {.never_delete = keeps_objects(record), .confirm_delete = record.on_removal == OnRemoval::Confirm});
    const std::string& parent = record.lineage.back();
    const Tally& tally = tallies_.at(parent);
    const bool is_emptied =
        tally.going > 1 && tally.generated == 0 && fleet::is_set(parent) && expansion_.owners.contains(parent);
    const bool is_held = is_emptied || is_mass_removal(tally.going, tally.total);
    const std::string reason =
        is_held ? fmt::format("{} of the {} Applications of {} would go at once", tally.going, tally.total, parent)
                : possible_new_owner(expansion_, key);
    for (Step& step : plan.steps) {
      if (step.action == Action::Delete && step.hold.empty()) step.hold = reason;
    }
    plan.lineage = record.lineage;
    plan.rollout_step = order_.of_removal(record);
    co_return plan;
  }

  struct Tally {
    size_t going = 0;
    size_t total = 0;
    size_t generated = 0;
  };

  Sessions& sessions_;
  const fleet::Expansion& expansion_;
  FleetOptions options_;
  std::map<std::string, Visit> visits_;
  std::map<std::string, std::string> surveyed_;  ///< identities, by name
  std::map<std::string, Tally> tallies_;
  RemovalOrder order_{expansion_};
  std::multimap<std::string, Value> unknown_;  ///< the Applications that failed, by cluster
};

}  // namespace

void Sessions::use(const fleet::Settings& settings) {
  settings_ = settings;
  for (const auto& [name, session] : sessions_) session->live.use(settings);
}

bool Sessions::can_reach(const fleet::Cluster& cluster) const {
  return cluster.is_hub || config_.find_context(cluster.name, cluster.server) || is_registered_site(cluster);
}

std::shared_ptr<Session> Sessions::open(const fleet::Cluster& cluster) {
  const std::string id(cluster.id());
  if (const auto known = sessions_.find(id); known != sessions_.end()) return known->second;
  const auto context = cluster.is_hub ? hub_context_ : config_.find_context(cluster.name, cluster.server);
  if (!context && !is_registered_site(cluster)) {
    throw Error({}, "no kubeconfig context has the name {} or its server", cluster.name);
  }
  kube::Connection connection = context ? config_.connection(*context) : site_connection(cluster);
  if (!cluster.is_hub) connection.name = id;
  const auto session = std::make_shared<Session>(std::move(connection));
  session->live.lists_once = true;
  session->live.use(settings_);
  if (cluster.is_hub || cluster.secret.is_map())
    session->declared_server = cluster.is_hub ? fleet::hub_server : cluster.server;
  return sessions_[id] = session;
}

net::Task<std::string> identify(Session& session) {
  co_return std::string(uid_of(co_await session.client.get(kube::namespaces().path("", "kube-system"))));
}

const fleet::ExpandedApplication* find_application(const fleet::Expansion& expansion, const std::string& key) {
  const auto key_of = [](const fleet::ExpandedApplication& one) { return fleet::key_of(one.object); };
  const auto found = std::ranges::lower_bound(expansion.applications, key, {}, key_of);
  return found != expansion.applications.end() && key_of(*found) == key ? &*found : nullptr;
}

OnRemoval on_removal_in(const fleet::Expansion& expansion, const fleet::ExpandedApplication& one) {
  OnRemoval policy = on_removal_of(one.target->application);
  if (one.lineage.empty()) return policy;
  const std::string& owner = one.lineage.back();
  if (expansion.owners.at(owner).policy.preserve_resources) return OnRemoval::Keep;
  const auto* parent =
      owner.starts_with("Application/") ? find_application(expansion, owner.substr(owner.find('/') + 1)) : nullptr;
  if (parent == nullptr || !parent->target) return policy;
  const fleet::SyncOptions& options = parent->target->application.options;
  return std::max(policy, options.never_prune     ? OnRemoval::Keep
                          : options.confirm_prune ? OnRemoval::Confirm
                                                  : OnRemoval::Delete);
}

bool is_abandoned(const fleet::Expansion& expansion, const std::string& application,
                  const std::vector<std::string>& lineage, const std::vector<std::string>& cluster_names) {
  // The nearest owner that the run knows decides. Those below it are gone, or they would be known too.
  const auto nearest = std::find_if(lineage.rbegin(), lineage.rend(),
                                    [&](const std::string& name) { return expansion.owners.contains(name); });
  if (nearest == lineage.rend()) return false;
  const fleet::Owner& owner = expansion.owners.at(*nearest);
  const auto is_kept = [&](const std::string& name) { return owner.kept_clusters.contains(name); };
  if (!owner.known || !owner.policy.may_delete || std::ranges::any_of(cluster_names, is_kept)) return false;

  const fleet::ExpandedApplication* current = find_application(expansion, application);
  if (current == nullptr) return true;
  return current->target && current->rendered.value &&
         std::ranges::count(cluster_names, current->target->cluster.id()) == 0;
}

net::Task<std::vector<ClusterPlan>> plan_fleet(Sessions& sessions, const fleet::Expansion& expansion,
                                               std::vector<Value> for_hub, FleetOptions options) {
  sessions.use(expansion.settings);
  co_return co_await FleetPlanner(sessions, expansion, std::move(options)).run(std::move(for_hub));
}

}  // namespace drover::sync
