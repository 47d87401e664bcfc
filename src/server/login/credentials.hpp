#pragma once

#include <string>
#include <string_view>

#include "access/authority.hpp"
#include "server/route.hpp"

// How a token travels between a client and the server.
namespace drover::server {

constexpr std::string_view token_cookie = "argocd.token";

/// Who sent the request, by the token in its headers or its cookies.
net::Task<access::Caller> identify(access::Authority& authority, const HttpRequest& request);

/// False if a browser sent it for a page of another origin.
bool is_same_origin(const HttpRequest& request);
/// The client's address, as the last of `trusted_proxies` saw it.
std::string client_address(const HttpRequest& request, size_t trusted_proxies);

/// Empty if it is absent.
std::string_view cookie_of(const HttpRequest& request, std::string_view name);

struct Cookie {
  std::string name;
  std::string_view value;
  std::chrono::seconds lasts{};  ///< zero removes it
  std::string_view path = "/";
  std::string_view same_site = "Strict";
};
void set_cookie(Call& call, const access::Authority& authority, const Cookie& cookie);
/// In several cookies if it is long. An empty token removes them.
void set_token_cookie(Call& call, const access::Authority& authority, std::string_view token);

}  // namespace drover::server
