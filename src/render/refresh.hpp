#pragma once

#include <string_view>

namespace drover::render {

/// On an Application: asks its worker to fetch and compare now. The value "hard" also runs a plugin again.
constexpr std::string_view refresh_annotation = "argocd.argoproj.io/refresh";

}  // namespace drover::render
