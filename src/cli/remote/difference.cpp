#include "cli/remote/difference.hpp"

#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "review/line_diff.hpp"

namespace drover::cli::remote {
namespace {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

std::string range_of(review::Lines part, review::Lines whole) {
  const size_t before = part.data() - whole.data();
  return part.size() > 1 ? fmt::format("{},{}", before + 1, before + part.size())
                         : std::to_string(before + part.size());
}

}  // namespace

std::string normal_diff(std::string_view before, std::string_view after) {
  const std::vector<std::string_view> old_lines = lines_of(before);
  const std::vector<std::string_view> new_lines = lines_of(after);
  std::string text;
  for (const auto& [removed, added] : review::diff_lines(old_lines, new_lines)) {
    const char verb = removed.empty() ? 'a' : added.empty() ? 'd' : 'c';
    text += fmt::format("{}{}{}\n", range_of(removed, old_lines), verb, range_of(added, new_lines));
    for (const std::string_view line : removed) text += fmt::format("< {}\n", line);
    if (verb == 'c') text += "---\n";
    for (const std::string_view line : added) text += fmt::format("> {}\n", line);
  }
  return text;
}

}  // namespace drover::cli::remote
