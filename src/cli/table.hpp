#pragma once

#include <string>
#include <vector>

namespace drover::cli {

/// In aligned columns, as kubectl and argocd print them. All rows have the same length.
std::string format_table(const std::vector<std::vector<std::string>>& rows, size_t gap = 2);
/// For a table that is printed in parts: each column is at least as wide as in `widths`, which grow to fit.
std::string format_table(const std::vector<std::vector<std::string>>& rows, std::vector<size_t>& widths,
                         size_t gap = 2);

}  // namespace drover::cli
