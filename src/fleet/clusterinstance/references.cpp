#include "fleet/clusterinstance/references.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <re2/re2.h>

#include "base/text.hpp"
#include "fleet/clusterinstance/built_in_templates.hpp"
#include "fleet/clusterinstance/secrets.hpp"
#include "fleet/clusterinstance/spec.hpp"
#include "fleet/hub_objects.hpp"
#include "object/manifest.hpp"

namespace drover::fleet::site {
namespace {

using Use = Reference::Use;

std::string_view describe(Use use) {
  constexpr std::array<std::string_view, 6> words{
      "image set", "pull Secret", "BMC Secret", "template ConfigMap", "extra-manifest ConfigMap", "CA bundle"};
  return words.at(static_cast<size_t>(use));
}

std::string place_of(const ObjectId& id) {
  return id.ns.empty() ? id.name : id.ns + "/" + id.name;
}

/// The inputs of the same kind and namespace whose names start with `prefix`.
auto neighbours(const Surroundings& surroundings, const ObjectId& id, const std::string& prefix = "") {
  return std::ranges::subrange(surroundings.inputs.lower_bound({id.type, id.ns, prefix}),
                               surroundings.inputs.lower_bound({id.type, id.ns, prefix + "\xff"}));
}

bool prunes_hosts(const Value& level) {
  return std::ranges::count(level["pruneManifests"].items(), "BareMetalHost", kind_of) > 0;
}

}  // namespace

std::vector<Reference> references_of(const Value& spec, std::string_view ns) {
  std::vector<Reference> references;
  const auto add = [&](Use use, GroupKind type, std::string_view home, const Value& name) {
    if (!name.is_string()) return;
    references.push_back({use, {std::move(type), std::string(home), name.string()}, name.position()});
  };
  const auto add_templates = [&](const Value& level) {
    for (const Value& one : level["templateRefs"].items()) {
      add(Use::Templates, {"", "ConfigMap"}, one["namespace"].text(), one["name"]);
    }
  };
  add(Use::ImageSet, {"hive.openshift.io", "ClusterImageSet"}, "", spec["clusterImageSetNameRef"]);
  add(Use::PullSecret, {"", "Secret"}, ns, spec["pullSecretRef"]["name"]);
  add(Use::Certificates, {"", "ConfigMap"}, ns, spec["caBundleRef"]["name"]);
  for (const Value& one : spec["extraManifestsRefs"].items()) {
    add(Use::ExtraManifests, {"", "ConfigMap"}, ns, one["name"]);
  }
  add_templates(spec);
  for (const Value& node : spec["nodes"].items()) {
    add(Use::Credentials, {"", "Secret"}, node["hostRef"].is_map() ? node["hostRef"]["namespace"].text() : ns,
        node["bmcCredentialsName"]["name"]);
    if (!references.empty() && (prunes_hosts(spec) || prunes_hosts(node))) references.back().is_needed = false;
    add_templates(node);
  }
  return references;
}

SourcePtr embedded_source(const Entry& entry) {
  const Position key = entry.key.position();
  const Position start = entry.value.position();
  const bool is_file = start.source != key.source && start.line == 1 && start.column == 1;
  // Text of several lines that starts beside its key is a block, indented one level below it.
  const bool is_block = start.source == key.source && start.column > key.column && contains(entry.value.text(), "\n");
  return Source::make(entry.key.string(), entry.value.string(), [=](int line, int column) {
    Position place = start;
    if (is_file || is_block) {
      place.line = is_file ? line : start.line + line;
      place.column = std::min<size_t>(is_file ? column : key.column + 1 + column, 4095);
    }
    return place;
  });
}

ReferenceChecker::ReferenceChecker(const Surroundings& surroundings) : surroundings_(surroundings) {
  for (const auto& [id, object] : surroundings.inputs) {
    if (id.type.kind == "ConfigMap" && !surroundings.site_namespaces.contains(id.ns)) strays_.emplace(id.name, &id);
  }
}

void ReferenceChecker::check(const Value& instance, const std::vector<Reference>& references, Lookup& lookup,
                             Diagnostics& diagnostics) {
  for (const Reference& reference : references) {
    const Value object = lookup.find(reference.id);
    if (object.is_map()) {
      if (reference.use == Use::ExtraManifests) check_extra_manifests(object, diagnostics);
      const bool shows_keys = !object["data"].empty() || !object["stringData"].empty();
      if (reference.use == Use::Credentials && shows_keys && !is_login(object)) {
        diagnostics.push_back(warning_at("site-bmc-secret", reference.position,
                                         "the BMC Secret {} needs the keys username and password",
                                         place_of(reference.id)));
      }
    } else if (reference.is_needed && (reference.use != Use::Templates || !is_built_in_template(reference.id.name))) {
      report_missing(reference, diagnostics);
    }
  }
  check_unused_credentials(instance, references, diagnostics);
}

void ReferenceChecker::report_missing(const Reference& reference, Diagnostics& diagnostics) {
  const ObjectId& id = reference.id;
  Diagnostic error = error_at(reference.position, "the {} {} is {}", describe(reference.use), place_of(id),
                              surroundings_.is_live ? "not on the hub" : "not among the inputs");
  static const RE2 hash("-[2456789bcdfghkmt]{10}");
  for (const auto& [other, object] : neighbours(surroundings_, id, id.name + "-")) {
    if (!RE2::FullMatch(other.name.substr(id.name.size()), hash)) continue;
    error.trace.push_back({locate(position_of_name(object)), "this one has a hash suffix: " + other.name});
    error.hint = "set disableNameSuffixHash: true in the generator's options";
    return diagnostics.push_back(std::move(error));
  }
  if (const auto stray = strays_.find(id.name); stray != strays_.end() && id.type == stray->second->type) {
    error.trace.push_back({locate(position_of_name(surroundings_.inputs.at(*stray->second))),
                           "this one is in the namespace " + stray->second->ns});
    error.hint = "give it the namespace " + id.ns;
    return diagnostics.push_back(std::move(error));
  }
  const auto others = neighbours(surroundings_, id);
  if (others.empty() && !surroundings_.is_live) {
    unchecked_.try_emplace(reference.use, Unchecked{reference}).first->second.objects.insert(id);
    return;
  }
  std::vector<std::string_view> names;
  for (const auto& [other, object] : others | std::views::take(100)) names.push_back(other.name);
  if (const std::string_view near = nearest(id.name, names); !near.empty() && reference.use != Use::Credentials) {
    error.hint = fmt::format("did you mean {}?", near);
  }
  diagnostics.push_back(std::move(error));
}

void ReferenceChecker::check_extra_manifests(const Value& config_map, Diagnostics& diagnostics) {
  static const RE2 manifest(R"(.*\.(yaml|yml|json))");
  static const RE2 patch(R"(.*\.ya?ml\.patch.*)");
  for (const Entry& entry : config_map["data"].entries()) {
    const std::string_view file = entry.key.text();
    const bool is_patch = RE2::FullMatch(file, patch);
    if (!is_patch && !RE2::FullMatch(file, manifest)) {
      diagnostics.push_back(warning_at("site-manifest-name", entry.key.position(),
                                       "the installer takes only .yaml, .yml and .json files, and this is {}", file));
    }
    if (sound_manifests_.contains(entry.value.text())) continue;
    const SourcePtr source = embedded_source(entry);
    try {
      if (is_patch) {
        parse_yaml_documents(*source);
      } else if (parse_manifests(*source).empty()) {
        throw Error(entry.key.position(), "it holds no object");
      } else {
        sound_manifests_.emplace(entry.value.text());
      }
    } catch (const Error& error) {
      diagnostics.push_back(error.diagnostic);
      diagnostics.back().message = fmt::format("the extra manifest {} is broken: {}", file, error.diagnostic.message);
    }
  }
}

// With only the files to go by, this is the one trace of a node whose entry has gone.
void ReferenceChecker::check_unused_credentials(const Value& instance, const std::vector<Reference>& references,
                                                Diagnostics& diagnostics) const {
  if (surroundings_.is_live || !nodes_to_remove(instance).empty()) return;
  if (namespace_of(instance) != instance["spec"]["clusterName"].text()) return;
  for (const auto& [id, secret] : neighbours(surroundings_, secret_id(namespace_of(instance), ""))) {
    if (!is_login(secret) || std::ranges::count(references, id, &Reference::id) > 0) continue;
    diagnostics.push_back(
        warning_at("site-left-behind", position_of_name(secret),
                   "no node uses the BMC Secret {}: if a node's entry was removed, its BareMetalHost, "
                   "InfraEnv and NMStateConfig are left behind, and it keeps running",
                   place_of(id)));
    diagnostics.back().hint = fmt::format("to deprovision it, name it in the annotation {}", remove_nodes_annotation);
  }
}

Diagnostics ReferenceChecker::not_checked() const {
  Diagnostics warnings;
  for (const auto& [use, unchecked] : unchecked_) {
    const size_t more = unchecked.objects.size() - 1;
    warnings.push_back(warning_at(
        "site-not-checked", unchecked.first.position, "not checked: the {} {}{} not among the inputs{}", describe(use),
        place_of(unchecked.first.id), more == 0 ? " is" : fmt::format(" and {} more are", more),
        use == Use::Templates ? ", so nothing is rendered from it" : ""));
  }
  return warnings;
}

}  // namespace drover::fleet::site
