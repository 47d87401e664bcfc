#include "simulator.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/hub_objects.hpp"
#include "kube/client.hpp"
#include "source/url.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::simulator {
namespace {

[[noreturn]] void refuse(int code, std::string_view reason) {
  throw kube::ApiError(code, Value::map({{"code", code}, {"kind", "Status"}, {"message", reason}, {"reason", reason}}));
}

std::vector<kube::Resource> served_kinds() {
  std::vector<kube::Resource> kinds{kube::namespaces(),
                                    kube::definitions(),
                                    {{"", "Event"}, "v1", "events"},
                                    {{"", "Node"}, "v1", "nodes", false},
                                    {{"", "Pod"}, "v1", "pods"},
                                    {{"", "Service"}, "v1", "services"},
                                    {{"apps", "Deployment"}, "v1", "deployments"},
                                    {{"apps", "StatefulSet"}, "v1", "statefulsets"},
                                    {{"", "ServiceAccount"}, "v1", "serviceaccounts"},
                                    {{"coordination.k8s.io", "Lease"}, "v1", "leases"}};
  for (const fleet::HubType& type : fleet::hub_types()) {
    kinds.push_back({{std::string(type.group), std::string(type.kind)},
                     std::string(type.version),
                     std::string(type.plural),
                     type.namespaced});
  }
  return kinds;
}

/// Lists count as wholes.
Value fields_in(const Value& object) {
  Value fields = Value::map();
  for (const auto& [key, value] : object.entries()) fields.set("f:" + key.string(), fields_in(value));
  return fields;
}

Value as_applied(Value object, const Value& before) {
  Value fields = fields_in(object);
  for (const std::string_view key : {"f:apiVersion", "f:kind"}) fields.erase(key);
  for (const std::string_view key : {"f:name", "f:namespace", "f:uid", "f:resourceVersion"})
    fields.edit("f:metadata").erase(key);
  const Value entry = Value::map({{"apiVersion", object["apiVersion"]},
                                  {"fieldsType", "FieldsV1"},
                                  {"fieldsV1", fields},
                                  {"manager", kube::field_manager},
                                  {"operation", "Apply"}});
  object.edit("metadata").set("managedFields", Value::list({entry}));
  if (before.contains("status")) object.set("status", before["status"]);
  return object;
}

int64_t version_in(const Value& object) {
  return std::stoll(object["metadata"]["resourceVersion"].string());
}

std::string event(std::string_view type, const Value& object) {
  return fmt::format(R"({{"type":"{}","object":{}}})"
                     "\n",
                     type, to_json(object));
}

}  // namespace

/// A request's path and query, taken apart.
struct Simulator::Call {
  Call(std::string_view target, const std::vector<kube::Resource>& kinds) {
    const size_t mark = std::min(target.find('?'), target.size());
    for (const std::string_view pair : split(trim(target.substr(mark), "?"), '&')) {
      query.set(pair.substr(0, pair.find('=')), source::percent_decode(pair.substr(pair.find('=') + 1)));
    }
    const std::vector<std::string_view> parts = split(target.substr(1, mark - 1), '/');
    size_t at = 0;
    const auto next = [&] { return at < parts.size() ? source::percent_decode(parts[at++]) : ""; };
    cluster = next();
    root = next();
    if (root == "apis") group = next();
    version = next();
    plural = next();
    if (plural == "namespaces" && parts.size() > at + 1) {
      ns = next();
      plural = next();
    }
    name = next();
    const auto found = std::ranges::find(kinds, plural, &kube::Resource::plural);
    if (found != kinds.end() && found->type.group == group) kind = &*found;
  }

  Value query;
  std::string cluster;
  std::string root;
  std::string group;
  std::string version;
  std::string ns;
  std::string plural;
  std::string name;
  const kube::Resource* kind = nullptr;
};

Simulator::Simulator()
    : certificate_(net::make_certificate("simulator", "simulator")),
      kinds_(served_kinds()),
      server_(certificate_, std::bind_front(&Simulator::answer, this)) {}

std::string Simulator::url_of(std::string_view cluster) const {
  return fmt::format("https://127.0.0.1:{}/{}", server_.port(), cluster);
}

std::string Simulator::kubeconfig() const {
  return fmt::format(R"(current-context: hub
contexts: [{{name: hub, context: {{cluster: hub, user: hub}}}}]
clusters: [{{name: hub, cluster: {{server: "{}", certificate-authority-data: {}}}}}]
users: [{{name: hub, user: {{token: any}}}}]
)",
                     url_of("hub"), to_base64(certificate_.certificate));
}

Value Simulator::cluster_secret(const std::string& cluster, std::string_view ns) const {
  const Value config = Value::map(
      {{"bearerToken", "any"}, {"tlsClientConfig", Value::map({{"caData", to_base64(certificate_.certificate)}})}});
  return Value::map({{"apiVersion", "v1"},
                     {"data", Value::map({{"config", to_base64(to_json(config))},
                                          {"name", to_base64(cluster)},
                                          {"server", to_base64(url_of(cluster))}})},
                     {"kind", "Secret"},
                     {"metadata", Value::map({{"labels", Value::map({{fleet::secret_type_label, "cluster"}})},
                                              {"name", cluster},
                                              {"namespace", ns}})}});
}

void Simulator::put(const std::string& cluster, Value object) {
  Collection& collection =
      collections_[{cluster, std::ranges::find(kinds_, GroupKind::of(object), &kube::Resource::type)->plural}];
  const auto found = collection.objects.find(fleet::key_of(object));
  store(cluster, collection, found == collection.objects.end() ? Value() : Value(found->second), std::move(object));
}

void Simulator::answer(const Request& request, const std::shared_ptr<Stream>& stream) {
  ++requests;
  const Call call(request.target, kinds_);
  int status = 200;
  Value body;
  try {
    if (call.kind != nullptr && call.query["watch"] == "true") return watch(call, stream);
    const bool reads = request.method == "GET" || request.method == "OPTIONS";
    if (request.method == "OPTIONS") refuse(405, "MethodNotAllowed");
    body = call.kind == nullptr ? discover(call) : reads && call.name.empty() ? list(call) : write(call, request);
  } catch (const kube::ApiError& error) {
    status = error.code;
    body = error.status;
  }
  stream->begin(status);
  stream->send(to_json(body), true);
}

Value Simulator::discover(const Call& call) const {
  if (call.root == "version" || call.root == "readyz") return Value::map({{"gitVersion", "v1.34.3"}});
  Value answer;
  for (const kube::Resource& kind : kinds_) {
    const Value version = Value::map({{"version", kind.version}});
    if (call.group.empty() && call.version.empty()) {
      if (!kind.type.group.empty())
        answer.edit("groups").push_back(Value::map({{"name", kind.type.group}, {"versions", Value::list({version})}}));
    } else if (kind.type.group == call.group && call.version.empty()) {
      answer.edit("versions").push_back(version);
    } else if (kind.type.group == call.group && kind.version == call.version && call.plural.empty()) {
      answer.edit("resources")
          .push_back(Value::map({{"kind", kind.type.kind},
                                 {"name", kind.plural},
                                 {"namespaced", kind.namespaced},
                                 {"verbs", Value::list({"list", "delete"})}}));
    }
  }
  if (answer.is_null()) refuse(404, "NotFound");
  return answer;
}

Value Simulator::list(const Call& call) {
  const auto& objects = collections_[{call.cluster, call.plural}].objects;
  const Selector selector = Selector::parse(call.query["labelSelector"].text());
  const size_t limit = call.query.contains("limit") ? std::stoul(call.query["limit"].string()) : objects.size();
  const std::string prefix = call.ns.empty() ? "" : call.ns + "/";
  // The token holds the first page's version, from which a watch then repeats what changed between the pages.
  const std::vector<std::string_view> token = split(call.query["continue"].text(), ' ');
  const bool goes_on = token.size() == 2;
  Value metadata = Value::map({{"resourceVersion", goes_on ? std::string(token[0]) : std::to_string(version_)}});
  Value items = Value::list();
  for (auto at = objects.lower_bound(goes_on ? std::string(token[1]) : prefix);
       at != objects.end() && at->first.starts_with(prefix); ++at) {
    if (items.size() == limit) {
      metadata.set("continue", metadata["resourceVersion"].string() + " " + at->first);
      break;
    }
    if (selector.matches(labels_of(at->second))) items.push_back(at->second);
  }
  return Value::map({{"items", items}, {"metadata", metadata}});
}

void Simulator::watch(const Call& call, const std::shared_ptr<Stream>& stream) {
  Collection& collection = collections_[{call.cluster, call.plural}];
  const int64_t since = std::stoll("0" + call.query["resourceVersion"].string());
  if (since < collection.last_deletion) refuse(410, "Expired");
  std::erase_if(collection.watchers, [](const Watcher& watcher) { return watcher.stream.expired(); });
  const Watcher& watcher =
      collection.watchers.emplace_back(Watcher{stream, call.ns, Selector::parse(call.query["labelSelector"].text())});
  stream->begin(200);
  std::map<int64_t, Value> missed;
  for (const auto& [key, object] : collection.objects) {
    if (collection.last_change <= since) break;
    if (version_in(object) > since && (call.ns.empty() || namespace_of(object) == call.ns) &&
        watcher.selector.matches(labels_of(object)))
      missed[version_in(object)] = object;
  }
  for (const auto& [version, object] : missed) stream->send(event("MODIFIED", object), false);
  const std::chrono::seconds lasts(std::stoll(call.query["timeoutSeconds"].string()));
  stream->keeps = net::after(lasts, [open = stream.get()] { open->send("", true); });
}

Value Simulator::write(const Call& call, const Request& request) {
  Collection& collection = collections_[{call.cluster, call.plural}];
  Value sent = request.body.empty() ? Value() : parse_json(request.body);
  std::string name = request.method == "POST" ? std::string(name_of(sent)) : call.name;
  if (name.empty()) name = sent["metadata"]["generateName"].string() + std::to_string(version_);
  const auto found = collection.objects.find(call.ns + "/" + name);
  Value before = found == collection.objects.end() ? Value() : found->second;
  const bool applies = contains(request.content_type, "apply-patch");
  if (before.is_null() && request.method != "POST" && !applies) refuse(404, "NotFound");
  if (request.method == "GET") return before;
  if (!before.is_null() && request.method == "POST") refuse(409, "AlreadyExists");
  const std::string_view expected = sent["metadata"]["resourceVersion"].text();
  if (!before.is_null() && !expected.empty() && before["metadata"]["resourceVersion"] != expected)
    refuse(409, "Conflict");

  Value after = sent;
  if (request.method == "DELETE") {
    after = before;
    after.edit("metadata").set("deletionTimestamp", format_time(current_time()));
  } else if (applies) {
    after = as_applied(sent, before);
  } else if (request.method == "PATCH") {
    const auto patched = attempt(
        {}, [&](Diagnostics&) { return sent.is_list() ? json_patch(before, sent) : merge_patch(before, sent); });
    if (!patched.value) refuse(422, "Invalid");
    after = *patched.value;
  }
  after.set("apiVersion", call.kind->api_version());
  after.set("kind", call.kind->type.kind);
  after.edit("metadata").set("name", name);
  if (!call.ns.empty()) after.edit("metadata").set("namespace", call.ns);
  if (call.query.contains("dryRun")) {
    Collection scratch;
    return store("", scratch, before, after);
  }
  if (call.plural != "leases") ++writes;
  return store(call.cluster, collection, before, after);
}

Value Simulator::store(const std::string& cluster, Collection& collection, const Value& before, Value after) {
  const Value& earlier = before["metadata"];
  const int64_t generation = earlier["generation"].integer() + (after["spec"] != before["spec"] ? 1 : 0);
  Value& metadata = after.edit("metadata");
  metadata.set("uid",
               before.is_null() ? Value(fmt::format("00000000-0000-4000-8000-{:012}", version_)) : earlier["uid"]);
  metadata.set("creationTimestamp",
               before.is_null() ? Value(format_time(current_time())) : earlier["creationTimestamp"]);
  metadata.set("resourceVersion", earlier["resourceVersion"]);
  if (generation > 0) metadata.set("generation", generation);
  if (after == before || cluster.empty()) return after;
  after.edit("metadata").set("resourceVersion", std::to_string(collection.last_change = ++version_));

  const bool goes = is_terminating(after) && after["metadata"]["finalizers"].empty();
  if (goes) collection.last_deletion = version_;
  goes ? void(collection.objects.erase(fleet::key_of(after))) : void(collection.objects[fleet::key_of(after)] = after);
  for (const Watcher& watcher : collection.watchers) {
    const auto stream = watcher.stream.lock();
    if (!stream || !(watcher.ns.empty() || watcher.ns == namespace_of(after))) continue;
    const bool saw = !before.is_null() && watcher.selector.matches(labels_of(before));
    const bool sees = !goes && watcher.selector.matches(labels_of(after));
    if (saw || sees) stream->send(event(!saw ? "ADDED" : sees ? "MODIFIED" : "DELETED", after), false);
  }
  on_write(cluster, before, after);
  return after;
}

}  // namespace drover::simulator
