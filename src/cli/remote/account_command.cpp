#include <fmt/format.h>

#include "cli/remote/commands.hpp"
#include "cli/remote/group.hpp"
#include "cli/remote/input.hpp"
#include "cli/remote/output.hpp"

namespace drover::cli::remote {
namespace {

struct Options {
  std::string account;
  std::string current_password;
  std::string new_password;
  std::string lifetime;
  std::string id;
  std::string action;
  std::string resource;
  std::string object;
};

Value user_of(Client& client) {
  return client.get(path_of({"session", "userinfo"}));
}

std::string account_of(Client& client, const Options& options) {
  if (!options.account.empty()) return options.account;
  if (!client.is_remote()) throw Error({}, "without a login, give --account");
  const Value user = user_of(client);
  if (!user["loggedIn"].boolean()) throw Error({}, "nobody is logged in");
  return user["username"].string();
}

void update_password(Client& client, const Options& options) {
  const std::string account = account_of(client, options);
  const Value user = client.is_remote() ? user_of(client) : Value();
  const bool is_local = user["iss"] == "argocd";
  std::string current = options.current_password;
  if (is_local && current.empty()) current = ask_secret(fmt::format("Current password of {}", user["username"].text()));
  std::string password = options.new_password;
  if (password.empty()) {
    password = ask_secret("New password for " + account);
    if (ask_secret("The same again") != password) throw Error({}, "the two differ, so nothing was changed");
  }
  client.call("PUT", path_of({"account", "password"}), {},
              Value::map({{"name", account}, {"currentPassword", current}, {"newPassword", password}}));
  print_line("Password updated");

  // That has ended the account's tokens.
  Login login = client.login();
  if (!is_local || user["username"] != account || login.name.empty()) return;
  login.token.clear();
  Client anonymous(client.common, login);
  const std::string token = open_session(anonymous, account, password);
  Logins logins(client.common.server);
  logins.named(login.name).token = token;
  logins.save();
  print_line(fmt::format("Context '{}' updated", login.name));
}

void user_info(Client& client, const Options&) {
  const Value user = user_of(client);
  if (print_data(user, client.common.format)) return;
  print_line("Logged In: " + true_or_false(user["loggedIn"]));
  if (!user["loggedIn"].boolean()) return;
  print_line("Username: " + user["username"].string());
  print_line("Issuer: " + user["iss"].string());
  print_line("Groups: " + joined(user["groups"]));
}

void can_i(Client& client, const Options& options) {
  const Value answer = client.get(path_of({"account", "can-i", options.resource, options.action, options.object}));
  print_line(answer["value"].text());
  if (answer["reason"].is_string()) print_aside(answer["reason"].text());
}

Listing account_listing() {
  return {{"NAME", "ENABLED", "CAPABILITIES"}, [](const Value& account) {
            return Row{account["name"].string(), true_or_false(account["enabled"]),
                       joined(account["capabilities"], ", ")};
          }};
}

void list(Client& client, const Options&) {
  print_list(client.get(path_of({"account"}))["items"], client.common.format, account_listing());
}

void get(Client& client, const Options& options) {
  const Value account = client.get(path_of({"account", account_of(client, options)}));
  if (print_data(account, client.common.format)) return;
  if (client.common.format == Format::Name) return print_line(account["name"].text());
  print_field("Name:", account["name"].text());
  print_field("Enabled:", true_or_false(account["enabled"]));
  print_field("Capabilities:", joined(account["capabilities"], ", "));
  print_lines("\nTokens:");
  if (account["tokens"].empty()) return print_line("NONE");
  Table table{{"ID", "ISSUED AT", "EXPIRING AT"}};
  for (const Value& token : account["tokens"].items()) {
    const int64_t expiry = seconds_in(token["expiresAt"]);
    const bool has_expired = expiry > 0 && expiry < current_time().time_since_epoch().count();
    table.push_back({token["id"].string(), token_time(token["issuedAt"]),
                     token_time(token["expiresAt"], "never") + (has_expired ? " (expired)" : "")});
  }
  print_table(table);
}

void generate_token(Client& client, const Options& options) {
  const Value request = Value::map({{"expiresIn", to_lifetime(options.lifetime)}, {"id", options.id}});
  print_line(
      client.call("POST", path_of({"account", account_of(client, options), "token"}), {}, request)["token"].text());
}

void delete_token(Client& client, const Options& options) {
  client.call("DELETE", path_of({"account", account_of(client, options), "token", options.id}));
}

void session_token(Client& client, const Options&) {
  if (client.login().token.empty() || !user_of(client)["loggedIn"].boolean())
    throw Error({}, "nobody is logged in, or the login has ended");
  print_line(client.login().token);
}

}  // namespace

Command account_command(const CommonOptions& common) {
  Group<Options> group(common, "account", "Manage local accounts' passwords and tokens, and ask about rights");
  Options& to = group.options();
  const Flag account{"-a,--account", &to.account, "NAME", "Instead of your own"};
  group.add("update-password", "Change a password, which ends the account's tokens",
            {account,
             {"--current-password", &to.current_password, "TEXT", "Your own; asked for if it is left out"},
             {"--new-password", &to.new_password, "TEXT", "Asked for if it is left out"}},
            update_password, {"", "--account admin --core"});
  group.add("can-i", "Say whether you have a permission, and if not, why",
            {argument("ACTION", &to.action, "Such as get or sync"),
             argument("RESOURCE", &to.resource, "Such as applications"),
             argument("OBJECT", &to.object, "Such as PROJECT/NAME, or '*'")},
            can_i, {"sync applications till/shop"});
  group.add("generate-token", "Create a token for a program",
            {account,
             {"-e,--expires-in", &to.lifetime, "DURATION", "Such as 12h or 30d"},
             {"--id", &to.id, "ID", "Instead of a random one"}},
            generate_token, {"--account ci --expires-in 30d"});
  group.add("delete-token", "Revoke a token", {argument("ID", &to.id, "From `account get`"), account}, delete_token,
            {"nightly --account ci"});
  group.add("get-user-info", "Show who you are", {}, user_info, {""}, object_formats()).aliases = {"whoami"};
  group.add("session-token", "Print the token of your login", {}, session_token, {""});
  group.add("list", "List the local accounts", {}, list, {""}, object_formats({Format::Name}));
  group.add("get", "Show an account and its tokens", {account}, get, {"--account ci"}, object_formats({Format::Name}));
  group.refuse({"bcrypt"}, "`account update-password --core` sets a password without a login");
  return group.finish();
}

}  // namespace drover::cli::remote
