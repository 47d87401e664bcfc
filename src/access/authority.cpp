#include "access/authority.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/base64url.hpp"
#include "base/text.hpp"
#include "hub/log.hpp"
#include "kube/rewrite.hpp"

namespace drover::access {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;

constexpr std::string_view settings_name = "argocd-cm";
constexpr std::string_view initial_password_secret = "argocd-initial-admin-secret";
constexpr size_t max_session_bytes = size_t{16} << 20;

/// Times count whole seconds, so they cannot tell whether a token or a new password came first. This claim can.
constexpr std::string_view password_claim = "pwd";

std::string password_mark(const Account& account, std::string_view signing_key) {
  return to_base64url(hmac_sha256(signing_key, "password " + account.password_hash).substr(0, 9));
}

bool is_own(const Jwt& token) {
  return token.claims()["iss"].text() == own_issuer;
}

Subject subject_of(const Jwt& token, const std::vector<std::string>& scopes) {
  const Value& claims = token.claims();
  const std::string subject = claims["sub"].string();
  if (is_own(token)) {
    if (!project_role_of(subject).first.empty()) return {Subject::Kind::ProjectRole, subject};
    return {Subject::Kind::Account, subject.substr(0, subject.find(':'))};
  }
  std::vector<std::string> groups;
  for (const std::string& scope : scopes) {
    // An address that the provider doubts is whatever its user typed.
    if (scope == "email" && (claims["email_verified"] == Value(false) || claims["email_verified"] == "false")) continue;
    if (claims[scope].is_string()) groups.push_back(claims[scope].string());
    for (const Value& group : claims[scope].items()) {
      if (group.is_string()) groups.push_back(group.string());
    }
  }
  // Dex's own subjects are opaque, so policies name the user of the provider behind it.
  const std::string upstream = claims["federated_claims"]["user_id"].string();
  return {Subject::Kind::SignOn, upstream.empty() ? subject : upstream, claims["email"].string(), std::move(groups)};
}

std::vector<std::string> roles_without_entry(const Value& project) {
  std::vector<std::string> roles;
  for (const auto& [role, tokens] : project["status"]["jwtTokensByRole"].entries()) {
    if (role_of(project, role.text()).is_null()) roles.push_back(role.string());
  }
  return roles;
}

}  // namespace

Value new_token_record(std::string_view id, std::chrono::seconds length) {
  const Time now = current_time();
  Value record =
      Value::map({{"iat", to_seconds(now)}, {"id", id.empty() ? to_hex(random_bytes(16)) : std::string(id)}});
  if (length > 0s) record.set("exp", to_seconds(now + length));
  return record;
}

Session::Session(Authority& authority, Jwt token, std::string key)
    : authority_(authority), token_(std::move(token)), key_(std::move(key)), expiry_(token_.time("exp")) {}

const Subject& Session::subject() const {
  review();
  return *subject_;
}

bool Session::is_login() const {
  return !is_own(token_) || (subject().kind() == Subject::Kind::Account &&
                             token_.claims()["sub"] == fmt::format("{}:{}", subject().id(), login_capability));
}

bool Session::allows(const Permission& permission) const {
  return authority_.policy_.allows(subject(), permission) && why_ended_.empty();
}

bool Session::allows_all(const std::string& resource, const std::string& action) const {
  return authority_.policy_.allows_all(subject(), resource, action) && why_ended_.empty();
}

std::string Session::refusal(const Permission& permission) const {
  if (!is_current()) return fmt::format("permission denied: {}", why_ended());
  return authority_.policy_.refusal(subject(), permission);
}

std::string_view Session::why_ended() const {
  if (expiry_ && current_time() >= *expiry_) return "the token has expired";
  if (!is_own(token_) && !(authority_.provider_ && authority_.provider_->still_has(key_))) {
    return "the key that signed the token is no longer trusted";
  }
  review();
  return why_ended_;
}

void Session::review() const {
  if (std::exchange(reviewed_, authority_.changes_) == authority_.changes_) return;
  subject_ = subject_of(token_, authority_.policy_.scopes());
  why_ended_.clear();
  try {
    require_standing();
  } catch (const Rejected& reason) {
    why_ended_ = reason.what();
  }
}

void Session::require_standing() const {
  const LoginSettings& settings = authority_.settings_;
  if (Revocations(authority_.secrets_.get(revocations_secret)).has(token_)) throw Rejected("the token was logged out");
  if (!is_own(token_)) {
    if (!authority_.provider_) throw Rejected("single sign-on is not configured");
    return authority_.provider_->require_addressed(token_);
  }
  if (key_ != settings.signing_key) throw Rejected("the key that signed the token is no longer trusted");
  if (subject_->kind() == Subject::Kind::ProjectRole) {
    const auto [project, role] = project_role_of(subject_->id());
    if (!is_recorded(token_, role_tokens(authority_.project(project), role))) throw Rejected("the token was deleted");
    return;
  }
  const auto found = settings.accounts.find(subject_->id());
  if (found == settings.accounts.end()) throw Rejected("the token's account no longer exists");
  const Account& account = found->second;
  if (!account.enabled || !(is_login() ? account.may_log_in : account.may_have_tokens)) {
    throw Rejected(fmt::format("the account {} is disabled, or may not have such tokens", found->first));
  }
  if (!is_login() && !is_recorded(token_, account.tokens)) throw Rejected("the token was deleted");
  const Value& mark = token_.claims()[password_claim];
  if (token_.time("iat") < account.password_changed ||
      (!mark.is_null() && mark != password_mark(account, settings.signing_key))) {
    throw Rejected("the account's password has changed since the token was issued");
  }
}

Value Authority::config() const {
  const Value* found = mirror_.objects().find(HubKind::ConfigMap, ns(), settings_name);
  return found == nullptr ? Value() : (*found)["data"];
}

Value Authority::project(std::string_view name) const {
  const Value* found = mirror_.objects().find(HubKind::AppProject, ns(), name);
  return found == nullptr ? Value() : *found;
}

net::Task<> Authority::load() {
  if (is_loaded_) co_return;
  co_await secrets_.load();
  if (std::exchange(is_loaded_, true)) co_return;
  subscription_ = mirror_.hub_changes.add(
      [this](HubKind kind, const Value& before, const Value& after) { notice(kind, before, after); });
  read_settings();
  for (const HubKind kind : {HubKind::ConfigMap, HubKind::AppProject}) {
    for (const Value& object : mirror_.objects().all(kind, ns())) notice(kind, {}, object);
  }
}

net::Task<> Authority::serve() {
  is_serving_ = true;
  co_await load();
  const Account admin = settings_.accounts.at(std::string(admin_name));
  const bool needs_password = admin.enabled && admin.password_hash.empty();
  if (!needs_password && !settings_.signing_key.empty()) co_return;

  const std::string password = to_hex(random_bytes(12));
  std::string hash;
  if (needs_password) hash = co_await passwords_.hash(password);
  // Another replica may be doing the same, and only the one whose hash is stored may publish its password.
  bool is_stored = false;
  co_await secrets_.edit(main_secret, [&](Value& fields) {
    if (fields[signing_key_field].text().empty()) fields.set(signing_key_field, to_base64(random_bytes(32)));
    is_stored = needs_password && trim(fields[account_field(admin_name, "password")].text()).empty();
    if (is_stored) set_password(fields, admin_name, hash, current_time());
  });
  if (!is_stored) co_return;
  co_await secrets_.edit(initial_password_secret, [&](Value& fields) { fields.set("password", password); });
  hub::log_event("the password of admin is in the Secret {}/{}", ns(), initial_password_secret);
}

void Authority::report(std::string_view object, const Diagnostics& problems) const {
  if (!is_serving_) return;
  for (const Diagnostic& problem : problems) hub::log_problem("{}: {}", object, problem.message);
}

void Authority::read_settings() {
  if (!is_loaded_) return;
  ++changes_;
  const Value data = config();
  Diagnostics faults;
  settings_ = LoginSettings::read(data, secrets_.get(main_secret), faults);
  policy_.set_options(data);
  auto oidc = OidcConfig::read(data, [this](std::string_view text) { return secrets_.resolve(text); }, faults);
  if (!oidc) {
    provider_.reset();
  } else if (!provider_ || provider_->config() != *oidc) {
    provider_ = std::make_shared<Provider>(std::move(*oidc));
  }
  if (faults != settings_faults_) report(settings_name, faults);
  settings_faults_ = std::move(faults);
}

void Authority::notice(HubKind kind, const Value& before, const Value& after) {
  if (kind != HubKind::ConfigMap && kind != HubKind::AppProject) return;
  const Value& object = after.is_null() ? before : after;
  if (namespace_of(object) != ns()) return;
  const std::string name(name_of(object));
  if (kind == HubKind::AppProject) {
    ++changes_;
    projects_changed_.notify();
    if (before["spec"]["roles"] != after["spec"]["roles"]) {
      report("AppProject " + name, policy_.set_project(name, after));
    }
    if (is_serving_ && !roles_without_entry(after).empty()) background_.spawn(drop_orphaned_tokens(name));
  } else if (name == settings_name) {
    read_settings();
  } else if (name == fleet::rbac::config_map_name) {
    ++changes_;
    report(name, policy_.set_config(after));
  }
}

/// Otherwise a new role of the same name would bring them back.
net::Task<> Authority::drop_orphaned_tokens(std::string project) {
  try {
    co_await edit_project(project, [](Value object) {
      for (const std::string& role : roles_without_entry(object)) object = with_role_tokens(object, role, {});
      return object;
    });
  } catch (const std::exception& error) {
    hub::log_problem("cannot drop the tokens of a removed role of AppProject {}: {}", project, error.what());
  }
}

net::Task<> Authority::edit_project(std::string name, std::function<Value(Value)> change) {
  const fleet::HubType& type = fleet::type_of(HubKind::AppProject);
  const kube::Resource projects{
      {std::string(type.group), std::string(type.kind)}, std::string(type.version), std::string(type.plural)};
  const Value written = co_await kube::rewrite(mirror_.client, projects, ns(), name, std::move(change));
  const auto is_seen = [&] {
    return project(name)["metadata"]["generation"].integer() >= written["metadata"]["generation"].integer();
  };
  co_await projects_changed_.wait_until(is_seen, net::now() + 5s);
}

net::Task<std::shared_ptr<const Session>> Authority::verify(Jwt token) {
  // The provider's clock may be ahead.
  if (token.time("nbf") > current_time() + 1min) throw Rejected("the token is not valid yet");
  std::string key = settings_.signing_key;
  if (!is_own(token)) {
    const std::shared_ptr<Provider> provider = provider_;
    if (!provider) throw Rejected("the token is from an unknown issuer");
    key = co_await provider->verify(token);
  } else if (!token.is_signed_with_secret(key)) {
    throw Rejected("the token's signature is not this server's");
  }
  co_return std::make_shared<const Session>(*this, std::move(token), std::move(key));
}

net::Task<Caller> Authority::identify(std::string token) {
  const Digest digest = Digest::of(token);
  std::shared_ptr<const Session> session;
  if (const auto known = sessions_.find(digest); known != sessions_.end() && known->second->is_current()) {
    session = known->second;
  } else {
    try {
      session = co_await verify(Jwt(token));
    } catch (const Rejected& reason) {
      co_return Caller{.why_anonymous = reason.what()};
    }
    if (!session->is_current()) co_return Caller{.why_anonymous = std::string(session->why_ended())};
    session_bytes_ += token.size();
    if (session_bytes_ > max_session_bytes) {
      sessions_.clear();
      session_bytes_ = 0;
    }
    sessions_[digest] = session;
  }
  const Subject& subject = session->subject();
  co_return Caller{subject.name(), subject.groups(), session->token().claims()["iss"].string(), session};
}

net::Task<std::string> Authority::log_in(std::string address, std::string account, std::string password) {
  const auto current = [&] {
    const auto found = settings_.accounts.find(account);
    return found == settings_.accounts.end() ? Account() : found->second;
  };
  const std::string hash = current().password_hash;
  const bool is_right = co_await passwords_.check(std::move(address), account, std::move(password), hash);
  const Account now = current();
  if (!is_right || now.password_hash != hash) throw Rejected("Invalid username or password");
  if (!now.enabled || !now.may_log_in) throw Rejected(fmt::format("the account {} may not log in", account));
  co_return sign(fmt::format("{}:{}", account, login_capability), new_token_record("", settings_.session_length));
}

net::Task<> Authority::log_out(Jwt token) {
  co_await secrets_.edit(revocations_secret, [&](Value& fields) {
    Revocations revocations(fields);
    revocations.add(token, current_time());
    fields = revocations.fields();
  });
}

std::string Authority::sign(std::string_view subject, const Value& record) const {
  Value claims = Value::map(
      {{"iat", record["iat"]}, {"iss", own_issuer}, {"jti", record["id"]}, {"nbf", record["iat"]}, {"sub", subject}});
  if (record.contains("exp")) claims.set("exp", record["exp"]);
  const auto account = settings_.accounts.find(subject.substr(0, subject.rfind(':')));
  if (account != settings_.accounts.end()) claims.set(password_claim, password_mark(account->second, signing_key()));
  return Jwt::sign(claims, signing_key());
}

const std::string& Authority::signing_key() const {
  if (settings_.signing_key.empty()) {
    throw Error({}, "the Secret {} lacks {}: `drover serve` makes one when it starts", main_secret, signing_key_field);
  }
  return settings_.signing_key;
}

}  // namespace drover::access
