#pragma once

#include <string>

#include "gotemplate/run.hpp"
#include "render/helm/chart.hpp"

// Helm's built-in objects, with the methods that charts call on them. The arguments must outlive the run.
namespace drover::render::helm {

gotemplate::Datum release_object(gotemplate::Run& run, const Options& options);
gotemplate::Datum capabilities_object(gotemplate::Run& run, const Options& options);
gotemplate::Datum chart_object(gotemplate::Run& run, const Value& metadata);
gotemplate::Datum files_object(gotemplate::Run& run, const Chart& chart);
gotemplate::Datum values_object(gotemplate::Dict& values);

/// "v1.34.3" for "1.34.3-gke.1". Throws Error.
std::string plain_kube_version(const Options& options);

}  // namespace drover::render::helm
