#pragma once

#include "fleet/appset/answering.hpp"
#include "sync/hub_reader.hpp"

namespace drover::sync {

/// Where the objects are that a generator's question about the hub asks for. Their kind is left empty.
HubCollection collection_for(const fleet::Question& question);

/// Lets an expansion on another thread read the hub through this thread's loop.
fleet::Answering::HubReader hub_reader_for(kube::Client& hub);

}  // namespace drover::sync
