#include "access/oidc.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/base64url.hpp"
#include "base/text.hpp"
#include "hub/log.hpp"
#include "source/url.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"
#include "value/yaml.hpp"

namespace drover::access {
namespace {

using namespace std::chrono_literals;
using Fields = std::vector<std::pair<std::string_view, std::string>>;

/// Anybody can send a token that names an unknown key, and must not be able to flood the provider by that.
constexpr Duration between_fetches = 2s;
constexpr Duration keys_last = 10min;

constexpr std::string_view known_keys[] = {
    "allowedAudiences",         "cliClientID", "clientID",  "clientSecret", "domainHint",
    "enablePKCEAuthentication", "issuer",      "logoutURL", "name",         "requestedIDTokenClaims",
    "requestedScopes",          "rootCA"};

/// Without these, nobody has a right that they would not have with them.
constexpr std::string_view dispensable_keys[] = {
    "azure",           "refreshTokenThreshold",   "skipAudienceCheckWhenTokenHasNoAudience",
    "userInfoBaseURL", "userInfoCacheExpiration", "userInfoPath"};

/// Leaves out those that are empty.
std::string form_of(const Fields& fields) {
  std::string form;
  for (const auto& [name, value] : fields) {
    if (!value.empty()) form += fmt::format("{}{}={}", form.empty() ? "" : "&", name, net::url_escape(value));
  }
  return form;
}

bool is_trustworthy(std::string_view address, const net::Transport& transport) {
  const source::Url url = source::Url::parse(address);
  const bool is_loopback = url.host == "localhost" || url.host == "127.0.0.1" || url.host == "[::1]";
  return url.user.empty() && (url.scheme == "https" || (url.is_http() && (is_loopback || transport.insecure)));
}

OidcConfig parse(const Value& written, const OidcConfig::Resolve& resolve) {
  const auto text_of = [&](const Value& value, std::string_view key) {
    if (value.is_list() || value.is_map()) throw Error({}, "{} must be a string", key);
    std::optional<std::string> text = resolve(scalar_text(value));
    if (!text) throw Error({}, "{} refers to a Secret or a key that does not exist", key);
    return *text;
  };
  const auto text = [&](std::string_view key) { return text_of(written[key], key); };
  const auto texts = [&](std::string_view key, std::vector<std::string> fallback) {
    if (!written[key].is_list() && !written[key].is_null()) throw Error({}, "{} must be a list", key);
    if (!written[key].empty()) fallback.clear();
    for (const Value& item : written[key].items()) fallback.push_back(text_of(item, key));
    std::erase(fallback, "");
    return fallback;
  };
  return {.name = text("name"),
          .issuer = text("issuer"),
          .client_id = text("clientID"),
          .client_secret = text("clientSecret"),
          .cli_client_id = text("cliClientID"),
          .audiences = texts("allowedAudiences", {text("clientID"), text("cliClientID")}),
          .scopes = texts("requestedScopes", {"openid", "profile", "email", "groups"}),
          .claims = written["requestedIDTokenClaims"],
          .domain_hint = text("domainHint"),
          .logout_url = text("logoutURL"),
          .transport = {.authority = text("rootCA")}};
}

}  // namespace

std::optional<OidcConfig> OidcConfig::read(const Value& config, const Resolve& resolve, Diagnostics& diagnostics) try {
  const Value written = parse_yaml(*Source::make("oidc.config", config["oidc.config"].string()));
  if (written.is_null()) return std::nullopt;
  for (const auto& [key, value] : written.entries()) {
    if (std::ranges::count(known_keys, key.text()) > 0 || value.is_null() || value == Value(false)) continue;
    // It would replace the token's groups, perhaps by fewer.
    if (key == "enableUserInfoGroups")
      throw Error({}, "enableUserInfoGroups is not implemented: remove it to go by the groups in the ID token");
    if (std::ranges::count(dispensable_keys, key.text()) == 0) {
      const std::string_view near = nearest(key.text(), known_keys);
      throw Error({}, "there is no key {}{}", key.text(), near.empty() ? "" : fmt::format(": did you mean {}?", near));
    }
    diagnostics.push_back(
        error_at(config.position_of("oidc.config"), "{} in oidc.config is not implemented", key.text()));
  }
  OidcConfig oidc = parse(written, resolve);
  oidc.transport.insecure = config["oidc.tls.insecure.skip.verify"] == "true";
  if (!is_trustworthy(oidc.issuer, oidc.transport)) throw Error({}, "issuer must be an HTTPS address");
  if (oidc.client_id.empty()) throw Error({}, "clientID is missing");
  if (std::ranges::count(oidc.scopes, "openid") == 0) oidc.scopes.insert(oidc.scopes.begin(), "openid");
  return oidc;
} catch (const Error& error) {
  diagnostics.push_back(error_at(config.position_of("oidc.config"),
                                 "single sign-on is off, since oidc.config is faulty: {}", error.what()));
  return std::nullopt;
}

net::Task<Value> Provider::ask(net::Request request) {
  if (!is_trustworthy(request.url, config_.transport)) throw Rejected("the provider lacks an HTTPS endpoint");
  request.timeout = 10s;
  request.max_response_bytes = size_t{1} << 20;
  request.headers.emplace_back("Accept", "application/json");
  const std::string url = request.url;
  try {
    const net::Response response = co_await http_.send(std::move(request));
    const Value answer = trim(response.body).starts_with('{') ? parse_json(response.body) : Value();
    if (response.ok() && answer.is_map()) co_return answer;
    throw Error({}, "it answers {} {}", response.status, printable(answer["error"].text()));
  } catch (const std::runtime_error& error) {
    throw Rejected(fmt::format("cannot use the provider's {}: {}", url, trim(error.what())));
  }
}

net::Task<> Provider::fetch() {
  if (asked_ && net::now() < *asked_ + between_fetches) {
    co_await net::pause(std::chrono::ceil<Duration>(*asked_ + between_fetches - net::now()));
  }
  asked_ = net::now();
  const Value discovery =
      co_await ask({.url = fmt::format("{}/.well-known/openid-configuration", trim(config_.issuer, "/"))});
  if (discovery["issuer"].text() != config_.issuer) {
    throw Rejected(fmt::format("the provider calls itself \"{}\", and oidc.config \"{}\"",
                               printable(discovery["issuer"].text()), config_.issuer));
  }
  const Value published = co_await ask({.url = discovery["jwks_uri"].string()});
  discovery_ = discovery;
  keys_.clear();
  for (const Value& key : published["keys"].items()) {
    if (std::string pem = to_pem(key); !pem.empty()) keys_.push_back({key["kid"], std::move(pem)});
  }
  fresh_until_ = net::now() + keys_last;
}

net::Task<> Provider::refresh() {
  return fetches_.run([this] { return fetch(); });
}

net::Task<> Provider::refresh_quietly() {
  try {
    co_await refresh();
  } catch (const Rejected& problem) {
    hub::log_problem("{}", problem.what());
  }
}

bool Provider::still_has(const std::string& key) {
  if (net::now() > fresh_until_) {
    fresh_until_ = net::now() + 1min;
    background_.spawn(refresh_quietly());
  }
  return std::ranges::count(keys_, key, &Key::pem) > 0;
}

void Provider::require_addressed(const Jwt& token) const {
  const Value& claims = token.claims();
  if (claims["iss"].text() != config_.issuer) throw Rejected("the token is from an unknown issuer");
  const auto is_named = [&](const std::string& audience) {
    return claims["aud"].text() == audience || lists(claims["aud"], audience);
  };
  if (std::ranges::none_of(config_.audiences, is_named)) throw Rejected("the token is meant for another audience");
}

net::Task<std::string> Provider::verify(Jwt token) {
  require_addressed(token);
  if (!token.has_public_signature()) throw Rejected("the token is not signed with RSA or ECDSA");
  if (token.claims()["sub"].text().empty() || !token.time("exp")) throw Rejected("the token lacks sub or exp");

  const Value& id = token.header()["kid"];
  const auto signer = [&] {
    const auto found = std::ranges::find_if(
        keys_, [&](const Key& key) { return (id.is_null() || key.id == id) && token.is_signed_with_key(key.pem); });
    return found == keys_.end() ? std::string() : found->pem;
  };
  // Keys that have not been in use were not read again either.
  std::string key = net::now() > fresh_until_ + keys_last ? "" : signer();
  if (key.empty()) {
    co_await refresh();
    key = signer();
  }
  if (key.empty()) throw Rejected("the token's signature is not the provider's");
  co_return key;
}

net::Task<std::string> Provider::authorization_url(SignOnFlow flow) {
  if (discovery_.is_null()) co_await refresh();
  const std::string_view endpoint = discovery_["authorization_endpoint"].text();
  if (!is_trustworthy(endpoint, config_.transport)) throw Rejected("the provider lacks an HTTPS endpoint");
  co_return fmt::format(
      "{}{}{}", printable(endpoint), contains(endpoint, "?") ? '&' : '?',
      form_of({{"response_type", "code"},
               {"client_id", config_.client_id},
               {"redirect_uri", flow.redirect_uri},
               {"scope", fmt::format("{}", fmt::join(config_.scopes, " "))},
               {"state", flow.state},
               {"nonce", flow.nonce},
               {"code_challenge", to_base64url(sha256(flow.verifier))},
               {"code_challenge_method", "S256"},
               {"claims", config_.claims.empty() ? "" : to_json(Value::map({{"id_token", config_.claims}}))},
               {"domain_hint", config_.domain_hint}}));
}

net::Task<std::string> Provider::redeem(SignOnFlow flow, std::string code) {
  if (discovery_.is_null()) co_await refresh();
  net::Request request{.method = "POST",
                       .url = discovery_["token_endpoint"].string(),
                       .headers = {{"Content-Type", "application/x-www-form-urlencoded"}}};
  Fields form{{"grant_type", "authorization_code"},
              {"code", std::move(code)},
              {"redirect_uri", flow.redirect_uri},
              {"code_verifier", flow.verifier}};
  const Value& methods = discovery_["token_endpoint_auth_methods_supported"];
  if (!config_.client_secret.empty() && (methods.empty() || lists(methods, "client_secret_basic"))) {
    const std::string pair = net::url_escape(config_.client_id) + ":" + net::url_escape(config_.client_secret);
    request.headers.emplace_back("Authorization", "Basic " + to_base64(pair));
  } else {
    form.insert(form.end(), {{"client_id", config_.client_id}, {"client_secret", config_.client_secret}});
  }
  request.body = form_of(form);
  const Value answer = co_await ask(std::move(request));
  if (!is_same_secret(Jwt(answer["id_token"].text()).claims()["nonce"].text(), flow.nonce)) {
    throw Rejected("the provider's token belongs to another login");
  }
  co_return answer["id_token"].string();
}

}  // namespace drover::access
