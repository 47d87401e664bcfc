#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/survey.hpp"
#include "cli/terminal.hpp"
#include "net/http.hpp"
#include "object/identity.hpp"
#include "value/yaml.hpp"

namespace drover::cli {
namespace {

/// Cluster names come from files, and must not lead out of the folder.
std::string file_name(std::string_view name) {
  return name.starts_with('.') ? "%2E" + net::url_escape(name.substr(1)) : net::url_escape(name);
}

void write_applications(const fleet::Expansion& expansion, const CommonOptions& common,
                        const std::filesystem::path& out) {
  const auto wanted = cluster_filter(common);
  std::set<std::filesystem::path> written;
  for (const fleet::ExpandedApplication& one : expansion.applications) {
    if (!one.target || !one.rendered.value || !wanted(one.target->cluster)) continue;
    const std::filesystem::path folder = out / file_name(one.target->cluster.id());
    std::string name = file_name(name_of(one.object));
    if (!written.insert(folder / name).second) name.insert(0, file_name(namespace_of(one.object)) + "_");
    write_file(folder / (name + ".yaml"), to_yaml_stream(one.rendered.value->objects));
  }
}

/// The time of the run is no fact about the hub, and would make every output differ.
std::vector<Value> without_transition_times(std::vector<Value> objects) {
  for (Value& object : objects) {
    if (kind_of(object) != "Placement" || object["status"]["conditions"].empty()) continue;
    for (Value& condition : object.edit("status").edit("conditions").edit_items())
      condition.erase("lastTransitionTime");
  }
  return objects;
}

int print_expansion(const CommonOptions& common, const std::string& out) {
  Survey survey(common, repository_options(common, true));
  survey.expand_offline(current_time());
  fleet::Expansion& expansion = survey.expansion;
  append(expansion.diagnostics, unknown_clusters(common, expansion));
  std::vector<Value> objects = without_transition_times(expansion.hub_objects);
  std::ranges::move(fleet::site::rendered_objects(expansion.sites), std::back_inserter(objects));
  print_objects(objects, common.format);
  if (!out.empty()) write_applications(expansion, common, out);
  const Diagnostics diagnostics = survey.diagnostics();
  report(diagnostics);
  return has_errors(diagnostics) ? 1 : 0;
}

}  // namespace

Command expand_command(CommonOptions& common) {
  const auto out = std::make_shared<std::string>();
  return {"expand", "Print the Placements' decisions, the Applications and the sites' objects, offline",
          path_flags(common) + Flags{{"--out", out.get(), "DIR", "Also write DIR/<cluster>/<application>.yaml"}},
          [&common, out] {
            common.checks = Checks::None;
            return print_expansion(common, *out);
          }};
}

}  // namespace drover::cli
