#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "hub/log.hpp"
#include "server/login/credentials.hpp"
#include "server/login/routes.hpp"
#include "value/json.hpp"

namespace drover::server {
namespace {

using namespace std::chrono_literals;
using access::Account;
using access::Authority;

/// All accounts share one Secret, which one of them must not be able to fill.
constexpr size_t most_tokens = 200;
constexpr size_t longest_token_id = 128;

/// The caller's local account, or "".
std::string own_account(const access::Caller& caller) {
  const access::Session* session = access::Session::of(caller);
  return session != nullptr && session->subject().kind() == access::Subject::Kind::Account ? caller.name : "";
}

Account require_account(const Authority& authority, const Call& call, const std::string& action,
                        const std::string& name) {
  if (name.empty() || name != own_account(call.caller)) call.require({"accounts", action, name});
  const auto found = authority.settings().accounts.find(name);
  if (found == authority.settings().accounts.end()) throw Failure(Code::NotFound, "there is no account \"{}\"", name);
  return found->second;
}

Value describe(const std::string& name, const Account& account) {
  Value described = Value::map({{"enabled", account.enabled}, {"name", name}});
  if (account.may_log_in) described.edit("capabilities").push_back(access::login_capability);
  if (account.may_have_tokens) described.edit("capabilities").push_back(access::api_key_capability);
  for (size_t index = account.tokens.size(); index-- > 0;) {
    const Value& record = account.tokens.items()[index];
    Value token = Value::map({{"id", record["id"]}, {"issuedAt", record["iat"]}});
    if (record.contains("exp")) token.set("expiresAt", record["exp"]);
    described.edit("tokens").push_back(std::move(token));
  }
  return described;
}

net::Task<Message> list_accounts(Authority& authority, Call& call) {
  Value items = Value::list();
  for (const auto& [name, account] : authority.settings().accounts) {
    if (name == own_account(call.caller) || call.caller.may({"accounts", "get", name})) {
      items.push_back(describe(name, account));
    }
  }
  co_return Value::map({{"items", items}});
}

net::Task<Message> get_account(Authority& authority, Call& call) {
  const std::string name = call.input["name"].string();
  co_return describe(name, require_account(authority, call, "get", name));
}

/// A token that was left lying about is not enough to take over an account.
net::Task<> require_presence(Authority& authority, const Call& call) {
  const access::Session* session = access::Session::of(call.caller);
  if (session == nullptr) co_return;
  if (session->subject().kind() == access::Subject::Kind::SignOn) {
    if (session->token().time("iat") >= current_time() - 5min) co_return;
    throw Failure(Code::FailedPrecondition, "this needs a login of the last five minutes: log in again");
  }
  const auto own = authority.settings().accounts.find(own_account(call.caller));
  const std::string hash = own == authority.settings().accounts.end() ? "" : own->second.password_hash;
  if (!co_await authority.passwords().check(client_address(call.request, authority.settings().trusted_proxies),
                                            call.caller.name, call.input["currentPassword"].string(), hash)) {
    throw Failure(Code::InvalidArgument, "the current password of {} is not that", call.caller.name);
  }
}

net::Task<Message> update_password(Authority& authority, Call& call) {
  const std::string name = call.input["name"].text().empty() ? own_account(call.caller) : call.input["name"].string();
  if (name.empty()) throw Failure(Code::InvalidArgument, "only a local account has a password: name one");
  require_account(authority, call, "update", name);
  const std::string password = call.input["newPassword"].string();
  const std::string pattern = authority.settings().password_pattern;
  if (password.empty() || !RE2::PartialMatch(password, RE2(pattern, RE2::Quiet))) {
    throw Failure(Code::InvalidArgument, "the new password must match {}", pattern);
  }
  if (password.size() > access::max_password_bytes || password.find('\0') != std::string::npos) {
    throw Failure(Code::InvalidArgument, "a password has at most {} bytes, and no NUL", access::max_password_bytes);
  }
  co_await require_presence(authority, call);
  const std::string hash = co_await authority.passwords().hash(password);
  co_await authority.secrets().edit(access::main_secret,
                                    [&](Value& fields) { access::set_password(fields, name, hash, current_time()); });
  hub::log_event("{} changed the password of {}", call.caller.name, name);
  co_return Value::map();
}

Value new_record(const Value& input) {
  const std::chrono::seconds length(input["expiresIn"].integer());
  if (length < 0s || length > std::chrono::years(100)) {
    throw Failure(Code::InvalidArgument, "expiresIn must be a number of seconds up to 100 years, or 0 for never");
  }
  if (input["id"].text().size() > longest_token_id) {
    throw Failure(Code::InvalidArgument, "a token's id has at most {} bytes", longest_token_id);
  }
  return access::new_token_record(input["id"].text(), length);
}

Value with_record(Value records, const Value& added) {
  std::erase_if(records.edit_items(), [&](const Value& record) {
    return record["exp"].integer() > 0 && record["exp"].integer() < added["iat"].integer();
  });
  if (std::ranges::any_of(records.items(), [&](const Value& record) { return record["id"] == added["id"]; })) {
    throw Failure(Code::AlreadyExists, "there is a token with the id \"{}\" already", added["id"].text());
  }
  if (records.size() >= most_tokens) throw Failure(Code::ResourceExhausted, "at most {} tokens each", most_tokens);
  records.push_back(added);
  return records;
}

/// By its id, or without one by when it was issued.
Value without_record(Value records, const Value& input) {
  const auto is_named = [&](const Value& record) {
    return input["id"].text().empty() ? record["iat"] == input["iat"] : record["id"] == input["id"];
  };
  if (std::erase_if(records.edit_items(), is_named) == 0) throw Failure(Code::NotFound, "there is no such token");
  return records;
}

net::Task<> edit_account_tokens(Authority& authority, std::string name, std::function<Value(Value)> change) {
  co_await authority.secrets().edit(access::main_secret, [&](Value& fields) {
    fields.set(access::account_field(name, "tokens"), to_json(change(access::account_tokens(fields, name))));
  });
}

net::Task<Message> create_account_token(Authority& authority, Call& call) {
  const std::string name = call.input["name"].string();
  if (!require_account(authority, call, "update", name).may_have_tokens) {
    throw Failure(Code::FailedPrecondition,
                  "the account {0} may not have tokens: add apiKey to accounts.{0} in argocd-cm", name);
  }
  const Value record = new_record(call.input);
  const std::string token = authority.sign(fmt::format("{}:{}", name, access::api_key_capability), record);
  co_await edit_account_tokens(authority, name, [&](Value records) { return with_record(std::move(records), record); });
  hub::log_event("{} made the token {} of the account {}", call.caller.name, record["id"].text(), name);
  co_return Value::map({{"token", token}});
}

net::Task<Message> delete_account_token(Authority& authority, Call& call) {
  const std::string name = call.input["name"].string();
  require_account(authority, call, "update", name);
  co_await edit_account_tokens(authority, name,
                               [&](Value records) { return without_record(std::move(records), call.input); });
  hub::log_event("{} deleted the token {} of the account {}", call.caller.name, call.input["id"].text(), name);
  co_return Value::map();
}

net::Task<> edit_role_tokens(Authority& authority, const Call& call, std::function<Value(Value)> change) {
  const std::string name = call.input["project"].string();
  const std::string_view role = call.input["role"].text();
  const auto require_role = [&](const Value& project) {
    const Value& entry = access::role_of(project, role);
    const auto has_role = [&](const std::string& group) { return lists(entry["groups"], group); };
    if (std::ranges::none_of(call.caller.groups, has_role)) call.require({"projects", "update", name});
    if (entry.is_null()) throw Failure(Code::NotFound, "there is no project \"{}\" with a role \"{}\"", name, role);
    if (contains(role, ":")) throw Failure(Code::InvalidArgument, "a role with a colon in its name has no tokens");
  };
  require_role(authority.project(name));
  co_await authority.edit_project(name, [&](const Value& project) {
    require_role(project);
    return access::with_role_tokens(project, role, change(access::role_tokens(project, role)));
  });
}

std::string role_in(const Call& call) {
  return fleet::rbac::role_subject(call.input["project"].text(), call.input["role"].text());
}

net::Task<Message> create_role_token(Authority& authority, Call& call) {
  const Value record = new_record(call.input);
  const std::string token = authority.sign(role_in(call), record);
  co_await edit_role_tokens(authority, call, [&](Value records) { return with_record(std::move(records), record); });
  hub::log_event("{} made the token {} of {}", call.caller.name, record["id"].text(), role_in(call));
  co_return Value::map({{"token", token}});
}

net::Task<Message> delete_role_token(Authority& authority, Call& call) {
  co_await edit_role_tokens(authority, call,
                            [&](Value records) { return without_record(std::move(records), call.input); });
  hub::log_event("{} deleted a token of {}", call.caller.name, role_in(call));
  co_return Value::map();
}

}  // namespace

// Their handlers ask for the permissions, since an account may manage itself, and a role's members its tokens.
Routes account_routes(Authority& authority) {
  return {
      {.http = "GET /api/v1/account",
       .rpc = "account.AccountService/ListAccounts",
       .summary = "List the local accounts",
       .takes = "account.ListAccountRequest",
       .answers = "account.AccountsList",
       .guard = Guard::logged_in(),
       .handle = with(authority, list_accounts)},
      {.http = "GET /api/v1/account/{name}",
       .rpc = "account.AccountService/GetAccount",
       .summary = "Get a local account",
       .takes = "account.GetAccountRequest",
       .answers = "account.Account",
       .guard = Guard::logged_in(),
       .handle = with(authority, get_account)},
      {.http = "PUT /api/v1/account/password",
       .rpc = "account.AccountService/UpdatePassword",
       .summary = "Change a password, which ends the account's tokens",
       .takes = "account.UpdatePasswordRequest",
       .answers = "account.UpdatePasswordResponse",
       .body = "*",
       .guard = Guard::logged_in(),
       .handle = with(authority, update_password)},
      {.http = "POST /api/v1/account/{name}/token",
       .rpc = "account.AccountService/CreateToken",
       .summary = "Make a token for an account",
       .takes = "account.CreateTokenRequest",
       .answers = "account.CreateTokenResponse",
       .body = "*",
       .guard = Guard::logged_in(),
       .handle = with(authority, create_account_token)},
      {.http = "DELETE /api/v1/account/{name}/token/{id}",
       .rpc = "account.AccountService/DeleteToken",
       .summary = "Delete an account's token",
       .takes = "account.DeleteTokenRequest",
       .answers = "account.EmptyResponse",
       .guard = Guard::logged_in(),
       .handle = with(authority, delete_account_token)},
      {.http = "POST /api/v1/projects/{project}/roles/{role}/token",
       .rpc = "project.ProjectService/CreateToken",
       .summary = "Make a token for a project's role",
       .takes = "project.ProjectTokenCreateRequest",
       .answers = "project.ProjectTokenResponse",
       .body = "*",
       .guard = Guard::logged_in(),
       .handle = with(authority, create_role_token)},
      {.http = "DELETE /api/v1/projects/{project}/roles/{role}/token/{iat}",
       .rpc = "project.ProjectService/DeleteToken",
       .summary = "Delete a role's token",
       .takes = "project.ProjectTokenDeleteRequest",
       .answers = "project.EmptyResponse",
       .guard = Guard::logged_in(),
       .handle = with(authority, delete_role_token)},
  };
}

}  // namespace drover::server
