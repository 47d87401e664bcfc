#include "fleet/clusterinstance/secrets.hpp"

#include <algorithm>

#include "fleet/clusterinstance/surroundings.hpp"

namespace drover::fleet::site {

std::optional<ObjectId> secret_given_by(const Value& object) {
  const GroupKind type = GroupKind::of(object);
  std::string_view name = name_of(object);
  if (type.is("external-secrets.io", "ExternalSecret")) {
    if (const std::string_view target = object["spec"]["target"]["name"].text(); !target.empty()) name = target;
  } else if (!type.is("", "Secret") && !type.is("bitnami.com", "SealedSecret")) {
    return std::nullopt;
  }
  return secret_id(namespace_of(object), name);
}

bool is_login(const Value& object) {
  const auto has = [&](std::string_view key) {
    const auto fetches_it = [&](const Value& item) { return item["secretKey"] == key; };
    return object["data"].contains(key) || object["stringData"].contains(key) ||
           object["spec"]["encryptedData"].contains(key) ||
           std::ranges::any_of(object["spec"]["data"].items(), fetches_it);
  };
  return has("username") && has("password");
}

}  // namespace drover::fleet::site
