#include "fleet/clusterinstance/rendering.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fleet/clusterinstance/built_in_templates.hpp"
#include "fleet/clusterinstance/spec.hpp"
#include "fleet/hub_objects.hpp"
#include "object/wave.hpp"
#include "value/json.hpp"

namespace drover::fleet::site {
namespace {

using Fate = Manifest::Fate;

/// The overrides with the network type and CPU partitioning added, byte for byte as the operator writes them.
std::string install_overrides(const Value& spec) {
  const std::string_view text = spec["installConfigOverrides"].text();
  Value overrides = text.empty() ? Value::map() : parse_json(text);
  if (!overrides["networking"].is_map() && !overrides["networking"].is_null()) {
    throw Error(spec.position_of("installConfigOverrides"), "networking in installConfigOverrides must be an object");
  }
  const bool partitions = spec["cpuPartitioningMode"] == "AllNodes";
  if (partitions) overrides.set("cpuPartitioningMode", "AllNodes");
  if (overrides.empty() || overrides.contains("networking")) {
    overrides.edit("networking").set("networkType", spec["networkType"]);
    return to_json(overrides);
  }
  return fmt::format(R"({{"networking":{{"networkType":"{}"}},{})", spec["networkType"].text(),
                     partitions ? to_json(overrides).substr(1) : std::string(text.substr(text.find('{') + 1)));
}

Fate fate_of(const Value& object, const Value& spec, const Value& node) {
  const auto names_it = [&](const Value& type) {
    return type["apiVersion"] == object["apiVersion"] && type["kind"] == object["kind"];
  };
  if (std::ranges::any_of(spec["pruneManifests"].items(), names_it) ||
      std::ranges::any_of(node["pruneManifests"].items(), names_it)) {
    return Fate::Prune;
  }
  const bool is_suppressed =
      lists(spec["suppressedManifests"], kind_of(object)) || lists(node["suppressedManifests"], kind_of(object));
  return is_suppressed ? Fate::Suppress : Fate::Apply;
}

/// A node's entry for a kind replaces the cluster's, and neither overrides the template.
void add_extras(Value& object, const Value& spec, const Value& node) {
  for (const auto& [field, section] :
       {std::pair("extraAnnotations", "annotations"), std::pair("extraLabels", "labels")}) {
    const std::string kind(kind_of(object));
    for (const Entry& extra : (node[field].contains(kind) ? node : spec)[field][kind].entries()) {
      if (!object["metadata"][section].contains(extra.key.text())) object.edit("metadata").edit(section).set(extra);
    }
  }
}

class SiteRenderer {
 public:
  SiteRenderer(const Value& instance, const Value& spec, Lookup& lookup, UserTemplates& templates,
               Diagnostics& diagnostics)
      : instance_(instance), lookup_(lookup), templates_(templates), diagnostics_(diagnostics) {
    const Value image_set =
        lookup.find({{"hive.openshift.io", "ClusterImageSet"}, "", spec["clusterImageSetNameRef"].string()});
    input_ = {.spec = spec, .release_image = image_set["spec"]["releaseImage"].string()};
    guarded([&] { input_.install_overrides = install_overrides(spec); });
  }

  std::optional<Rendering> run() && {
    render_level(input_.spec);
    for (const Value& node : input_.spec["nodes"].items()) {
      input_.node = node;
      render_level(node);
    }
    if (!is_complete_) return std::nullopt;
    check_kinds(input_.spec);
    for (const Value& node : input_.spec["nodes"].items()) check_kinds(node);
    check_namespace();
    std::ranges::stable_sort(result_.manifests, {}, [](const Manifest& one) {
      return std::tuple(one.wave, kind_of(one.object), namespace_of(one.object), name_of(one.object));
    });
    return std::move(result_);
  }

 private:
  void render_level(const Value& level) {
    for (const Value& reference : level["templateRefs"].items()) {
      const std::string name = reference["name"].string();
      const Value config_map = lookup_.find({{"", "ConfigMap"}, reference["namespace"].string(), name});
      for (const Entry& entry : config_map["data"].entries()) {
        guarded([&] { add(templates_.render(config_map, entry, input_, result_.sources, diagnostics_), false); });
      }
      if (config_map.is_map()) continue;
      is_complete_ = is_complete_ && is_built_in_template(name);
      const Position position = input_.node.is_null() ? position_of_name(instance_) : level.position_of("hostName");
      guarded([&] {
        if (is_built_in_template(name)) check_built_in(reference["name"]);
        for (Value& object : render_built_in(name, input_.spec, input_.node, input_.install_overrides, position)) {
          add(std::move(object), true);
        }
      });
    }
  }

  void check_built_in(const Value& name) {
    const bool is_for_nodes = contains(name.text(), "-node-");
    if (is_for_nodes == input_.node.is_null()) {
      throw Error(name.position(), "{} belongs in {} templateRefs", name.text(),
                  is_for_nodes ? "a node's" : "the cluster's");
    }
    if (first_built_in_.empty()) first_built_in_ = name.string();
    if (split(name.text(), '-').front() != split(first_built_in_, '-').front()) {
      throw Error(name.position(), "{} and {} are for different installers", name.text(), first_built_in_);
    }
  }

  /// A kind that no template gives may come from a base that many sites share, so only near misses are reported.
  void check_kinds(const Value& level) {
    std::vector<std::string_view> kinds;
    kinds.reserve(result_.manifests.size());
    for (const Manifest& manifest : result_.manifests) kinds.push_back(kind_of(manifest.object));
    const auto check = [&](const Value& kind, const Value& version) {
      const auto found = std::ranges::find(kinds, kind.text());
      const bool is_known = found != kinds.end();
      const std::string_view meant =
          is_known ? result_.manifests[found - kinds.begin()].object["apiVersion"].text() : nearest(kind.text(), kinds);
      if (meant.empty() || (is_known && (version.is_null() || version == meant))) return;
      const Value& wrong = is_known ? version : kind;
      diagnostics_.push_back(
          warning_at("site-unknown-kind", wrong.position(), "{} matches none of the site's objects",
                     is_known ? fmt::format("{} in {}", kind.text(), version.text()) : kind.string()));
      diagnostics_.back().hint = fmt::format("did you mean {}?", meant);
    };
    for (const std::string_view field : {"extraAnnotations", "extraLabels"}) {
      for (const Entry& entry : level[field].entries()) check(entry.key, {});
    }
    for (const Value& kind : level["suppressedManifests"].items()) check(kind, {});
    for (const Value& type : level["pruneManifests"].items()) check(type["kind"], type["apiVersion"]);
  }

  void check_namespace() {
    const Value& name = input_.spec["clusterName"];
    if (first_built_in_.empty() || name == namespace_of(instance_)) return;
    diagnostics_.push_back(warning_at("site-namespace", name.position(),
                                      "the site's objects go to the namespace {}, and its Secrets are sought in {}",
                                      name.text(), namespace_of(instance_)));
    diagnostics_.back().hint = "give the ClusterInstance a namespace of its cluster's name";
  }

  template <class Work>
  void guarded(const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      const Diagnostic problem = diagnose(error, position_of_name(instance_));
      if (std::ranges::count(diagnostics_, problem) == 0) diagnostics_.push_back(problem);
      is_complete_ = false;
    }
  }

  void add(Value object, bool is_built_in) {
    if (object.is_null()) return;
    add_extras(object, input_.spec, input_.node);
    object.edit("metadata").edit("labels").set(owned_by_label, Value(owner_label(instance_)).at(object.position()));
    const Fate fate = fate_of(object, input_.spec, input_.node);
    if (fate == Fate::Apply) {
      if (kind_of(object) == "AgentClusterInstall" && object["spec"]["networking"].empty()) {
        throw Error(instance_.position_of("spec"),
                    "the site has no networks: the installer needs a clusterNetwork, machineNetwork or serviceNetwork");
      }
      // Several nodes may each render an object that they share.
      const auto [first, is_new] = applied_.try_emplace(ObjectId::of(object), object);
      if (!is_new && first->second != object) throw Error(two_owners(object, first->second));
      if (!is_new) return;
    }
    const int wave = parse_wave(annotations_of(object)[wave_annotation]);
    result_.manifests.push_back({std::move(object), input_.node["hostName"].string(), wave, fate, is_built_in});
  }

  const Value& instance_;
  Lookup& lookup_;
  UserTemplates& templates_;
  Diagnostics& diagnostics_;
  TemplateInput input_;
  Rendering result_;
  std::map<ObjectId, Value> applied_;
  std::string first_built_in_;
  bool is_complete_ = true;
};

}  // namespace

std::optional<Rendering> render_site(const Value& instance, const Value& spec, Lookup& lookup, UserTemplates& templates,
                                     Diagnostics& diagnostics) {
  return SiteRenderer(instance, spec, lookup, templates, diagnostics).run();
}

}  // namespace drover::fleet::site
