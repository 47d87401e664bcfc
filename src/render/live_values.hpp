#pragma once

#include <functional>
#include <vector>

#include "gotemplate/draws.hpp"
#include "render/inputs.hpp"

namespace drover::render {

/// The random values of the charts in one source, and what else differs between its renders.
struct Drawing {
  const gotemplate::KeptDraws* kept = nullptr;  ///< none where there is no cluster to ask
  std::vector<gotemplate::Draw> made;
  Lookup lookup;     ///< in place of the recorder's
  std::string salt;  ///< for other random values than the application's
  bool is_decoy = false;
  bool skips_schema = false;
};

using DrawingRender = std::function<std::vector<Value>(Drawing&, Diagnostics&)>;

/// Renders, and where the target cluster has other passwords, keys or certificates than were drawn, renders again with
/// those. So checksums and copies agree with what is live. Throws Error, also if the cluster cannot be asked.
std::vector<Value> keep_live_values(Recorder& recorder, Diagnostics& diagnostics, const DrawingRender& render);

}  // namespace drover::render
