#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "access/jwt.hpp"
#include "value/diagnostic.hpp"

// How accounts and the records of tokens are stored. A token's record is {id, iat, exp}, as Argo CD writes it.
namespace drover::access {

constexpr std::string_view login_capability = "login";
constexpr std::string_view api_key_capability = "apiKey";

struct Account {
  bool enabled = true;
  bool may_log_in = false;
  bool may_have_tokens = false;
  std::string password_hash;
  std::optional<Time> password_changed;
  Value tokens = Value::list();
};

/// What argocd-cm and argocd-secret say of logins.
struct LoginSettings {
  std::map<std::string, Account, std::less<>> accounts;
  std::string signing_key;
  std::chrono::seconds session_length = std::chrono::hours(24);
  std::string password_pattern = "^.{8,32}$";
  size_t trusted_proxies = 0;
  std::vector<std::string> urls;  ///< at which browsers reach the server, the usual one first

  /// Takes the data of the two. What is faulty is reported, and lets nobody in.
  static LoginSettings read(const Value& config, const Value& secret, Diagnostics& diagnostics);
};

constexpr std::string_view signing_key_field = "server.secretkey";
/// The key in argocd-secret of an account's "password", "passwordMtime" or "tokens".
std::string account_field(std::string_view account, std::string_view field);
void set_password(Value& secret, std::string_view account, std::string_view hash, Time now);
Value account_tokens(const Value& secret, std::string_view account);

/// The records of a role's tokens. Argo CD keeps them in the status too, where they outlast a sync of the project.
Value role_tokens(const Value& project, std::string_view role);
Value with_role_tokens(Value project, std::string_view role, const Value& records);
/// The role's entry in the spec, or null.
const Value& role_of(const Value& project, std::string_view role);

bool is_recorded(const Jwt& token, const Value& records);

/// The logins that were ended before they expired, as the fields of a Secret.
class Revocations {
 public:
  static constexpr size_t most_for_user = 200;

  explicit Revocations(Value fields) : fields_(std::move(fields)) {}

  bool has(const Jwt& token) const;
  /// Also forgets what has expired.
  void add(const Jwt& token, Time now);
  const Value& fields() const { return fields_; }

 private:
  bool is_readable() const;

  Value fields_;
};

}  // namespace drover::access
