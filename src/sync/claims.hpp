#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "object/identity.hpp"

namespace drover::sync {

/// Which applications want which objects on one cluster, as far as this process knows. It tells an object that
/// moves between applications from one that goes, or that two of them want.
class Claims {
 public:
  /// Replaces what the application wants. One that is leaving wants nothing.
  void declare(const std::string& application, std::vector<ObjectId> objects);
  void forget(const std::string& application);
  /// What the application wants is unknown until it declares again. It delivers into `ns` by default.
  void doubt(const std::string& application, std::string ns) { doubts_[application] = std::move(ns); }
  const std::map<std::string, std::string>& doubts() const { return doubts_; }

  bool knows(const std::string& application) const { return wanted_.contains(application); }
  /// Earliest first.
  std::span<const std::string> claimants(const ObjectId& id) const;

 private:
  std::map<std::string, std::vector<ObjectId>> wanted_;
  std::map<ObjectId, std::vector<std::string>> claimants_;
  std::map<std::string, std::string> doubts_;
};

}  // namespace drover::sync
