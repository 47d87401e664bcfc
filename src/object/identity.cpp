#include "object/identity.hpp"

#include <fmt/core.h>

namespace drover {

std::string_view group_of(const Value& object) {
  const std::string_view api_version = object["apiVersion"].text();
  const size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

std::string_view version_of(const Value& object) {
  const std::string_view api_version = object["apiVersion"].text();
  return api_version.substr(api_version.find('/') + 1);
}

const Value& condition_of(const Value& object, std::string_view type) {
  static constinit const Value none;
  for (const Value& condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() == type) return condition;
  }
  return none;
}

GroupKind GroupKind::of(const Value& object) {
  return {std::string(group_of(object)), std::string(kind_of(object))};
}

ObjectId ObjectId::of(const Value& object) {
  return {GroupKind::of(object), std::string(namespace_of(object)), std::string(name_of(object))};
}

std::string to_string(const ObjectId& id) {
  return fmt::format("{} {}{}{}", id.type.kind, id.ns, id.ns.empty() ? "" : "/", id.name);
}

}  // namespace drover
