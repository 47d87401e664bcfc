#include "hub/installer.hpp"

#include "hub/log.hpp"
#include "schema/schema.hpp"
#include "sync/hub_reader.hpp"
#include "value/diagnostic.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

net::Task<> create_unless_present(kube::Client& client, kube::Resource resource, Value object) {
  try {
    co_await client.create(resource.path(), object);
    log_event("created {}", to_string(ObjectId::of(object)));
  } catch (const kube::ApiError& error) {
    if (!error.conflict()) throw;
  }
}

net::Task<> install(kube::Client& client, kube::Discovery& discovery, const Value& definition) {
  const GroupKind type = kube::Resource::defined_by(definition, "").type;
  if (co_await discovery.find_any(type)) co_return;
  co_await create_unless_present(client, kube::definitions(), definition);
  const net::Instant deadline = net::now() + 1min;
  for (net::Backoff backoff(20ms, 1s); !co_await discovery.find_any(type); co_await net::pause(backoff.next())) {
    if (net::now() > deadline) throw Error({}, "the hub does not serve the CRD {}", name_of(definition));
  }
}

}  // namespace

net::Task<> install_missing(kube::Client& client, kube::Discovery& discovery, std::string hub_namespace) {
  if ((co_await client.find(kube::namespaces().path("", hub_namespace))).is_null()) {
    co_await create_unless_present(client, kube::namespaces(), kube::namespace_object(hub_namespace));
  }
  const std::vector<Value> definitions = schema::hub_crds();
  co_await net::for_each(definitions, [&](const Value& definition) { return install(client, discovery, definition); });
}

net::Task<> install_and_load(Mirror& mirror) {
  co_await install_missing(mirror.client, mirror.discovery, mirror.ns());
  std::string secret = co_await sync::read_random_key(mirror.client);
  if (secret.empty()) secret = co_await sync::offer_random_key(mirror.client, random_bytes(32));
  co_await mirror.load(secret);
}

}  // namespace drover::hub
