#include "fleet/clusterinstance/rendering.hpp"

#include <algorithm>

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
        for (Value& object : render_built_in(name, input_.spec, input_.node, input_.install_overrides, position)) {
          add(std::move(object), true);
        }
      });
    }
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
  bool is_complete_ = true;
};

}  // namespace

std::optional<Rendering> render_site(const Value& instance, const Value& spec, Lookup& lookup, UserTemplates& templates,
                                     Diagnostics& diagnostics) {
  return SiteRenderer(instance, spec, lookup, templates, diagnostics).run();
}

}  // namespace drover::fleet::site
