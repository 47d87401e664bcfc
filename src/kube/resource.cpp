#include "kube/resource.hpp"

#include "net/http.hpp"

namespace drover::kube {

Resource Resource::defined_by(const Value& definition, std::string_view version) {
  const Value& spec = definition["spec"];
  return {.type = {spec["group"].string(), spec["names"]["kind"].string()},
          .version = std::string(version),
          .plural = spec["names"]["plural"].string(),
          .namespaced = spec["scope"] != "Cluster"};
}

std::string Resource::api_version() const {
  return type.group.empty() ? version : type.group + "/" + version;
}

std::string Resource::path(std::string_view ns, std::string_view name) const {
  std::string result = type.group.empty() ? "/api" : "/apis/" + net::url_escape(type.group);
  result += "/" + net::url_escape(version);
  if (namespaced && !ns.empty()) result += "/namespaces/" + net::url_escape(ns);
  result += "/" + net::url_escape(plural);
  if (!name.empty()) result += "/" + net::url_escape(name);
  return result;
}

Resource namespaces() {
  return {{"", "Namespace"}, "v1", "namespaces", false};
}

Resource secrets() {
  return {{"", "Secret"}, "v1", "secrets"};
}

Resource config_maps() {
  return {{"", "ConfigMap"}, "v1", "configmaps"};
}

Resource definitions() {
  return {{"apiextensions.k8s.io", "CustomResourceDefinition"}, "v1", "customresourcedefinitions", false};
}

Value namespace_object(std::string_view name) {
  return Value::map({{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", Value::map({{"name", name}})}});
}

}  // namespace drover::kube
