#include "sync/live_state.hpp"

#include "fleet/clusterinstance/spec.hpp"
#include "sync/field_sets.hpp"
#include "sync/fingerprint.hpp"
#include "sync/health_rules.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

bool found_no_such_kind(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
    return refusal != nullptr && refusal->not_found();
  }
  return false;
}

}  // namespace

Observed Observed::of(const Value& object, const fleet::Settings& settings) {
  Observed seen{owner_of(object), owned_digest(object), content_digest(object), {}, is_terminating(object)};
  if (!fleet::site::is_site_key(seen.owner)) {
    seen.health = health_of(object, settings);
    seen.added = additions_digest(object);
  } else if (health_rules::for_built_in(GroupKind::of(object)) != nullptr) {
    // A site's other objects become healthy only together, once all its waves are there.
    seen.health = health_of(object);
  }
  return seen;
}

void LiveState::use(fleet::Settings settings) {
  const fleet::Settings earlier = std::exchange(settings_, std::move(settings));
  for (const auto& [key, kind] : kinds_) {
    const auto* before = earlier.health_check(key.first);
    const auto* after = settings_.health_check(key.first);
    if (before == after || (before != nullptr && after != nullptr && before->script == after->script)) continue;
    for (const auto& [name, seen] : kind->objects) kind->misjudged.insert(name);
  }
}

net::Task<> LiveState::judge_again(const kube::Resource& resource, Kind& kind) {
  if (kind.misjudged.empty()) co_return;
  co_await client_.list(resource, {.labels = std::string(managed_label)}, [&](const Value& object) {
    const Name name(namespace_of(object), name_of(object));
    // What the watch has brought meanwhile may be newer.
    if (kind.misjudged.erase(name) > 0) kind.objects.at(name).health = Observed::of(object, settings_).health;
  });
}

std::shared_ptr<LiveState::Kind> LiveState::start(const kube::Resource& resource) {
  auto kind = std::make_shared<Kind>();
  const auto changed = [this, &kind = *kind](const Value& object) {
    const ObjectId id = ObjectId::of(object);
    Observed& kept = kind.objects[{id.ns, id.name}];
    const Observed before = std::exchange(kept, Observed::of(object, settings_));
    kind.misjudged.erase({id.ns, id.name});
    if (before == kept || !kind.watch->listed()) return;
    changes_.notify();
    on_change(id, before.owner.empty() ? kept.owner : before.owner);
  };
  const auto removed = [this, &kind = *kind](const ObjectId& id) {
    const auto before = kind.objects.extract({id.ns, id.name});
    kind.misjudged.erase({id.ns, id.name});
    changes_.notify();
    if (before) on_change(id, before.mapped().owner);
  };
  const auto state_changed = [this, &kind = *kind] {
    if (kind.watch->listed() || !kind.watch->failure()) on_connection_change();
  };
  // An object that drover made may have been deleted in the gap, which leaves the cache as it was.
  const auto listed_again = [this] { on_connection_change(); };
  kind->watch.emplace(client_, resource, kube::ListOptions{.labels = std::string(managed_label)},
                      kube::Watch::Handlers{changed, removed, state_changed, listed_again});
  return kind;
}

net::Task<> LiveState::list(const kube::Resource& resource, Kind& kind) {
  if (kind.listed) co_return;
  co_await client_.list(resource, {.labels = std::string(managed_label)}, [&](const Value& object) {
    kind.objects[Name(namespace_of(object), name_of(object))] = Observed::of(object, settings_);
  });
  kind.listed = true;
}

net::Task<> LiveState::read(kube::Resource resource) {
  if (!lists_once || is_followed(resource)) co_return co_await follow(resource);
  std::shared_ptr<Kind>& slot = kinds_[{resource.type, resource.version}];
  if (!slot) slot = std::make_shared<Kind>();
  const std::shared_ptr<Kind> kind = slot;
  if (!kind->listed) co_await kind->lists.run([&] { return list(resource, *kind); });
}

bool LiveState::is_followed(const kube::Resource& resource) const {
  const auto kind = kinds_.find({resource.type, resource.version});
  return kind != kinds_.end() && kind->second->watch;
}

net::Task<> LiveState::follow(kube::Resource resource) {
  std::shared_ptr<Kind>& slot = kinds_[{resource.type, resource.version}];
  // That may be old news, from before the kind's definition came back.
  if (!slot || !slot->watch || found_no_such_kind(slot->watch->failure())) slot = start(resource);
  const std::shared_ptr<Kind> kind = slot;
  co_await kind->watch->ready();
  if (!kind->misjudged.empty()) co_await kind->lists.run([&] { return judge_again(resource, *kind); });
}

const Observed* LiveState::find(const kube::Resource& resource, const ObjectId& id) const {
  const auto kind = kinds_.find({resource.type, resource.version});
  if (kind == kinds_.end()) return nullptr;
  const auto found = kind->second->objects.find({id.ns, id.name});
  return found == kind->second->objects.end() ? nullptr : &found->second;
}

net::Task<> LiveState::catch_up(kube::Resource resource, Value written) {
  const bool was_listed = is_followed(resource) && kinds_.at({resource.type, resource.version})->watch->listed();
  co_await follow(resource);
  // A first list does not tell what became of it.
  if (!was_listed) on_change(ObjectId::of(written), owner_of(written));
  const std::shared_ptr<Kind> kind = kinds_.at({resource.type, resource.version});
  co_await kind->watch->catch_up(std::move(written));
}

}  // namespace drover::sync
