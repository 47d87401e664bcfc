#pragma once

#include <map>
#include <string>

#include "source/file_tree.hpp"

namespace drover::source {

/// The URLs in a folder's `.gitmodules`, by their path from there.
std::map<std::string, std::string> submodules_of(const FileTree& tree, std::string_view folder = {});

/// Where such a URL leads from the repository at `parent`.
std::string submodule_url(std::string_view parent, const std::string& written);

}  // namespace drover::source
