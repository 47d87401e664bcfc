#pragma once

#include <string>
#include <vector>

namespace drover::cli {

/// In aligned columns, as kubectl and argocd print them. All rows have the same length.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace drover::cli
