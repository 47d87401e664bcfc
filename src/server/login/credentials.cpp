#include "server/login/credentials.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"

namespace drover::server {
namespace {

/// A browser keeps 4,096 bytes for a cookie, with its name.
constexpr size_t piece_bytes = 3900;
constexpr size_t most_pieces = access::max_token_bytes / piece_bytes + 1;

std::string piece_name(size_t index) {
  return index == 0 ? std::string(token_cookie) : fmt::format("{}-{}", token_cookie, index);
}

std::string token_in_cookies(const HttpRequest& request) {
  std::string token;
  for (size_t index = 0; index < most_pieces; ++index) {
    const std::string_view piece = cookie_of(request, piece_name(index));
    if (piece.empty()) break;
    token += piece;
  }
  return token;
}

}  // namespace

std::string_view cookie_of(const HttpRequest& request, std::string_view name) {
  for (const std::string_view part : split(request.header("cookie"), ';')) {
    const std::string_view pair = trim(part);
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('=')) return pair.substr(name.size() + 1);
  }
  return {};
}

bool is_same_origin(const HttpRequest& request) {
  if (const std::string_view site = request.header("sec-fetch-site"); !site.empty()) {
    return site == "same-origin" || site == "none";
  }
  // An older browser names the origin of every request that can write. A program sends neither header.
  const std::string_view origin = request.header("origin");
  return origin.empty() || origin.ends_with(fmt::format("://{}", request.header("host")));
}

std::string client_address(const HttpRequest& request, size_t trusted_proxies) {
  const std::string_view forwarded = request.header("x-forwarded-for");
  if (trusted_proxies == 0 || forwarded.empty()) return request.peer;
  // Each proxy adds to the end. What stands before that is the client's own claim.
  const std::vector<std::string_view> hops = split(forwarded, ',');
  return hops.size() < trusted_proxies ? request.peer : std::string(trim(hops[hops.size() - trusted_proxies]));
}

net::Task<access::Caller> identify(access::Authority& authority, const HttpRequest& request) {
  constexpr std::string_view bearer = "bearer ";
  const std::string_view authorization = request.header("authorization");
  std::string token(request.header("token"));
  if (token.empty() && to_lower(authorization.substr(0, bearer.size())) == bearer) {
    token = trim(authorization.substr(bearer.size()));
  }
  if (token.empty()) {
    token = token_in_cookies(request);
    if (token.empty()) {
      co_return access::Caller{
          .why_anonymous =
              authorization.empty() ? "" : "no session information: the Authorization header must start with Bearer"};
    }
    // SameSite lets other ports and sibling hosts through, and a form can send any body but JSON.
    const bool is_json = to_lower(request.header("content-type")).starts_with("application/json");
    if (!is_same_origin(request) || !(request.body.empty() || is_json)) {
      co_return access::Caller{.why_anonymous = "the cookie counts only in a same-origin request with a JSON body"};
    }
  }
  co_return co_await authority.identify(std::move(token));
}

void set_cookie(Call& call, const access::Authority& authority, const Cookie& cookie) {
  const bool is_plain =
      call.request.header("origin").starts_with("http://") || authority.config()["url"].text().starts_with("http://");
  call.headers.emplace_back(
      "Set-Cookie", fmt::format("{}={}; Path={}; Max-Age={}; HttpOnly; SameSite={}{}", cookie.name, cookie.value,
                                cookie.path, cookie.lasts.count(), cookie.same_site, is_plain ? "" : "; Secure"));
}

void set_token_cookie(Call& call, const access::Authority& authority, std::string_view token) {
  const Time now = current_time();
  const std::chrono::seconds lasts = (token.empty() ? now : access::Jwt(token).time("exp").value_or(now)) - now;
  const size_t pieces = (token.size() + piece_bytes - 1) / piece_bytes;
  // A missing piece ends the token. On its way back from a provider, a browser does not show which ones it has.
  for (size_t index = pieces; index == pieces || !cookie_of(call.request, piece_name(index)).empty(); ++index) {
    set_cookie(call, authority, {piece_name(index)});
    if (index == most_pieces) break;
  }
  for (size_t index = 0; index < pieces; ++index) {
    set_cookie(call, authority, {piece_name(index), token.substr(index * piece_bytes, piece_bytes), lasts});
  }
}

}  // namespace drover::server
