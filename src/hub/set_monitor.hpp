#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "hub/set_status.hpp"
#include "hub/standings.hpp"
#include "hub/store.hpp"

namespace drover::hub {

/// On a set: "abort" or "resume". The controller removes it once that is done.
constexpr std::string_view request_annotation = "drover.io/rollout-request";

/// Follows each set's Applications: it releases them step by step, and keeps the set's status true.
class SetMonitor {
 public:
  /// Nothing is released while `generating` is held, since the steps may be about to change.
  SetMonitor(Store& store, Standings& standings, net::Barrier& generating);
  ~SetMonitor();

  /// A hold on `generating` that stops no release.
  void overlook(const net::Barrier::Hold& hold) { overlooked_ = hold; }

  /// For every change to an Application on the hub. One side is null if it came or went.
  void notice(const Value& before, const Value& after, bool is_new_input);
  /// What the Application's worker last said no longer counts.
  void doubt(const Value& application) { standings_.doubt(application); }
  /// `newest` is the release that it would take, or null if that cannot be rendered.
  void hear(const Value& application, fleet::Standing standing, Value newest) {
    standings_.hear(application, std::move(standing), std::move(newest));
  }
  /// Decides the set with this uid again.
  void wake(const std::string& set);

  /// Releases none of the set's Applications until the next `update`, as some are about to be rewritten.
  void suspend(const Value& set);
  void update(const Value& set, SetReport report);
  /// Stops following the sets that have none of these uids.
  void keep_only(const std::set<std::string>& uids);

  /// Whether the last `update` was for this version of the set, and had no error.
  bool has_generated(const Value& set) const;
  /// Those of the set with this uid, sorted by name.
  std::vector<Value> applications_of(const Value& set) const;

 private:
  struct Followed;

  Value stored(const Followed& set) const;
  fleet::Standing standing_of(const Followed& set, const std::string& name, bool must_answer = false) const;

  net::Task<> keep_advancing(Followed& set);
  net::Task<std::optional<net::Instant>> advance(Followed& set);
  net::Task<> serve_request(Value set);
  net::Task<> keep_reporting(Followed& set);

  Store& store_;
  Standings& standings_;
  net::Barrier& generating_;
  std::weak_ptr<void> overlooked_;
  std::map<std::string, std::set<std::string>, std::less<>> owned_;  ///< names, by the set's uid
  std::map<std::string, std::unique_ptr<Followed>, std::less<>> sets_;
};

}  // namespace drover::hub
