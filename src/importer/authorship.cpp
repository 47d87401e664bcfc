#include "importer/authorship.hpp"

#include <algorithm>
#include <map>

#include <re2/re2.h>

#include "object/identity.hpp"
#include "object/secret.hpp"
#include "sync/fingerprint.hpp"
#include "sync/takeover.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::importer {
namespace {

/// A manager that is not known as a controller counts as an author, so that no field of a person's is lost.
bool is_controller(const Value& entry) {
  static const RE2 controllers(
      "controller|operator|injector|provisioner|scheduler|^(kubelet|kube-apiserver|k3s|manager|olm|catalog)$|"
      "^(openshift|service-ca|api-priority-and-fairness|cert-manager)");
  static const RE2 delivering_controllers("(argocd|argocd-application|helm|kustomize)-controller");
  const std::string_view manager = entry["manager"].text();
  if (entry["subresource"] == "status") return true;
  if (sync::is_delivery_tool(manager) || RE2::FullMatch(manager, delivering_controllers)) return false;
  return entry.contains("subresource") || RE2::PartialMatch(manager, controllers);
}

bool only_touches_up(const Value& entry) {
  static const RE2 commands("kubectl-(annotate|edit|label|patch|rollout|set|taint)");
  return entry.contains("subresource") || RE2::FullMatch(entry["manager"].text(), commands);
}

Value select(const Value& value, const Value& fields, const Value& others);

Value select_members(const Value& map, const Value& fields, const Value& others) {
  Value selected = Value::map();
  for (const auto& [key, member] : map.entries()) {
    const std::string step = "f:" + key.string();
    // Whoever creates an object does not become the manager of an empty selector.
    const bool is_blank = member.is_map() && member.empty() && !others.contains(step);
    if (fields.contains(step) || is_blank) selected.set(key.text(), select(member, fields[step], others[step]));
  }
  return selected;
}

/// A list's steps spell out a member of a set after "v:", or an item's identifying fields after "k:".
Value select_items(const Value& list, const Value& fields, const Value& others) {
  std::map<std::string, std::string_view> steps;
  Value key_names;
  for (const Entry& field : fields.entries()) {
    const std::string_view step = field.key.text();
    if (step == ".") continue;
    const Value spelled = parse_json(step.substr(2));
    if (step.starts_with("k:")) key_names = merge_patch(key_names, spelled);
    steps.emplace(to_json(spelled), step);
  }
  Value selected = Value::list();
  for (const Value& item : list.items()) {
    Value identity = key_names.is_map() ? Value::map() : item;
    for (const Entry& key : key_names.entries()) {
      if (item.contains(key.key.text())) identity.set(key.key.text(), item[key.key.text()]);
    }
    const auto step = steps.find(to_json(identity));
    if (step == steps.end()) continue;
    selected.push_back(merge_patch(select(item, fields[step->second], others[step->second]), identity));
  }
  return selected;
}

/// The part of `value` that is in the set `fields`. A member without children stands for the whole value, unless the
/// others' set shows that it has parts.
Value select(const Value& value, const Value& fields, const Value& others) {
  if (fields.empty() && others.empty()) return value;
  if (value.is_list()) return select_items(value, fields, others);
  return value.is_map() ? select_members(value, fields, others) : value;
}

}  // namespace

Authorship::Authorship(Value object, std::string_view known_author) : object_(std::move(object)) {
  for (const Value& entry : object_["metadata"]["managedFields"].items()) {
    const std::string_view manager = entry["manager"].text();
    if (manager != known_author && is_controller(entry)) {
      others_fields_ = merge_patch(others_fields_, entry["fieldsV1"]);
      // A plain ServiceAccount has no field that its maker could own, and OpenShift adds pull secrets to each.
      const bool decorates = kind_of(object_) == "ServiceAccount" && manager.starts_with("openshift");
      has_controller_ |= !entry.contains("subresource") && !decorates;
      continue;
    }
    authors_.emplace(manager);
    authors_fields_ = merge_patch(authors_fields_, entry["fieldsV1"]);
    has_maker_ |= !only_touches_up(entry);
    same_version_ &= entry["apiVersion"] == object_["apiVersion"];
  }
  // The server moves those values only after it has recorded who sent them.
  if (is_secret(object_) && authors_fields_.contains("f:stringData")) {
    authors_fields_.set("f:data", merge_patch(authors_fields_["f:data"], authors_fields_["f:stringData"]));
  }
}

Value Authorship::authored() const {
  Value whole = sync::content_of(object_);
  if (object_["metadata"]["managedFields"].empty() || is_controller_made()) return whole;
  // Field names differ between versions, but not those of the metadata.
  Value result = same_version_ ? select_members(whole, authors_fields_, others_fields_) : whole;
  Value metadata = select_members(whole["metadata"], authors_fields_["f:metadata"], others_fields_["f:metadata"]);
  for (const std::string_view key : {"name", "namespace"}) {
    if (whole["metadata"].contains(key)) metadata.set(key, whole["metadata"][key]);
  }
  result.set("metadata", std::move(metadata));
  for (const std::string_view key : {"apiVersion", "kind"}) result.set(key, whole[key]);
  return result;
}

}  // namespace drover::importer
