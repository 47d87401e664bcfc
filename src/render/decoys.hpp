#pragma once

#include <vector>

#include "render/live_values.hpp"

// A chart may make anything of a secret value. So it is rendered again with decoys, and what differs is sensitive.
namespace drover::render {

/// The same keys and types, with every number and every character different.
Value decoy_of(Value value);

/// There must be one.
const Diagnostic& first_error(const Diagnostics& diagnostics);

/// As `keep_live_values`, and marks the fields that were made from secrets: from the given values, from what `lookup`
/// found in Secrets, and from the random values of a source that has a Secret. No message quotes any of them.
///
/// `secret_values` are those that `render` replaces when the Drawing is a decoy. Errors without a line go to
/// `position`.
std::vector<Value> render_discreetly(Recorder& recorder, Diagnostics& diagnostics, const DrawingRender& render,
                                     Position position, std::vector<Value> secret_values = {});

}  // namespace drover::render
