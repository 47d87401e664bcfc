#include "cli/workspace.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "cli/terminal.hpp"
#include "object/identity.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::cli {
namespace {

bool goes_by(const fleet::Cluster& cluster, const std::string& name) {
  return cluster.name == name || (cluster.is_hub && (name == fleet::hub_name || name == "local-cluster"));
}

}  // namespace

source::RepositoryOptions repository_options(const CommonOptions& common, bool use_checkout) {
  source::RepositoryOptions options{.cache = cache_folder() / "git"};
  if (use_checkout) options.checkout = source::find_checkout(std::filesystem::current_path());
  for (const std::string& mapping : common.repositories) {
    const size_t equals = mapping.find('=');
    if (equals == std::string::npos) throw Error({}, "--repo takes URL=DIR");
    const std::string folder = mapping.substr(equals + 1);
    if (!std::filesystem::is_directory(folder)) throw Error({}, "--repo: {} is not a folder", folder);
    options.mapped[mapping.substr(0, equals)] = folder;
  }
  return options;
}

render::RendererOptions renderer_options(const CommonOptions& common, std::string random_key) {
  render::RendererOptions options{.random_key = std::move(random_key),
                                  .hub_namespace = common.hub_namespace,
                                  .kustomize_loads_anywhere = common.rendering.kustomize_loads_anywhere};
  for (const std::string& path : common.plugin_files) {
    render::read_plugins(*Source::make(path, read_file(path)), options.plugins);
  }
  return options;
}

Inputs read_inputs(const CommonOptions& common, source::Repositories& repositories) {
  Inputs inputs;
  render::PathOptions options = common.rendering;
  options.repositories = &repositories;
  options.lints = common.checks != Checks::None;
  options.past_errors = common.checks == Checks::Alone;
  std::vector<Value> objects;
  for (const std::string& path : common.paths) {
    options.memory = std::make_shared<render::PathMemory>();
    const check::Render render = [path, options](bool traced) {
      render::PathOptions own = options;
      own.traced = traced;
      return render::render_path(path, own);
    };
    const Outcome<render::Rendered> rendered = common.checks == Checks::None
                                                   ? render(false)
                                                   : check::render_hub_objects(render, common.checks == Checks::Alone);
    append(inputs.diagnostics, rendered.diagnostics);
    if (!rendered.value) continue;
    inputs.given.push_back({*rendered.value, render});
    if (rendered.value->objects.empty())
      inputs.diagnostics.push_back(warning_at("empty-path", {}, "{} holds no objects", path));
    objects.insert(objects.end(), rendered.value->objects.begin(), rendered.value->objects.end());
    inputs.sources.insert(inputs.sources.end(), rendered.value->sources.begin(), rendered.value->sources.end());
  }
  inputs.hub = fleet::HubObjects::from(objects, common.hub_namespace, inputs.diagnostics);
  inputs.complete = !has_errors(inputs.diagnostics);
  std::ranges::copy_if(objects, std::back_inserter(inputs.others), [](const Value& object) {
    const auto kind = fleet::hub_kind(object);
    return !kind || kind == fleet::HubKind::ConfigMap;
  });
  return inputs;
}

std::function<bool(const fleet::Cluster&)> cluster_filter(const CommonOptions& common) {
  return [names = common.clusters](const fleet::Cluster& cluster) {
    return names.empty() || std::ranges::any_of(names, [&](const std::string& name) { return goes_by(cluster, name); });
  };
}

Diagnostics unknown_clusters(const CommonOptions& common, const fleet::Expansion& expansion) {
  Diagnostics errors;
  for (const std::string& name : common.clusters) {
    const auto is_named = [&](const fleet::Cluster& cluster) { return goes_by(cluster, name); };
    const auto goes_there = [&](const fleet::ExpandedApplication& one) {
      return one.target && is_named(one.target->cluster);
    };
    if (std::ranges::none_of(expansion.clusters.all(), is_named) &&
        std::ranges::none_of(expansion.applications, goes_there)) {
      errors.push_back(error_at({}, "--cluster: nothing declares a cluster {}", name));
    }
  }
  return errors;
}

void print_objects(const std::vector<Value>& objects, Format format) {
  if (format == Format::Text) return print(to_yaml_stream(objects));
  print(to_json(Value::map({{"apiVersion", "v1"}, {"items", Value::list(objects)}, {"kind", "List"}}), "  ") + "\n");
}

}  // namespace drover::cli
