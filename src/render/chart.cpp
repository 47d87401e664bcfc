#include "render/chart.hpp"

#include <algorithm>

#include "render/helm/values.hpp"
#include "source/path.hpp"
#include "value/json.hpp"

namespace drover::render {
namespace {

/// "@name" and "alias:name" stand for the repository that a Secret calls so.
std::string repository_url(Recorder& recorder, const std::string& written) {
  const size_t mark = written.starts_with('@') ? 1 : written.starts_with("alias:") ? 6 : 0;
  return mark == 0 ? written : recorder.url_named(written.substr(mark));
}

}  // namespace

helm::ChartPtr load_chart_through(Recorder& recorder, source::TreeReader& files, const std::string& path,
                                  Position asked_at) {
  const auto fetch = [&](const helm::ChartReference& dependency) {
    return recorder.open_package({.url = repository_url(recorder, dependency.repository),
                                  .revision = dependency.version,
                                  .chart = dependency.name});
  };
  return helm::load_chart(files, path, fetch, asked_at);
}

std::shared_ptr<const LoadedChart> shared_chart(Cache& cache, const Context& context, const std::string& path,
                                                Position asked_at) {
  return cache.get<LoadedChart>(stage_key("chart", context, path), context,
                                [&](Recorder& recorder, LoadedChart& loaded) {
                                  loaded.chart = load_chart_through(recorder, recorder.files(), path, asked_at);
                                  loaded.bytes = helm::bytes_held(*loaded.chart);
                                });
}

void add_unused_values(helm::Provenance& provenance, Recorder& recorder, const std::string& folder) {
  constexpr size_t most_files = 64;
  source::TreeReader& files = recorder.files();
  if (files.kind(folder) != source::FileKind::Folder) return;
  std::vector<std::string> paths;
  for (const auto& [name, kind] : files.list(folder)) {
    const std::string path = source::child_path(folder, name);
    if (kind == source::FileKind::File && name != "values.yaml" && name != "Chart.yaml") paths.push_back(path);
    if (kind != source::FileKind::Folder || name == "templates" || name == "charts" || name == "crds") continue;
    for (const source::FolderEntry& inner : files.list(path)) {
      if (inner.kind == source::FileKind::File) paths.push_back(source::child_path(path, inner.name));
    }
  }
  std::erase_if(paths, [](const std::string& path) { return !path.ends_with(".yaml") && !path.ends_with(".yml"); });
  for (const std::string& path : std::span(paths).first(std::min(paths.size(), most_files))) {
    const auto read = attempt({}, [&](Diagnostics&) { return helm::parse_values(*files.read(path)); });
    if (read.value && std::ranges::count(provenance.layers, *read.value) == 0) provenance.unused.push_back(*read.value);
  }
}

std::shared_ptr<const helm::Release> run_chart(const Job& job, Recorder& recorder, const helm::ChartPtr& chart,
                                               helm::Options options, Drawing& drawing, Diagnostics& diagnostics) {
  const bool asks_cluster = options.kube_version.empty() || options.api_versions.empty();
  const Capabilities cluster = asks_cluster ? job.context.capabilities() : Capabilities();
  if (options.kube_version.empty()) options.kube_version = plain_kube_version(cluster.kube_version);
  if (options.api_versions.empty()) options.api_versions = cluster.api_versions;
  options.lookup = [&](std::string_view api_version, std::string_view kind, std::string_view ns,
                       std::string_view name) {
    const LookupQuery query{std::string(api_version), std::string(kind), std::string(ns), std::string(name)};
    return drawing.lookup ? drawing.lookup(query) : recorder.lookup(query);
  };
  options.now = job.context.request.now;
  options.seed = hmac_sha256(job.settings.random_key, job.context.identity + options.seed + drawing.salt);
  options.kept = drawing.kept;
  options.skip_schema = options.skip_schema || drawing.skips_schema;
  options.lints = job.settings.lints && !options.provenance;

  auto release = std::make_shared<const helm::Release>(helm::render_chart(chart, options, diagnostics));
  if (release->used.capabilities && asks_cluster) recorder.narrow(Sharing::SameCapabilities);
  if (release->used.seed) recorder.narrow(Sharing::SameApplication);
  if (release->used.renewal) recorder.expire_at(*release->used.renewal);
  drawing.made.insert(drawing.made.end(), release->used.draws.begin(), release->used.draws.end());
  recorder.keep(release);
  return release;
}

}  // namespace drover::render
