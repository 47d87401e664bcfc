#include "render/helm/ignore.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "source/path.hpp"
#include "value/diagnostic.hpp"

namespace drover::render::helm {

IgnoreRules::IgnoreRules(const Source& file) {
  size_t number = 0;
  for (std::string_view line : split(without_bom(file.text()), '\n')) {
    const Position position = file.position(++number, 1);
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    if (contains(line, "**")) throw Error(position, "Helm does not support ** in .helmignore");
    const bool negated = line.starts_with('!');
    if (negated) line.remove_prefix(1);
    const bool folders_only = line.ends_with('/');
    if (folders_only) line.remove_suffix(1);
    try {
      rules_.push_back({Glob(line.substr(line.starts_with('/') ? 1 : 0), Glob::Syntax::Path), negated, folders_only,
                        contains(line, "/")});
    } catch (const std::invalid_argument& problem) {
      throw Error(diagnose(problem, position));
    }
  }
}

bool IgnoreRules::ignores(std::string_view path, bool is_folder) const {
  // Unlike in Git, "!x" ignores all that is not x, and brings nothing back.
  return path.starts_with("templates/.") || std::ranges::any_of(rules_, [&](const Rule& rule) {
           return rule.negated != ((is_folder || !rule.folders_only) &&
                                   rule.pattern.matches(rule.whole_path ? path : source::base_name(path)));
         });
}

}  // namespace drover::render::helm
