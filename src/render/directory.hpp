#pragma once

#include <string>
#include <vector>

#include "render/options.hpp"
#include "source/tree_reader.hpp"
#include "value/diagnostic.hpp"

namespace drover::render {

/// The objects in a plain folder, under the options of an Application's `directory`. Reports every broken file.
std::vector<Value> read_directory(source::TreeReader& files, const std::string& folder, const Value& options,
                                  const BuildVariables& variables, Diagnostics& diagnostics);

/// The objects that a Jsonnet file gives, under the options of `directory.jsonnet`. Throws Error.
std::vector<Value> evaluate_jsonnet(source::TreeReader& files, const std::string& file, const std::string& folder,
                                    const Value& options, const BuildVariables& variables);

}  // namespace drover::render
