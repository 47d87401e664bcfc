#pragma once

#include <functional>
#include <vector>

#include "check/inspection.hpp"
#include "cli/command.hpp"
#include "fleet/expand.hpp"

// From the command line to the pipeline's inputs.
namespace drover::cli {

/// With `use_checkout`, the Git checkout around the working directory stands in for its own remote.
source::RepositoryOptions repository_options(const CommonOptions& common, bool use_checkout);

/// Reads the `--plugin` files. Throws Error.
render::RendererOptions renderer_options(const CommonOptions& common, std::string random_key);

/// What the PATH arguments hold. It keeps their positions alive.
struct Inputs {
  fleet::HubObjects hub;
  std::vector<Value> others;        ///< for the hub cluster, as they stand
  std::vector<check::Given> given;  ///< by PATH
  Diagnostics diagnostics;
  bool complete = true;  ///< false if something could not be read, and might have declared anything
  std::vector<std::shared_ptr<const void>> sources;
};

Inputs read_inputs(const CommonOptions& common, source::Repositories& repositories);

/// Which clusters `--cluster` lets through.
std::function<bool(const fleet::Cluster&)> cluster_filter(const CommonOptions& common);
/// An error for each `--cluster` that names no cluster.
Diagnostics unknown_clusters(const CommonOptions& common, const fleet::Expansion& expansion);

/// As a YAML stream, or as a JSON List.
void print_objects(const std::vector<Value>& objects, Format format);

}  // namespace drover::cli
