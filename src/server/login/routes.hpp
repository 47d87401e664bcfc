#pragma once

#include <functional>
#include <string>

#include "access/authority.hpp"
#include "server/route.hpp"

// The authority outlives the routes.
namespace drover::server {

/// Logging in and out, by password or single sign-on.
Routes session_routes(access::Authority& authority);
/// Accounts, their passwords and tokens, and the tokens of projects' roles.
Routes account_routes(access::Authority& authority);
/// What a client asks before it acts: the settings, the version and its rights.
Routes settings_routes(access::Authority& authority, bool is_read_only = false);

/// Gives the handler its authority, and that one's refusals their codes.
std::function<net::Task<Message>(Call&)> with(access::Authority& authority,
                                              net::Task<Message> (*handle)(access::Authority&, Call&));

}  // namespace drover::server
