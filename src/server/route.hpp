#pragma once

#include <functional>
#include <string>
#include <vector>

#include "access/caller.hpp"
#include "server/exchange.hpp"
#include "server/failure.hpp"
#include "server/message.hpp"

namespace drover::server {

using access::Permission;

/// One request to a route, the same in either encoding.
struct Call {
  const HttpRequest& request;
  access::Caller caller;
  /// The route's `takes` message, put together from the path, the query and the body.
  Value input;

  int status = 200;  ///< for a redirect or 304
  Headers headers;   ///< of the response

  /// For a stream. It waits while the client is far behind, and throws once the login has ended.
  std::function<net::Task<>(Message)> send;

  /// Throws the refusal. The route's guard comes first; this is for what only the handler finds out.
  void require(const Permission& permission) const;
  /// All that has been required, for the audit log.
  mutable std::vector<Permission> required;
};

/// Who gets as far as a route's handler. The default lets nobody through.
struct Guard {
  using Needs = std::function<std::vector<Permission>(const Value& input)>;

  /// No login: the handler is the login, checks a signature, or tells nothing of the fleet.
  static Guard anyone() { return {.is_public = true}; }
  /// Any login: the handler answers only of the caller, or leaves out what the caller may not see.
  static Guard logged_in() {
    return {.needs = [](const Value&) { return std::vector<Permission>(); }};
  }
  /// All of these permissions. The audit log names them.
  static Guard all_of(Needs needs) { return {.needs = std::move(needs)}; }

  bool is_public = false;
  Needs needs;
};

struct Route {
  /// Such as "POST /api/v1/applications/{name}/sync". A variable is a field of `takes`, and may be dotted.
  /// "{name...}" takes the rest of the path.
  std::string http;
  /// Such as "application.ApplicationService/Sync". Empty for drover's own, which are REST only.
  std::string rpc;
  std::string summary;
  /// Names in messages/*.txt. Empty for none, or for a document.
  std::string takes;
  std::string answers;
  /// The field of `takes` that a JSON body fills, or "*" for all of it. Empty leaves the body to the handler.
  std::string body;
  /// The handler sends each `answers` through `Call::send`, and what it returns is dropped.
  bool streams = false;
  /// A POST that changes nothing, and so stays out of the audit log.
  bool only_reads = false;
  Guard guard;
  /// Runs on the controller's loop, so work that takes long is offloaded. A stream's is cancelled if its client leaves.
  std::function<net::Task<Message>(Call&)> handle;
};

using Routes = std::vector<Route>;

}  // namespace drover::server
