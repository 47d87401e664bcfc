#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "hub/observer.hpp"
#include "server/login/routes.hpp"

namespace drover::server {
namespace {

using access::Authority;

constexpr size_t most_questions = 200;

net::Task<Message> version(Authority&, Call&) {
  // Clients choose their features by this, so it starts with the version of Argo CD whose API it is.
  co_return Value::map({{"Version", "v3.0.0+drover." DROVER_VERSION}});
}

net::Task<Message> settings(Authority& authority, bool is_read_only, Call& call) {
  const access::LoginSettings& logins = authority.settings();
  const auto may_log_in = [](const auto& entry) { return entry.second.enabled && entry.second.may_log_in; };
  Value answer = Value::map({{"url", logins.urls.empty() ? "" : logins.urls.front()},
                             {"userLoginsDisabled", std::ranges::none_of(logins.accounts, may_log_in)}});
  if (const auto& provider = authority.provider()) {
    const access::OidcConfig& oidc = provider->config();
    answer.set("oidcConfig", Value::map({{"cliClientID", oidc.cli_client_id},
                                         {"clientID", oidc.client_id},
                                         {"enablePKCEAuthentication", true},
                                         {"issuer", oidc.issuer},
                                         {"name", oidc.name},
                                         {"scopes", to_list(oidc.scopes)}}));
    if (!oidc.claims.empty()) answer.edit("oidcConfig").set("idTokenClaims", oidc.claims);
  }
  if (call.caller.is_anonymous()) co_return answer;
  const Value config = authority.config();
  answer.set("appLabelKey", "app.kubernetes.io/instance");
  answer.set("controllerNamespace", authority.ns());
  answer.set("kustomizeOptions", Value::map({{"BuildOptions", config["kustomize.buildOptions"].text()}}));
  answer.set("passwordPattern", logins.password_pattern);
  answer.set("trackingMethod", "annotation");
  if (is_read_only)
    answer.set("uiBannerContent", "This drover is read-only. It shows what it would do, and changes nothing.");
  co_return answer;
}

void require_known(std::string_view what, std::string_view word, std::span<const std::string_view> known) {
  if (std::ranges::count(known, word) > 0) return;
  throw Failure(Code::InvalidArgument, "there is no {} \"{}\": use one of {}", what, word, fmt::join(known, ", "));
}

/// Empty if the caller has the permission.
std::string refusal_of(const Authority& authority, bool is_read_only, const Call& call, Permission permission) {
  require_known("resource", permission.resource, fleet::rbac::resources());
  require_known("action", split(permission.action, '/').front(), fleet::rbac::actions());
  if (is_read_only && permission.action != "get") return std::string(hub::read_only_refusal);
  // The policy names what is in the hub's namespace without that.
  const std::vector<std::string_view> parts = split(permission.object, '/');
  if (parts.size() == 3 && parts[1] == authority.ns()) permission.object = fmt::format("{}/{}", parts[0], parts[2]);
  return call.caller.may(permission) ? "" : call.caller.rights->refusal(permission);
}

net::Task<Message> can_i(Authority& authority, bool is_read_only, Call& call) {
  const Value& asked = call.input;
  const std::string refusal =
      refusal_of(authority, is_read_only, call,
                 {asked["resource"].string(), asked["action"].string(), asked["subresource"].string()});
  co_return refusal.empty() ? Value::map({{"value", "yes"}}) : Value::map({{"reason", refusal}, {"value", "no"}});
}

net::Task<Message> rights(Authority& authority, bool is_read_only, Call& call) {
  if (call.input["permissions"].size() > most_questions) {
    throw Failure(Code::InvalidArgument, "ask for at most {} permissions at once", most_questions);
  }
  Value items = Value::list();
  for (const Value& asked : call.input["permissions"].items()) {
    const std::vector<std::string_view> parts = split(asked.text(), ',');
    if (parts.size() < 3) throw Failure(Code::InvalidArgument, "a permission is written RESOURCE,ACTION,OBJECT");
    const Permission permission{std::string(trim(parts[0])), std::string(trim(parts[1])),
                                std::string(trim({parts[2].begin(), parts.back().end()}))};
    const std::string refusal = refusal_of(authority, is_read_only, call, permission);
    Value item = Value::map({{"action", permission.action},
                             {"allowed", refusal.empty()},
                             {"object", permission.object},
                             {"resource", permission.resource}});
    if (!refusal.empty()) item.set("refusal", refusal);
    items.push_back(std::move(item));
  }
  co_return Value::map({{"items", items}});
}

}  // namespace

Routes settings_routes(Authority& authority, bool is_read_only) {
  const auto by = [&](auto* handle) { return std::bind_front(handle, std::ref(authority), is_read_only); };
  return {
      {.http = "GET /api/version",
       .rpc = "version.VersionService/Version",
       .summary = "The server's version",
       .takes = "Empty",
       .answers = "version.VersionMessage",
       .guard = Guard::anyone(),
       .handle = with(authority, version)},
      {.http = "GET /api/v1/settings",
       .rpc = "cluster.SettingsService/Get",
       .summary = "How to log in, and after that what clients need of the settings",
       .takes = "settings.SettingsQuery",
       .answers = "settings.Settings",
       .guard = Guard::anyone(),
       .handle = by(settings)},
      {.http = "GET /api/v1/account/can-i/{resource}/{action}/{subresource...}",
       .rpc = "account.AccountService/CanI",
       .summary = "Whether the caller has a permission",
       .takes = "account.CanIRequest",
       .answers = "CanIAnswer",
       .guard = Guard::logged_in(),
       .handle = by(can_i)},
      {.http = "GET /api/drover/v1/rights",
       .summary = "Which of these permissions the caller has, and why not the others",
       .takes = "RightsQuery",
       .answers = "RightList",
       .guard = Guard::logged_in(),
       .handle = by(rights)},
  };
}

}  // namespace drover::server
