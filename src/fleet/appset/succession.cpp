#include "fleet/appset/succession.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "object/identity.hpp"

namespace drover::fleet {
namespace {

/// Only the text around all the actions is certain, as a Go template may leave out what lies between them.
bool may_give(std::string_view pattern, std::string_view name) {
  const size_t first = pattern.find("{{");
  if (first == std::string_view::npos) return pattern == name;
  const size_t last = pattern.rfind("}}");
  return name.starts_with(trim(pattern.substr(0, first))) &&
         (last == std::string_view::npos || name.ends_with(trim(pattern.substr(last + 2))));
}

}  // namespace

bool may_generate(const Value& set, std::string_view name) {
  const Value& spec = set["spec"];
  const std::string_view usual = name_of(spec["template"]);
  // A set whose template is misspelt has not said what it generates.
  if (usual.empty() || may_give(usual, name) || contains(spec["templatePatch"].text(), "metadata")) return true;
  return std::ranges::any_of(spec["generators"].items(), [&](const Value& generator) {
    return std::ranges::any_of(generator.entries(),
                               [&](const Entry& kind) { return may_give(name_of(kind.value["template"]), name); });
  });
}

}  // namespace drover::fleet
