#include "cli/table.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace drover::cli {
namespace {

size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

std::string format_table(const std::vector<std::vector<std::string>>& rows, size_t gap) {
  std::vector<size_t> widths(rows.empty() ? 0 : rows.front().size());
  return format_table(rows, widths, gap);
}

std::string format_table(const std::vector<std::vector<std::string>>& rows, std::vector<size_t>& widths, size_t gap) {
  for (const auto& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], width_of(printable(row[i])));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < widths.size(); ++i) {
      const std::string cell = printable(row[i]);
      line.append(cell).append(widths[i] + gap - width_of(cell), ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace drover::cli
