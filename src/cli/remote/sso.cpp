#include "cli/remote/sso.hpp"

#include <map>

#include <fmt/format.h>

#include "access/oidc.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/remote/output.hpp"
#include "cli/terminal.hpp"
#include "server/listener.hpp"
#include "source/url.hpp"

namespace drover::cli::remote {
namespace {

using Parameters = std::map<std::string, std::string>;

constexpr std::string_view callback_path = "/auth/callback";

/// Takes the browser's return from the provider. Any other request is turned away, and ends nothing.
class Callback {
 public:
  Callback(int port, std::string state)
      : state_(std::move(state)),
        listener_(fmt::format("127.0.0.1:{}", port), std::nullopt, std::bind_front(&Callback::take, this)) {}

  std::string port() const { return source::Url::parse(listener_.url()).port; }

  /// Throws Error if the provider refused.
  net::Task<std::string> code() {
    if (!co_await returned_.wait_until([this] { return !answer_.empty(); }, net::now() + std::chrono::minutes(10))) {
      throw Error({}, "the browser has not come back within 10 minutes");
    }
    if (answer_["code"].empty())
      throw Error({}, "the provider refused: {} {}", answer_["error"], answer_["error_description"]);
    co_return answer_["code"];
  }

 private:
  net::Task<> take(server::HttpRequest request, server::Responder& responder) {
    Parameters given;
    const std::string query = replace_all(request.target.substr(request.target.find('?') + 1), "+", " ");
    for (const std::string_view pair : split(query, '&')) {
      given[std::string(pair.substr(0, pair.find('=')))] = source::percent_decode(pair.substr(pair.find('=') + 1));
    }
    const bool is_ours = request.target.starts_with(callback_path) && access::is_same_secret(given["state"], state_);
    responder.answer(
        is_ours ? 200 : 400, {{"Content-Type", "text/plain"}},
        std::make_shared<const std::string>(is_ours ? "You can close this page, and go back to the terminal.\n"
                                                    : "This is not the login that drover waits for.\n"));
    if (is_ours) answer_ = given;
    returned_.notify();
    co_return;
  }

  std::string state_;
  Parameters answer_;
  net::Signal returned_;
  server::Listener listener_;
};

access::OidcConfig config_of(const Value& oidc, bool insecure) {
  if (!oidc.is_map()) throw Error({}, "the server has no single sign-on");
  access::OidcConfig config{.issuer = oidc["issuer"].string(),
                            .client_id = oidc[oidc["cliClientID"].text().empty() ? "clientID" : "cliClientID"].string(),
                            .claims = oidc["idTokenClaims"],
                            .transport = {.insecure = insecure}};
  for (const Value& scope : oidc["scopes"].items()) config.scopes.push_back(scope.string());
  if (config.scopes.empty()) config.scopes = {"openid", "profile", "email", "groups"};
  return config;
}

}  // namespace

std::string sign_on(const Value& settings, const SignOnOptions& options, bool insecure) {
  access::Provider provider(config_of(settings["oidcConfig"], insecure));
  const auto random = [] { return to_hex(random_bytes(32)); };
  access::SignOnFlow flow{.state = random(), .nonce = random(), .verifier = random()};
  Callback callback(options.port, flow.state);
  flow.redirect_uri = (options.callback.empty() ? "http://localhost:" + callback.port() : options.callback) +
                      std::string(callback_path);

  const std::string url = net::run(provider.authorization_url(flow));
  print_line("To log in, open this address in a browser: " + url);
  finish_output();
  if (options.opens_browser) {
    // The address is there to copy if this fails.
    attempt({}, [&](Diagnostics&) {
      Process({.arguments = {"xdg-open", url}}, "/dev/null").detach();
      return true;
    });
  }
  const std::string code = net::run(callback.code());
  return net::run(provider.redeem(flow, code));
}

}  // namespace drover::cli::remote
