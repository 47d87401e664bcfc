#include "fleet/clusterinstance/sites.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "fleet/clusterinstance/spec.hpp"

namespace drover::fleet::site {
namespace {

/// A site that `apply` made has no stored ClusterInstance, and its machines are taken all the same.
void add_recorded(Identifiers& identifiers, std::span<const Member* const> instances, Answers& answers,
                  const AskHub& ask_hub) {
  if (!answers.contains(Record::id_for_all())) answers.merge(ask_hub({Record::id_for_all()}));
  std::set<ObjectId> given;
  for (const Member* member : instances) given.insert(Record::id_for(member->object));
  for (const Value& secret : answers.at(Record::id_for_all()).items()) {
    const ObjectId id = ObjectId::of(secret);
    answers.try_emplace(id, secret);
    if (given.contains(id)) continue;
    // A damaged one is its own site's error.
    const auto record = attempt({}, [&](Diagnostics&) { return Record::from_secret(secret); });
    if (record.value)
      identifiers.set(replace_all(labels_of(secret)[owned_by_label].text(), "_", "/"), record.value->spec);
  }
}

}  // namespace

Sites survey_sites(std::span<const Member* const> instances, const HubObjects& context, Surroundings& surroundings,
                   const AskHub& ask_hub, Time now) {
  Identifiers identifiers;
  if (ask_hub) add_recorded(identifiers, instances, surroundings.answers, ask_hub);
  for (const Value& stored : context.all(HubKind::ClusterInstance)) identifiers.set(key_of(stored), stored["spec"]);
  for (const Member* member : instances) {
    identifiers.set(key_of(member->object), member->object["spec"]);
    surroundings.site_namespaces.emplace(namespace_of(member->object));
  }
  surroundings.is_live = static_cast<bool>(ask_hub);
  Surveyor surveyor(surroundings, identifiers, now);

  Sites sites{.all = std::vector<Site>(instances.size())};
  std::vector<size_t> undecided(instances.size());
  std::iota(undecided.begin(), undecided.end(), 0);
  while (!undecided.empty()) {
    Questions questions;
    for (const size_t index : undecided) {
      const Value& instance = instances[index]->object;
      const Value* stored = context.find(HubKind::ClusterInstance, namespace_of(instance), name_of(instance));
      Site& site = sites.all[index] = surveyor.survey(instance, stored == nullptr ? Value() : *stored);
      site.lineage = instances[index]->lineage;
      questions.insert(site.questions.begin(), site.questions.end());
    }
    std::erase_if(undecided, [&](size_t index) { return sites.all[index].questions.empty(); });
    if (!questions.empty()) surroundings.answers.merge(ask_hub(questions));
  }
  sites.not_checked = surveyor.not_checked();
  return sites;
}

Value managed_cluster_of(const Site& site, const HubObjects& context) {
  if (!site.course) return {};
  const auto is_cluster = [](const Value& object) { return is_managed_cluster(GroupKind::of(object)); };
  const auto rendered = std::ranges::find_if(site.course->objects, is_cluster);
  if (rendered == site.course->objects.end()) return {};
  const Value* live = context.find(HubKind::ManagedCluster, "", name_of(*rendered));
  if (live == nullptr) return *rendered;

  const ObjectId id = ObjectId::of(*rendered);
  const Value earlier =
      site.accepted && site.accepted->objects.contains(id) ? site.accepted->objects.at(id).object : Value();
  Value merged = *live;
  for (const std::string_view section : {"labels", "annotations"}) {
    Value& values = merged.edit("metadata").edit(section);
    const Value& wanted = (*rendered)["metadata"][section];
    for (const Entry& entry : earlier["metadata"][section].entries()) {
      if (!wanted.contains(entry.key.text())) values.erase(entry.key.text());
    }
    for (const Entry& entry : wanted.entries()) {
      if (entry.value != "auto-detect" || !values.contains(entry.key.text())) values.set(entry);
    }
  }
  return merged;
}

std::vector<Value> rendered_objects(std::span<const Site> sites) {
  std::vector<Value> objects;
  for (const Site& site : sites) {
    if (!site.rendering) continue;
    for (const Manifest& manifest : site.rendering->manifests) {
      if (manifest.fate == Manifest::Fate::Apply) objects.push_back(manifest.object);
    }
  }
  return objects;
}

}  // namespace drover::fleet::site
