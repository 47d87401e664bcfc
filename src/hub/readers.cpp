#include "hub/readers.hpp"

#include <algorithm>

#include "net/coordination.hpp"
#include "source/path.hpp"

namespace drover::hub {
namespace {

using Paths = std::vector<std::string>;

/// Only a commit's files are worth keeping, since only those can be compared.
source::Snapshot to_keep(source::Snapshot snapshot) {
  if (!snapshot.tree->is_commit()) snapshot.tree.reset();
  return snapshot;
}

struct Difference {
  std::string from;
  std::optional<source::Snapshot> to;
  std::optional<Paths> paths;  ///< none where they cannot be told
};

/// Opening an address also tells the repositories that it is still wanted.
Difference compare(source::Repositories& repositories, const source::Address& address, const std::string& named_in,
                   const source::Snapshot& earlier) {
  Difference difference{.from = earlier.content};
  // Whoever is woken by a failure meets it again, where it can say which line asked.
  difference.paths = attempt({}, [&](Diagnostics&) {
                       const source::Snapshot now = repositories.open(address, named_in);
                       difference.to = to_keep(now);
                       return earlier.tree ? now.tree->changes_since(*earlier.tree) : std::nullopt;
                     }).value.value_or(std::nullopt);
  return difference;
}

}  // namespace

/// One revision of a repository, as its readers last heard of it.
struct Readers::Place {
  using ByPath = std::multimap<std::string, Subscriber*, std::less<>>;

  source::Snapshot snapshot;
  ByPath by_path;

  /// Those who read the path, a folder that holds it, or something that it held.
  void collect(std::string_view path, std::set<Subscriber*>& found) const {
    const std::string inside = source::child_path(path, "");
    for (auto next = by_path.lower_bound(inside); next != by_path.end() && next->first.starts_with(inside); ++next)
      found.insert(next->second);
    for (; !path.empty(); path = source::parent_path(path)) collect_at(path, found);
  }
  void collect_at(std::string_view path, std::set<Subscriber*>& found) const {
    for (auto [next, end] = by_path.equal_range(path); next != end; ++next) found.insert(next->second);
  }
};

struct Readers::Subscriber {
  Subscriber(std::shared_ptr<Place> followed, const std::set<std::string>& paths, net::Callback callback)
      : place(std::move(followed)), wake(std::move(callback)) {
    entries.reserve(paths.size());
    for (const std::string& path : paths) entries.push_back(place->by_path.emplace(path, this));
  }
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  ~Subscriber() {
    for (const auto entry : entries) place->by_path.erase(entry);
  }

  std::shared_ptr<Place> place;
  net::Callback wake;
  std::vector<Place::ByPath::iterator> entries;
};

net::Subscription Readers::follow(const source::Reading& reading, net::Callback wake) {
  std::weak_ptr<Place>& known = places_[{reading.address, reading.named_in}];
  std::shared_ptr<Place> place = known.lock();
  if (!place) known = place = std::make_shared<Place>(Place{to_keep(reading.snapshot)});
  // It has read something that the others have yet to hear of.
  if (place->snapshot.content != reading.snapshot.content) return follow_every_change(std::move(wake));
  return std::make_shared<Subscriber>(place, reading.paths, std::move(wake));
}

net::Subscription Readers::follow_every_change(net::Callback wake) {
  if (!anywhere_) anywhere_ = std::make_shared<Place>();
  return std::make_shared<Subscriber>(anywhere_, std::set<std::string>{""}, std::move(wake));
}

net::Task<> Readers::tell(std::shared_ptr<source::Repositories> repositories) {
  std::erase_if(places_, [](const auto& entry) { return entry.second.expired(); });
  std::map<Key, source::Snapshot> earlier;
  for (const auto& [key, place] : places_) earlier[key] = place.lock()->snapshot;
  std::map<Key, Difference> differences = co_await net::offload([repositories, earlier = std::move(earlier)] {
    std::map<Key, Difference> found;
    for (const auto& [key, snapshot] : earlier) found[key] = compare(*repositories, key.first, key.second, snapshot);
    return found;
  });

  std::set<Subscriber*> concerned;
  if (anywhere_) anywhere_->collect_at("", concerned);
  for (auto& [key, known] : places_) {
    const std::shared_ptr<Place> place = known.lock();
    if (!place) continue;
    // The place may have come, or gone and come again, meanwhile.
    const Difference& difference = differences[key];
    const bool is_known = difference.to && difference.from == place->snapshot.content;
    if (is_known && difference.to->content == difference.from) continue;
    if (is_known && difference.paths) {
      place->collect_at("", concerned);
      for (const std::string& path : *difference.paths) place->collect(path, concerned);
      place->snapshot = *difference.to;
    } else {
      place->collect("", concerned);
      known.reset();
    }
  }
  std::vector<net::Callback> wakes;
  wakes.reserve(concerned.size());
  for (const Subscriber* subscriber : concerned) wakes.push_back(subscriber->wake);
  for (const net::Callback& wake : wakes) wake();
}

}  // namespace drover::hub
