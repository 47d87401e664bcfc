#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/remote/client.hpp"

namespace drover::cli::remote {

/// An object to wait for.
struct Followed {
  std::string path;
  Value query;
  std::string stream;  ///< where the same query gives its changes
  std::string key;     ///< of the object in such a change
};

/// Gives `is_done` each state of the object, or null once it has gone, until that answers true. It outlasts a restart
/// of the server. False if the deadline came first.
bool follow(Client& client, const Followed& object, const std::function<bool(const Value&)>& is_done,
            std::optional<net::Instant> deadline = {});

/// From `--timeout`, where zero is none.
std::optional<net::Instant> deadline_after(int seconds);

}  // namespace drover::cli::remote
