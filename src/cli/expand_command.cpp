#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "cli/workspace.hpp"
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
    if (!written.insert(folder / name).second) name = file_name(namespace_of(one.object)) + "_" + name;
    write_file(folder / (name + ".yaml"), to_yaml_stream(one.rendered.value->objects));
  }
}

}  // namespace

int expand_command(const CommonOptions& common, const std::string& out) {
  source::Repositories repositories(repository_options(common, true));
  // The hub's secret key is out of reach. A public one keeps the output the same from run to run.
  render::Renderer renderer(repositories, renderer_options(common, "offline"));
  Inputs inputs = read_inputs(common, repositories);
  fleet::Expansion expansion =
      fleet::expand(inputs.hub, {}, repositories, renderer,
                    {.hub_namespace = common.hub_namespace, .now = current_time(), .wanted = cluster_filter(common)});
  check_cluster_filter(common, expansion);
  print_objects(expansion.hub_objects, common.format);
  if (!out.empty()) write_applications(expansion, common, out);
  append(inputs.diagnostics, expansion.diagnostics);
  report(inputs.diagnostics);
  return has_errors(inputs.diagnostics) ? 1 : 0;
}

}  // namespace drover::cli
