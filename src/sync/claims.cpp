#include "sync/claims.hpp"

#include <algorithm>

namespace drover::sync {

void Claims::declare(const std::string& application, std::vector<ObjectId> objects) {
  doubts_.erase(application);
  std::ranges::sort(objects);
  std::vector<ObjectId>& wanted = wanted_[application];
  if (wanted == objects) return;
  for (const ObjectId& id : wanted) {
    if (std::ranges::binary_search(objects, id)) continue;
    std::erase(claimants_[id], application);
    if (claimants_[id].empty()) claimants_.erase(id);
  }
  for (const ObjectId& id : objects) {
    if (!std::ranges::binary_search(wanted, id)) claimants_[id].push_back(application);
  }
  wanted = std::move(objects);
}

void Claims::forget(const std::string& application) {
  declare(application, {});
  wanted_.erase(application);
}

std::span<const std::string> Claims::claimants(const ObjectId& id) const {
  const auto found = claimants_.find(id);
  if (found == claimants_.end()) return {};
  return found->second;
}

}  // namespace drover::sync
