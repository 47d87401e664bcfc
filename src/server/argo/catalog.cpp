#include "server/argo/catalog.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <vector>

#include "base/text.hpp"
#include "object/selector.hpp"
#include "server/argo/hub_objects.hpp"
#include "source/url.hpp"

namespace drover::server::argo {
namespace {

using namespace std::chrono_literals;

/// All streams of many objects share this rate, so that they cannot slow the controller, whose loop they are on.
constexpr auto time_per_event = 100us;
constexpr size_t events_per_turn = 256;
/// How long a stream may be away and still hear of a deletion.
constexpr auto deletions_last = 10min;

enum class Change : uint8_t { Added, Modified, Deleted };
constexpr std::array change_names{"ADDED", "MODIFIED", "DELETED"};

uint64_t number_in(std::string_view version) {
  uint64_t number = 0;
  std::from_chars(version.data(), version.data() + version.size(), number);
  return number;
}

}  // namespace

std::string qualified(std::string_view name, std::string_view ns, std::string_view hub_namespace) {
  return ns.empty() || ns == hub_namespace ? std::string(name) : fmt::format("{}/{}", ns, name);
}

std::string_view project_of(const Value& object) {
  const Value& spec = object["spec"];
  const std::string_view project =
      (kind_of(object) == "ApplicationSet" ? spec["template"]["spec"] : spec)["project"].text();
  return project.empty() ? "default" : project;
}

std::string policy_name(const Value& object, std::string_view hub_namespace) {
  return fmt::format("{}/{}", project_of(object), qualified(name_of(object), namespace_of(object), hub_namespace));
}

/// One state of one object.
struct Catalog::Item {
  Value object;
  std::string name;  ///< qualified
  Permission to_see;
  size_t life = 0;  ///< the same from the object's creation to its deletion
  uint64_t version = 0;
  uint64_t change = 0;
  bool is_deleted = false;
  std::optional<Message> message;
  std::array<std::optional<Message>, change_names.size()> events;

  const Message& shown() { return message ? *message : message.emplace(as_shown(object)); }

  const Message& event(Change type) {
    std::optional<Message>& kept = events.at(static_cast<size_t>(type));
    return kept ? *kept : kept.emplace(event_of(type, as_shown(object)));
  }

  /// For a client that may no longer see it, or whose filter it has left.
  Message farewell() const {
    const Value metadata = Value::map({{"name", name_of(object)}, {"namespace", namespace_of(object)}});
    return event_of(Change::Deleted, Value::map({{"metadata", metadata}}));
  }

  Value event_of(Change type, const Value& content) const {
    return Value::map({{"type", change_names.at(static_cast<size_t>(type))},
                       {kind_of(object) == "Application" ? "application" : "applicationSet", content}});
  }
};

class Catalog::Filter {
 public:
  Filter(const Catalog& catalog, const Call& call)
      : mirror_(catalog.mirror_),
        caller_(call.caller),
        resource_(catalog.resource_),
        name_(call.input["name"].text()),
        search_(to_lower(call.input["search"].text())),
        projects_(call.input[call.input["projects"].empty() ? "project" : "projects"]),
        sync_(call.input["sync"]),
        health_(call.input["health"]),
        clusters_(call.input["cluster"]),
        selector_(Selector::parse(call.input["selector"].text())) {
    if (const Value& url = call.input["repo"]; !url.text().empty()) repository_ = source::normalize_url(url.text());
    for (const std::string_view key : {"appNamespace", "appsetNamespace", "appSetNamespace"}) {
      if (!call.input[key].text().empty()) namespace_ = call.input[key].text();
    }
    if (!name_.empty() && namespace_.empty()) namespace_ = mirror_.ns();
    renew();
  }

  const std::string& name() const { return name_; }
  /// Takes up a change of the policy.
  void renew() { sees_all_ = caller_.rights->allows_all(resource_, "get"); }

  bool passes(const Item& item) const {
    const Value& object = item.object;
    if (!namespace_.empty() && namespace_of(object) != namespace_) return false;
    if ((!name_.empty() && name_of(object) != name_) || !contains(item.name, search_)) return false;
    return (projects_.empty() || lists(projects_, project_of(object))) &&
           (sync_.empty() || has_status(object, "sync", sync_)) &&
           (health_.empty() || has_status(object, "health", health_)) &&
           (selector_.empty() || selector_.matches(labels_of(object))) &&
           (clusters_.empty() || is_on_cluster(object)) && (repository_.empty() || reads_repository(object)) &&
           (sees_all_ || caller_.may(item.to_see));
  }

 private:
  static bool has_status(const Value& application, std::string_view part, const Value& wanted) {
    const std::string_view status = application["status"][part]["status"].text();
    return lists(wanted, status.empty() ? "Unknown" : status);
  }

  bool reads_repository(const Value& application) const {
    return std::ranges::any_of(render::sources_of(application), [&](const Value& source) {
      return source::normalize_url(source["repoURL"].text()) == repository_;
    });
  }

  /// A cluster answers to its name and to its server.
  std::string_view identify(std::string_view name_or_server) const {
    const fleet::Clusters& known = *mirror_.clusters();
    const fleet::Cluster* cluster =
        contains(name_or_server, "://") ? known.at_server(name_or_server) : known.named(name_or_server);
    return cluster == nullptr ? name_or_server : cluster->id();
  }

  bool is_on_cluster(const Value& application) const {
    const Value& destination = application["spec"]["destination"];
    const std::string_view id = identify(destination[destination["name"].text().empty() ? "server" : "name"].text());
    return std::ranges::any_of(clusters_.items(), [&](const Value& wanted) { return identify(wanted.text()) == id; });
  }

  const hub::Mirror& mirror_;
  const access::Caller& caller_;
  const std::string& resource_;
  std::string name_;
  std::string namespace_;
  std::string search_;
  std::string repository_;
  Value projects_;
  Value sync_;
  Value health_;
  Value clusters_;
  Selector selector_;
  bool sees_all_ = false;
};

/// What one client has been told.
class Catalog::Stream {
 public:
  Stream(const Catalog& catalog, const Call& call)
      : catalog_(catalog),
        filter_(catalog, call),
        opened_at_(catalog.last_change_),
        listed_version_(is_of_one() ? 0 : number_in(call.input["resourceVersion"].text())) {}

  bool is_of_one() const { return !filter_.name().empty(); }
  bool is_behind() const { return place_ < catalog_.last_change_; }

  std::vector<Message> take() {
    if (std::max(place_, opened_at_) < catalog_.last_forgotten_) {
      throw Failure(Code::Aborted, "this stream has fallen too far behind: list again");
    }
    filter_.renew();
    has_.resize(catalog_.lives_);
    std::vector<Message> events;
    for (auto next = catalog_.by_change_.upper_bound(place_); next != catalog_.by_change_.end(); ++next) {
      if (events.size() == events_per_turn) return events;
      place_ = next->first;
      if (std::optional<Message> event = event_for(*next->second)) events.push_back(std::move(*event));
    }
    place_ = catalog_.last_change_;
    return events;
  }

 private:
  std::optional<Message> event_for(Item& item) {
    const bool passes = filter_.passes(item);
    const bool had = has_[item.life];
    has_[item.life] = passes && !item.is_deleted;
    if (!passes) return had ? std::optional(item.farewell()) : std::nullopt;
    const bool is_earlier = item.change <= opened_at_;
    if (item.is_deleted)
      return !is_earlier || may_have_missed(item) ? std::optional(item.event(Change::Deleted)) : std::nullopt;
    if (is_earlier && item.version <= listed_version_) return std::nullopt;
    return item.event(had || (is_earlier && listed_version_ > 0) ? Change::Modified : Change::Added);
  }

  /// Whoever deletes one and then waits for it to go must not wait for ever.
  bool may_have_missed(const Item& deleted) const {
    if (is_of_one()) return !catalog_.by_name_.contains(deleted.name);
    return listed_version_ > 0 && deleted.version >= listed_version_;
  }

  const Catalog& catalog_;
  Filter filter_;
  uint64_t opened_at_;
  uint64_t listed_version_;
  uint64_t place_ = 0;
  std::vector<bool> has_;  ///< by Item::life
};

Catalog::Catalog(hub::Mirror& mirror, fleet::HubKind kind)
    : mirror_(mirror), kind_(kind), resource_(fleet::type_of(kind).plural) {
  for (const Value& object : mirror.objects().all(kind)) notice({}, object);
  subscription_ = mirror.hub_changes.add([this](fleet::HubKind changed, const Value& before, const Value& after) {
    if (changed == kind_) notice(before, after);
  });
}

void Catalog::record(const ItemPtr& item) {
  item->change = ++last_change_;
  by_change_.emplace_hint(by_change_.end(), item->change, item);
}

void Catalog::notice(const Value& before, const Value& after) {
  const Value& object = after.is_null() ? before : after;
  if (object.is_null()) return;
  const std::string name = qualified(name_of(object), namespace_of(object), mirror_.ns());
  ItemPtr earlier;
  if (const auto known = by_name_.find(name); known != by_name_.end()) {
    earlier = known->second;
    by_change_.erase(earlier->change);
    by_name_.erase(known);
  }
  if (earlier && uid_of(earlier->object) != uid_of(after)) {
    earlier->is_deleted = true;
    earlier->version = version_;
    record(std::exchange(earlier, nullptr));
    deletions_.emplace_back(net::now(), last_change_);
  }
  if (after.is_map()) {
    const auto item = std::make_shared<Item>(Item{.object = after,
                                                  .name = name,
                                                  .to_see = {resource_, "get", policy_name(after, mirror_.ns())},
                                                  .life = earlier ? earlier->life : lives_++,
                                                  .version = number_in(after["metadata"]["resourceVersion"].text())});
    version_ = std::max(version_, item->version);
    record(by_name_[name] = item);
  }
  for (; !deletions_.empty() && deletions_.front().first + deletions_last < net::now(); deletions_.pop_front()) {
    last_forgotten_ = deletions_.front().second;
    by_change_.erase(last_forgotten_);
  }
  changes_.notify();
}

Value Catalog::stored(std::string_view name, std::string_view ns) const {
  const auto found = by_name_.find(qualified(name, ns, mirror_.ns()));
  return found == by_name_.end() ? Value() : found->second->object;
}

Value Catalog::find(const Call& call, const std::string& action, Name name) const {
  const std::string whole = qualified(name.name, name.ns, mirror_.ns());
  const auto found = by_name_.find(whole);
  if (found != by_name_.end() && name_of(found->second->object) == name.name) {
    const Item& item = *found->second;
    if ((name.project.empty() || name.project == project_of(item.object)) && call.caller.may(item.to_see)) {
      call.require({resource_, action, item.to_see.object});
      return item.object;
    }
  }
  const std::string object = fmt::format("{}/{}", name.project.empty() ? "*" : name.project, whole);
  try {
    call.require({resource_, "get", object});
    call.require({resource_, action, object});
  } catch (const Failure& refusal) {
    throw Failure(refusal.code, "{} (or there is no such {})", refusal.what(), fleet::type_of(kind_).kind);
  }
  throw Failure(Code::NotFound, "{}.argoproj.io \"{}\" not found", resource_, name.name);
}

Message Catalog::list(const Call& call) const {
  const Filter filter(*this, call);
  const int64_t limit = call.input["limit"].integer();
  if (limit < 0) throw Failure(Code::InvalidArgument, "limit must not be negative");
  Value metadata = Value::map({{"resourceVersion", std::to_string(version_)}});
  std::vector<Message> page;
  const Item* last = nullptr;
  for (auto next = by_name_.upper_bound(call.input["continue"].text()); next != by_name_.end(); ++next) {
    if (!filter.passes(*next->second)) continue;
    if (last != nullptr && std::ssize(page) == limit) {
      metadata.set("continue", last->name);
      break;
    }
    last = next->second.get();
    page.push_back(next->second->shown());
  }
  return Message::list(Value::map({{"metadata", metadata}}), std::move(page));
}

net::Task<> Catalog::watch(Call& call) {
  for (Stream stream(*this, call);;) {
    co_await changes_.wait_until([&] { return stream.is_behind(); });
    net::Semaphore::Permit turn;
    if (!stream.is_of_one()) {
      turn = co_await turn_.acquire();
      if (const auto early = std::chrono::floor<Duration>(next_turn_ - net::now()); early > 10ms)
        co_await net::pause(early);
    }
    const std::vector<Message> events = stream.take();
    if (turn) next_turn_ = std::max(next_turn_, net::now()) + time_per_event * events.size();
    turn.reset();
    for (const Message& event : events) co_await call.send(event);
  }
}

}  // namespace drover::server::argo
