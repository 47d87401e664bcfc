#pragma once

#include <string_view>

#include "value/value.hpp"

// jq's path expressions. One has a second and 256 MiB, and sees no environment and no file.
// Both calls block, are safe on any thread, and throw std::runtime_error.
namespace drover::script {

void check_jq_path(std::string_view expression);

/// A list of the paths that the expression names in the document, each a list of keys and indexes.
/// As in Argo CD, one that does not fit the document, such as `.items[]` where there are none, names no more from
/// there.
Value jq_paths(std::string_view expression, const Value& document);

}  // namespace drover::script
