#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "access/jwt.hpp"
#include "net/coordination.hpp"
#include "net/http.hpp"
#include "value/diagnostic.hpp"

namespace drover::access {

/// `oidc.config` of argocd-cm.
struct OidcConfig {
  std::string name;
  std::string issuer;
  std::string client_id;
  std::string client_secret;
  std::string cli_client_id;
  std::vector<std::string> audiences;
  std::vector<std::string> scopes;
  Value claims;  ///< to ask for in the ID token
  std::string domain_hint;
  std::string logout_url;
  net::Transport transport;

  /// Follows a reference to a Secret.
  using Resolve = std::function<std::optional<std::string>(std::string_view)>;
  /// Takes the ConfigMap's data. Empty if there is no usable configuration.
  static std::optional<OidcConfig> read(const Value& config, const Resolve& resolve, Diagnostics& diagnostics);

  friend bool operator==(const OidcConfig&, const OidcConfig&) = default;
};

/// One browser's way to the provider and back.
struct SignOnFlow {
  std::string redirect_uri;
  std::string state;
  std::string nonce;
  std::string verifier;
};

/// An OpenID Connect provider, with the endpoints and keys that it publishes. Its failures are Rejected.
class Provider {
 public:
  explicit Provider(OidcConfig config) : config_(std::move(config)), http_(config_.transport) {}

  const OidcConfig& config() const { return config_; }

  /// Checks the issuer and the audience.
  void require_addressed(const Jwt& token) const;
  /// Checks those and the signature, but no time. Answers the key that signed it.
  net::Task<std::string> verify(Jwt token);
  /// False for a key that was withdrawn. It also has old keys read again, without waiting for that.
  bool still_has(const std::string& key);

  net::Task<std::string> authorization_url(SignOnFlow flow);
  /// The ID token for a code, which has the flow's nonce and is otherwise unchecked.
  net::Task<std::string> redeem(SignOnFlow flow, std::string code);

 private:
  struct Key {
    Value id;
    std::string pem;
  };

  net::Task<Value> ask(net::Request request);
  net::Task<> refresh();
  net::Task<> fetch();
  net::Task<> refresh_quietly();

  OidcConfig config_;
  net::HttpClient http_;
  Value discovery_;
  std::vector<Key> keys_;
  std::optional<net::Instant> asked_;
  net::Instant fresh_until_;
  net::Batcher fetches_;
  net::Scope background_;
};

}  // namespace drover::access
