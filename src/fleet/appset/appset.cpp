#include "fleet/appset/appset.hpp"

#include <algorithm>
#include <unordered_map>

#include "fleet/application.hpp"
#include "fleet/appset/generators.hpp"
#include "fleet/appset/parameters.hpp"
#include "fleet/unimplemented.hpp"
#include "object/identity.hpp"
#include "schema/schema.hpp"
#include "value/patch.hpp"

namespace drover::fleet {
namespace appset {
namespace {

std::map<std::string, DecisionSnapshot> snapshot_decisions(const HubObjects& hub, std::string_view ns,
                                                           std::span<const SettledPlacement> placements) {
  std::map<std::string, DecisionSnapshot> snapshots;
  for (const Value& decision : hub.all(HubKind::PlacementDecision, ns)) {
    snapshots[placement_key_of(decision)].decisions.push_back(decision);
  }
  for (const SettledPlacement& settled : placements) {
    if (namespace_of(settled.placement) == ns) snapshots[key_of(settled.placement)] = {settled.decisions, &settled};
  }
  return snapshots;
}

SetPolicy policy_of(const Value& set) {
  const Value& policy = set["spec"]["syncPolicy"];
  const std::string_view sync = policy["applicationsSync"].text();
  return {.may_update = sync != "create-only" && sync != "create-delete",
          .may_delete = sync != "create-only" && sync != "create-update",
          .preserve_resources = policy["preserveResourcesOnDeletion"].boolean()};
}

void check_supported(const Value& spec, Diagnostics& diagnostics) {
  refuse_fields(spec, {"ignoreApplicationDifferences"}, diagnostics);
  for (const std::string_view key : {"type", "deletionOrder"}) {
    const std::string_view choice = spec["strategy"][key].text();
    if (choice.empty() || choice == "AllAtOnce") continue;
    diagnostics.push_back(error_at(spec["strategy"].position_of(key), "the strategy {} is not implemented", choice));
  }
}

Value apply_patch(const Value& application, const Value& text) {
  const Value patch = parse_embedded(text.string(), text.position());
  if (patch.is_null()) return application;
  if (!patch.is_map()) throw Error(text.position(), "templatePatch must give a map, not {}", describe(patch.kind()));
  // Of an Application's lists, only the finalizers are joined.
  static const MergeRule finalizers{.merges_items = true};
  static const MergeRule metadata{.members = {{"finalizers", &finalizers}}};
  static const MergeRule whole{.members = {{"metadata", &metadata}}};
  const auto rule_for = [](const Value& object) { return kind_of(object) == "Application" ? &whole : nullptr; };
  Value patched = strategic_merge(application, patch, {.rule_for = rule_for});
  // A patch is text that parameters can steer, so it may choose neither the kind nor the project.
  for (const std::string_view key : {"apiVersion", "kind"}) patched.set(key, application[key]);
  patched.edit("spec").set(*application["spec"].find_entry("project"));
  return patched;
}

Value make_application(Generation& generation, const Value& pattern, const Value& row) {
  const Value& set = generation.result.set;
  Value application = generation.templating.fill(pattern, row);
  application.set("apiVersion", set["apiVersion"]);
  application.set("kind", "Application");
  // Argo CD adds no finalizer for a row without parameters.
  if (!generation.result.policy.preserve_resources && application["metadata"]["finalizers"].empty() && !row.empty()) {
    application.edit("metadata").set("finalizers", Value::list({cascade_finalizer}));
  }
  if (const Value& patch = set["spec"]["templatePatch"]; patch.is_string()) {
    application = apply_patch(application, generation.templating.fill_patch(patch, row));
  }
  application.edit("metadata").set("namespace", set["metadata"]["namespace"]);
  if (const Diagnostics errors = schema::validate(application); !errors.empty()) throw Error(errors.front());
  return application;
}

std::vector<Value> generate_applications(const Inputs& inputs, SettledSet& result, Diagnostics& diagnostics) {
  const Value& spec = result.set["spec"];
  diagnostics = schema::validate(result.set);
  check_supported(spec, diagnostics);
  if (has_errors(diagnostics)) return {};

  Templating templating(spec, diagnostics);
  Generation generation{inputs, templating, result};
  std::map<std::string, Value> by_name;
  for (const Value& entry : spec["generators"].items()) {
    for (const std::string_view kind : kinds_in(entry)) {
      const Value& own = entry[kind]["template"];
      const Value pattern = own.is_null() ? spec["template"] : overlay(spec["template"], own, Overlay::NonEmpty);
      for (const Value& row : generate(generation, entry, kind)) {
        const Value application = make_application(generation, pattern, row);
        if (!by_name.emplace(name_of(application), application).second) {
          throw Error(position_of_name(application), "the set generates the Application \"{}\" twice",
                      name_of(application));
        }
        if (by_name.size() > max_applications) {
          throw Error(entry.position(), "the set generates more than {} Applications", max_applications);
        }
      }
    }
  }
  std::vector<Value> applications;
  applications.reserve(by_name.size());
  for (auto& [name, application] : by_name) applications.push_back(std::move(application));
  return applications;
}

/// Makes each set unknown that yields a name which another set yields too, or still owns, unless it is the owner.
void refuse_shared_names(std::vector<SettledSet>& sets, const HubObjects& hub) {
  struct Claim {
    SettledSet* set;
    const Value* application;
  };
  std::unordered_map<std::string, Claim> claims;
  std::set<std::string> unknown_sets;
  for (const SettledSet& set : sets) {
    if (!set.applications.value) unknown_sets.insert(key_of(set.set));
  }
  const auto owner_of = [&](const Value& application) {
    const Value* stored = hub.find(HubKind::Application, namespace_of(application), name_of(application));
    return stored == nullptr ? "" : owning_set(*stored);
  };
  // One error for each set is enough: its other names nearly always clash for the same reason.
  const auto refuse = [&](const Claim& claim, std::string_view rival, Position rival_position) {
    Diagnostics& diagnostics = claim.set->applications.diagnostics;
    if (owner_of(*claim.application) == name_of(claim.set->set) || has_errors(diagnostics)) return;
    diagnostics.push_back(error_at(position_of_name(*claim.application),
                                   "the ApplicationSet \"{}\" also generates the Application \"{}\"", rival,
                                   name_of(*claim.application)));
    if (rival_position) diagnostics.back().trace.push_back({locate(rival_position), "it is also generated here"});
  };

  for (SettledSet& set : sets) {
    if (!set.applications.value) continue;
    for (const Value& application : *set.applications.value) {
      const Claim claim{&set, &application};
      if (const auto [first, added] = claims.emplace(key_of(application), claim); !added) {
        refuse(claim, name_of(first->second.set->set), position_of_name(*first->second.application));
        refuse(first->second, name_of(set.set), position_of_name(application));
      }
      const std::string_view owner = owner_of(application);
      if (!owner.empty() && unknown_sets.contains(fmt::format("{}/{}", namespace_of(application), owner))) {
        refuse(claim, owner, {});
      }
    }
  }
  for (SettledSet& set : sets) {
    if (has_errors(set.applications.diagnostics)) set.applications.value.reset();
  }
}

}  // namespace
}  // namespace appset

std::vector<SettledSet> generate_sets(const HubObjects& hub, const Clusters& clusters,
                                      std::span<const SettledPlacement> placements,
                                      source::Repositories& repositories) {
  const appset::Inputs inputs{hub, clusters, repositories,
                              appset::snapshot_decisions(hub, clusters.hub_namespace(), placements)};
  std::vector<SettledSet> sets;
  for (const Value& set : hub.all(HubKind::ApplicationSet)) {
    if (is_terminating(set)) continue;
    SettledSet& result = sets.emplace_back(SettledSet{.set = set, .policy = appset::policy_of(set)});
    result.applications = attempt(position_of_name(set), [&](Diagnostics& diagnostics) {
      return appset::generate_applications(inputs, result, diagnostics);
    });
  }
  appset::refuse_shared_names(sets, hub);
  return sets;
}

}  // namespace drover::fleet
