#include "review/site_changes.hpp"

#include <algorithm>

#include "sync/desired.hpp"

namespace drover::review {
namespace {

namespace site = fleet::site;
using Fate = site::Manifest::Fate;
using Manifests = std::map<ObjectId, const site::Manifest*>;

Manifests manifests_of(const site::Site* site, Fate fate) {
  Manifests manifests;
  if (site == nullptr || !site->rendering) return manifests;
  for (const site::Manifest& manifest : site->rendering->manifests) {
    if (manifest.fate == fate) manifests[ObjectId::of(manifest.object)] = &manifest;
  }
  return manifests;
}

Change change_to(const site::Site& site, Verb verb, const ObjectId& id) {
  return {.cluster = std::string(fleet::hub_name), .application = site.key(), .verb = verb, .id = id};
}

void compare_site(const site::Site* before, const site::Site& after, Report& report) {
  const Manifests earlier = manifests_of(before, Fate::Apply);
  const Value& generation = after.instance["spec"]["reinstall"]["generation"];
  const bool reinstalls =
      before != nullptr && generation.is_string() && generation != before->instance["spec"]["reinstall"]["generation"];
  const Manifests applied = manifests_of(&after, Fate::Apply);
  for (const auto& [id, manifest] : applied) {
    const Value object = sync::normalize(manifest->object, false);
    const bool is_new = !earlier.contains(id);
    Change change = change_to(after, is_new ? Verb::Create : Verb::Update, id);
    change.fields =
        is_new ? declared_fields(object) : sync::diff(sync::normalize(earlier.at(id)->object, false), object);
    if (reinstalls && !is_new && !site::outlives_reinstall(id.type)) {
      change.verb = Verb::Replace;
      change.note = "a reinstall erases the cluster";
    }
    if (!change.fields.empty() || change.destroys()) report.changes.push_back(std::move(change));
  }
  const Manifests pruned = manifests_of(&after, Fate::Prune);
  const std::vector<std::string_view> removed = site::nodes_to_remove(after.instance);
  Manifests existing = manifests_of(before, Fate::Suppress);
  existing.insert(earlier.begin(), earlier.end());
  for (const auto& [id, manifest] : existing) {
    if (applied.contains(id)) continue;
    if (pruned.contains(id) || std::ranges::count(removed, manifest->node) > 0) {
      report.changes.push_back(change_to(after, Verb::Delete, id));
    }
  }
}

}  // namespace

void add_site_changes(const Revision& base, const Revision& head, Report& report, Diagnostics& diagnostics) {
  for (const site::Site& after : head.expansion.sites) {
    const site::Site* before = site::find_site(base.expansion.sites, after.key());
    const Diagnostics verdict = before == nullptr ? Diagnostics() : site::judge_change(*before, after);
    append(diagnostics, verdict);
    if (after.course && !has_errors(verdict)) compare_site(before, after, report);
  }
  for (const site::Site& before : base.expansion.sites) {
    if (!head.complete || site::find_site(head.expansion.sites, before.key()) != nullptr) continue;
    if (!sync::is_abandoned(head.expansion, before.key(), before.lineage, {})) continue;
    for (const auto& [id, manifest] : manifests_of(&before, Fate::Apply)) {
      report.changes.emplace_back(change_to(before, Verb::Delete, id)).note = "deleting a site tears its cluster down";
    }
  }
}

}  // namespace drover::review
