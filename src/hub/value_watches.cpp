#include "hub/value_watches.hpp"

#include "base/text.hpp"
#include "hub/log.hpp"
#include "render/values_from.hpp"
#include "sync/readable.hpp"
#include "value/json.hpp"

namespace drover::hub {

struct ValueWatches::Subscriber {
  std::function<void()> changed;
  std::vector<std::shared_ptr<Collection>> collections;
};

struct ValueWatches::Collection {
  std::shared_ptr<ClusterLink> link;
  std::multimap<std::string, std::weak_ptr<Subscriber>, std::less<>> subscribers;  ///< by the object's name
  Sweeper sweeper;
  std::map<std::string, Digest, std::less<>> contents;  ///< a watch that lists again repeats every object
  std::optional<kube::Watch> watch;

  void note(const std::string& name, const Value& object) {
    if (object.is_null()) {
      contents.erase(name);
    } else if (const Digest content = digest_of(object["data"]); std::exchange(contents[name], content) == content) {
      return;
    }
    for (auto [entry, end] = subscribers.equal_range(name); entry != end; ++entry) {
      if (const auto subscriber = entry->second.lock()) subscriber->changed();
    }
  }
};

std::shared_ptr<ValueWatches::Collection> ValueWatches::open(const std::shared_ptr<ClusterLink>& link,
                                                             const render::LookupQuery& query) {
  if (auto known = collections_[{link.get(), query.kind, query.ns}].lock()) return known;
  sweeper_.sweep(collections_, [](const auto& entry) { return entry.second.expired(); });
  const auto collection = std::make_shared<Collection>();
  Collection& self = *collection;
  self.link = link;
  self.watch.emplace(
      link->client, kube::Resource{{"", query.kind}, "v1", to_lower(query.kind) + "s"},
      kube::ListOptions{.ns = query.ns},
      kube::Watch::Handlers{[&self](const Value& object) { self.note(std::string(name_of(object)), object); },
                            [&self](const ObjectId& id) { self.note(id.name, {}); }});
  collections_[{link.get(), query.kind, query.ns}] = collection;
  return collection;
}

net::Task<> ValueWatches::follow(std::shared_ptr<ClusterLink> link, fleet::Target target, std::function<void()> changed,
                                 Subscription& earlier) {
  const auto references =
      attempt({}, [&](Diagnostics&) { return render::values_references(target.application.object); });
  if (!references.value || references.value->empty()) co_return earlier.reset();
  const auto subscriber = std::make_shared<Subscriber>();
  subscriber->changed = std::move(changed);
  for (const render::ValuesReference& reference : *references.value) {
    // The render says why.
    if (!sync::may_read(target, reference.object, true)) continue;
    const std::shared_ptr<Collection> collection = subscriber->collections.emplace_back(open(link, reference.object));
    try {
      co_await collection->watch->ready();
    } catch (const std::exception& error) {
      log_problem("cannot watch the {}s of namespace {} on {}: {}", reference.object.kind, reference.object.ns,
                  link->name(), error.what());
    }
    collection->sweeper.sweep(collection->subscribers, [](const auto& entry) { return entry.second.expired(); });
    collection->subscribers.emplace(reference.object.name, subscriber);
  }
  earlier = subscriber;
}

}  // namespace drover::hub
