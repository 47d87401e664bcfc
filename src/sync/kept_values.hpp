#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "value/value.hpp"

// A render takes a chart's random values from the cluster where it can trace them. It cannot trace one that the chart
// shows changed, nor the checksum of a draw that Helm stored nowhere. A takeover notes those on their object, and each
// then stays for as long as the chart gives what it gave that day.
namespace drover::sync {

constexpr std::string_view kept_values_annotation = "drover.io/kept-values";

/// The pointers of the values in a Secret or ConfigMap that differ from the cluster's by chance alone. `redrawn` is
/// `declared` from another seed.
std::vector<std::string> chance_values(const Value& declared, const Value& redrawn, const Value& live);
/// The pointers of the checksums among a Pod template's annotations that differ from the cluster's.
std::vector<std::string> changed_checksums(const Value& declared, const Value& live);

/// The annotation's text, for these pointers.
std::string note_kept_values(const Value& declared, const Value& live, const std::vector<std::string>& pointers);
/// The pointers that the live object's annotation notes, and that both sides still have as they had then.
std::vector<std::string> kept_values(const Value& declared, const Value& live);

}  // namespace drover::sync
