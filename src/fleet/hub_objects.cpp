#include "fleet/hub_objects.hpp"

#include <fmt/format.h>

#include "object/identity.hpp"

namespace drover::fleet {
namespace {

constexpr std::string_view argo = "argoproj.io";
constexpr std::string_view ocm = "cluster.open-cluster-management.io";

constexpr std::array<HubType, 13> types{{
    {HubKind::Application, argo, "v1alpha1", "Application", "applications", true},
    {HubKind::ApplicationSet, argo, "v1alpha1", "ApplicationSet", "applicationsets", true},
    {HubKind::AppProject, argo, "v1alpha1", "AppProject", "appprojects", true},
    {HubKind::ManagedCluster, ocm, "v1", "ManagedCluster", "managedclusters", false},
    {HubKind::ManagedClusterSet, ocm, "v1beta2", "ManagedClusterSet", "managedclustersets", false},
    {HubKind::ManagedClusterSetBinding, ocm, "v1beta2", "ManagedClusterSetBinding", "managedclustersetbindings", true},
    {HubKind::Placement, ocm, "v1beta1", "Placement", "placements", true},
    {HubKind::PlacementDecision, ocm, "v1beta1", "PlacementDecision", "placementdecisions", true},
    {HubKind::AddOnPlacementScore, ocm, "v1alpha1", "AddOnPlacementScore", "addonplacementscores", true},
    {HubKind::GitOpsCluster, "apps.open-cluster-management.io", "v1beta1", "GitOpsCluster", "gitopsclusters", true},
    {HubKind::ClusterInstance, "siteconfig.open-cluster-management.io", "v1alpha1", "ClusterInstance",
     "clusterinstances", true},
    {HubKind::Secret, "", "v1", "Secret", "secrets", true},
    {HubKind::ConfigMap, "", "v1", "ConfigMap", "configmaps", true},
}};

std::string make_key(std::string_view ns, std::string_view name) {
  return fmt::format("{}/{}", ns, name);
}

size_t index_of(HubKind kind) {
  return static_cast<size_t>(kind);
}

}  // namespace

std::span<const HubType> hub_types() {
  return types;
}

const HubType& type_of(HubKind kind) {
  return types.at(index_of(kind));
}

std::optional<HubKind> hub_kind(const Value& object) {
  const std::string_view kind = kind_of(object);
  for (const HubType& type : types) {
    if (type.kind != kind || type.group != group_of(object)) continue;
    if (type.id != HubKind::Secret) return type.id;
    const std::string_view use = labels_of(object)[secret_type_label].text();
    if (use == "cluster" || use == "repository" || use == "repo-creds") return type.id;
  }
  return std::nullopt;
}

std::string key_of(const Value& object) {
  return make_key(namespace_of(object), name_of(object));
}

std::string owner_name(const Value& object) {
  return fmt::format("{}/{}/{}", kind_of(object), namespace_of(object), name_of(object));
}

Position position_of_name(const Value& object) {
  return object["metadata"].position_of("name");
}

std::string_view owning_set(const Value& application) {
  for (const Value& owner : application["metadata"]["ownerReferences"].items()) {
    if (owner["kind"].text() == "ApplicationSet") return owner["name"].text();
  }
  return {};
}

Value with_default_namespace(Value object, std::string_view ns) {
  const std::optional<HubKind> kind = hub_kind(object);
  if (kind && !type_of(*kind).namespaced) {
    if (object["metadata"].contains("namespace")) object.edit("metadata").erase("namespace");
  } else if (const Value& written = object["metadata"]["namespace"];
             written.is_null() || (written.is_string() && written.text().empty())) {
    object.edit("metadata").set("namespace", ns);
  }
  return object;
}

Diagnostic two_owners(const Value& object, const Value& other) {
  Diagnostic error = error_at(position_of_name(object), "{} \"{}\" is defined twice", kind_of(object), name_of(object));
  error.trace.push_back({locate(position_of_name(other)), "it is also defined here"});
  return error;
}

HubObjects HubObjects::from(std::span<const Value> objects, std::string_view ns, Diagnostics& diagnostics) {
  HubObjects hub;
  for (const Value& given : objects) {
    const std::optional<HubKind> kind = hub_kind(given);
    if (!kind || is_built_in(*kind)) hub.others_.push_back(given);
    if (!kind) continue;
    const Value object = with_default_namespace(given, ns);
    const auto [first, added] = hub.objects_.at(index_of(*kind)).emplace(key_of(object), object);
    if (!added && first->second != object) diagnostics.push_back(two_owners(object, first->second));
  }
  return hub;
}

bool HubObjects::put(Value object) {
  const std::optional<HubKind> kind = hub_kind(object);
  if (!kind) return false;
  std::string key = make_key(type_of(*kind).namespaced ? namespace_of(object) : "", name_of(object));
  objects_.at(index_of(*kind)).insert_or_assign(std::move(key), std::move(object));
  return true;
}

bool HubObjects::erase(HubKind kind, std::string_view ns, std::string_view name) {
  return objects_.at(index_of(kind)).erase(make_key(ns, name)) > 0;
}

const Value* HubObjects::find(HubKind kind, std::string_view ns, std::string_view name) const {
  const auto& objects = objects_.at(index_of(kind));
  const auto found = objects.find(make_key(ns, name));
  return found == objects.end() ? nullptr : &found->second;
}

std::vector<Value> HubObjects::all(HubKind kind) const {
  std::vector<Value> result;
  for (const auto& [key, object] : objects_.at(index_of(kind))) result.push_back(object);
  return result;
}

std::vector<Value> HubObjects::all(HubKind kind, std::string_view ns) const {
  const auto& objects = objects_.at(index_of(kind));
  const std::string prefix = make_key(ns, "");
  std::vector<Value> result;
  for (auto next = objects.lower_bound(prefix); next != objects.end() && next->first.starts_with(prefix); ++next) {
    result.push_back(next->second);
  }
  return result;
}

std::vector<Value> credentials_in(const HubObjects& hub, std::string_view hub_namespace) {
  std::vector<Value> objects = hub.all(HubKind::Secret, hub_namespace);
  std::erase_if(objects, [](const Value& secret) { return labels_of(secret)[secret_type_label] == "cluster"; });
  for (Value& settings : hub.all(HubKind::ConfigMap, hub_namespace)) {
    if (name_of(settings).starts_with("argocd-")) objects.push_back(std::move(settings));
  }
  return objects;
}

}  // namespace drover::fleet
