#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server::argo {

/// The project of an Application, or of a set's template.
std::string_view project_of(const Value& object);
/// "namespace/name", or the name alone in the hub namespace.
std::string qualified(std::string_view name, std::string_view ns, std::string_view hub_namespace);
/// "project/name", as the policy names either, or "project/namespace/name" outside the hub namespace.
std::string policy_name(const Value& object, std::string_view hub_namespace);

/// The hub's Applications or ApplicationSets, by name for lists and in the order of their changes for streams.
///
/// Each is encoded once for all callers. A stream is only a place in that order, so a change costs the same however
/// many are open, and a slow client gets only the newest state.
class Catalog {
 public:
  struct Name {
    std::string_view name;
    std::string_view ns;       ///< empty for the hub's
    std::string_view project;  ///< empty for any
  };

  Catalog(hub::Mirror& mirror, fleet::HubKind kind);
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  /// Throws the refusal, which is the same for one that the caller may not see as for one that is absent.
  Value find(const Call& call, const std::string& action, Name name) const;
  /// Null if it is absent. It checks no permission.
  Value stored(std::string_view name, std::string_view ns = {}) const;

  /// These take the filters from the call's input, and leave out what the caller may not see.
  Message list(const Call& call) const;
  net::Task<> watch(Call& call);

  net::Signal& changes() { return changes_; }

 private:
  struct Item;
  class Filter;
  class Stream;
  using ItemPtr = std::shared_ptr<Item>;

  void notice(const Value& before, const Value& after);
  void record(const ItemPtr& item);

  hub::Mirror& mirror_;
  fleet::HubKind kind_;
  std::string resource_;
  std::map<std::string, ItemPtr, std::less<>> by_name_;  ///< with the namespace in front, unless that is the hub's
  std::map<uint64_t, ItemPtr> by_change_;                ///< also those that went lately
  std::deque<std::pair<net::Instant, uint64_t>> deletions_;
  uint64_t last_change_ = 0;
  uint64_t last_forgotten_ = 0;
  size_t lives_ = 0;
  uint64_t version_ = 0;  ///< the highest resourceVersion
  net::Signal changes_;
  net::Semaphore turn_{1};
  net::Instant next_turn_;
  net::Subscription subscription_;
};

}  // namespace drover::server::argo
