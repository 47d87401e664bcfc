#include "hub/finding.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/argo_extras.hpp"
#include "fleet/gitops_cluster.hpp"
#include "fleet/settings.hpp"

namespace drover::hub {
namespace {

using fleet::HubKind;
using review::Verb;

/// Argo CD stores an Application through Go's types, which leave out or fill in what is empty.
Value without_empty(const Value& value) {
  Value result;
  for (const Value& item : value.items()) result.push_back(without_empty(item));
  for (const auto& [key, member] : value.entries()) {
    const Value rest = key == "valuesObject" || (key == "enabled" && member.is_bool()) ? member : without_empty(member);
    if (!rest.is_null() || (key == "automated" && member.is_map())) result.set(key.text(), rest);
  }
  const bool says_something = value.boolean() || value.number() != 0 || !value.text().empty();
  return says_something ? value : result;
}

/// What a set decides of an Application. Others add labels and annotations, so only the generated ones count.
Value decided_part(const Value& application, const Value& generated) {
  Value part = Value::map({{"spec", application["spec"]}});
  for (const std::string_view section : {"annotations", "labels"}) {
    for (const Entry& entry : generated["metadata"][section].entries())
      part.edit("metadata").edit(section).set(entry.key.text(), application["metadata"][section][entry.key.text()]);
  }
  for (const Value& finalizer : application["metadata"]["finalizers"].items()) {
    if (fleet::is_cascade_finalizer(finalizer)) part.edit("metadata").edit("finalizers").push_back(finalizer);
  }
  return without_empty(part);
}

std::set<std::string> clusters_in(std::span<const Value> decisions, const std::string& placement) {
  std::set<std::string> names;
  for (const Value& decision : decisions) {
    if (fleet::placement_key_of(decision) != placement) continue;
    for (const Value& chosen : decision["status"]["decisions"].items()) names.insert(chosen["clusterName"].string());
  }
  return names;
}

}  // namespace

void Finding::add(const Diagnostics& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) {
    std::vector<std::string>& list = diagnostic.severity == Severity::Error ? obstacles : remarks;
    const std::string text = to_string(diagnostic);
    if (!is_silenced(diagnostic) && std::ranges::count(list, text) == 0) list.push_back(text);
  }
}

std::string Finding::summary() const {
  if (!obstacles.empty()) return fmt::format("cannot be taken: {}", fmt::join(obstacles, "; "));
  if (changes.empty()) return "same";
  constexpr size_t most_named = 5;
  constexpr std::array verbs{"delete", "replace", "update", "create", "run"};
  std::vector<std::string> named;
  for (const review::Change& change : std::span(changes).first(std::min(changes.size(), most_named))) {
    std::string text = fmt::format("{} {}", verbs.at(static_cast<size_t>(change.verb)), to_string(change.id));
    if (change.verb == Verb::Update && !change.fields.empty())
      text += fmt::format(" ({}{})", change.fields.front().path, change.fields.size() > 1 ? " and more" : "");
    named.push_back(std::move(text));
  }
  if (changes.size() > most_named) named.push_back(fmt::format("and {} more", changes.size() - most_named));
  return fmt::format("would change: {}", fmt::join(named, ", "));
}

std::string_view to_string(Finding::Verdict verdict) {
  constexpr std::array<std::string_view, 3> words{"same", "differs", "refused"};
  return words.at(static_cast<size_t>(verdict));
}

Value to_value(const Finding& finding) {
  Value changes = Value::list();
  for (const review::Change& change : finding.changes) changes.push_back(review::to_value(change));
  return Value::map({{"changes", changes},
                     {"kind", finding.kind},
                     {"name", finding.key},
                     {"obstacles", to_list(finding.obstacles)},
                     {"remarks", to_list(finding.remarks)},
                     {"verdict", to_string(finding.verdict())}});
}

Finding examine_set(const fleet::SettledSet& set, const fleet::HubObjects& hub, const fleet::Clusters& clusters) {
  Finding finding{"ApplicationSet", fleet::key_of(set.set)};
  finding.add(set.applications.diagnostics);
  if (!set.applications.value) return finding;
  const auto add = [&](Verb verb, const Value& application, std::vector<sync::FieldChange> fields) {
    finding.changes.push_back({.cluster = std::string(fleet::hub_name),
                               .verb = verb,
                               .id = ObjectId::of(application),
                               .fields = std::move(fields),
                               .note = fmt::format("by ApplicationSet {}", name_of(set.set))});
  };
  std::set<std::string_view> names;
  for (const Value& generated : *set.applications.value) {
    names.insert(name_of(generated));
    const Value* stored = hub.find(HubKind::Application, namespace_of(generated), name_of(generated));
    if (stored == nullptr) add(Verb::Create, generated, review::declared_fields(generated));
    if (stored == nullptr || !set.policy.may_update) continue;
    const Value wanted = set.ignored.keep(generated, *stored);
    auto fields = sync::diff(decided_part(*stored, wanted), decided_part(wanted, wanted));
    if (!fields.empty()) add(Verb::Update, generated, std::move(fields));
  }
  for (const Value& stored : hub.all(HubKind::Application, namespace_of(set.set))) {
    if (fleet::owning_set(stored) != name_of(set.set) || names.contains(name_of(stored))) continue;
    const bool is_kept = set.kept_clusters.contains(clusters.destination_id(stored));
    if (set.policy.may_delete && !is_kept && !is_terminating(stored)) add(Verb::Delete, stored, {});
  }
  return finding;
}

Finding examine_placement(const fleet::SettledPlacement& placement, const fleet::HubObjects& hub) {
  Finding finding{"Placement", fleet::key_of(placement.placement)};
  finding.add(placement.diagnostics);
  const std::set<std::string> before =
      clusters_in(hub.all(HubKind::PlacementDecision, namespace_of(placement.placement)), finding.key);
  const std::set<std::string> after = clusters_in(placement.decisions, finding.key);
  if (before == after) return finding;
  review::Change& change = finding.changes.emplace_back(review::Change{
      .cluster = std::string(fleet::hub_name), .verb = Verb::Update, .id = ObjectId::of(placement.placement)});
  for (const std::string& name : before) {
    if (!after.contains(name)) change.fields.push_back({"decisions." + name, Value("chosen"), std::nullopt});
  }
  for (const std::string& name : after) {
    if (!before.contains(name)) change.fields.push_back({"decisions." + name, std::nullopt, Value("chosen")});
  }
  return finding;
}

Finding examine_settings(const fleet::HubObjects& hub, const fleet::Clusters& clusters) {
  const std::string& ns = clusters.hub_namespace();
  Finding finding{"Settings", ns};
  finding.add(fleet::Settings::in(hub, ns).diagnostics());
  for (const Value& config_map : hub.all(HubKind::ConfigMap, ns)) finding.add(fleet::check_argo_parameters(config_map));
  finding.add(clusters.diagnostics());
  const size_t from_acm = std::ranges::count_if(clusters.all(), [](const fleet::Cluster& cluster) {
    return labels_of(cluster.secret).contains(fleet::imported_label) &&
           !annotations_of(cluster.secret).contains(fleet::account_annotation);
  });
  if (from_acm > 0) {
    finding.remarks.push_back(fmt::format("ACM has made {}, whose tokens are rotated only for as long as it runs",
                                          count_of(from_acm, "cluster Secret")));
  }
  return finding;
}

}  // namespace drover::hub
