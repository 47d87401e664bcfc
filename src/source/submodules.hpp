#pragma once

#include <map>
#include <string>

#include "source/file_tree.hpp"

namespace drover::source {

/// The URLs in the tree's `.gitmodules`, by path.
std::map<std::string, std::string> submodules_of(const FileTree& tree);

}  // namespace drover::source
