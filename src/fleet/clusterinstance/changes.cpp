#include "fleet/clusterinstance/changes.hpp"

#include <algorithm>
#include <set>

#include "fleet/clusterinstance/spec.hpp"

namespace drover::fleet::site {
namespace {

enum class Needs : uint8_t { Installation, Reinstall, NewSite };

struct Change {
  std::string field;
  Position position;
  Needs needs;
};

/// A node's network without what new hardware brings.
Value without_hardware(Value network) {
  if (!network.contains("interfaces")) return network;
  for (Value& interface : network.edit("interfaces").edit_items()) interface.erase("macAddress");
  return network;
}

Needs needs_of(std::string_view key, const Value& before, const Value& after) {
  static const std::set<std::string_view> free{"clusterImageSetNameRef", "extraAnnotations", "extraLabels",
                                               "holdInstallation",       "pruneManifests",   "reinstall",
                                               "suppressedManifests"};
  // Nodes gained this field in a later release of the CRD.
  if (free.contains(key) || (key == "cpuArchitecture" && (before.is_null() || after.is_null()))) {
    return Needs::Installation;
  }
  const bool is_hardware = key == "bmcAddress" || key == "bootMACAddress" || key == "rootDeviceHints" ||
                           (key == "nodeNetwork" && without_hardware(before) == without_hardware(after));
  return is_hardware ? Needs::Reinstall : Needs::NewSite;
}

void compare(const Value& before, const Value& after, const std::string& prefix, std::vector<Change>& changes) {
  std::set<std::string_view> keys;
  for (const Value* side : {&before, &after}) {
    for (const Entry& entry : side->entries()) keys.insert(entry.key.text());
  }
  for (const std::string_view key : keys) {
    if (key == "nodes" || before[key] == after[key]) continue;
    const Position written = after.position_of(key);
    changes.push_back(
        {prefix + std::string(key), written ? written : after.position(), needs_of(key, before[key], after[key])});
  }
}

std::vector<Change> changes_between(const Value& before, const Value& after) {
  std::vector<Change> changes;
  compare(before, after, "", changes);
  const auto name_of_node = [](const Value& node) { return fmt::format("nodes[{}]", node["hostName"].text()); };
  for (const Value& node : after["nodes"].items()) {
    const Value& earlier = find_node(before, node["hostName"].text());
    if (earlier.is_null()) changes.push_back({name_of_node(node), node.position_of("hostName"), Needs::Installation});
    if (earlier.is_map()) compare(earlier, node, name_of_node(node) + ".", changes);
  }
  for (const Value& node : before["nodes"].items()) {
    if (find_node(after, node["hostName"].text()).is_map()) continue;
    changes.push_back({name_of_node(node), after.position_of("nodes"), Needs::Installation});
  }
  return changes;
}

std::string_view describe(Stage stage) {
  if (stage == Stage::Reinstalling) return "while the site is being reinstalled";
  return stage == Stage::Failed ? "after the installation has failed" : "until the site is installed";
}

}  // namespace

Stage stage_of(const Value& deployment) {
  if (deployment["spec"]["installed"].boolean()) return Stage::Installed;
  const Value& stopped = condition_of(deployment, "ClusterInstallStopped")["status"];
  const Value& failed = condition_of(deployment, "ClusterInstallFailed")["status"];
  if (failed.is_null() || condition_of(deployment, "ClusterInstallCompleted").is_null()) return Stage::NotStarted;
  if (stopped == "True" && failed == "True") return Stage::Failed;
  return stopped == "False" ? Stage::Installing : Stage::NotStarted;
}

std::vector<std::string> changed_fields(const Value& before, const Value& after) {
  std::vector<std::string> fields;
  for (Change& change : changes_between(before, after)) fields.push_back(std::move(change.field));
  return fields;
}

Diagnostics refusals(const Value& accepted, const Value& wanted, Stage stage,
                     const std::vector<std::string>& generations) {
  const bool is_held = accepted["holdInstallation"].boolean() && stage < Stage::Installed;
  const Value& generation = wanted["reinstall"]["generation"];
  const bool reinstalls = generation.is_string() && generation != accepted["reinstall"]["generation"];
  Diagnostics errors;
  for (const Change& change : changes_between(accepted, wanted)) {
    const auto refuse = [&](std::string_view when, std::string_view hint) {
      errors.push_back(error_at(change.position, "{} cannot change {}", change.field, when));
      errors.back().hint = hint;
    };
    if (change.field == "holdInstallation" && wanted["holdInstallation"].boolean()) {
      refuse("to true once the site exists", "");
    } else if (is_held) {
      continue;
    } else if (stage != Stage::Installed) {
      refuse(describe(stage), stage == Stage::Failed ? "delete the ClusterInstance, and create it again" : "");
    } else if (change.needs == Needs::NewSite) {
      refuse("once the site is installed", "delete the site or the node, and create it again");
    } else if (change.needs == Needs::Reinstall && !reinstalls) {
      refuse("without a reinstall", "set reinstall.generation to a new value, which erases the cluster");
    } else if (change.field == "reinstall" && reinstalls && std::ranges::count(generations, generation.text()) > 0) {
      refuse("to a generation that was used before", "");
    }
  }
  return errors;
}

}  // namespace drover::fleet::site
