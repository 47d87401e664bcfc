#pragma once

#include <memory>
#include <string>

#include "render/helm/helm.hpp"
#include "render/job.hpp"
#include "render/live_values.hpp"

// What every use of a chart has in common: in an Application, in a kustomization or on the command line.
namespace drover::render {

/// Fetches the dependencies that the chart lacks. Throws Error.
helm::ChartPtr load_chart_through(Recorder& recorder, source::TreeReader& files, const std::string& path,
                                  Position asked_at);

struct LoadedChart : Cache::Result {
  helm::ChartPtr chart;
};

/// The chart at a path of the context's tree, parsed once for all who use it. Throws Error.
std::shared_ptr<const LoadedChart> shared_chart(Cache& cache, const Context& context, const std::string& path,
                                                Position asked_at);

/// For a traced render: the values files in and beside the chart's folder that are not among its layers.
void add_unused_values(helm::Provenance& provenance, Recorder& recorder, const std::string& folder);

/// Adds the cluster's capabilities where the options have none, and lookups, the time and the seed.
/// A seed in the options tells the charts of one source apart. Records which of those the chart read. Throws Error.
std::shared_ptr<const helm::Release> run_chart(const Job& job, Recorder& recorder, const helm::ChartPtr& chart,
                                               helm::Options options, Drawing& drawing, Diagnostics& diagnostics);

}  // namespace drover::render
