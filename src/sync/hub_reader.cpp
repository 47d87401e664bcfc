#include "sync/hub_reader.hpp"

#include "base/text.hpp"
#include "object/secret.hpp"
#include "sync/inventory.hpp"

namespace drover::sync {
namespace {

constexpr std::string_view key_secret = "drover-random-key";

net::Task<> read_kind(kube::Client& client, kube::Discovery& discovery, fleet::HubKind kind,
                      const std::string& hub_namespace, fleet::HubObjects& objects) {
  if (const auto collection = co_await find_collection(discovery, kind, hub_namespace)) {
    co_await client.list(collection->resource, collection->options,
                         [&](Value object) { objects.put(std::move(object)); });
  }
}

}  // namespace

net::Task<std::optional<HubCollection>> find_collection(kube::Discovery& discovery, fleet::HubKind kind,
                                                        std::string hub_namespace) {
  const fleet::HubType& type = fleet::type_of(kind);
  const auto resource =
      co_await discovery.find_any({std::string(type.group), std::string(type.kind)}, std::string(type.version));
  if (!resource) co_return std::nullopt;
  HubCollection collection{*resource};
  if (fleet::is_built_in(kind) || type.group == "argoproj.io") collection.options.ns = std::move(hub_namespace);
  if (kind == fleet::HubKind::Secret) collection.options.labels = fleet::secret_type_label;
  co_return collection;
}

net::Task<fleet::HubObjects> read_hub(kube::Client& client, kube::Discovery& discovery, std::string hub_namespace) {
  fleet::HubObjects objects;
  const auto types = fleet::hub_types();
  co_await net::for_each(
      types, [&](const fleet::HubType& type) { return read_kind(client, discovery, type.id, hub_namespace, objects); });
  co_return objects;
}

net::Task<std::string> read_random_key(kube::Client& hub) {
  co_return secret_field(co_await hub.find(kube::secrets().path(Inventory::home, key_secret)), "key");
}

net::Task<std::string> offer_random_key(kube::Client& hub, std::string key) {
  try {
    // Unlike a create, an apply can be allowed for this one name. With this version it conflicts if the key exists.
    co_await hub.apply(kube::secrets().path(Inventory::home, key_secret),
                       Value::map({{"apiVersion", "v1"},
                                   {"data", Value::map({{"key", to_base64(key)}})},
                                   {"immutable", true},
                                   {"kind", "Secret"},
                                   {"metadata", Value::map({{"name", key_secret}, {"resourceVersion", "1"}})}}));
    co_return key;
  } catch (const kube::ApiError& error) {
    if (!error.conflict()) throw;
  }
  co_return co_await read_random_key(hub);
}

}  // namespace drover::sync
