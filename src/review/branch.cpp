#include "review/branch.hpp"

#include <algorithm>

#include "render/kustomize/kinds.hpp"
#include "review/site_changes.hpp"
#include "sync/guards.hpp"
#include "sync/pruner.hpp"
#include "sync/replacement.hpp"
#include "sync/yielded_fields.hpp"

namespace drover::review {
namespace {

using Expanded = fleet::ExpandedApplication;

struct Declared {
  Value object;                     ///< null for one that syncs skip
  const Expanded* owner = nullptr;  ///< null for one that was given for the hub
  Value hook;                       ///< in place of `object`
};

using Objects = std::map<ObjectId, Declared>;

/// What the applications that differ have on one cluster.
struct Sides {
  Objects before;
  Objects after;
};

bool is_known(const Expanded* one) {
  return one != nullptr && one->target && one->rendered.value;
}

std::string cluster_of(const Expanded& one) {
  return std::string(one.target->cluster.id());
}

std::string key_of(const Expanded* one) {
  return one == nullptr ? "" : one->target->application.key;
}

std::string losses_with(const GroupKind& type) {
  if (type.is("", "Namespace")) return "takes along all that is in it";
  if (kube::is_definition(type)) return "takes along all objects of its kind";
  return sync::holds_data(type) ? "takes its data along" : "";
}

class Comparison {
 public:
  Comparison(const Revision& base, const Revision& head, const std::function<bool(const fleet::Cluster&)>& wanted)
      : base_(base), head_(head), wanted_(wanted) {}

  Outcome<Report> run() {
    learn_scopes(base_.expansion);
    learn_scopes(head_.expansion);
    for (const Expanded& one : head_.expansion.applications) add_current(one);
    for (const Expanded& one : base_.expansion.applications) add_former(one);
    if (wanted_(*head_.expansion.clusters.named(fleet::hub_name))) {
      Sides& hub = clusters_[std::string(fleet::hub_name)];
      collect(base_.for_hub, nullptr, hub.before);
      collect(head_.for_hub, nullptr, hub.after);
      add_site_changes(base_, head_, report_, diagnostics_);
    }
    for (const auto& [cluster, sides] : clusters_) {
      for (const auto& [id, after] : sides.after) {
        const auto before = sides.before.find(id);
        add_write(cluster, id, before == sides.before.end() ? Declared() : before->second, after);
      }
      for (const auto& [id, before] : sides.before) {
        if (!sides.after.contains(id)) add_deletion(cluster, id, before);
      }
    }
    add_hooks();
    report_.failed_clusters.assign(failed_.begin(), failed_.end());
    return {std::move(report_), std::move(diagnostics_)};
  }

 private:
  void learn_scopes(const fleet::Expansion& expansion) {
    for (const Expanded& one : expansion.applications) {
      if (!is_known(&one)) continue;
      for (const Value& object : one.rendered.value->objects) {
        if (kind_of(object) != "CustomResourceDefinition") continue;
        const kube::Resource resource = kube::Resource::defined_by(object, "");
        if (!resource.namespaced) cluster_wide_.insert(resource.type);
      }
    }
  }

  void collect(std::span<const Value> objects, const Expanded* owner, Objects& into) {
    const std::string& home =
        owner == nullptr ? head_.expansion.clusters.hub_namespace() : owner->target->application.destination_namespace;
    const bool is_current = owner == nullptr ? objects.data() == head_.for_hub.data() : owner == find(head_, *owner);
    const bool locked = owner != nullptr && owner->target->application.options.locked;
    for (const Value& rendered : objects) {
      ObjectId id = sync::declared_id(rendered);
      if (id.ns.empty()) id.ns = home;
      if (cluster_wide_.contains(id.type) || kinds_.is_cluster_scoped(rendered["apiVersion"].text(), id.type.kind))
        id.ns.clear();
      const Outcome<Value> object = attempt(rendered.position(), [&](Diagnostics&) {
        Value sent = sync::is_skipped(rendered) ? Value() : sync::normalize(rendered, locked);
        if (sent.is_map()) sent.edit("metadata").set("namespace", id.ns);
        return sent;
      });
      if (is_current) append(diagnostics_, object.diagnostics);
      const bool is_hook = !fleet::hook_phases_of(rendered).empty();
      into[id] = {is_hook ? Value() : object.value.value_or(Value()), owner,
                  is_hook ? object.value.value_or(Value()) : Value()};
    }
  }

  static const Expanded* find(const Revision& revision, const Expanded& one) {
    return sync::find_application(revision.expansion, fleet::key_of(one.object));
  }

  static bool is_unchanged(const Expanded* before, const Expanded* after) {
    return is_known(before) && is_known(after) && cluster_of(*before) == cluster_of(*after) &&
           before->target->application.destination_namespace == after->target->application.destination_namespace &&
           before->target->application.options.locked == after->target->application.options.locked &&
           before->rendered.value->objects == after->rendered.value->objects;
  }

  void add_current(const Expanded& one) {
    if (!one.target || !wanted_(one.target->cluster)) return;
    destinations_.insert(cluster_of(one));
    if (!one.rendered.value) return void(failed_.insert(cluster_of(one)));
    const Expanded* before = find(base_, one);
    if (is_unchanged(before, &one)) return;
    collect(one.rendered.value->objects, &one, clusters_[cluster_of(one)].after);
    if (before == nullptr || (before->target && cluster_of(*before) != cluster_of(one))) {
      report_.moves.push_back({Move::Kind::Arrives, cluster_of(one), key_of(&one)});
    }
  }

  /// No run visits a cluster that the branch takes out of the files, unless a destination still names it.
  bool is_forgotten(const fleet::Cluster& cluster) const {
    const std::string id(cluster.id());
    return cluster.is_declared() && head_.expansion.clusters.named(id) == nullptr && !destinations_.contains(id);
  }

  void add_former(const Expanded& one) {
    if (!one.target || !wanted_(one.target->cluster)) return;
    const Expanded* after = find(head_, one);
    const bool stays = after != nullptr && (!after->target || cluster_of(*after) == cluster_of(one));
    if (is_unchanged(&one, after) || (stays && !is_known(after))) return;
    if (one.rendered.value) collect(one.rendered.value->objects, &one, clusters_[cluster_of(one)].before);
    if (stays) return;

    const auto is_unknown = [&](const std::string& name) {
      const auto owner = head_.expansion.owners.find(name);
      return owner != head_.expansion.owners.end() && !owner->second.known;
    };
    if (!head_.complete || std::ranges::any_of(one.lineage, is_unknown)) return;
    const auto owner = head_.expansion.owners.find(one.lineage.empty() ? "" : one.lineage.back());
    const bool is_preserved = owner != head_.expansion.owners.end() && owner->second.policy.preserve_resources;
    const bool deletes = !is_preserved && !is_forgotten(one.target->cluster) &&
                         sync::is_abandoned(head_.expansion, key_of(&one), one.lineage, {cluster_of(one)}) &&
                         sync::on_removal_in(base_.expansion, one) != sync::OnRemoval::Keep;
    if (deletes) removed_.insert(&one);
    report_.moves.push_back({deletes ? Move::Kind::Leaves : Move::Kind::LeavesObjects, cluster_of(one), key_of(&one)});
  }

  void add_write(const std::string& cluster, const ObjectId& id, const Declared& before, const Declared& after) {
    if (after.object.is_null()) return;
    Change change{.cluster = cluster, .application = key_of(after.owner), .id = id};
    if (before.object.is_null()) {
      const Expanded* former = after.owner == nullptr ? nullptr : find(base_, *after.owner);
      if (former != nullptr && !is_known(former)) {
        change.verb = Verb::Update;
        change.note = "unknown at the base; shown whole";
      }
      change.fields = declared_fields(after.object);
      return report_.changes.push_back(std::move(change));
    }
    const auto ignored = after.owner == nullptr ? std::vector<std::string>()
                                                : sync::IgnoreRules(after.owner->target->application,
                                                                    head_.expansion.settings, after.object)
                                                      .pointers(after.object, before.object);
    change.fields = sync::diff(before.object, sync::with_fields_of(after.object, before.object, ignored));
    change.forced_by = sync::known_immutable(before.object, change.fields);
    change.verb = change.forced_by.empty() ? Verb::Update : Verb::Replace;
    if (change.destroys()) change.note = losses_with(id.type);
    if (before.owner != nullptr && key_of(before.owner) != change.application) {
      change.note +=
          fmt::format("{}handed over by Application {}", change.note.empty() ? "" : "; ", key_of(before.owner));
    }
    if (!change.fields.empty() || !change.note.empty()) report_.changes.push_back(std::move(change));
  }

  void add_deletion(const std::string& cluster, const ObjectId& id, const Declared& before) {
    if (before.owner == nullptr || before.object.is_null()) return;
    const Expanded* after = find(head_, *before.owner);
    const bool removal = removed_.contains(before.owner);
    if (!removal && (!is_known(after) || cluster_of(*after) != cluster)) return;
    if (sync::is_protected(before.object, (removal ? before.owner : after)->target->application.options, removal))
      return;
    report_.changes.push_back({.cluster = cluster,
                               .application = key_of(before.owner),
                               .verb = Verb::Delete,
                               .id = id,
                               .note = losses_with(id.type)});
  }

  /// Hooks run along with any change to their application's objects.
  void add_hooks() {
    std::set<std::pair<std::string, std::string>> changing;
    for (const Change& change : report_.changes) changing.emplace(change.cluster, change.application);
    for (const auto& [cluster, sides] : clusters_) {
      for (const bool removal : {false, true}) {
        for (const auto& [id, one] : removal ? sides.before : sides.after) {
          if (!changing.contains({cluster, key_of(one.owner)}) || removed_.contains(one.owner) != removal) continue;
          for (const fleet::HookPhase phase : fleet::hook_phases_of(one.hook)) {
            if ((phase >= fleet::HookPhase::PreDelete) == removal)
              report_.changes.push_back(hook_change(cluster, key_of(one.owner), id, phase, fleet::wave_of(one.hook)));
          }
        }
      }
    }
  }

  const Revision& base_;
  const Revision& head_;
  const std::function<bool(const fleet::Cluster&)>& wanted_;
  render::kustomize::Kinds kinds_;
  std::set<GroupKind> cluster_wide_;
  std::map<std::string, Sides> clusters_;
  std::set<const Expanded*> removed_;   ///< those of the base whose objects go with them
  std::set<std::string> destinations_;  ///< the clusters that the branch delivers to
  std::set<std::string> failed_;
  Report report_;
  Diagnostics diagnostics_;
};

}  // namespace

Outcome<Report> compare(const Revision& base, const Revision& head,
                        const std::function<bool(const fleet::Cluster&)>& wanted) {
  return Comparison(base, head, wanted).run();
}

}  // namespace drover::review
