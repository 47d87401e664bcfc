#include "hub/store.hpp"

#include <algorithm>

#include "hub/log.hpp"
#include "sync/hub_reader.hpp"
#include "value/diagnostic.hpp"
#include "value/sharing.hpp"

namespace drover::hub {

Edit::Edit(Value object) : object_(std::move(object)) {
  require("/metadata/uid", uid_of(object_));
}

Edit Edit::of_unchanged(const Value& object) {
  Edit edit(object);
  edit.require("/metadata/resourceVersion", object["metadata"]["resourceVersion"]);
  return edit;
}

void Edit::require(std::string_view path, const Value& value) {
  operations_.push_back(Value::map({{"op", "test"}, {"path", path}, {"value", value}}));
}

void Edit::set(std::string_view path, const Value& current, const Value& wanted) {
  if (current == wanted) return;
  changes_ = true;
  operations_.push_back(Value::map({{"op", wanted.is_null() ? "remove" : "add"}, {"path", path}, {"value", wanted}}));
}

net::Task<> Store::follow(kube::Discovery& discovery, fleet::HubKind kind, std::string hub_namespace) {
  const bool goes_further = kind == fleet::HubKind::Application && !application_namespaces_.empty();
  const auto found = co_await sync::find_collection(discovery, kind, goes_further ? "" : hub_namespace);
  if (!found) throw Error({}, "the hub does not serve {}", fleet::type_of(kind).kind);

  const auto replace = [this, kind, goes_further, hub_namespace](const ObjectId& id, Value after) {
    const auto matches = [&](const Glob& pattern) { return pattern.matches(id.ns); };
    if (goes_further && id.ns != hub_namespace && std::ranges::none_of(application_namespaces_, matches)) return;
    const Value* stored = objects_.find(kind, id.ns, id.name);
    const Value before = stored == nullptr ? Value() : *stored;
    // A fleet's objects are much alike, and so are an object's versions.
    if (Value& last = collections_.at(kind).last; after.is_map())
      last = after = sharing_with(before, sharing_with(last, std::move(after)));
    if (after.is_null() || !objects_.put(after)) objects_.erase(kind, id.ns, id.name);
    changes_.notify();
    listener_(kind, before, after);
  };
  const auto changed = [this, kind, replace](Value object) {
    receipts.tell(kind, object);
    object.edit("metadata").erase("managedFields");
    const ObjectId id = ObjectId::of(object);
    replace(id, std::move(object));
  };
  Collection& collection = collections_[kind];
  collection.resource = found->resource;
  const auto state_changed = [&collection] {
    try {
      if (const auto failure = collection.watch->failure()) std::rethrow_exception(failure);
      log_event("watching the hub's {} again", collection.resource.plural);
    } catch (const std::exception& error) {
      log_problem("cannot watch the hub's {}: {}", collection.resource.plural, error.what());
    }
  };
  collection.watch.emplace(
      client_, found->resource, found->options,
      kube::Watch::Handlers{changed, [replace](const ObjectId& id) { replace(id, {}); }, state_changed});
  co_await collection.watch->ready();
}

net::Task<> Store::load(kube::Discovery& discovery, std::string hub_namespace, std::vector<fleet::HubKind> kinds) {
  if (kinds.empty()) std::ranges::transform(fleet::hub_types(), std::back_inserter(kinds), &fleet::HubType::id);
  std::erase_if(kinds, [this](fleet::HubKind kind) { return collections_.contains(kind); });
  co_await net::for_each(kinds, [&](fleet::HubKind kind) { return follow(discovery, kind, hub_namespace); });
}

void Store::show_through(std::function<Value(fleet::HubKind, const Value&, const Value&)> view) {
  listener_ = [this, view = std::move(view), tell = listener_](auto kind, const Value& before, const Value& after) {
    const Value shown = view(kind, before, after);
    if (shown.is_map()) objects_.put(shown);
    tell(kind, before, shown);
  };
}

void Store::show_again(const Value& object) {
  const fleet::HubKind kind = *fleet::hub_kind(object);
  if (const Value* shown = objects_.find(kind, namespace_of(object), name_of(object)))
    listener_(kind, Value(*shown), object);
}

bool Store::is_current() const {
  return std::ranges::none_of(source_.collections_,
                              [](const auto& entry) { return entry.second.watch->failure() != nullptr; });
}

net::Task<Value> Store::create(Value object) {
  Collection& collection = collection_of(object);
  object.set("apiVersion", collection.resource.api_version());
  const Value created = co_await client_.create(collection.resource.path(namespace_of(object)), object);
  co_await collection.watch->catch_up(created);
  co_return created;
}

net::Task<Value> Store::edit(Edit edit, std::string subresource) {
  if (edit.empty()) co_return edit.object();
  Collection& collection = collection_of(edit.object());
  const Value written = co_await client_.patch(collection.resource.path_of(edit.object()) + subresource,
                                               kube::Patch::Json, edit.operations());
  // Taking away the last finalizer deletes the object, under no new version.
  const bool is_deleted = is_terminating(written) && written["metadata"]["finalizers"].empty();
  co_await (is_deleted ? await_deletion(written, false) : collection.watch->catch_up(written));
  co_return written;
}

net::Task<> Store::remove(Value object) {
  const std::string path = collection_of(object).resource.path_of(object);
  const std::string uid(uid_of(object));
  // Under a fence it names the version, so that it fails if it is held up until after another replica's writes.
  int tries_left = 20;
  for (Value seen = object; uid_of(seen) == uid; seen = co_await client_.find(path)) {
    if (tries_left-- == 0)
      throw Error({}, "{} changes too often to be deleted safely", to_string(ObjectId::of(object)));
    Value options;
    if (client_.fence) options.edit("preconditions").set("resourceVersion", seen["metadata"]["resourceVersion"]);
    if (co_await client_.remove(path, uid, options) || !client_.fence) break;
  }
  co_await await_deletion(object, true);
}

net::Task<> Store::await_arrival(Value object) {
  const auto kind = fleet::hub_kind(object);
  const auto is_seen = [&] { return !kind || objects().find(*kind, namespace_of(object), name_of(object)) != nullptr; };
  co_await source_.changes_.wait_until(is_seen, net::now() + std::chrono::seconds(5));
}

net::Task<> Store::await_deletion(const Value& object, bool may_linger) {
  const auto is_seen = [&] {
    const Value* stored = objects().find(*fleet::hub_kind(object), namespace_of(object), name_of(object));
    return stored == nullptr || uid_of(*stored) != uid_of(object) || (may_linger && is_terminating(*stored));
  };
  co_await source_.changes_.wait_until(is_seen, net::now() + std::chrono::seconds(5));
}

Value controller_reference(const Value& owner) {
  return Value::map({{"apiVersion", owner["apiVersion"]},
                     {"blockOwnerDeletion", true},
                     {"controller", true},
                     {"kind", owner["kind"]},
                     {"name", name_of(owner)},
                     {"uid", uid_of(owner)}});
}

Value controller_of(const Value& object, std::string_view kind) {
  for (const Value& reference : object["metadata"]["ownerReferences"].items()) {
    if (reference["controller"].boolean() && kind_of(reference) == kind) return reference;
  }
  return {};
}

}  // namespace drover::hub
