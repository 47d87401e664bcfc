#pragma once

#include <optional>
#include <string_view>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::fleet {

/// For a key in the `data` of `argocd-cm` that Settings does not read: a warning if drover does not support it, and an
/// error if syncing without it could write what its author ruled out.
std::optional<Diagnostic> judge_other_setting(const Value& data, std::string_view key);

}  // namespace drover::fleet
