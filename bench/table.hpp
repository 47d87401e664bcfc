#pragma once

#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

// Markdown tables, as bench/all copies them into the manual.
namespace drover::table {

inline void row(const std::vector<std::string>& cells) {
  std::cout << fmt::format("| {} |\n", fmt::join(cells, " | ")) << std::flush;
}

inline void head(const std::vector<std::string>& cells) {
  std::cout << '\n';
  row(cells);
  std::cout << fmt::format("|{}|\n", fmt::join(std::vector<std::string_view>(cells.size(), "---"), "|"));
}

/// "12,500".
inline std::string number(double value) {
  std::string text = fmt::format("{:.0f}", value);
  for (auto place = std::ssize(text) - 3; place > 0; place -= 3) text.insert(place, ",");
  return text;
}

/// To three digits, or more before the point.
inline std::string rounded(double value) {
  return value >= 100 ? number(value) : fmt::format("{:.{}f}", value, value >= 10 ? 1 : 2);
}

inline std::string duration(double seconds) {
  if (seconds >= 1) return rounded(seconds) + " s";
  return seconds >= 1e-3 ? rounded(seconds * 1e3) + " ms" : number(seconds * 1e6) + " µs";
}

inline std::string mib(double size) {
  return number(size) + " MiB";
}

inline std::string ratio(double more, double less) {
  return rounded(more / less) + "x";
}

inline std::string runs(size_t count) {
  return count == 1 ? "one run" : fmt::format("medians of {}", count);
}

inline std::string goal(std::string_view text, bool is_met) {
  return fmt::format("{}: {}", text, is_met ? "met" : "**missed**");
}

}  // namespace drover::table
