#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "fleet/hub_objects.hpp"

namespace drover::fleet {

/// Owners from the root down, each as `owner_name` gives it.
using Lineage = std::vector<std::string>;

/// How many Applications and sets may stand above an Application.
constexpr size_t max_nesting = 32;

/// A hub object, and what yields it.
struct Member {
  Value object;
  Lineage lineage;

  /// The lineage of what it yields.
  Lineage line_below() const;

  friend bool operator==(const Member&, const Member&) = default;
};

/// By `owner_name`.
using Members = std::map<std::string, Member>;

/// The hub objects that one Application rendered.
struct Brood {
  const Member* parent;
  std::span<const Value> objects;
};

/// The tree of hub objects in an expansion: those given, and those that Applications render.
class Family {
 public:
  explicit Family(Members given) : given_(given), members_(std::move(given)) {}

  const Members& members() const { return members_; }
  /// Why some rendered objects were left out.
  const Diagnostics& diagnostics() const { return diagnostics_; }
  /// Whether something that this owner renders was left out.
  bool is_incomplete(const std::string& owner) const { return incomplete_.contains(owner); }

  /// Replaces the rendered members. False if that changes nothing.
  bool regrow(std::span<const Brood> broods);

 private:
  struct Growth;

  void adopt(Growth& growth, const Member& parent, const Value& object);
  void refuse(const std::string& parent, Diagnostic reason);
  Diagnostic describe_cycle(const Growth& growth, const Member& parent, const Value& object) const;

  Members given_;
  Members members_;
  Diagnostics diagnostics_;
  std::set<std::string> incomplete_;
  /// By parent and child. Kept between rounds, since cutting a cycle removes the evidence for it.
  std::map<std::pair<std::string, std::string>, Diagnostic> cycles_;
};

}  // namespace drover::fleet
