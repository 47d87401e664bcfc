#include "check/inspection.hpp"

#include <algorithm>
#include <map>
#include <thread>
#include <tuple>

#include "base/parallel.hpp"
#include "check/references.hpp"
#include "fleet/causes.hpp"
#include "fleet/sync_annotations.hpp"
#include "schema/built_in.hpp"
#include "value/json.hpp"

namespace drover::check {
namespace {

/// What matters of a render to its neighbours. Applications that share a render share this.
struct Contents {
  struct Object {
    const Value* value;
    const schema::Kind* built_in;
  };

  std::vector<Object> applied;
  Definitions crds;
  std::set<GroupKind> custom_kinds;
  Diagnostics refusals;

  static Contents of(const std::vector<Value>& objects) {
    Contents contents{.crds = definitions_among(objects)};
    for (const Value& object : objects) {
      if (fleet::is_never_applied(object)) continue;
      const schema::Kind* built_in = schema::find_built_in(object["apiVersion"].text(), kind_of(object));
      contents.applied.push_back({&object, built_in});
      if (built_in == nullptr) contents.custom_kinds.insert(GroupKind::of(object));
      try {
        fleet::require_syncable(object);
      } catch (const Error& error) {
        contents.refusals.push_back(diagnose(error, object.position()));
      }
    }
    return contents;
  }
};

/// An Application's objects, or a PATH's.
struct Subject {
  const render::Rendered* rendered;
  const fleet::Cluster* cluster;
  fleet::ExpandedApplication* application = nullptr;
  const Given* given = nullptr;
  const Contents* contents = nullptr;
  Definitions crds;  ///< of its custom kinds
  const Findings* findings = nullptr;
  Diagnostics diagnostics;

  Value sync_options() const {
    return application == nullptr ? Value() : application->object["spec"]["syncPolicy"]["syncOptions"];
  }
  /// Equal for renders that are one, and not merely alike: those have other lines.
  std::pair<const void*, Digest> render_identity() const {
    return {rendered->objects.front().identity(), rendered->digest};
  }
};

class FleetInspector {
 public:
  FleetInspector(fleet::Expansion& expansion, render::Renderer& renderer, const fleet::ExpandOptions& expand_options,
                 const InspectionOptions& options)
      : expansion_(expansion),
        renderer_(renderer),
        expand_options_(expand_options),
        options_(options),
        given_crds_(definitions_among(options.crds)) {}

  Inspection run(std::span<const Given> given) {
    list_subjects(given);
    for (Subject& subject : subjects_) survey(subject);
    each(subjects_, [&](Subject& subject) { find_definitions(subject); });
    find_faults();
    each(subjects_, [&](Subject& subject) { judge(subject); });
    if (options_.stands_in_for_sync) check_owners();
    return conclude();
  }

 private:
  /// More threads than cores, because a step may wait for a cluster.
  template <class Subjects, class Step>
  void each(Subjects& subjects, Step step) const {
    in_parallel(subjects.size(), std::max(4U, std::thread::hardware_concurrency()), [&](size_t index) {
      Subject& subject = subjects[index];
      try {
        step(subject);
      } catch (const std::exception& problem) {
        subject.diagnostics.push_back(diagnose(problem));
      }
    });
  }

  void list_subjects(std::span<const Given> given) {
    for (const Given& path : given) {
      if (!path.rendered.objects.empty())
        subjects_.push_back({&path.rendered, expansion_.clusters.named(fleet::hub_name), nullptr, &path});
    }
    // Before a sync, a dry run of each site takes the place of this.
    if (options_.stands_in_for_sync) sites_.rendered.objects = fleet::site::rendered_objects(expansion_.sites);
    if (!sites_.rendered.objects.empty())
      subjects_.push_back({&sites_.rendered, expansion_.clusters.named(fleet::hub_name), nullptr, &sites_});
    for (fleet::ExpandedApplication& one : expansion_.applications) {
      if (one.target && one.rendered.value && !one.rendered.value->objects.empty())
        subjects_.push_back({&*one.rendered.value, &one.target->cluster, &one});
    }
  }

  void survey(Subject& subject) {
    const auto [known, added] = contents_.try_emplace(subject.render_identity());
    if (added) known->second = Contents::of(subject.rendered->objects);
    subject.contents = &known->second;
    if (!subject.contents->crds.empty()) definers_[subject.cluster->id()].push_back(subject.contents);
  }

  Value definition_for(const Subject& subject, const GroupKind& kind) const {
    if (subject.contents->crds.contains(kind)) return subject.contents->crds.at(kind);
    if (const auto neighbours = definers_.find(subject.cluster->id()); neighbours != definers_.end()) {
      for (const Contents* other : neighbours->second) {
        if (other->crds.contains(kind)) return other->crds.at(kind);
      }
    }
    if (given_crds_.contains(kind)) return given_crds_.at(kind);
    return options_.ask_cluster ? options_.ask_cluster(*subject.cluster, kind) : Value();
  }

  void find_definitions(Subject& subject) const {
    for (const GroupKind& kind : subject.contents->custom_kinds) subject.crds[kind] = definition_for(subject, kind);
  }

  render::Request request_for(const Subject& subject) const {
    return fleet::request_for(
        subject.application != nullptr ? *subject.application->target : fleet::Target{.cluster = *subject.cluster},
        expand_options_);
  }

  /// Once for each render and what it is checked against.
  void find_faults() {
    std::vector<std::reference_wrapper<Subject>> firsts;
    std::map<const Subject*, Findings*> to_fill;
    for (Subject& subject : subjects_) {
      std::vector<const void*> crds;
      for (const auto& [kind, crd] : subject.crds) crds.push_back(crd.identity());
      const Value options = subject.sync_options();
      const auto [known, added] = findings_.try_emplace(
          {subject.contents, std::move(crds), options.empty() ? "" : to_json(options), subject.cluster->is_hub});
      subject.findings = &known->second;
      if (added) to_fill[&firsts.emplace_back(subject).get()] = &known->second;
    }
    each(firsts, [&](Subject& subject) {
      const Render render = [&](bool traced) {
        return (subject.given != nullptr ? subject.given->render : render_of(renderer_, request_for(subject)))(traced);
      };
      const Standard standard{[&](const GroupKind& kind) { return subject.crds[kind]; }, subject.sync_options(),
                              subject.cluster->is_hub};
      Findings& findings = *to_fill.at(&subject);
      try {
        findings = inspect_render(*subject.rendered, render, standard, custom_kinds_, subject.cluster->is_hub);
      } catch (const std::exception& problem) {
        findings.all.push_back({diagnose(problem)});
      }
    });
  }

  void judge(Subject& subject) const {
    append(subject.diagnostics, subject.findings->in_version([&] { return kube_version_for(request_for(subject)); }));
  }

  /// Empty for a kind that neither Kubernetes nor a known CRD defines.
  static std::optional<bool> is_namespaced(const Subject& subject, const Contents::Object& object) {
    if (object.built_in != nullptr) return object.built_in->namespaced;
    const auto crd = subject.crds.find(GroupKind::of(*object.value));
    if (crd == subject.crds.end() || crd->second.is_null()) return std::nullopt;
    return crd->second["spec"]["scope"] != "Cluster";
  }

  static void check_placing(Subject& subject, const Value& object, bool namespaced, std::string_view ns) try {
    const fleet::Target& target = *subject.application->target;
    if (namespaced && ns.empty()) throw Error(fleet::lacks_namespace(object));
    if (target.project.allows_everything()) return;
    Value placed = object;
    if (namespaced && namespace_of(object).empty()) placed.edit("metadata").set("namespace", ns);
    target.project.check_object(placed, namespaced, target.cluster);
  } catch (const Error& error) {
    subject.diagnostics.push_back(diagnose(error, object.position()));
  }

  void check_owners() {
    std::map<std::string_view, std::vector<Subject*>> by_cluster;
    for (Subject& subject : subjects_) {
      if (subject.application != nullptr) by_cluster[subject.cluster->id()].push_back(&subject);
    }
    std::vector<const std::vector<Subject*>*> clusters;
    clusters.reserve(by_cluster.size());
    for (const auto& [name, subjects] : by_cluster) clusters.push_back(&subjects);
    in_parallel(clusters.size(), std::thread::hardware_concurrency(),
                [&](size_t index) { check_owners_among(*clusters[index]); });
  }

  static void check_owners_among(const std::vector<Subject*>& subjects) {
    using Name = std::tuple<std::string_view, std::string_view, std::string_view, std::string_view>;
    std::map<Name, std::pair<const Subject*, const Value*>> owners;
    for (Subject* subject : subjects) {
      for (const Diagnostic& refusal : subject->contents->refusals) {
        const auto is_there = [&](const Diagnostic& other) { return other.location == refusal.location; };
        if (std::ranges::none_of(subject->diagnostics, is_there)) subject->diagnostics.push_back(refusal);
      }
      for (const Contents::Object& applied : subject->contents->applied) {
        const Value& object = *applied.value;
        const std::optional<bool> namespaced = is_namespaced(*subject, applied);
        std::string_view ns = namespaced == false ? "" : namespace_of(object);
        if (ns.empty() && namespaced != false) ns = subject->application->target->application.destination_namespace;
        if (namespaced) check_placing(*subject, object, *namespaced, ns);
        const auto [first, added] =
            owners.try_emplace({name_of(object), ns, kind_of(object), group_of(object)}, subject, &object);
        if (!added && !name_of(object).empty())
          subject->diagnostics.push_back(two_owners(object, *first->second.first, *first->second.second, subject));
      }
    }
  }

  static Diagnostic two_owners(const Value& object, const Subject& owner, const Value& other, const Subject* subject) {
    const std::string problem =
        &owner == subject ? "is declared twice"
                          : fmt::format("also belongs to the Application \"{}\"", name_of(owner.application->object));
    Diagnostic error = diagnostic_at(fleet::position_of_name(object),
                                     fmt::format("{} \"{}\" {}", kind_of(object), name_of(object), problem),
                                     Severity::Error, "two-owners");
    const Location elsewhere = locate(fleet::position_of_name(other));
    if (elsewhere != error.location) error.trace.push_back({elsewhere, "the other declaration"});
    // One declaration that a set reaches twice is not wrong in itself: it is the generator that yields too much.
    const fleet::Lineage& lineage = owner.application->lineage;
    if (&owner != subject && object.identity() == other.identity() && !lineage.empty() &&
        fleet::is_set(lineage.back()) && lineage == subject->application->lineage) {
      error.severity = Severity::Warning;
      error.hint = "their set generates both for one destination, and a sync will refuse the second";
    }
    return error;
  }

  Inspection conclude() {
    Inspection inspection;
    fleet::Causes causes;
    for (const auto& [key, findings] : findings_)
      inspection.undescribed.insert(findings.undescribed.begin(), findings.undescribed.end());
    for (const Subject& subject : subjects_) {
      inspection.objects += subject.rendered->objects.size();
      if (subject.application == nullptr) {
        causes.add(subject.diagnostics);
        inspection.given_is_sound = inspection.given_is_sound && !has_errors(subject.diagnostics);
        continue;
      }
      causes.add(subject.diagnostics, subject.application->object);
      append(subject.application->rendered.diagnostics, subject.diagnostics);
    }
    append(expansion_.diagnostics, std::move(causes).take());
    if (options_.stands_in_for_sync) append(expansion_.diagnostics, check_references(expansion_));
    return inspection;
  }

  fleet::Expansion& expansion_;
  render::Renderer& renderer_;
  const fleet::ExpandOptions& expand_options_;
  const InspectionOptions& options_;
  Definitions given_crds_;
  schema::CustomKinds custom_kinds_;
  Given sites_;
  std::vector<Subject> subjects_;
  std::map<std::pair<const void*, Digest>, Contents> contents_;
  std::map<std::string_view, std::vector<const Contents*>> definers_;  ///< by cluster
  std::map<std::tuple<const Contents*, std::vector<const void*>, std::string, bool>, Findings> findings_;
};

}  // namespace

Inspection inspect(fleet::Expansion& expansion, std::span<const Given> given, render::Renderer& renderer,
                   const fleet::ExpandOptions& expand_options, const InspectionOptions& options) {
  return FleetInspector(expansion, renderer, expand_options, options).run(given);
}

void stop_faulty_applications(fleet::Expansion& expansion) {
  std::set<std::string> parents;
  bool fleet_is_in_doubt = false;
  for (fleet::ExpandedApplication& one : expansion.applications) {
    if (!one.rendered.value || !has_errors(one.rendered.diagnostics)) continue;
    one.rendered.value.reset();
    if (!one.target->cluster.is_hub) continue;
    parents.insert(fleet::owner_name(one.object));
    // What it yields may be a cluster or a Placement. A set's own Applications seldom yield those.
    fleet_is_in_doubt = fleet_is_in_doubt || std::ranges::none_of(one.lineage, fleet::is_set);
  }
  const auto is_below = [&](const fleet::Lineage& lineage) {
    return std::ranges::any_of(lineage, [&](const std::string& owner) { return parents.contains(owner); });
  };
  for (fleet::ExpandedApplication& one : expansion.applications) {
    if (is_below(one.lineage)) one.rendered.value.reset();
  }
  for (fleet::site::Site& site : expansion.sites) {
    if (is_below(site.lineage)) site.course.reset();
  }
  for (auto& [name, owner] : expansion.owners) {
    if (parents.contains(name) || is_below(owner.lineage) || (fleet_is_in_doubt && fleet::is_set(name)))
      owner.known = false;
  }
}

}  // namespace drover::check
