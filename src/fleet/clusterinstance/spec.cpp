#include "fleet/clusterinstance/spec.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.hpp"
#include "fleet/clusterinstance/networks.hpp"
#include "fleet/hub_objects.hpp"
#include "object/selector.hpp"
#include "schema/type.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::fleet::site {
namespace {

using Shape = schema::Type::Shape;

bool says_nothing(const schema::Field& field, const Value& value) {
  if (field.required) return false;
  const bool is_collection = field.type->shape == Shape::List || field.type->shape == Shape::Map;
  return value.is_null() || (value.is_string() && value.text().empty()) || value == 0 ||
         (is_collection && value.empty());
}

Value normal(const schema::Type& type, Value value) {
  if (type.shape == Shape::List && value.is_list()) {
    for (Value& item : value.edit_items()) item = normal(*type.element, item);
  }
  if (type.shape == Shape::Map) {
    // The API server drops a null wherever it stands.
    for (const Value given = value; const auto& [key, member] : given.entries()) {
      member.is_null() ? void(value.erase(key.text())) : value.set(key.text(), normal(*type.element, member));
    }
  }
  if (type.shape != Shape::Fields || !value.is_map()) return value;
  for (const auto& [name, field] : type.fields) {
    const Value* given = value.find(name);
    if (given != nullptr && !says_nothing(field, *given)) {
      if (!given->empty()) value.set(name, normal(*field.type, *given));
    } else if (!field.type->default_value.is_null()) {
      value.set(name, field.type->default_value.at(value.position()));
    } else if (given != nullptr) {
      value.erase(name);
    }
  }
  return value;
}

void check_json(const Value& holder, std::string_view key, Value::Kind wanted, Diagnostics& diagnostics) {
  if (!holder.contains(key)) return;
  const Outcome<Value> parsed = attempt({}, [&](Diagnostics&) { return parse_json(holder[key].text()); });
  if (!parsed.value) {
    diagnostics.push_back(error_at(holder.position_of(key), "{} is not valid JSON", key));
    diagnostics.back().hint = parsed.diagnostics.front().message;
  } else if (parsed.value->kind() != wanted) {
    diagnostics.push_back(error_at(holder.position_of(key), "the JSON in {} must be {}", key, describe(wanted)));
  }
}

void check_name(const Value& map, std::string_view key, Diagnostics& diagnostics) {
  if (is_dns_subdomain(map[key].text())) return;
  diagnostics.push_back(error_at(map.position_of(key), "{} \"{}\" cannot name an object", key, map[key].text()));
  diagnostics.back().hint = "use lower-case letters, digits, '-' and '.', with a letter or digit at each end";
}

void check_mac(const Value& address, Diagnostics& diagnostics) {
  static const RE2 pattern("[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}){5}");
  if (RE2::FullMatch(address.text(), pattern)) return;
  diagnostics.push_back(error_at(address.position(), "\"{}\" is not a MAC address", address.text()));
}

/// The fields that the cluster and its nodes have in common.
void check_level(const Value& level, Diagnostics& diagnostics) {
  check_json(level, "ignitionConfigOverride", Value::Kind::Map, diagnostics);
  if (level["templateRefs"].empty()) {
    diagnostics.push_back(error_at(level.position_of("templateRefs"), "templateRefs names no templates"));
  }
  for (const auto& [kind, labels] : level["extraLabels"].entries()) {
    for (const auto& [key, value] : labels.entries()) {
      if (is_label_key(key.text()) && is_label_value(value.text())) continue;
      diagnostics.push_back(error_at(key.position(), "\"{}: {}\" cannot be a label", key.text(), value.text()));
    }
  }
}

void check_node(const Value& node, Diagnostics& diagnostics) {
  check_level(node, diagnostics);
  check_json(node, "installerArgs", Value::Kind::List, diagnostics);
  check_name(node.contains("hostRef") ? node["hostRef"] : node, node.contains("hostRef") ? "name" : "hostName",
             diagnostics);
  check_mac(node["bootMACAddress"], diagnostics);
  for (const Value& interface : node["nodeNetwork"]["interfaces"].items()) {
    check_mac(interface["macAddress"], diagnostics);
  }
  const std::string address = node["bmcAddress"].string();
  if (address.empty()) diagnostics.push_back(error_at(node.position_of("bmcAddress"), "this BMC address is empty"));
  if (without_login(address) != address) {
    diagnostics.push_back(error_at(node.position_of("bmcAddress"), "this BMC address holds credentials"));
    diagnostics.back().location.excerpt.clear();
    diagnostics.back().hint = "put them in the Secret that bmcCredentialsName names";
  }
}

size_t count_role(const Value& spec, std::string_view role) {
  return std::ranges::count(spec["nodes"].items(), role, [](const Value& node) { return node["role"].text(); });
}

void check_roles(const Value& spec, Diagnostics& diagnostics) {
  const size_t masters = count_role(spec, "master");
  const size_t arbiters = count_role(spec, "arbiter");
  const std::string_view type = spec["clusterType"].text();
  const auto refuse = [&](std::string_view needed) {
    diagnostics.push_back(error_at(spec.position_of("nodes"), "a cluster{}{} needs {}, and this one has {}{}",
                                   type.empty() ? "" : " of type ", type, needed,
                                   count_of(masters, "control-plane node"),
                                   arbiters == 0 ? "" : " and " + count_of(arbiters, "arbiter")));
    diagnostics.back().hint = "a node's role is master unless it says worker or arbiter";
  };
  if (type == "HighlyAvailableArbiter") {
    if (masters < 2 || arbiters == 0) refuse("two control-plane nodes and an arbiter");
  } else if (arbiters > 0) {
    refuse("the clusterType HighlyAvailableArbiter to have an arbiter");
  } else if (type == "HostedControlPlane") {
    if (masters > 0) refuse("workers only");
  } else if (type == "SNO") {
    if (masters != 1) refuse("exactly one control-plane node");
  } else if (masters == 0) {
    refuse("a control-plane node");
  } else if (masters == 2 || (masters == 1 && !type.empty())) {
    diagnostics.push_back(warning_at("site-control-plane", spec.position_of("nodes"),
                                     "with {}, this cluster cannot outlast the loss of one",
                                     count_of(masters, "control-plane node")));
  }
}

}  // namespace

std::string owner_label(const Value& instance) {
  return fmt::format("{}_{}", namespace_of(instance), name_of(instance));
}

std::vector<std::string_view> nodes_to_remove(const Value& instance) {
  std::vector<std::string_view> names;
  for (const std::string_view name : split(annotations_of(instance)[remove_nodes_annotation].text(), ',')) {
    if (!trim(name).empty()) names.push_back(trim(name));
  }
  return names;
}

const Value& find_node(const Value& spec, std::string_view host_name) {
  static const Value none;
  const auto nodes = spec["nodes"].items();
  const auto found = std::ranges::find(nodes, host_name, [](const Value& node) { return node["hostName"].text(); });
  return found == nodes.end() ? none : *found;
}

Value agents_of(const Value& spec) {
  // A single node is installed alone, and its workers join later.
  return Value::map({{"arbiterAgents", count_role(spec, "arbiter")},
                     {"controlPlaneAgents", count_role(spec, "master")},
                     {"workerAgents", spec["clusterType"] == "SNO" ? 0 : count_role(spec, "worker")}});
}

Value with_quoted_labels(Value instance, Diagnostics& diagnostics) {
  const Value nodes = instance["spec"]["nodes"];
  for (size_t index = 0; index < nodes.items().size(); ++index) {
    for (const auto& [key, value] : nodes.items()[index]["nodeLabels"].entries()) {
      if (!value.is_bool() && !value.is_number()) continue;
      diagnostics.push_back(warning_at("site-unquoted-label", value.position(),
                                       "this label is read as text, but a hub's API server refuses to store {}",
                                       describe(value.kind())));
      diagnostics.back().hint = "put it in quotes";
      Value& labels = instance.edit("spec").edit("nodes").edit_items()[index].edit("nodeLabels");
      labels.set(key.text(), Value(scalar_text(value)).at(value.position()));
    }
  }
  return instance;
}

Value normal_spec(const Value& spec) {
  const auto kind = [](const schema::KindDefinition& definition) { return definition.facts["kind"].text(); };
  static const schema::Type& type =
      *std::ranges::find(schema::hub_definitions(), "ClusterInstance", kind)->kind.type->fields.at("spec").type;
  return normal(type, spec);
}

void check_spec(const Value& instance, const Value& spec, Diagnostics& diagnostics) {
  if (!is_label_value(owner_label(instance))) {
    diagnostics.push_back(error_at(position_of_name(instance),
                                   "the namespace and the name label the site's objects, so together they may have 62 "
                                   "characters at most"));
  }
  check_name(spec, "clusterName", diagnostics);
  check_level(spec, diagnostics);
  check_json(spec, "installConfigOverrides", Value::Kind::Map, diagnostics);
  check_roles(spec, diagnostics);
  check_networks(spec, diagnostics);
  for (const Value& node : spec["nodes"].items()) check_node(node, diagnostics);

  static const RE2 generation("[a-z0-9]([-a-z0-9]{0,151}[a-z0-9])?");
  if (spec.contains("reinstall") && !RE2::FullMatch(spec["reinstall"]["generation"].text(), generation)) {
    diagnostics.push_back(error_at(spec["reinstall"].position_of("generation"),
                                   "a generation has up to 153 lower-case letters, digits and inner dashes"));
  }
  for (const std::string_view name : nodes_to_remove(instance)) {
    const Value& node = find_node(spec, name);
    if (node.is_null()) continue;
    diagnostics.push_back(
        error_at(node.position_of("hostName"), "{} names {}, which still has an entry", remove_nodes_annotation, name));
    diagnostics.back().hint = "remove the entry to deprovision the node, or else take its name out of the annotation";
  }
}

std::string without_login(std::string address) {
  static const RE2 before_host(R"(^([A-Za-z0-9+.-]+://)?.*@)");
  static const RE2 in_query(R"((?i)[?&](pass|passwd|password|pwd)=.*)");
  RE2::Replace(&address, in_query, "");
  RE2::Replace(&address, before_host, "\\1");
  return address;
}

Value without_credentials(Value instance) {
  for (size_t index = 0; index < instance["spec"]["nodes"].items().size(); ++index) {
    const std::string address = instance["spec"]["nodes"].items()[index]["bmcAddress"].string();
    const std::string bare = without_login(address);
    if (bare != address) instance.edit("spec").edit("nodes").edit_items()[index].set("bmcAddress", bare);
  }
  return instance;
}

}  // namespace drover::fleet::site
