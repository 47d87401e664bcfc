#include "fleet/clusterinstance/course.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "fleet/clusterinstance/references.hpp"

namespace drover::fleet::site {
namespace {

using namespace std::chrono_literals;
using Fate = Manifest::Fate;
using Phase = Removal::Phase;

/// The assisted installer's answer to the removal annotation. Without it, a deleted host's Node is not drained.
constexpr std::string_view installer_finalizer = "bmac.agent-install.openshift.io/deprovision";
/// Other installers never answer.
constexpr auto installer_patience = 20s;

bool is_annotated(const Value& host) {
  return annotations_of(host).contains(removal_annotation);
}

Phase next_phase(const Value& live_host, bool wants_annotation, Time now) {
  if (is_terminating(live_host)) return Phase::AwaitHost;
  if (!wants_annotation || lists(live_host["metadata"]["finalizers"], installer_finalizer)) return Phase::DeleteHost;
  if (!is_annotated(live_host)) return Phase::Annotate;
  const auto is_recent = [&](const Value& fields) {
    return fields["fieldsV1"]["f:metadata"]["f:annotations"].contains(fmt::format("f:{}", removal_annotation)) &&
           parse_time(fields["time"].text()).value_or(Time()) + installer_patience > now;
  };
  return std::ranges::any_of(live_host["metadata"]["managedFields"].items(), is_recent) ? Phase::AwaitInstaller
                                                                                        : Phase::DeleteHost;
}

/// Without what ties it to the objects that are about to go.
Value copy_to_keep(Value object) {
  const Value metadata = std::exchange(object.edit("metadata"), Value::map());
  for (const std::string_view key : {"annotations", "labels", "name", "namespace"}) {
    if (metadata.contains(key)) object.edit("metadata").set(key, metadata[key]);
  }
  return object;
}

class Navigator {
 public:
  Navigator(const Value& instance, const Value& spec, Lookup& lookup, Time now, Diagnostics& diagnostics)
      : instance_(instance), spec_(spec), lookup_(lookup), now_(now), diagnostics_(diagnostics) {}

  Course run(const Rendering& rendering, const std::optional<Record>& earlier, Stage stage) && {
    if (earlier) record_ = *earlier;
    record_.spec = spec_;
    record_.is_installed = stage == Stage::Installed;
    const Value& generation = spec_["reinstall"]["generation"];
    const bool is_requested =
        generation.is_string() && earlier && generation != earlier->spec["reinstall"]["generation"];
    if (is_requested && stage == Stage::Installed) begin_reinstall(earlier->spec);
    if (record_.is_reinstalling) {
      continue_reinstall(rendering);
    } else {
      deliver(rendering);
      // Forgetting alone is not worth a write.
      if (earlier && earlier->spec != spec_) forget_what_is_gone();
    }
    return std::move(course_);
  }

 private:
  /// Null unless it exists and is this site's.
  Value own(const ObjectId& id) {
    const Value live = lookup_.live(id);
    return labels_of(live)[owned_by_label] == owner_label(instance_) ? live : Value();
  }

  void deliver(const Rendering& rendering) {
    for (const Manifest& manifest : rendering.manifests) {
      if (manifest.fate != Fate::Apply) continue;
      course_.objects.push_back(manifest.object);
      record_.add(manifest, spec_);
      applied_.insert(ObjectId::of(manifest.object));
    }
    for (const Manifest& manifest : rendering.manifests) {
      if (manifest.fate == Fate::Prune && !applied_.contains(ObjectId::of(manifest.object))) prune(manifest);
    }
    std::map<std::string, std::vector<ObjectId>> departed;
    for (const auto& [id, item] : record_.objects) {
      if (item.node.empty() || applied_.contains(id) || find_node(spec_, item.node).is_map()) continue;
      std::vector<ObjectId>& left = departed[item.node];
      if (!lookup_.surroundings.is_live || own(id).is_map()) left.push_back(id);
    }
    const std::vector<std::string_view> named = nodes_to_remove(instance_);
    for (const auto& [node, left] : departed) {
      std::ranges::count(named, node) > 0 ? remove_node(node, left) : report_left_behind(node, left);
    }
  }

  void prune(const Manifest& manifest) {
    const ObjectId id = ObjectId::of(manifest.object);
    const bool of_worker = find_node(spec_, manifest.node)["role"] == "worker";
    const bool is_vital = is_host(id.type) ? !of_worker : is_deployment(id.type) || id.type.kind.ends_with("Install");
    const std::string hold = is_vital && record_.is_installed ? "the cluster cannot run without it" : "";
    if (!is_host(id.type)) {
      course_.doomed[id] = hold;
      return;
    }
    if (of_worker && !is_annotated(manifest.object)) {
      const Value& node = find_node(spec_, manifest.node);
      diagnostics_.push_back(warning_at("site-node-not-drained", node.position_of("pruneManifests"),
                                        "the host {} is pruned, and its Node stays in the cluster", id.name));
      diagnostics_.back().hint = fmt::format("give the BareMetalHost the extra annotation {}", removal_annotation);
    }
    course_.removals.push_back({manifest.node, own(id).is_null() ? Phase::Done : remove_host(manifest.object, hold)});
  }

  Phase remove_host(const Value& host, const std::string& hold) {
    const ObjectId id = ObjectId::of(host);
    const Phase phase = next_phase(own(id), is_annotated(host), now_);
    if (phase < Phase::DeleteHost) course_.objects.push_back(host);
    if (phase >= Phase::DeleteHost) course_.doomed[id] = hold;
    return phase;
  }

  void remove_node(const std::string& node, const std::vector<ObjectId>& left) {
    Phase phase = left.empty() ? Phase::Done : Phase::DeleteRest;
    for (const ObjectId& id : left) {
      const Record::Item& item = record_.objects.at(id);
      if (!item.of_worker) {
        throw Error(annotations_of(instance_).position_of(remove_nodes_annotation),
                    "{} removes only workers, and {} is not one", remove_nodes_annotation, node);
      }
      if (!is_host(id.type)) continue;
      Value host = item.object;
      host.edit("metadata").edit("annotations").set(removal_annotation, "true");
      phase = std::min(phase, remove_host(host, ""));
    }
    // A host needs its InfraEnv to deprovision.
    if (phase == Phase::DeleteRest) {
      for (const ObjectId& id : left) course_.doomed[id] = "";
    }
    course_.removals.push_back({node, phase});
  }

  void report_left_behind(const std::string& node, const std::vector<ObjectId>& left) {
    if (left.empty()) return;
    std::vector<std::string> names;
    names.reserve(left.size());
    for (const ObjectId& id : left) names.push_back(to_string(id));
    diagnostics_.push_back(warning_at("site-left-behind", spec_.position_of("nodes"),
                                      "the node {} has no entry any more, and these are left behind: {}", node,
                                      fmt::join(names, ", ")));
    if (!record_.objects.at(left.front()).of_worker) return;
    const std::vector<std::string_view> named = nodes_to_remove(instance_);
    diagnostics_.back().hint = named.empty() ? fmt::format("to remove them, annotate the ClusterInstance with {}: {}",
                                                           remove_nodes_annotation, node)
                                             : fmt::format("to remove them, add {} to {}, which names only {}", node,
                                                           remove_nodes_annotation, fmt::join(named, ", "));
  }

  void forget_what_is_gone() {
    std::erase_if(record_.objects, [&](const auto& entry) {
      return lookup_.surroundings.is_live && !applied_.contains(entry.first) && own(entry.first).is_null();
    });
  }

  void begin_reinstall(const Value& accepted) {
    const Value& request = spec_["reinstall"];
    course_.reinstall = Reinstall::Begin;
    record_.is_installed = false;
    record_.is_reinstalling = true;
    record_.generations.push_back(request["generation"].string());
    record_.reinstall_changes = changed_fields(accepted, spec_);

    // The installers make these Secrets their own, so they would go with the installers' objects.
    std::map<ObjectId, Value> kept;
    for (const Reference& reference : references_of(spec_, namespace_of(instance_))) {
      const Value live = reference.id.type.kind == "Secret" ? lookup_.live(reference.id) : Value();
      if (live.is_map()) kept[reference.id] = live;
    }
    const Value& mode = request["preservationMode"];
    bool has_identity = false;
    for (const char* kind : {"ConfigMap", "Secret"}) {
      const Value labelled =
          mode == "None" ? Value() : lookup_.live({{"", kind}, std::string(namespace_of(instance_))});
      for (const Value& object : labelled.items()) {
        const bool is_identity = labels_of(object)[preserve_label] == "cluster-identity";
        has_identity = has_identity || is_identity;
        if (is_identity || mode == "All") kept[ObjectId::of(object)] = object;
      }
    }
    if (mode == "ClusterIdentity" && !has_identity && lookup_.surroundings.is_live) {
      throw Error(mode.position(), "no Secret or ConfigMap in the namespace {} has the label {}: cluster-identity",
                  namespace_of(instance_), preserve_label);
    }
    for (const auto& [id, object] : kept) record_.preserved.push_back(copy_to_keep(object));
  }

  void continue_reinstall(const Rendering& rendering) {
    // Nothing would make these again.
    std::set<ObjectId> suppressed;
    for (const Manifest& manifest : rendering.manifests) {
      if (manifest.fate == Fate::Suppress) suppressed.insert(ObjectId::of(manifest.object));
    }
    bool is_clear = true;
    for (const auto& [id, item] : record_.objects) {
      if (outlives_reinstall(id.type) || suppressed.contains(id)) continue;
      course_.doomed[id] = "";
      is_clear = own(id).is_null() && is_clear;
    }
    if (course_.reinstall == Reinstall::Begin) return;
    // One that the garbage collector has yet to take would look as if it needed no restoring.
    for (const Value& object : record_.preserved) {
      const Value live = lookup_.live(ObjectId::of(object));
      const auto is_going = [&](const Value& owner) {
        return course_.doomed.contains({GroupKind::of(owner), std::string(namespace_of(live)), owner["name"].string()});
      };
      const auto owners = live["metadata"]["ownerReferences"].items();
      if (is_terminating(live) || (!owners.empty() && std::ranges::all_of(owners, is_going))) is_clear = false;
    }
    course_.reinstall = is_clear ? Reinstall::Restore : Reinstall::Delete;
    if (!is_clear) return;
    course_.restored = std::exchange(record_.preserved, {});
    record_.is_reinstalling = false;
  }

  const Value& instance_;
  const Value& spec_;
  Lookup& lookup_;
  Time now_;
  Diagnostics& diagnostics_;
  Course course_;
  Record& record_ = course_.record;
  std::set<ObjectId> applied_;
};

}  // namespace

std::string to_string(const Removal& removal) {
  constexpr std::array<std::string_view, 6> phases{"annotating its host",
                                                   "waiting for the installer to see its host's annotation",
                                                   "deleting its host",
                                                   "waiting while its host deprovisions",
                                                   "its host is gone, and its other objects are being deleted",
                                                   "removed"};
  return fmt::format("{}: {}", removal.node, phases.at(static_cast<size_t>(removal.phase)));
}

std::string Course::unfinished() const {
  if (reinstall == Reinstall::Restore) return "reinstall: restoring the preserved data";
  if (reinstall != Reinstall::None) return "reinstall: deleting the installers' objects";
  std::vector<std::string> phases;
  for (const Removal& removal : removals) {
    if (removal.phase != Phase::Done) phases.push_back(to_string(removal));
  }
  return fmt::format("{}", fmt::join(phases, "; "));
}

Course choose_course(const Value& instance, const Value& spec, const Rendering& rendering,
                     const std::optional<Record>& earlier, Stage stage, Lookup& lookup, Time now,
                     Diagnostics& diagnostics) {
  return Navigator(instance, spec, lookup, now, diagnostics).run(rendering, earlier, stage);
}

}  // namespace drover::fleet::site
