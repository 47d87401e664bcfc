#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "fleet/placement/selectors.hpp"

namespace drover::fleet::placement {

struct Prioritizer {
  enum class Kind : uint8_t { Steady, Balance, Cpu, Memory, AddOn };

  Kind kind;
  int64_t weight;
  std::string resource;  ///< this and `score` are for an add-on
  std::string score;

  /// Whether its scores are the same whatever anyone chooses.
  bool is_fixed() const { return kind != Kind::Steady && kind != Kind::Balance; }
  std::string name() const;
};

/// What a Placement's spec says about which clusters to choose.
struct Rules {
  std::vector<ClusterSelector> predicates;  ///< any one is enough
  Value tolerations;
  std::vector<Prioritizer> prioritizers;
  std::optional<size_t> wanted;

  /// Throws Error for a misconfigured spec.
  static Rules parse(const Value& spec);

  /// The first second at which the taint bars a cluster: Time::min() if it always does, Time::max() if never.
  Time bars_from(const Value& taint, bool was_chosen) const;
};

/// Adds the field's path to an Error from `read`, since an object on the hub has no lines to point at.
void within(std::string_view path, const std::function<void()>& read);
void read_each(const Value& list, std::string_view path, const std::function<void(const Value&)>& read);

}  // namespace drover::fleet::placement
