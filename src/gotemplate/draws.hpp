#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "base/clock.hpp"

// What random functions answered, so that a second run can be given values that exist already.
namespace drover::gotemplate {

struct Draw {
  enum class Kind : uint8_t {
    Text,
    Constrained,  ///< a number, hash or cipher text. Its function takes an earlier one only if that fits the arguments
    Key,
    Certificate
  };

  std::string call;  ///< the same in every run that reaches the call by the same way
  Kind kind = Kind::Text;
  std::string text;

  // The rest is for a certificate.
  std::string key;
  bool key_is_given = false;
  std::string signer;  ///< the authority's certificate; empty if it signs itself
  std::chrono::seconds lifetime{};
};

/// By call.
using KeptDraws = std::map<std::string, Draw>;

/// What became of a drawn text or key.
struct Sighting {
  bool is_shown = false;  ///< the output holds it
  std::string earlier;    ///< what exists in its place, if anything
};
using Sightings = std::map<std::string, Sighting, std::less<>>;

struct Keeping {
  KeptDraws draws;              ///< only those that differ from what was drawn
  std::optional<Time> renewal;  ///< when the first of their certificates gets too old
};

/// Takes the earlier values that can stand in for the draws. A certificate can while it has the same names, a third of
/// the lifetime left, and its key and authority still match. `sightings` has every text and key of the draws.
Keeping choose_kept(std::span<const Draw> draws, const Sightings& sightings, Time now);

}  // namespace drover::gotemplate
