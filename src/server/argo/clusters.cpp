#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "hub/cluster_registry.hpp"
#include "object/cluster_secret.hpp"
#include "object/redaction.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/argo/service.hpp"
#include "source/url.hpp"
#include "value/json.hpp"

namespace drover::server::argo {
namespace {

using fleet::Cluster;

Permission right_to(std::string action, std::string_view project, std::string_view server) {
  return {"clusters", std::move(action), scoped(project, source::without_credentials(server))};
}

Permission right_to(std::string action, const Cluster& cluster) {
  return right_to(std::move(action), cluster.project, cluster.server);
}

/// The name or server that a ClusterQuery or a ClusterUpdateRequest gives. One of the two is empty.
Cluster asked_for(const Value& input) {
  const std::string_view type = input["id"]["type"].text();
  const std::string value = input["id"]["value"].string();
  if (type == "name") return {.name = value};
  if (type == "name_escaped") return {.name = source::percent_decode(value)};
  if (!value.empty()) return {.server = value};
  const Value& query = input.contains("cluster") ? input["cluster"] : input;
  return query["server"].text().empty() ? Cluster{.name = query["name"].string()}
                                        : Cluster{.server = query["server"].string()};
}

const Cluster* find_in(const fleet::Clusters& clusters, const Cluster& asked) {
  return asked.server.empty() ? clusters.named(asked.name) : clusters.at_server(asked.server);
}

Cluster asked_cluster(const Context& context, const Call& call, const std::string& action) {
  const Cluster asked = asked_for(call.input);
  const Cluster* cluster = find_in(*context.mirror.clusters(), asked);
  if (cluster != nullptr && call.caller.may(right_to("get", *cluster))) {
    call.require(right_to(action, *cluster));
    return *cluster;
  }
  const std::string_view server = asked.server.empty() ? "*" : std::string_view(asked.server);
  for (const std::string& needed : {std::string("get"), action}) call.require(right_to(needed, "", server));
  throw Failure(Code::NotFound, "cluster \"{}\" not found", source::without_credentials(asked.name + asked.server));
}

/// A ManagedCluster's status tells of its cluster. Any other is asked.
bool needs_probe(const Cluster& cluster) {
  return cluster.managed_cluster.is_null() && (cluster.is_hub || has_config(cluster.secret));
}

Digest subject_of(const Cluster& cluster) {
  return digest_of(Value::list({cluster.server, cluster.secret["data"]}));
}

net::Task<std::string> version_at(hub::Mirror& mirror, Cluster cluster) {
  const std::shared_ptr<hub::ClusterLink> link = mirror.pool.open(cluster);
  co_return (co_await link->client.get("/version"))["gitVersion"].string();
}

std::map<std::string, int64_t, std::less<>> count_applications(const hub::Mirror& mirror) {
  std::map<std::string, int64_t, std::less<>> counts;
  for (const Value& application : mirror.objects().all(fleet::HubKind::Application)) {
    const Value& destination = application["spec"]["destination"];
    const Cluster* cluster =
        find_in(*mirror.clusters(), {destination["name"].string(), destination["server"].string()});
    if (cluster != nullptr) ++counts[std::string(cluster->id())];
  }
  return counts;
}

Value describe(const Context& context, Cluster cluster) {
  cluster.server = source::without_credentials(cluster.server);
  const Value hidden = annotations_of(redact(cluster.secret, {}, {"++++++++", "++++++++"}));
  for (const auto& [key, value] : hidden.entries()) {
    if (value != annotations_of(cluster.secret)[key.text()]) cluster.annotations.erase(key.text());
  }
  Value shown = hub::describe_cluster(cluster);
  if (needs_probe(cluster)) {
    const Probes::Result result = context.cluster_probes.result(subject_of(cluster));
    shown.set("info", Value::map({{"connectionState", result.state}, {"serverVersion", result.version}}));
  }
  const Value info = shown["info"];
  for (const Entry& entry : info.entries()) shown.set(entry);  // where older clients look
  return shown;
}

net::Task<std::vector<Value>> describe_all(Context& context, std::vector<Cluster> clusters) {
  std::vector<Digest> subjects;
  for (const Cluster& cluster : clusters) {
    if (!needs_probe(cluster)) continue;
    context.cluster_probes.start(subjects.emplace_back(subject_of(cluster)),
                                 [&mirror = context.mirror, cluster] { return version_at(mirror, cluster); });
  }
  co_await context.cluster_probes.await(subjects);
  auto counts = count_applications(context.mirror);
  std::vector<Value> described;
  for (const Cluster& cluster : clusters) {
    described.emplace_back(describe(context, cluster))
        .edit("info")
        .set("applicationsCount", counts[std::string(cluster.id())]);
  }
  co_return described;
}

/// As the hub has it after a write.
net::Task<Message> describe_written(Context& context, std::string name) {
  const fleet::Clusters clusters = co_await hub::ClusterRegistry(context.mirror.client, context.mirror.ns()).list();
  const Cluster* cluster = clusters.named(name);
  if (cluster == nullptr) throw Failure(Code::Aborted, "somebody has just removed the cluster {}", name);
  co_return (co_await describe_all(context, {*cluster})).front();
}

bool has_credentials(const Value& config) {
  return !config["bearerToken"].text().empty() || !config["password"].text().empty() ||
         !config["tlsClientConfig"]["keyData"].text().empty() || config["execProviderConfig"].is_map() ||
         config["awsAuthConfig"].is_map();
}

/// The `config` of a cluster Secret.
Value checked_config(const Call& call, const Value& given) {
  Value config = Value::map();
  for (const std::string_view key :
       {"username", "password", "bearerToken", "proxyUrl", "disableCompression", "tlsClientConfig"}) {
    set_unless_empty(config, key, given[key]);
  }
  for (const std::string_view key : {"execProviderConfig", "awsAuthConfig"}) {
    if (given[key].is_null()) continue;
    if (!is_own_machine(call)) {
      throw Failure(Code::InvalidArgument,
                    "{} would run a program on the server, so the API does not take it: "
                    "use `drover cluster add --core`, or write the cluster Secret",
                    key);
    }
    config.set(key, given[key]);
  }
  check_proxy(config["proxyUrl"].text());
  return config;
}

/// The hub answers to its names and its address with the controller's own rights.
void check_address(const Call& call, const std::string& name, const std::string& server) {
  const source::Url url = source::Url::parse(server);
  if (url.scheme != "https" || url.host.empty() || !url.user.empty() ||
      server.find_first_of("?# ") != std::string::npos) {
    throw Failure(Code::InvalidArgument, "a cluster's server must be an https:// address, with no user or query");
  }
  if (server == fleet::hub_server) return call.require(right_to("create", "", server));
  if (name == fleet::hub_name || name == fleet::ocm_hub_name) {
    throw Failure(Code::InvalidArgument, "the name {} means the hub, whose server is {}", name, fleet::hub_server);
  }
}

/// Fails unless the Secret opens its cluster.
net::Task<> try_out(Value secret) {
  kube::Connection connection = kube::cluster_secret_connection(secret);
  if (connection.server == fleet::hub_server) co_return;
  kube::Client client(std::move(connection));
  try {
    co_await client.get("/api");
  } catch (const kube::ApiError& error) {
    throw Failure(Code::InvalidArgument, "the server answers HTTP {} when asked for its API", error.code);
  }
}

/// Each key of either, with null for those that `wanted` lacks.
Value changes_to(const Value& shown, const Value& wanted) {
  Value changes = Value::map();
  for (const Entry& entry : shown.entries()) {
    if (!wanted.contains(entry.key.text())) changes.set(entry.key.text(), {});
  }
  for (const Entry& entry : wanted.entries()) {
    if (shown[entry.key.text()] != entry.value) changes.set(entry);
  }
  return changes;
}

/// Changes these fields of the Cluster message, or with none all of them. Answers the cluster's name.
net::Task<std::string> change(Context& context, const Call& call, Cluster cluster, Value given, Value fields) {
  const auto says = [&](std::string_view field) { return fields.empty() || lists(fields, field); };
  if (cluster.is_hub)
    call.require(right_to("update", "", cluster.server));  // it has the controller's rights to fall back on
  const Value shown = describe(context, cluster);
  const auto changes = [&](std::string_view field) { return says(field) && given[field] != shown[field]; };
  hub::ClusterSettings settings;
  if (says("labels")) settings.labels = changes_to(shown["labels"], given["labels"]);
  if (says("annotations")) settings.annotations = changes_to(shown["annotations"], given["annotations"]);
  if (changes("clusterResources")) settings.cluster_resources = given["clusterResources"].boolean();
  if (changes("project")) {
    call.require(right_to("update", settings.project.emplace(given["project"].text()), cluster.server));
  }
  if (changes("namespaces")) {
    settings.namespaces.emplace();
    for (const Value& ns : given["namespaces"].items()) settings.namespaces->push_back(ns.string());
  }

  Value secret = cluster.secret;
  const std::string name = changes("name") && !given["name"].text().empty() ? given["name"].string() : cluster.name;
  if (name != cluster.name) {
    check_address(call, name, cluster.server);
    if (cluster.managed_cluster.is_map() || context.mirror.clusters()->named(name) != nullptr) {
      throw Failure(Code::InvalidArgument,
                    "a cluster cannot take a name that is in use, or leave that of its ManagedCluster");
    }
    secret.edit("data").set("name", to_base64(name));
  }
  // No answer holds credentials, so a cluster that comes back without any keeps its own.
  if (says("config") && has_credentials(given["config"])) {
    secret.edit("data").set("config", to_base64(to_json(checked_config(call, given["config"]))));
    co_await try_out(secret);
  }
  if (secret != cluster.secret) {
    if (cluster.secret.is_null())
      throw Failure(Code::FailedPrecondition, "the cluster {} has no Secret: add it first", cluster.name);
    hub::Edit edit = hub::Edit::of_unchanged(cluster.secret);
    edit.set("/data", cluster.secret["data"], secret["data"]);
    cluster.secret = co_await context.mirror.store.edit(edit);
  }
  co_await hub::ClusterRegistry(context.mirror.client, context.mirror.ns()).set(cluster, settings);
  co_return name;
}

net::Task<Message> list(Context& context, Call& call) {
  const Cluster asked = asked_for(call.input);
  std::vector<Cluster> clusters = context.mirror.clusters()->all();
  std::erase_if(clusters, [&](const Cluster& cluster) {
    return !call.caller.may(right_to("get", cluster)) || (!asked.name.empty() && asked.name != cluster.name) ||
           (!asked.server.empty() && asked.server != cluster.server);
  });
  co_return items(co_await describe_all(context, std::move(clusters)));
}

net::Task<Message> get(Context& context, Call& call) {
  co_return (co_await describe_all(context, {asked_cluster(context, call, "get")})).front();
}

Value secret_for(const Call& call, const Value& given, const Cluster& address, const std::string& ns) {
  const std::string secret_name = fmt::format("cluster-{}", Digest::of(address.server).hex().substr(0, 16));
  Value secret = kube::cluster_secret({.name = address.name, .server = address.server}, secret_name, ns);
  std::vector<std::string_view> namespaces;
  for (const Value& one : given["namespaces"].items()) namespaces.push_back(one.text());
  Value& data = secret.edit("data");
  data.set("config", to_base64(to_json(checked_config(call, given["config"]))));
  set_unless_empty(data, "namespaces", to_base64(fmt::format("{}", fmt::join(namespaces, ","))));
  set_unless_empty(data, "project", to_base64(given["project"].text()));
  if (given["clusterResources"].boolean()) data.set("clusterResources", to_base64("true"));
  for (const Entry& label : given["labels"].entries()) {
    if (label.key != fleet::secret_type_label) secret.edit("metadata").edit("labels").set(label);
  }
  set_unless_empty(secret.edit("metadata"), "annotations", given["annotations"]);
  return secret;
}

net::Task<Message> create(Context& context, Call& call) {
  const Value& given = call.input["cluster"];
  Cluster address{given["name"].string(), std::string(trim(given["server"].text(), "/"))};
  if (address.name.empty()) address.name = source::Url::parse(address.server).host;
  check_address(call, address.name, address.server);
  const Value secret = secret_for(call, given, address, context.mirror.ns());

  const std::shared_ptr<const fleet::Clusters> clusters = context.mirror.clusters();
  const Cluster* earlier = clusters->at_server(address.server);
  if (const Cluster* namesake = clusters->named(address.name); namesake != nullptr && namesake != earlier) {
    // Its applications, and their Secrets, would go to the new server.
    if (namesake->secret.is_map() || earlier != nullptr) {
      throw Failure(Code::AlreadyExists, "another cluster has the name {}", address.name);
    }
    call.require(right_to("update", *namesake));
  }
  if (earlier == nullptr || earlier->secret.is_null()) {
    if (earlier != nullptr && earlier->is_declared()) call.require(right_to("update", *earlier));
    co_await try_out(secret);
    co_await context.mirror.store.create(secret);
    co_return co_await describe_written(context, address.name);
  }
  const auto has_all = [&](const Value& wanted, const Value& held) {
    return std::ranges::all_of(wanted.entries(),
                               [&](const Entry& entry) { return held[entry.key.text()] == entry.value; });
  };
  const bool is_same = earlier->secret["data"] == secret["data"] && has_all(given["labels"], earlier->labels) &&
                       has_all(given["annotations"], earlier->annotations);
  if (is_same) co_return co_await describe_written(context, earlier->name);
  require_upsert(call, "cluster");
  if (!call.caller.may(right_to("get", *earlier))) call.require(right_to("update", "", earlier->server));
  call.require(right_to("update", *earlier));
  co_return co_await describe_written(context, co_await change(context, call, *earlier, given, {}));
}

net::Task<Message> update(Context& context, Call& call) {
  const Cluster cluster = asked_cluster(context, call, "update");
  co_return co_await describe_written(
      context, co_await change(context, call, cluster, call.input["cluster"], call.input["updatedFields"]));
}

net::Task<Message> remove(Context& context, Call& call) {
  const Cluster cluster = asked_cluster(context, call, "delete");
  co_await hub::ClusterRegistry(context.mirror.client, context.mirror.ns()).remove(cluster);
  if (cluster.secret.is_map()) co_await context.mirror.store.remove(cluster.secret);  // so that no later list has it
  co_return Message();
}

}  // namespace

std::vector<Value> visible_clusters(const Context& context, const Call& call, std::string_view project) {
  std::vector<Value> described;
  for (const Cluster& cluster : context.mirror.clusters()->all()) {
    if (cluster.project == project && call.caller.may(right_to("get", cluster)))
      described.push_back(describe(context, cluster));
  }
  return described;
}

void add_cluster_routes(Service& service) {
  const Guard may_create = Guard::all_of([](const Value& input) {
    return std::vector{
        right_to("create", input["cluster"]["project"].text(), trim(input["cluster"]["server"].text(), "/"))};
  });
  service.add("GET /api/v1/clusters", "List", "List clusters", "cluster.ClusterQuery", "ClusterList", list);
  service.add("GET /api/v1/clusters/{id.value}", "Get", "Get a cluster", "cluster.ClusterQuery", "Cluster", get);
  service
      .add("POST /api/v1/clusters", "Create", "Add a cluster", "cluster.ClusterCreateRequest", "Cluster", create,
           may_create)
      .body = "cluster";
  service
      .add("PUT /api/v1/clusters/{id.value}", "Update", "Change a cluster", "cluster.ClusterUpdateRequest", "Cluster",
           update)
      .body = "cluster";
  service.add("DELETE /api/v1/clusters/{id.value}", "Delete", "Remove a cluster", "cluster.ClusterQuery",
              "cluster.ClusterResponse", remove);
}

}  // namespace drover::server::argo
