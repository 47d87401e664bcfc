#include "sync/exclusions.hpp"

#include "fleet/clusterinstance/spec.hpp"

namespace drover::sync {

bool is_of_application(std::string_view key) {
  return !key.empty() && !fleet::site::is_site_key(key);
}

fleet::Settings settings_for(const Session& session, std::string_view key) {
  return is_of_application(key) ? session.live.settings() : fleet::Settings();
}

bool is_excluded(const Session& session, std::string_view key, const GroupKind& type) {
  if (!is_of_application(key)) return false;
  const fleet::Settings& settings = session.live.settings();
  if (const Diagnostic* obstacle = settings.obstacle(type, session.declared_server)) {
    Diagnostic error = *obstacle;
    if (error.location.file.empty()) error.location.file = fleet::settings_name;
    throw Error(error);
  }
  return settings.excludes(type, session.declared_server);
}

Outcome<std::vector<Value>> included_objects(const Session& session, const Delivery& delivery) {
  return attempt({}, [&](Diagnostics&) {
    std::vector<Value> objects = delivery.rendered.objects;
    std::erase_if(objects,
                  [&](const Value& object) { return is_excluded(session, delivery.key(), GroupKind::of(object)); });
    return objects;
  });
}

Diagnostics describe_exclusions(const Session& session, const Delivery& delivery) {
  Diagnostics warnings;
  if (!is_of_application(delivery.key())) return warnings;
  for (const Value& object : delivery.rendered.objects) {
    if (!session.live.settings().excludes(GroupKind::of(object), session.declared_server)) continue;
    warnings.push_back(warning_at(excluded_kind_rule, object.position_of("kind"),
                                  "{} {} is left out, as {} excludes its kind", kind_of(object), name_of(object),
                                  fleet::settings_name));
  }
  return warnings;
}

}  // namespace drover::sync
