#include "fleet/expand.hpp"

#include <algorithm>
#include <thread>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "fleet/blind_render.hpp"
#include "fleet/causes.hpp"
#include "fleet/clusterinstance/site_expansion.hpp"
#include "fleet/dependencies.hpp"
#include "fleet/gitops_cluster.hpp"
#include "fleet/holds.hpp"
#include "fleet/own_annotations.hpp"
#include "object/identity.hpp"
#include "schema/schema.hpp"
#include "value/json.hpp"

namespace drover::fleet {
namespace {

/// A round finds one more level. Objects that keep changing each other stop here.
constexpr size_t max_rounds = 2 * max_nesting;

/// A file rarely gives what the hub's controllers write, and placing without it would deselect the cluster.
Value with_live_state(Value object, const Value* live) {
  if (live == nullptr) return object;
  if (!object.contains("status") && live->contains("status")) object.set("status", (*live)["status"]);
  const Value& taints = (*live)["spec"]["taints"];
  if (!object["spec"].contains("taints") && !taints.empty()) object.edit("spec").set("taints", taints);
  if (hub_kind(object) != HubKind::ManagedCluster) return object;
  for (const std::string_view key : {"vendor", "cloud"}) {
    const bool is_detected =
        labels_of(object)[key] == "auto-detect" || (key == "vendor" && !labels_of(object).contains(key));
    if (is_detected && labels_of(*live).contains(key))
      object.edit("metadata").edit("labels").set(key, labels_of(*live)[key]);
  }
  return object;
}

Members members_of(const HubObjects& given, std::string_view ns) {
  Members members;
  for (const HubType& type : hub_types()) {
    for (const Value& object : given.all(type.id)) {
      const Value placed = with_default_namespace(object, ns);
      members[owner_name(placed)] = {placed};
    }
  }
  return members;
}

/// An Application's objects, divided.
struct Yield {
  Value application;
  std::vector<Value> projects;  ///< those that it was checked against, if it goes to the hub
  Outcome<render::Rendered> rendered;
  std::optional<std::vector<Value>> blind;  ///< as in HubRender
  std::vector<Value> hub_objects;
};

/// Moves the hub objects aside. Secrets and ConfigMaps go both ways.
void interpret(Yield& yield, const Target& target, std::string_view hub_namespace) {
  const std::string_view destination = target.application.destination_namespace;
  for (const Value& object : yield.blind ? *yield.blind : yield.rendered.value->objects) {
    const std::optional<HubKind> kind = hub_kind(object);
    if (!kind) continue;
    const Value placed = with_default_namespace(object, destination.empty() ? hub_namespace : destination);
    // The sync never sees these, so the project's rules are applied here.
    refuse_own_annotations(placed);
    target.project.check_object(placed, type_of(*kind).namespaced, target.cluster);
    if (!is_built_in(*kind) || namespace_of(placed) == hub_namespace) yield.hub_objects.push_back(placed);
  }
  if (!yield.rendered.value) return;
  render::Rendered& rendered = *yield.rendered.value;
  if (std::erase_if(rendered.objects, is_interpreted) > 0) rendered.digest = digest_of(Value::list(rendered.objects));
}

class Expander {
 public:
  Expander(const HubObjects& given, HubObjects context, source::Repositories& repositories, render::Renderer& renderer,
           const ExpandOptions& options)
      : given_(given.others()),
        context_(std::move(context)),
        repositories_(repositories),
        renderer_(renderer),
        options_(options),
        family_(members_of(given, options.hub_namespace)) {
    for (const Value& set : context_.all(HubKind::ApplicationSet)) {
      context_.erase(HubKind::ApplicationSet, namespace_of(set), name_of(set));
    }
  }

  // Only what goes to the hub can change the tree, so the rest is rendered once, when the tree is complete.
  Expansion run() && {
    for (size_t round = 1;; ++round) {
      settle_members();
      list_applications();
      if (round == max_rounds || applications_.size() > max_applications) return give_up();
      if (!family_.regrow(render_for_hub()) && !sites_are_stale_) return finish();
    }
  }

 private:
  struct Listed {
    Member member;
    Outcome<Target> target;

    bool goes_to_hub() const { return target.value && target.value->cluster.is_hub; }
  };

  void settle_members() {
    hub_ = context_;
    for (const auto& [name, member] : family_.members()) {
      const Value& object = member.object;
      const HubKind kind = *hub_kind(object);
      if (kind == HubKind::Application) continue;
      hub_.put(with_live_state(object, context_.find(kind, namespace_of(object), name_of(object))));
    }
    settle_sites();
    use_credentials();
    gitops_clusters_ = import_clusters(hub_, options_.hub_namespace, options_.now);
    clusters_ = Clusters(hub_, options_.hub_namespace, Undeclared::Accept);
    answering_.give(others_for_hub());
    const std::vector<SettledPlacement> placements = decide_placements(hub_, options_.now);
    do {
      settled_ = settle(hub_, clusters_, repositories_, placements, answering_.answers());
    } while (answering_.answer(settled_.sets));
  }

  std::vector<Value> others_for_hub() const {
    std::vector<Value> objects = given_;
    for (const auto& [key, yield] : yields_) {
      if (!yield.blind && !yield.rendered.value) continue;
      std::ranges::copy(yield.blind ? *yield.blind : yield.rendered.value->objects, std::back_inserter(objects));
    }
    return objects;
  }

  /// What the Applications bring is that of the round before.
  void settle_sites() {
    const auto add_inputs = [this](site::Surroundings& surroundings) {
      for (const Value& object : given_) surroundings.add_input(object, options_.hub_namespace);
      for (const auto& [key, listed] : applications_) {
        if (!listed.goes_to_hub() || !yields_.contains(key) || !yields_.at(key).rendered.value) continue;
        for (const Value& object : yields_.at(key).rendered.value->objects) {
          surroundings.add_input(object, listed.target.value->application.destination_namespace);
        }
      }
    };
    const auto find_target = [this](const std::string& key) {
      return applications_.contains(key) ? &applications_.at(key).target.value : nullptr;
    };
    site_expansion_.settle(family_.members(), {add_inputs, find_target}, hub_);
  }

  void await_sites(Expansion& expansion, Causes& causes) const {
    expansion.awaited_clusters = site_expansion_.awaited_clusters(clusters_);
    const size_t waiting = std::ranges::count_if(applications_, [&](const auto& entry) {
      const std::optional<Target>& target = entry.second.target.value;
      return target && expansion.awaited_clusters.contains(target->cluster.name);
    });
    if (waiting == 0) return;
    causes.add({warning_at("site-not-registered", {}, "{} left out, for sites that are not registered yet",
                           count_of(waiting, "Application"))});
  }

  void use_credentials() {
    std::vector<Value> credentials = credentials_in(hub_, options_.hub_namespace);
    if (credentials == credentials_) return;
    credentials_ = std::move(credentials);
    credential_warnings_ = repositories_.set_credentials(credentials_);
    std::erase_if(yields_, [](const auto& entry) { return !entry.second.rendered.value; });
  }

  void list_applications() {
    applications_.clear();
    clashes_.clear();
    clashing_owners_.clear();
    for (const auto& [name, member] : family_.members()) {
      if (hub_kind(member.object) == HubKind::Application && !is_terminating(member.object)) {
        applications_[key_of(member.object)] = {member};
      }
    }
    for (const SettledSet& set : settled_.sets) {
      if (!set.applications.value) continue;
      const Lineage lineage = family_.members().at(owner_name(set.set)).line_below();
      for (const Value& application : *set.applications.value) add_generated({application, lineage}, set);
    }
    Admission admission(hub_, clusters_, {.allow_missing_project = true});
    for (auto& [key, listed] : applications_) listed.target = admission.admit(listed.member.object);
  }

  void add_generated(Member generated, const SettledSet& set) {
    const auto [known, added] = applications_.try_emplace(key_of(generated.object));
    Member& other = known->second.member;
    // An export of a hub holds both a set and the Applications that it made.
    if (added || owning_set(other.object) == name_of(set.set)) {
      other = std::move(generated);
      return;
    }
    clashes_.push_back(two_owners(generated.object, other.object));
    clashing_owners_.insert(generated.lineage.back());
    if (!other.lineage.empty()) clashing_owners_.insert(other.lineage.back());
    applications_.erase(known);
  }

  /// A parent's children are checked against their projects too.
  std::vector<Value> projects_for(const Target& target) const {
    if (!target.cluster.is_hub || target.project.allows_everything()) return {};
    return hub_.all(HubKind::AppProject, options_.hub_namespace);
  }

  Yield render(const Target& target) {
    Yield yield{target.application.object, projects_for(target)};
    try {
      const render::Request request = request_for(target, options_);
      if (!target.cluster.is_hub) {
        yield.rendered = renderer_.render(request);
        return yield;
      }
      HubRender result = render_for_interpretation(request, [this](const render::Request& one) {
        return options_.render_for_hub ? options_.render_for_hub(one) : renderer_.render(one);
      });
      yield.rendered = std::move(result.rendered);
      yield.blind = std::move(result.blind);
      if (yield.rendered.value || yield.blind) interpret(yield, target, options_.hub_namespace);
    } catch (const std::exception& problem) {
      yield.rendered.diagnostics.push_back(diagnose(problem, position_of_name(yield.application)));
      yield.rendered.value.reset();
      yield.hub_objects.clear();
    }
    return yield;
  }

  void render_all(std::span<const Listed* const> wanted) {
    std::vector<Yield> fresh(wanted.size());
    // More threads than cores, because a render may wait for a fetch or a cluster.
    const size_t threads = std::max(8U, std::thread::hardware_concurrency());
    in_parallel(wanted.size(), threads, [&](size_t i) { fresh[i] = render(*wanted[i]->target.value); });
    for (Yield& yield : fresh) {
      Yield& slot = yields_[key_of(yield.application)];
      slot = std::move(yield);
    }
  }

  std::vector<Brood> render_for_hub() {
    std::vector<const Listed*> stale;
    for (const auto& [key, listed] : applications_) {
      if (!listed.goes_to_hub()) continue;
      const auto known = yields_.find(key);
      const bool current = known != yields_.end() && known->second.application == listed.member.object &&
                           known->second.projects == projects_for(*listed.target.value);
      if (!current) stale.push_back(&listed);
    }
    render_all(stale);
    sites_are_stale_ = !stale.empty() && !sites_.all.empty();
    std::vector<Brood> broods;
    for (const auto& [key, listed] : applications_) {
      if (listed.goes_to_hub()) broods.push_back({&listed.member, yields_.at(key).hub_objects});
    }
    return broods;
  }

  /// Clusters that a run reaches without having been told what they are like. Not choosing one is then no decision.
  struct Unseen {
    std::set<std::string> by_anything;
    std::set<std::string> by_placements;
  };

  Unseen unseen_clusters(const Expansion& expansion) const {
    Unseen unseen;
    for (const ExpandedApplication& one : expansion.applications) {
      if (!one.target || one.target->cluster.is_declared() || one.target->cluster.is_hub) continue;
      unseen.by_anything.insert(one.target->cluster.name);
    }
    for (const Cluster& cluster : clusters_.all()) unseen.by_placements.emplace(cluster.id());
    for (const Cluster& cluster : clusters_.all()) {
      if (cluster.managed_cluster.is_map()) unseen.by_placements.erase(std::string(cluster.id()));
    }
    // One that cannot be rendered may well be chosen once it can.
    for (const site::Site& site : sites_.all) {
      if (!site.course) unseen.by_anything.emplace(site.cluster_name());
    }
    return unseen;
  }

  Expansion give_up() {
    clashes_.push_back({.message = fmt::format("the Applications do not settle within {} rounds and {} Applications",
                                               max_rounds, max_applications)});
    applications_.clear();
    Expansion expansion = finish();
    for (auto& [name, owner] : expansion.owners) owner.known = false;
    return expansion;
  }

  Expansion finish() {
    Expansion expansion{.hub_objects = settled_objects()};
    Causes causes;
    await_sites(expansion, causes);
    expansion.settings = Settings::in(hub_, options_.hub_namespace);
    if (family_.members().contains(fmt::format("ConfigMap/{}/{}", options_.hub_namespace, settings_name))) {
      causes.add(expansion.settings.diagnostics());
    }
    std::vector<const Listed*> wanted;
    for (const auto& [key, listed] : applications_) {
      if (listed.goes_to_hub()) continue;
      yields_.erase(key);
      if (!listed.target.value || expansion.awaited_clusters.contains(listed.target.value->cluster.name)) continue;
      if (!options_.wanted || options_.wanted(listed.target.value->cluster)) wanted.push_back(&listed);
    }
    render_all(wanted);

    bool inputs_complete = check_inputs(causes);
    for (const SettledSet& set : settled_.sets) causes.add(set.applications.diagnostics);
    for (const site::Site& site : sites_.all) causes.add(site.diagnostics);
    causes.add(sites_.not_checked);
    causes.add(family_.diagnostics());
    causes.add(clashes_);
    for (auto& [key, listed] : applications_) append(listed.target.diagnostics, check_annotations(listed));
    for (auto& [key, listed] : applications_) {
      const bool may_yield = !listed.target.value || listed.goes_to_hub();
      ExpandedApplication& application = expansion.applications.emplace_back(
          ExpandedApplication{listed.member.object, listed.member.lineage, std::move(listed.target.value),
                              std::move(yields_[key].rendered)});
      append(application.rendered.diagnostics, listed.target.diagnostics);
      causes.add(application.rendered.diagnostics, application.object);
      const std::string name = owner_name(application.object);
      const bool known = (!may_yield || application.rendered.value) && is_complete(name);
      expansion.owners[name] = {application.lineage, known};
      // What it failed to yield may have been a cluster or a binding. A set's own Applications seldom yield those.
      if (!known && !std::ranges::any_of(application.lineage, is_set)) inputs_complete = false;
    }
    const Unseen unseen = unseen_clusters(expansion);
    for (SettledSet& set : settled_.sets) {
      if (set.reads_clusters) set.kept_clusters.insert(unseen.by_anything.begin(), unseen.by_anything.end());
      if (set.reads_decisions) set.kept_clusters.insert(unseen.by_placements.begin(), unseen.by_placements.end());
      const std::string name = owner_name(set.set);
      const bool known = set.applications.value && is_complete(name) && (inputs_complete || !set.reads_clusters);
      expansion.owners[name] = {family_.members().at(name).lineage,
                                known,
                                std::move(set.kept_clusters),
                                set.policy,
                                std::move(set.rollout),
                                std::move(set.sources)};
    }
    expansion.diagnostics = std::move(causes).take();
    expansion.clusters = std::move(clusters_);
    expansion.hub = std::move(hub_);
    expansion.sites = std::move(sites_.all);
    return expansion;
  }

  Diagnostics check_annotations(const Listed& listed) const {
    const auto neighbour = [](const Listed& one) {
      return Neighbour{one.member.object, std::string(one.target.value ? one.target.value->cluster.id() : "")};
    };
    const Value& application = listed.member.object;
    Diagnostics problems = check_hold(application);
    append(problems, check_dependencies(neighbour(listed), [&](const std::string& key) {
             return applications_.contains(key) ? std::optional(neighbour(applications_.at(key))) : std::nullopt;
           }));
    if (!problems.empty()) return problems;
    for (const std::string& key : dependencies_of(application)) {
      if (applications_.contains(key)) continue;
      problems.push_back(
          warning_at("undeclared-dependency", annotations_of(application).position_of(depends_on_annotation),
                     "nothing here declares the Application \"{}\", so it must be on the cluster already", key));
    }
    return problems;
  }

  bool is_complete(const std::string& owner) const {
    return !family_.is_incomplete(owner) && !clashing_owners_.contains(owner);
  }

  /// Reports on the objects that are neither Applications nor sets. False if the clusters may be misdescribed.
  bool check_inputs(Causes& causes) const {
    bool sound = true;
    for (const auto& [name, member] : family_.members()) {
      const HubKind kind = *hub_kind(member.object);
      if (kind != HubKind::Application) causes.add(check_hold(member.object));
      if (kind == HubKind::AppProject) {
        causes.add(attempt({}, [&](Diagnostics& found) { return Project::parse(member.object, found); }).diagnostics);
        continue;
      }
      if (kind == HubKind::Application || kind == HubKind::ApplicationSet || kind == HubKind::Placement) continue;
      if (kind == HubKind::ClusterInstance) continue;
      const Diagnostics errors = schema::validate(member.object);
      causes.add(errors);
      if (!errors.empty() && kind != HubKind::GitOpsCluster) sound = false;
    }
    for (const SettledGitOpsCluster& one : gitops_clusters_) {
      if (family_.members().contains(owner_name(one.object))) causes.add(one.warnings);
    }
    causes.add(clusters_.diagnostics());
    causes.add(credential_warnings_);
    for (const SettledPlacement& placement : settled_.placements) {
      if (family_.members().contains(owner_name(placement.placement))) causes.add(placement.diagnostics);
    }
    return sound;
  }

  std::vector<Value> settled_objects() const {
    HubObjects settled;
    for (const auto& [name, member] : family_.members()) {
      if (hub_kind(member.object) != HubKind::PlacementDecision) settled.put(site::without_credentials(member.object));
    }
    for (const SettledPlacement& placement : settled_.placements) {
      if (!family_.members().contains(owner_name(placement.placement))) continue;
      settled.put(placement.placement);
      for (const Value& decision : placement.decisions) settled.put(decision);
    }
    for (const auto& [key, listed] : applications_) settled.put(listed.member.object);

    std::vector<Value> objects;
    for (const HubType& type : hub_types()) {
      if (!is_built_in(type.id)) std::ranges::move(settled.all(type.id), std::back_inserter(objects));
    }
    return objects;
  }

  const std::vector<Value>& given_;
  HubObjects context_;
  source::Repositories& repositories_;
  render::Renderer& renderer_;
  const ExpandOptions& options_;
  Answering answering_{options_.read_hub};
  Family family_;
  std::vector<Value> credentials_;
  Diagnostics credential_warnings_;
  std::map<std::string, Yield> yields_;  ///< by the Application's key
  site::SiteExpansion site_expansion_{context_, options_.ask_hub, options_.now};

  // The rest is the latest round's.
  site::Sites& sites_ = site_expansion_.sites;
  bool sites_are_stale_ = false;
  HubObjects hub_;
  Clusters clusters_;
  std::vector<SettledGitOpsCluster> gitops_clusters_;
  Settled settled_;
  std::map<std::string, Listed> applications_;  ///< by key
  Diagnostics clashes_;
  std::set<std::string> clashing_owners_;
};

}  // namespace

render::Request request_for(const Target& target) {
  return {.application = target.application.object,
          .permits_repository = [project = target.project](std::string_view url) {
            return project.allows_repository(url);
          }};
}

render::Request request_for(const Target& target, const ExpandOptions& options) {
  render::Request request = request_for(target);
  if (options.prepare) options.prepare(target, request);
  return request;
}

Expansion expand(const HubObjects& given, const HubObjects& context, source::Repositories& repositories,
                 render::Renderer& renderer, const ExpandOptions& options) {
  return Expander(given, context, repositories, renderer, options).run();
}

}  // namespace drover::fleet
