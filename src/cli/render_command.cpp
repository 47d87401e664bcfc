#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "cli/workspace.hpp"

namespace drover::cli {
namespace {

int print_render(const CommonOptions& common) {
  if (common.paths.size() != 1) throw Error({}, "render takes one PATH. A chart's release name goes in --release");
  source::Repositories repositories(repository_options(common, true));
  render::PathOptions options = common.rendering;
  options.repositories = &repositories;
  if (common.format == Format::Text) {
    const Outcome<std::string> text = render::render_path_as_text(common.paths.at(0), options);
    if (text.value) print(*text.value);
    report(text.diagnostics);
    return text.value ? 0 : 1;
  }
  const Outcome<render::Rendered> rendered = render::render_path(common.paths.at(0), options);
  if (rendered.value) print_objects(rendered.value->objects, common.format);
  report(rendered.diagnostics);
  return rendered.value ? 0 : 1;
}

}  // namespace

Command render_command(CommonOptions& common) {
  const Flag path{.names = "PATH", .target = &common.paths, .help = "One file or folder", .required = true};
  return {"render", "Print the objects of a file, folder, kustomization or chart",
          Flags{path, recursion_flag(common), load_restrictor_flag(common)} + chart_flags(common),
          [&common] { return print_render(common); }};
}

}  // namespace drover::cli
