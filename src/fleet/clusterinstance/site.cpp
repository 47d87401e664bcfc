#include "fleet/clusterinstance/site.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "fleet/clusterinstance/status.hpp"
#include "schema/schema.hpp"
#include "value/json.hpp"

namespace drover::fleet::site {
namespace {

constexpr std::string_view operators_spec = "clusterinstance.siteconfig.open-cluster-management.io/last-observed-spec";

Record record_of(const Value& spec, const std::optional<Rendering>& rendering) {
  Record record{.spec = spec};
  if (!rendering) return record;
  for (const Manifest& manifest : rendering->manifests) {
    if (manifest.fate != Manifest::Fate::Prune) record.add(manifest, spec);
  }
  return record;
}

void observe(Site& site, Lookup& lookup) {
  if (!site.accepted) return;
  site.deployment = lookup.live(site.accepted->deployment());
  site.stage = site.accepted->is_reinstalling ? Stage::Reinstalling
               : site.accepted->is_installed  ? Stage::Installed
                                              : stage_of(site.deployment);
  const Value& secret = site.deployment["spec"]["clusterMetadata"]["adminKubeconfigSecretRef"]["name"];
  if (site.stage == Stage::Installed && !secret.text().empty()) {
    site.kubeconfig = lookup.live(secret_id(namespace_of(site.deployment), secret.text()));
  }
}

Diagnostics refusals_for(const Site& site, const Value& spec, bool has_own_record, bool is_live) {
  if (!site.accepted) {
    if (!is_live || !spec.contains("reinstall")) return {};
    return {error_at(spec.position_of("reinstall"), "a site that was never installed cannot be reinstalled")};
  }
  // Only what the inventory lists can be deleted.
  if (is_live && !has_own_record && spec["reinstall"] != site.accepted->spec["reinstall"]) {
    return {error_at(spec.position_of("reinstall"), "reinstall cannot change until drover has taken the site over")};
  }
  return refusals(site.accepted->spec, spec, site.stage, site.accepted->generations);
}

/// Makes warnings of the refusals that may concern the very error that `before` has.
void soften_mends(const Site& before, Diagnostics& refused) {
  static const RE2 of_reference(R"(\S*(Ref|Refs|bmcCredentialsName) .*)");
  for (Diagnostic& one : refused) {
    if (before.is_sound && !RE2::FullMatch(one.message, of_reference)) continue;
    Diagnostic warning = warning_at("site-may-be-refused", {}, "{}, if it was ever applied", one.message);
    warning.location = one.location;
    one = std::move(warning);
  }
}

}  // namespace

void Site::enforce(const std::optional<Target>& parent) {
  static const std::set<std::string_view> installers{"agent-install.openshift.io",   "agent.open-cluster-management.io",
                                                     "extensions.hive.openshift.io", "hive.openshift.io",
                                                     "hypershift.openshift.io",      "metal3.io"};
  if (!course) return;
  for (const Manifest& manifest : rendering->manifests) {
    const ObjectId id = ObjectId::of(manifest.object);
    const bool is_usual = manifest.is_built_in || installers.contains(id.type.group) || id.type.is("", "Secret") ||
                          id.type.is("", "ConfigMap");
    // `clusterName` and `hostRef` can name any namespace, and so anybody's hosts and Secrets.
    const bool is_its_own =
        is_managed_cluster(id.type) ? id.name == cluster_name() : is_usual && id.ns == namespace_of(instance);
    if (is_its_own || manifest.fate != Manifest::Fate::Apply) continue;
    try {
      if (!parent) throw Error(manifest.object.position(), "{} needs a project that allows it", to_string(id));
      parent->project.check_object(manifest.object, !id.ns.empty(), parent->cluster);
    } catch (const Error& error) {
      diagnostics.push_back(error.diagnostic);
      course.reset();
    }
  }
}

/// For a site that the SiteConfig operator has looked after until now.
std::optional<Record> Surveyor::operators_record(const Value& stored, Lookup& lookup) {
  const Value& text = annotations_of(stored)[operators_spec];
  if (!text.is_string()) return std::nullopt;
  const Value spec = normal_spec(parse_json(text.text()));
  Diagnostics ignored;
  Record record = record_of(spec, render_site(stored, spec, lookup, templates_, ignored));
  record.is_installed = condition_of(stored, "Provisioned")["reason"] == "Completed";
  for (const Value& past : stored["status"]["reinstall"]["history"].items()) {
    record.generations.push_back(past["generation"].string());
  }
  return record;
}

void Surveyor::decide(Site& site, const Value& stored, Lookup& lookup) {
  Diagnostics& diagnostics = site.diagnostics;
  const Value& instance = site.instance = with_quoted_labels(site.instance, diagnostics);
  append(diagnostics, schema::validate(instance));
  if (has_errors(diagnostics)) return;
  const auto is_paused = [](const Value& one) { return annotations_of(one).contains(paused_annotation); };
  if (surroundings_.is_live && (is_paused(instance) || is_paused(stored))) {
    diagnostics.push_back(warning_at("site-paused", position_of_name(instance),
                                     "the site {} is paused, so it is left as it is", key_of(instance)));
    return;
  }
  const Value spec = normal_spec(instance["spec"]);
  const std::vector<Reference> references = references_of(spec, namespace_of(instance));
  for (const Reference& reference : references) lookup.find(reference.id);
  const Value record = lookup.live(Record::id_for(instance));
  if (!lookup.unanswered.empty()) return;
  site.accepted =
      record.is_map() ? Record::from_secret(record) : operators_record(stored.is_map() ? stored : instance, lookup);
  observe(site, lookup);
  if (!lookup.unanswered.empty()) return;

  check_spec(instance, spec, diagnostics);
  const bool can_render = !has_errors(diagnostics);
  identifiers_.check(key_of(instance), site.accepted ? site.accepted->spec : Value(), diagnostics);
  site.is_sound = !has_errors(diagnostics);
  // A reinstall takes some of them away, and puts them back.
  if (site.stage != Stage::Reinstalling) references_.check(instance, references, lookup, diagnostics);
  const Diagnostics refused = refusals_for(site, spec, record.is_map(), surroundings_.is_live);
  append(diagnostics, refused);
  site.is_refused = !refused.empty();
  site.is_valid = !has_errors(diagnostics);

  const size_t before_rendering = diagnostics.size();
  if (can_render) site.rendering = render_site(instance, spec, lookup, templates_, diagnostics);
  if (!site.rendering && diagnostics.size() > before_rendering) site.is_sound = false;
  if (!site.rendering || has_errors(diagnostics)) return;
  site.is_valid = false;
  site.course = choose_course(instance, spec, *site.rendering, site.accepted, site.stage, lookup, now_, diagnostics);
  site.is_valid = true;
}

Site Surveyor::survey(const Value& instance, const Value& stored) {
  Site site{.instance = instance};
  Lookup lookup(surroundings_);
  try {
    decide(site, stored, lookup);
  } catch (const Error& error) {
    site.diagnostics.push_back(diagnose(error, position_of_name(instance)));
  }
  site.questions = std::move(lookup.unanswered);
  return site;
}

const Site* find_site(std::span<const Site> sites, const std::string& key) {
  if (!is_site_key(key)) return nullptr;
  const auto found = std::ranges::lower_bound(sites, key, {}, &Site::key);
  return found != sites.end() && found->key() == key ? &*found : nullptr;
}

Diagnostics judge_change(const Site& before, const Site& after) {
  if (!after.is_valid) return {};
  const Record earlier = record_of(normal_spec(before.instance["spec"]), before.rendering);
  const Value spec = normal_spec(after.instance["spec"]);
  const bool is_held = earlier.spec["holdInstallation"].boolean();
  const Stage stage = is_held ? Stage::NotStarted : Stage::Installed;
  Diagnostics diagnostics = refusals(earlier.spec, spec, stage);
  if (has_errors(before.diagnostics)) soften_mends(before, diagnostics);
  // The rules need no templates, which may be on the hub alone.
  if (has_errors(diagnostics) || !before.rendering || !after.rendering) return diagnostics;
  const Surroundings nothing;
  Lookup lookup(nothing);
  const auto course = attempt(position_of_name(after.instance), [&](Diagnostics& more) {
    return choose_course(after.instance, spec, *after.rendering, earlier, stage, lookup, {}, more);
  });
  for (const Diagnostic& one : course.diagnostics) {
    if (std::ranges::count(after.diagnostics, one) == 0) diagnostics.push_back(one);
  }
  return diagnostics;
}

}  // namespace drover::fleet::site
