#include "sync/tracking.hpp"

#include <fmt/core.h>

#include "fleet/clusterinstance/spec.hpp"

namespace drover::sync {
namespace {

std::string tracking_id(const Value& object, std::string_view application) {
  return fmt::format("{}:{}/{}:{}/{}", application, group_of(object), kind_of(object), namespace_of(object),
                     name_of(object));
}

}  // namespace

Value with_tracking(Value object, std::string_view application) {
  const std::string id = tracking_id(object, application);
  object.edit("metadata").edit("labels").set(managed_label, "true");
  object.edit("metadata").edit("annotations").set(tracking_annotation, id);
  return object;
}

Value without_tracking(Value object) {
  for (const auto& [section, key] :
       {std::pair("labels", managed_label), std::pair("annotations", tracking_annotation)}) {
    if (!object["metadata"][section].contains(key)) continue;
    Value& metadata = object.edit("metadata");
    metadata.edit(section).erase(key);
    if (metadata[section].empty()) metadata.erase(section);
  }
  return object;
}

std::string owner_of(const Value& object) {
  const std::string_view id = annotations_of(object)[tracking_annotation].text();
  const std::string_view application = id.substr(0, id.find(':'));
  return id == tracking_id(object, application) ? std::string(application) : "";
}

std::string describe_owner(std::string key) {
  return fleet::site::is_site_key(key) ? key.replace(key.find('/'), 1, " ") : "Application " + key;
}

}  // namespace drover::sync
