#include "fleet/clusterinstance/surroundings.hpp"

#include "fleet/clusterinstance/secrets.hpp"

namespace drover::fleet::site {

void Surroundings::add_input(const Value& object, std::string_view ns) {
  ObjectId id = secret_given_by(object).value_or(ObjectId::of(object));
  if (id.type.is("hive.openshift.io", "ClusterImageSet")) {
    id.ns.clear();
  } else if (!id.type.is("", "Secret") && !id.type.is("", "ConfigMap")) {
    return;
  }
  Value placed = object;
  // Parsed templates go by their ConfigMap's namespace and name.
  if (id.ns.empty() && id.type.group.empty()) {
    id.ns = ns;
    placed.edit("metadata").set("namespace", ns);
  }
  inputs.insert_or_assign(std::move(id), std::move(placed));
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
