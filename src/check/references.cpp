#include "check/references.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fleet/causes.hpp"
#include "object/identity.hpp"

namespace drover::check {

Diagnostics check_references(const fleet::Expansion& expansion) {
  // A fleet that leaves many undeclared does so on purpose.
  constexpr size_t most_looked_up = 100;
  std::vector<std::string_view> clusters;
  for (const fleet::Cluster& cluster : expansion.clusters.all()) clusters.push_back(cluster.name);
  std::vector<std::string_view> projects{"default"};
  for (const Value& object : expansion.hub_objects) {
    if (kind_of(object) == "AppProject") projects.push_back(name_of(object));
  }
  std::ranges::sort(projects);

  fleet::Causes causes;
  size_t looked_up = 0;
  const auto doubt = [&](const Value& application, const Value& name, std::string_view noun,
                         std::span<const std::string_view> known) {
    if (name.text().empty() || std::ranges::binary_search(known, name.text()) || ++looked_up > most_looked_up) return;
    const std::string_view near = nearest(name.text(), known);
    if (near.empty()) return;
    Diagnostic warning =
        warning_at("undeclared-name", name.position(), "nothing declares the {} \"{}\"", noun, name.text());
    warning.hint = fmt::format("did you mean {}?", near);
    causes.add({warning}, application);
  };
  for (const fleet::ExpandedApplication& one : expansion.applications) {
    if (!one.target) continue;
    if (!one.target->cluster.is_hub) doubt(one.object, one.object["spec"]["destination"]["name"], "cluster", clusters);
    if (one.target->project.allows_everything()) doubt(one.object, one.object["spec"]["project"], "project", projects);
  }
  return std::move(causes).take();
}

}  // namespace drover::check
