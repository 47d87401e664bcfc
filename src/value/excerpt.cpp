#include "value/excerpt.hpp"

#include <optional>

#include <re2/re2.h>

#include "base/text.hpp"

namespace drover {

bool may_hold_credential(std::string_view text) {
  static const RE2 pattern(R"((?i)passw|token|secret|credential|key-data|://[^/\s]*@)");
  return RE2::PartialMatch(text, pattern);
}

// It goes by indentation, because a file that does not parse needs the same care.
std::vector<bool> find_parameter_lines(const std::vector<std::string_view>& lines) {
  static const RE2 opening(R"(\b(parameters|values|valuesObject|valuesInline|elements|elementsYaml|plugin)["']?:)");
  std::vector<bool> found;
  found.reserve(lines.size());
  std::optional<size_t> depth;
  for (const std::string_view line : lines) {
    const size_t start = line.find_first_not_of(" -");
    if (depth && start <= *depth && !trim(line).empty() && line[start] != '#' && line[start] != '{') depth.reset();
    if (!depth && RE2::PartialMatch(line, opening)) depth = start;
    found.push_back(depth.has_value());
  }
  return found;
}

void hide_value(Location& location) {
  static const RE2 keyed(R"(((?:\s|- )*[\w./-]+:)(\s+\S.*)?\s*)");
  std::string key;
  std::string value;
  const bool has_key = RE2::FullMatch(location.excerpt, keyed, &key, &value);
  location.excerpt = !has_key ? "" : value.empty() ? key : key + " ***";
}

}  // namespace drover
