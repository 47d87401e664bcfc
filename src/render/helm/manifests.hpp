#pragma once

#include <string>
#include <vector>

#include "gotemplate/output.hpp"
#include "render/helm/helm.hpp"

namespace drover::render::helm {

/// Cuts a template's output where Helm does, parses the pieces, and adds those that the options keep. Throws Error.
void add_manifests(const Chart& chart, const std::string& path, const gotemplate::Output& output,
                   const Options& options, std::vector<Manifest>& manifests, Diagnostics& warnings);

/// Helm's install order, with hooks last.
void sort_manifests(std::vector<Manifest>& manifests);

/// The documents that are not empty. Throws Error for one that is not a map.
std::vector<Value> parse_documents(const Source& source, Diagnostics* warnings = nullptr);

}  // namespace drover::render::helm
