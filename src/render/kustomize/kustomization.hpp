#pragma once

#include <string>

#include "render/kustomize/layer.hpp"

namespace drover::render::kustomize {

struct Kustomization {
  std::string file_name;
  /// Checked, and with the deprecated spellings folded into the present ones.
  Value fields;
};

/// Throws Error, at `asked_at` if the folder has no kustomization file or several.
Kustomization load_kustomization(const Layer& layer, Position asked_at);

}  // namespace drover::render::kustomize
