#pragma once

#include <functional>
#include <map>
#include <string>

#include "hub/store.hpp"

namespace drover::hub {

/// Keeps a follower from taking up a set's Application until it knows whether the set goes in steps. Each kind has a
/// watch of its own, so a change that the leader made to an Application may arrive before the set that holds it back.
class Vetting {
 public:
  /// `generating` is held while any Application waits. `passed` takes the key of one that need not wait any more.
  Vetting(Store& store, net::Barrier& generating, std::function<void(const std::string&)> passed);

  /// For one that is new, or has a new spec.
  void add(const Value& application);
  bool holds(const std::string& key) const { return waiting_.contains(key) || in_hand_.contains(key); }
  size_t size() const { return waiting_.size() + in_hand_.size(); }

 private:
  net::Task<> run();

  Store& store_;
  net::Barrier& generating_;
  std::function<void(const std::string&)> passed_;
  std::map<std::string, std::string> waiting_;  ///< the set's key, by the Application's
  std::map<std::string, std::string> in_hand_;
  net::Barrier::Hold hold_;
  net::Signal added_;
  net::Scope task_;
};

}  // namespace drover::hub
