#pragma once

#include <string>

#include "kube/client.hpp"

// States of an object that no server-side apply can leave, and the merge patches that do.
namespace drover::sync {

/// The patch after which the refused apply would go through, or null.
Value mending_for(const kube::ApiError& refusal, const Value& desired, const Value& live);

/// What the apply would give after that patch. Null if only the apply can tell. Throws if it would still be refused.
net::Task<Value> predict_mended(kube::Client& client, std::string path, Value desired, Value live, Value mending);

/// After the apply: the patch's manager lets go, or its fields would stay when they leave Git.
net::Task<Value> disown_mending(kube::Client& client, std::string path, Value applied);

}  // namespace drover::sync
