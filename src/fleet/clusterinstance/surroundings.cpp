#include "fleet/clusterinstance/surroundings.hpp"

namespace drover::fleet::site {

void Surroundings::add_input(const Value& object, std::string_view ns) {
  ObjectId id = ObjectId::of(object);
  if (id.ns.empty()) id.ns = ns;
  if (id.type.is("hive.openshift.io", "ClusterImageSet")) {
    id.ns.clear();
  } else if (id.type.is("bitnami.com", "SealedSecret") || id.type.is("external-secrets.io", "ExternalSecret")) {
    // These are how a Secret is usually kept in Git.
    const std::string_view target = object["spec"]["target"]["name"].text();
    id = secret_id(id.ns, target.empty() ? name_of(object) : target);
  } else if (!id.type.is("", "Secret") && !id.type.is("", "ConfigMap")) {
    return;
  }
  inputs.insert_or_assign(std::move(id), object);
}

Value Lookup::live(const ObjectId& id) {
  if (!surroundings.is_live) return {};
  const auto found = surroundings.answers.find(id);
  if (found != surroundings.answers.end()) return found->second;
  unanswered.insert(id);
  return {};
}

Value Lookup::find(const ObjectId& id) {
  const auto found = surroundings.inputs.find(id);
  return found != surroundings.inputs.end() ? found->second : live(id);
}

}  // namespace drover::fleet::site
