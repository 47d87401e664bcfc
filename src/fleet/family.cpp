#include "fleet/family.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "object/identity.hpp"

namespace drover::fleet {

struct Family::Growth {
  Members members;
  std::map<std::string, const Member*> parents;
  std::set<std::string> disputed;
};

Lineage Member::line_below() const {
  Lineage line = lineage;
  line.push_back(owner_name(object));
  return line;
}

void Family::refuse(const std::string& parent, Diagnostic reason) {
  incomplete_.insert(parent);
  diagnostics_.push_back(std::move(reason));
}

Diagnostic Family::describe_cycle(const Growth& growth, const Member& parent, const Value& object) const {
  const Lineage line = parent.line_below();
  const std::span<const std::string> cycle(std::ranges::find(line, owner_name(object)), line.end());
  Diagnostic error = error_at(position_of_name(object), "these yield each other in a circle: {} -> {}",
                              fmt::join(cycle, " -> "), cycle.front());
  for (const std::string& name : cycle | std::views::reverse) {
    const Value* owner = nullptr;
    if (const auto member = members_.find(name); member != members_.end()) owner = &member->second.object;
    if (const auto other = growth.parents.find(name); other != growth.parents.end()) owner = &other->second->object;
    if (owner != nullptr) error.trace.push_back({locate(position_of_name(*owner)), "yielded by " + name});
  }
  return error;
}

void Family::adopt(Growth& growth, const Member& parent, const Value& object) {
  const std::string name = owner_name(object);
  const std::string parent_name = owner_name(parent.object);
  if (name == parent_name) {
    diagnostics_.push_back(warning_at("self-rendering", position_of_name(object),
                                      "the Application \"{}\" renders itself, and that copy is left out",
                                      name_of(object)));
    return;
  }
  if (std::ranges::find(parent.lineage, name) != parent.lineage.end()) {
    cycles_.try_emplace({parent_name, name}, describe_cycle(growth, parent, object));
  }
  if (const auto cycle = cycles_.find({parent_name, name}); cycle != cycles_.end()) {
    refuse(parent_name, cycle->second);
    return;
  }
  if (parent.lineage.size() >= max_nesting) {
    refuse(parent_name, error_at(position_of_name(object), "Applications are nested more than {} deep", max_nesting));
    return;
  }

  const auto [known, added] = growth.members.try_emplace(name, Member{object, parent.line_below()});
  Member& other = known->second;
  const HubKind kind = *hub_kind(object);
  // Two Applications that write one Secret or ConfigMap are caught where any two that share an object are.
  if (added || is_built_in(kind)) return;
  if (other.object == object) {
    // A folder often holds both a parent and the files that it renders.
    if (other.lineage.empty()) other.lineage = parent.line_below();
    const bool yields = kind == HubKind::Application || kind == HubKind::ApplicationSet;
    if (!yields || other.lineage.back() == parent_name) return;
  }
  refuse(parent_name, two_owners(object, other.object));
  if (!other.lineage.empty()) incomplete_.insert(other.lineage.back());
  if (!given_.contains(name)) growth.disputed.insert(name);
}

bool Family::regrow(std::span<const Brood> broods) {
  diagnostics_.clear();
  incomplete_.clear();
  Growth growth{given_};
  for (const Brood& brood : broods) growth.parents.emplace(owner_name(brood.parent->object), brood.parent);
  for (const Brood& brood : broods) {
    for (const Value& object : brood.objects) adopt(growth, *brood.parent, object);
  }
  for (const std::string& name : growth.disputed) growth.members.erase(name);
  if (growth.members == members_) return false;
  members_ = std::move(growth.members);
  return true;
}

}  // namespace drover::fleet
