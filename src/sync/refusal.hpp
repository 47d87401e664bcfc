#pragma once

#include <string_view>

#include "kube/client.hpp"
#include "sync/plan.hpp"

namespace drover::sync {

/// Whether the object itself is at fault, so that sending it again, or later, cannot help.
bool is_invalid_object(const kube::ApiError& error);

/// The server's reason, at the line of the field that it names.
Diagnostic explain_refusal(const kube::ApiError& error, const Step& step, std::string_view cluster);

/// A failure of the work on one cluster, in a message that names it.
Diagnostic diagnose_cluster(const std::exception& error, std::string_view cluster);

}  // namespace drover::sync
