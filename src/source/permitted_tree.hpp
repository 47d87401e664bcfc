#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "source/file_tree.hpp"

namespace drover::source {

/// The files of the repository at `url`, where looking into a submodule throws Error unless `permits` takes its URL.
/// That comes before the submodule is fetched, and holds at any depth.
FileTreePtr with_permitted_submodules(FileTreePtr tree, std::string url, std::function<bool(std::string_view)> permits);

}  // namespace drover::source
