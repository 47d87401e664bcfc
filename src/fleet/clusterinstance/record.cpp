#include "fleet/clusterinstance/record.hpp"

#include "base/gzip.hpp"
#include "base/text.hpp"
#include "fleet/clusterinstance/spec.hpp"
#include "fleet/hub_objects.hpp"
#include "object/secret.hpp"
#include "value/json.hpp"

namespace drover::fleet::site {
namespace {

constexpr int format_version = 1;
constexpr std::string_view data_key = "site.json.gz";
constexpr size_t max_packed_bytes = size_t{1} << 20;
constexpr size_t max_unpacked_bytes = size_t{64} << 20;

std::vector<std::string> strings_in(const Value& list) {
  std::vector<std::string> strings;
  for (const Value& item : list.items()) strings.push_back(item.string());
  return strings;
}

}  // namespace

void Record::add(const Manifest& manifest, const Value& of_spec) {
  const ObjectId id = ObjectId::of(manifest.object);
  const Value name = Value::map({{"apiVersion", manifest.object["apiVersion"]},
                                 {"kind", id.type.kind},
                                 {"metadata", Value::map({{"name", id.name}, {"namespace", id.ns}})}});
  objects[id] = {is_host(id.type) || is_managed_cluster(id.type) ? manifest.object : name, manifest.node,
                 find_node(of_spec, manifest.node)["role"] == "worker"};
}

ObjectId Record::deployment() const {
  ObjectId usual{
      {"hive.openshift.io", "ClusterDeployment"}, spec["clusterName"].string(), spec["clusterName"].string()};
  // A held site may have had another name.
  if (objects.contains(usual)) return usual;
  for (const auto& [id, item] : objects) {
    if (is_deployment(id.type)) return id;
  }
  return usual;
}

ObjectId Record::id_for(const Value& instance) {
  return secret_id("kube-system", fmt::format("drover-site-{}.{}", namespace_of(instance), name_of(instance)));
}

ObjectId Record::id_for_all() {
  return secret_id("kube-system", "drover-site-*");
}

Value Record::to_secret(const Value& instance) const {
  Value items = Value::list();
  for (const auto& [id, item] : objects) {
    items.push_back(Value::map({{"node", item.node}, {"object", item.object}, {"worker", item.of_worker}}));
  }
  const std::string packed = gzip(to_json(Value::map({{"format", format_version},
                                                      {"generations", to_list(generations)},
                                                      {"installed", is_installed},
                                                      {"objects", items},
                                                      {"preserved", Value::list(preserved)},
                                                      {"reinstallChanges", to_list(reinstall_changes)},
                                                      {"reinstalling", is_reinstalling},
                                                      {"spec", spec}})));
  if (packed.size() > max_packed_bytes) {
    throw Error(position_of_name(instance), "the site's spec and the data that it preserves pass 1 MiB when packed");
  }
  const ObjectId id = id_for(instance);
  return as_part_of(instance,
                    Value::map({{"apiVersion", "v1"},
                                {"data", Value::map({{data_key, to_base64(packed)}})},
                                {"kind", "Secret"},
                                {"metadata", Value::map({{"name", id.name}, {"namespace", id.ns}})},
                                {"type", "drover.io/site"}}),
                    last_wave);
}

Record Record::from_secret(const Value& secret) {
  const std::optional<std::string> text = gunzip(secret_field(secret, data_key), max_unpacked_bytes);
  if (!text) throw Error({}, "the site's record in Secret {} is damaged", key_of(secret));
  const Value stored = parse_json(*text);
  if (stored["format"] != format_version) {
    throw Error({}, "the site's record in Secret {} has format {}, and this drover reads {}", key_of(secret),
                to_json(stored["format"]), format_version);
  }
  Record record{.spec = normal_spec(stored["spec"]),
                .is_installed = stored["installed"].boolean(),
                .generations = strings_in(stored["generations"]),
                .is_reinstalling = stored["reinstalling"].boolean(),
                .reinstall_changes = strings_in(stored["reinstallChanges"]),
                .preserved = {stored["preserved"].items().begin(), stored["preserved"].items().end()}};
  for (const Value& item : stored["objects"].items()) {
    record.objects[ObjectId::of(item["object"])] = {item["object"], item["node"].string(), item["worker"].boolean()};
  }
  return record;
}

Value as_part_of(const Value& instance, Value object, int wave) {
  object.edit("metadata").edit("labels").set(owned_by_label, owner_label(instance));
  object.edit("metadata").edit("annotations").set(wave_annotation, std::to_string(wave));
  return std::move(object).at(position_of_name(instance));
}

}  // namespace drover::fleet::site
