#include <algorithm>

#include <fmt/format.h>

#include "base/base64url.hpp"
#include "base/text.hpp"
#include "hub/log.hpp"
#include "server/login/credentials.hpp"
#include "server/login/routes.hpp"

namespace drover::server {
namespace {

using namespace std::chrono_literals;
using access::Authority;

constexpr std::string_view flow_cookie = "argocd.oauthstate";
constexpr std::string_view callback_path = "/auth/callback";
constexpr std::chrono::seconds flow_length = 10min;

net::Task<Message> translate(net::Task<Message> task) {
  try {
    co_return co_await task;
  } catch (const access::Rejected& reason) {
    throw Failure(Code::Unauthenticated, "{}", reason.what());
  } catch (const access::Throttled& reason) {
    throw Failure(Code::ResourceExhausted, "{}", reason.what());
  }
}

Message redirect(Call& call, std::string location) {
  call.status = 303;
  call.headers.emplace_back("Location", std::move(location));
  return Message::document("text/plain", std::make_shared<const std::string>());
}

net::Task<Message> log_in(Authority& authority, Call& call) {
  if (!is_same_origin(call.request)) throw Failure(Code::PermissionDenied, "a page of another site may not log in");
  const std::string account = call.input["username"].string();
  // For the audit log. An unknown name may be a password in the wrong field.
  call.caller = {.name = authority.settings().accounts.contains(account) ? account : ""};
  if (account.empty() || call.input["password"].text().empty()) {
    throw Failure(Code::Unauthenticated, "give a username and a password");
  }
  const std::string token = co_await authority.log_in(
      client_address(call.request, authority.settings().trusted_proxies), account, call.input["password"].string());
  set_token_cookie(call, authority, token);
  co_return Value::map({{"token", token}});
}

net::Task<Message> log_out(Authority& authority, Call& call) {
  if (!is_same_origin(call.request)) throw Failure(Code::PermissionDenied, "a page of another site may not log out");
  set_token_cookie(call, authority, "");
  if (const access::Session* session = access::Session::of(call.caller)) {
    if (!session->is_login()) throw Failure(Code::FailedPrecondition, "this token ends only by delete-token");
    co_await authority.log_out(session->token());
  }
  co_return Value::map();
}

net::Task<Message> user_info(Authority&, Call& call) {
  const access::Caller& caller = call.caller;
  if (caller.is_anonymous()) co_return Value::map();
  co_return Value::map(
      {{"groups", to_list(caller.groups)}, {"iss", caller.issuer}, {"loggedIn", true}, {"username", caller.name}});
}

/// Where the browser reaches the server, without a slash at the end.
std::string base_url(const Authority& authority, const HttpRequest& request) {
  const std::vector<std::string>& urls = authority.settings().urls;
  const std::string_view host = request.header("host");
  for (const std::string& url : urls) {
    if (url.ends_with(fmt::format("://{}", host))) return url;
  }
  // A forged host gains nothing: the provider returns only to addresses that are registered with it.
  return urls.empty() ? fmt::format("https://{}", host) : urls.front();
}

/// A path on this server, so that a link cannot use the login to send somebody elsewhere.
std::string return_path(std::string_view wanted, std::string_view base) {
  constexpr size_t longest = 2000;
  if (wanted.starts_with(base)) wanted.remove_prefix(base.size());
  const auto is_odd = [](unsigned char c) { return c <= ' ' || c > '~' || c == '\\'; };
  if (wanted.empty() || wanted.size() > longest) return "/";
  if (!wanted.starts_with('/') || wanted.starts_with("//") || std::ranges::any_of(wanted, is_odd)) {
    throw Failure(Code::InvalidArgument, "return_url must be a path on this server");
  }
  return std::string(wanted);
}

std::shared_ptr<access::Provider> provider_of(const Authority& authority) {
  if (authority.provider()) return authority.provider();
  if (authority.config().contains("dex.config") && !authority.config().contains("oidc.config")) {
    throw Failure(Code::Unimplemented, "dex.config is not supported: run Dex on its own, and name it in oidc.config");
  }
  throw Failure(Code::FailedPrecondition, "single sign-on needs a sound oidc.config in argocd-cm; see the log");
}

std::string derive(const Authority& authority, std::string_view purpose, std::string_view state = "") {
  return to_base64url(hmac_sha256(authority.signing_key(), fmt::format("sign-on {} {}", purpose, state)));
}

/// All of it follows from the state, so the server keeps nothing for a login that is under way.
access::SignOnFlow flow_for(const Authority& authority, const HttpRequest& request, std::string_view state) {
  return {.redirect_uri = base_url(authority, request).append(callback_path),
          .state = std::string(state),
          .nonce = derive(authority, "nonce", state),
          .verifier = derive(authority, "verifier", state)};
}

net::Task<Message> start_sign_on(Authority& authority, Call& call) {
  const std::shared_ptr<access::Provider> provider = provider_of(authority);
  const std::string state = to_base64url(random_bytes(24));
  const Value claims =
      Value::map({{"exp", access::to_seconds(current_time() + flow_length)},
                  {"return", return_path(call.input["return_url"].text(), base_url(authority, call.request))},
                  {"state", state}});
  const std::string sealed = access::Jwt::sign(claims, derive(authority, "cookie"));
  std::string url = co_await provider->authorization_url(flow_for(authority, call.request, state));
  // The way back is a navigation from the provider's site, which a strict cookie would not join.
  set_cookie(call, authority, {std::string(flow_cookie), sealed, flow_length, callback_path, "Lax"});
  co_return redirect(call, std::move(url));
}

net::Task<Message> finish_sign_on(Authority& authority, Call& call) {
  const std::shared_ptr<access::Provider> provider = provider_of(authority);
  const std::string_view state = call.input["state"].text();
  const std::string_view sealed = cookie_of(call.request, flow_cookie);
  const auto flow = sealed.empty() ? std::nullopt : std::optional(access::Jwt(sealed));
  if (!flow || !flow->is_signed_with_secret(derive(authority, "cookie")) || flow->time("exp") < current_time() ||
      !access::is_same_secret(flow->claims()["state"].text(), state)) {
    throw Failure(Code::Unauthenticated, "this browser did not start that login, or took too long: try again");
  }
  set_cookie(call, authority, {.name = std::string(flow_cookie), .path = callback_path, .same_site = "Lax"});
  if (call.input.contains("error")) {
    throw Failure(Code::Unauthenticated, "the provider refuses: {} {}", call.input["error"].text(),
                  call.input["error_description"].text());
  }
  const std::string token =
      co_await provider->redeem(flow_for(authority, call.request, state), call.input["code"].string());
  const access::Caller caller = co_await authority.identify(token);
  if (caller.is_anonymous()) throw access::Rejected(caller.why_anonymous);
  hub::log_event("{} at {} logged in by single sign-on", caller.name, call.request.peer);
  set_token_cookie(call, authority, token);
  co_return redirect(call, flow->claims()["return"].string());
}

net::Task<Message> leave(Authority& authority, Call& call) {
  co_await log_out(authority, call);
  if (call.caller.is_anonymous()) co_return redirect(call, "/");
  hub::log_event("{} at {} logged out", call.caller.name, call.request.peer);
  const std::shared_ptr<access::Provider> provider = authority.provider();
  if (call.caller.issuer == access::own_issuer || !provider || provider->config().logout_url.empty()) {
    co_return redirect(call, "/");
  }
  const std::string url = replace_all(provider->config().logout_url, "{{logoutRedirectURL}}",
                                      net::url_escape(base_url(authority, call.request)));
  co_return redirect(call, replace_all(url, "{{token}}", access::Session::of(call.caller)->token().text()));
}

}  // namespace

std::function<net::Task<Message>(Call&)> with(Authority& authority, net::Task<Message> (*handle)(Authority&, Call&)) {
  return [&authority, handle](Call& call) { return translate(handle(authority, call)); };
}

Routes session_routes(Authority& authority) {
  return {
      {.http = "POST /api/v1/session",
       .rpc = "session.SessionService/Create",
       .summary = "Log in with a password",
       .takes = "session.SessionCreateRequest",
       .answers = "session.SessionResponse",
       .body = "*",
       .guard = Guard::anyone(),
       .handle = with(authority, log_in)},
      {.http = "DELETE /api/v1/session",
       .rpc = "session.SessionService/Delete",
       .summary = "Log out, and revoke the login's token",
       .takes = "session.SessionDeleteRequest",
       .answers = "session.SessionResponse",
       .guard = Guard::anyone(),
       .handle = with(authority, log_out)},
      {.http = "GET /api/v1/session/userinfo",
       .rpc = "session.SessionService/GetUserInfo",
       .summary = "Who is logged in",
       .takes = "session.GetUserInfoRequest",
       .answers = "session.GetUserInfoResponse",
       .guard = Guard::anyone(),
       .handle = with(authority, user_info)},
      {.http = "GET /auth/login",
       .summary = "Send the browser to the single sign-on provider",
       .takes = "SignOnStart",
       .guard = Guard::anyone(),
       .handle = with(authority, start_sign_on)},
      {.http = "GET /auth/callback",
       .summary = "Where the provider sends the browser back",
       .takes = "SignOnReturn",
       .guard = Guard::anyone(),
       .handle = with(authority, finish_sign_on)},
      {.http = "GET /auth/logout",
       .summary = "Log out, and send the browser to the provider's logout page",
       .guard = Guard::anyone(),
       .handle = with(authority, leave)},
      {.http = "POST /auth/logout",
       .summary = "Log out, as `argocd logout` does",
       .guard = Guard::anyone(),
       .handle = with(authority, log_out)},
  };
}

}  // namespace drover::server
