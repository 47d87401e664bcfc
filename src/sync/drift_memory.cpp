#include "sync/drift_memory.hpp"

#include <algorithm>

#include "kube/client.hpp"
#include "sync/field_sets.hpp"

namespace drover::sync {
namespace {

using namespace std::chrono_literals;

/// A field that stays healed for this long has been won.
constexpr auto peace = 10min;
constexpr auto first_truce = 1min;
constexpr int most_doublings = 6;

/// The server does not record who removes a field, so that may well be a person.
int heals_before_truce(const std::string& manager) {
  return manager.empty() ? 10 : 3;
}

}  // namespace

void Fights::note_heal(const ObjectId& id, const Digest& desired, const std::vector<ChangedField>& fields,
                       net::Instant now) {
  const auto is_over = [&](const auto& field) { return now > field.second.truce_ends + peace; };
  std::erase_if(fights_, [&](const auto& object) { return std::ranges::all_of(object.second, is_over); });
  for (const auto& [path, owners] : fields) {
    // People must not be able to make a change stick by repeating it.
    if (is_kubectl(owners.other) || owners.other.starts_with(kube::field_manager)) continue;
    Fight& fight = fights_[id][path];
    if (fight.desired != desired || fight.manager != owners.other || now > fight.truce_ends + peace) {
      fight = {desired, owners.other};
    }
    const int doublings = ++fight.heals - heals_before_truce(fight.manager);
    fight.truce_ends = now + (doublings < 0 ? 0min : first_truce * (1 << std::min(doublings, most_doublings)));
  }
}

bool Fights::backs_off(const ObjectId& id, const Digest& desired, const std::vector<ChangedField>& fields,
                       net::Instant now) const {
  const auto object = fights_.find(id);
  if (object == fights_.end() || fields.empty()) return false;
  return std::ranges::all_of(fields, [&](const ChangedField& field) {
    const auto found = object->second.find(field.path);
    if (found == object->second.end()) return false;
    const Fight& fight = found->second;
    return fight.desired == desired && fight.manager == field.owners.other && now < fight.truce_ends;
  });
}

}  // namespace drover::sync
