#include "render/chart.hpp"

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

std::shared_ptr<const helm::Release> run_chart(const Job& job, Recorder& recorder, const helm::ChartPtr& chart,
                                               helm::Options options, Drawing& drawing, Diagnostics& diagnostics) {
  const bool asks_cluster = options.kube_version.empty() || options.api_versions.empty();
  const Capabilities cluster = asks_cluster ? job.context.capabilities() : Capabilities();
  if (options.kube_version.empty()) options.kube_version = plain_kube_version(cluster.kube_version);
  if (options.api_versions.empty()) options.api_versions = cluster.api_versions;
  options.lookup = [&](std::string_view api_version, std::string_view kind, std::string_view ns,
                       std::string_view name) {
    return recorder.lookup({std::string(api_version), std::string(kind), std::string(ns), std::string(name)});
  };
  options.now = job.context.request.now;
  options.seed = hmac_sha256(job.settings.random_key, job.context.identity + options.seed);
  options.kept = drawing.kept;

  auto release = std::make_shared<const helm::Release>(helm::render_chart(chart, options, diagnostics));
  if (release->used.capabilities && asks_cluster) recorder.narrow(Sharing::SameCapabilities);
  if (release->used.seed) recorder.narrow(Sharing::SameApplication);
  if (release->used.renewal) recorder.expire_at(*release->used.renewal);
  drawing.made.insert(drawing.made.end(), release->used.draws.begin(), release->used.draws.end());
  recorder.keep(release);
  return release;
}

}  // namespace drover::render
