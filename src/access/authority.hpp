#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "access/accounts.hpp"
#include "access/caller.hpp"
#include "access/oidc.hpp"
#include "access/passwords.hpp"
#include "access/policy.hpp"
#include "access/secrets.hpp"
#include "hub/mirror.hpp"

namespace drover::access {

/// The issuer of the tokens that drover signs. The `argocd` program knows a local account by it.
constexpr std::string_view own_issuer = "argocd";

class Authority;

/// A token whose signature was found good, and with that its bearer's rights.
class Session : public Rights {
 public:
  Session(Authority& authority, Jwt token, std::string key);

  /// Null for a caller who is anonymous, or who works through the hub's kubeconfig.
  static const Session* of(const Caller& caller) { return dynamic_cast<const Session*>(caller.rights.get()); }

  bool allows(const Permission& permission) const override;
  bool allows_all(const std::string& resource, const std::string& action) const override;
  std::string refusal(const Permission& permission) const override;
  bool is_current() const override { return why_ended().empty(); }

  /// Empty while it holds.
  std::string_view why_ended() const;
  const Jwt& token() const { return token_; }
  const Subject& subject() const;
  /// Whether it comes from a password or single sign-on, as opposed to a token that was made for a program.
  bool is_login() const;

 private:
  void review() const;
  void require_standing() const;

  Authority& authority_;
  Jwt token_;
  std::string key_;  ///< that signed it
  std::optional<Time> expiry_;
  // These depend on the hub's objects, and are worked out again after each change to those.
  mutable uint64_t reviewed_ = 0;
  mutable std::optional<Subject> subject_;
  mutable std::string why_ended_;
};

/// Knows who holds a token and what they may do, as the hub's objects say now. It lives on the mirror's loop.
class Authority {
 public:
  explicit Authority(hub::Mirror& mirror) : mirror_(mirror) {}
  Authority(const Authority&) = delete;
  Authority& operator=(const Authority&) = delete;

  /// Starts to follow the hub, once the mirror has loaded. Later calls do nothing.
  net::Task<> load();
  /// `load`, and what a server adds: it makes the signing key and the admin's password if there are none, logs faulty
  /// settings, and drops the tokens of roles that go.
  net::Task<> serve();

  /// Anonymous, with the reason, for a token that does not hold.
  net::Task<Caller> identify(std::string token);
  /// Answers a token. Throws Rejected or Throttled.
  net::Task<std::string> log_in(std::string address, std::string account, std::string password);
  net::Task<> log_out(Jwt token);
  /// The token of which `record` is the record.
  std::string sign(std::string_view subject, const Value& record) const;
  /// Throws Error if there is none.
  const std::string& signing_key() const;
  /// Changes the AppProject as it is now, and ends once the mirror shows the result.
  net::Task<> edit_project(std::string name, std::function<Value(Value)> change);

  const std::string& ns() const { return mirror_.ns(); }
  /// The data of argocd-cm.
  Value config() const;
  /// Null if it does not exist.
  Value project(std::string_view name) const;
  const LoginSettings& settings() const { return settings_; }
  /// Null without single sign-on.
  const std::shared_ptr<Provider>& provider() const { return provider_; }
  Secrets& secrets() { return secrets_; }
  Passwords& passwords() { return passwords_; }

 private:
  friend class Session;

  net::Task<std::shared_ptr<const Session>> verify(Jwt token);
  void read_settings();
  void notice(fleet::HubKind kind, const Value& before, const Value& after);
  void report(std::string_view object, const Diagnostics& problems) const;
  net::Task<> drop_orphaned_tokens(std::string project);

  hub::Mirror& mirror_;
  Secrets secrets_{mirror_.client, mirror_.ns(), [this] { read_settings(); }};
  LoginSettings settings_;
  Diagnostics settings_faults_;
  std::shared_ptr<Provider> provider_;
  Policy policy_;
  Passwords passwords_;
  bool is_loaded_ = false;
  bool is_serving_ = false;
  uint64_t changes_ = 1;
  std::map<Digest, std::shared_ptr<const Session>> sessions_;  ///< by the whole token
  size_t session_bytes_ = 0;
  net::Signal projects_changed_;
  net::Subscription subscription_;
  net::Scope background_;
};

/// The record of a new token, with a random id unless one is given. A length of zero never ends.
Value new_token_record(std::string_view id, std::chrono::seconds length);

}  // namespace drover::access
