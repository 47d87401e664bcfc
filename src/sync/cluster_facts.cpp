#include "sync/cluster_facts.hpp"

#include "sync/readable.hpp"

namespace drover::sync {
namespace {

using namespace std::chrono_literals;

net::Task<> read_capabilities(Session& session) {
  if (net::now() < session.capabilities_expire) co_return;
  const Value version = co_await session.client.get("/version");
  const kube::Discovery::Catalog catalog = co_await session.discovery.catalog();
  // An API that is down for a moment must not make a chart drop its objects.
  std::set<std::string> names(catalog.failed.begin(), catalog.failed.end());
  for (const Value& earlier : session.capabilities.api_versions.items()) {
    if (names.contains(std::string(earlier.text().substr(0, earlier.text().rfind('/'))))) names.emplace(earlier.text());
  }
  for (const kube::Resource& resource : catalog.resources) {
    names.insert(resource.api_version());
    names.insert(resource.api_version() + "/" + resource.type.kind);
  }
  session.capabilities = {version["gitVersion"].string(), to_list(names)};
  session.capabilities_expire = net::now() + 1min;
}

net::Task<render::Capabilities> capabilities_of(std::shared_ptr<Session> session) {
  co_await session->capability_reads.run([&] { return read_capabilities(*session); });
  co_return session->capabilities;
}

net::Task<Value> look_up(std::shared_ptr<Session> session, const fleet::Target& target,
                         const render::LookupQuery& query) {
  // In a URL, these would lead to other objects than the project was asked about.
  for (const std::string& name : {query.ns, query.name}) {
    if (name == "." || name == "..") throw Error({}, "no object or namespace can have the name \"{}\"", name);
  }
  const Value asked = Value::map({{"apiVersion", query.api_version}, {"kind", query.kind}});
  const auto resource = co_await session->discovery.find(GroupKind::of(asked), std::string(version_of(asked)));
  if (!resource) co_return Value::map();
  require_readable(target, query, resource->namespaced);
  if (query.name.empty()) {
    std::vector<Value> items = co_await session->client.list(*resource, {.ns = query.ns});
    // A rule that excepts some namespaces or names lets a question about all of them pass.
    std::erase_if(items, [&](const Value& item) {
      const render::LookupQuery one{query.api_version, query.kind, std::string(namespace_of(item)),
                                    std::string(name_of(item))};
      return !may_read(target, one, resource->namespaced);
    });
    co_return Value::map(
        {{"apiVersion", query.api_version}, {"items", Value::list(std::move(items))}, {"kind", query.kind + "List"}});
  }
  const Value object = co_await session->client.find(resource->path(query.ns, query.name));
  co_return object.is_null() ? Value::map() : object;
}

template <class T>
net::Task<Outcome<T>> outcome_of(net::Task<T> question) {
  try {
    co_return Outcome<T>{.value = co_await question};
  } catch (const std::exception& error) {
    co_return Outcome<T>{.diagnostics = {diagnose(error)}};
  }
}

template <class T>
T value_of(const Outcome<T>& answer) {
  if (!answer.value) throw Error(answer.diagnostics.front());
  return *answer.value;
}

}  // namespace

struct ClusterFacts::Known {
  std::optional<Outcome<render::Capabilities>> capabilities;
  std::map<render::LookupQuery, Outcome<Value>> objects;
  bool lacks_capabilities = false;
  std::set<render::LookupQuery> lacking;
};

ClusterFacts::ClusterFacts(std::shared_ptr<Session> session, fleet::Target target)
    : session_(std::move(session)), target_(std::move(target)), known_(std::make_shared<Known>()) {
  if (session_ && net::now() < session_->capabilities_expire) known_->capabilities = {.value = session_->capabilities};
}

void ClusterFacts::connect(render::Request& request) const {
  request.capabilities = [known = known_] {
    if (known->capabilities) return value_of(*known->capabilities);
    known->lacks_capabilities = true;
    throw Error({}, "the cluster has yet to be asked");
  };
  request.lookup = [known = known_](const render::LookupQuery& query) {
    if (const auto found = known->objects.find(query); found != known->objects.end()) return value_of(found->second);
    known->lacking.insert(query);
    return Value::map();
  };
}

net::Task<> ClusterFacts::learn_object(const render::LookupQuery& query) {
  Outcome<Value> answer = co_await outcome_of(look_up(session_, target_, query));
  known_->objects[query] = std::move(answer);
}

net::Task<bool> ClusterFacts::learn() {
  constexpr int most_rounds = 100;
  const bool lacks_capabilities = std::exchange(known_->lacks_capabilities, false);
  const std::set<render::LookupQuery> lacking = std::exchange(known_->lacking, {});
  if (!lacks_capabilities && lacking.empty()) co_return false;
  if (!session_) throw Error({}, "the render needs its cluster, for which there are no credentials");
  if (++rounds_ > most_rounds) throw Error({}, "more than {} lookups each depend on the one before", most_rounds);
  if (lacks_capabilities) known_->capabilities = co_await outcome_of(capabilities_of(session_));
  co_await net::for_each(lacking, [this](const render::LookupQuery& query) { return learn_object(query); });
  co_return true;
}

void connect_render(render::Request& request, const fleet::Target& target, const net::Bridge& bridge,
                    const std::function<std::shared_ptr<Session>()>& session) {
  request.capabilities = [=] { return bridge.run<render::Capabilities>([&] { return capabilities_of(session()); }); };
  request.lookup = [=](const render::LookupQuery& query) {
    return bridge.run<Value>([&] { return look_up(session(), target, query); });
  };
}

}  // namespace drover::sync
