#include <fmt/format.h>

#include "cli/remote/commands.hpp"
#include "cli/remote/group.hpp"
#include "cli/remote/input.hpp"
#include "cli/remote/output.hpp"
#include "cli/remote/sso.hpp"

namespace drover::cli::remote {
namespace {

struct Options {
  std::string server;
  std::string name;
  std::string username;
  std::string password;
  SignOnOptions sign_on;
  bool sso = false;
  bool skips_tls_test = false;
  bool deletes = false;
};

void store(const CommonOptions& common, const Login& login, bool as_current) {
  Logins logins(common.server);
  logins.all[login.name] = login;
  if (as_current) logins.make_current(login.name);
  logins.save();
  print_line(fmt::format("Context '{}' updated", login.name));
}

/// Answers a new token.
std::string authenticate(const CommonOptions& common, Login login, const Options& options) {
  login.token.clear();
  Client client(common, login);
  // First, so that nobody types a password for a server that cannot be reached or trusted.
  const Value settings = client.get(path_of({"settings"}));
  if (options.sso) {
    login.token = sign_on(settings, options.sign_on, login.insecure);
    const Value user = Client(common, login).get(path_of({"session", "userinfo"}));
    if (!user["loggedIn"].boolean()) throw Error({}, "the server does not accept the provider's token");
    print_line(fmt::format("'{}' logged in successfully", user["username"].text()));
    return login.token;
  }
  const std::string username = options.username.empty() ? ask("Username") : options.username;
  const std::string password = options.password.empty() ? ask_secret("Password") : options.password;
  std::string token = open_session(client, username, password);
  print_line(fmt::format("'{}' logged in successfully", username));
  return token;
}

void log_in(Client& client, const Options& options) {
  const ServerOptions& flags = client.common.server;
  const std::string& address = options.server.empty() ? flags.address : options.server;
  if (address.empty() != flags.core) throw Error({}, "give either the server, or --core");
  if (options.sso && !(options.username + options.password).empty())
    throw Error({}, "--sso takes no username or password");
  // A file that could not be written afterwards is found out now.
  const Logins readable(flags);
  Login login = flags.core ? Login{.name = "kubernetes"} : Login::at(address).with(flags);
  if (!flags.core) {
    login.name = login.server + (login.root_path.empty() ? "" : "/" + login.root_path);
    login.token = authenticate(client.common, login, options);
  }
  if (!options.name.empty()) login.name = options.name;
  store(client.common, login, true);
}

/// The one named, or the current one.
Login stored_login(const CommonOptions& common, const std::string& given) {
  Logins logins(common.server);
  const std::string& name = !given.empty() ? given : common.server.login.empty() ? logins.current : common.server.login;
  if (name.empty()) throw Error({}, "nobody is logged in");
  return logins.named(name);
}

void log_in_again(Client& client, const Options& options) {
  Login login = stored_login(client.common, "");
  if (login.server.empty()) throw Error({}, "the context '{}' needs no login", login.name);
  const Value claims = claims_of(login.token);
  const std::string_view subject = claims["sub"].text();
  Options same = options;
  same.sso = claims.is_map() && claims["iss"] != "argocd";
  same.username = subject.substr(0, subject.find(':'));
  login.token = authenticate(client.common, login.with(client.common.server), same);
  store(client.common, login, false);
}

/// The token is forgotten even if the server cannot be told. The context stays, so that the next command fails
/// instead of turning to the kubeconfig.
void log_out(Client& client, const Options& options) {
  const Login login = stored_login(client.common, options.name);
  Logins logins(client.common.server);
  logins.named(login.name).token.clear();
  logins.save();
  try {
    if (!login.token.empty())
      Client(client.common, login.with(client.common.server)).call("DELETE", path_of({"session"}));
  } catch (const Error& error) {
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    if (refusal == nullptr || refusal->code != Code::Unauthenticated) {
      throw Error({}, "the token is forgotten here, but holds on the server until it expires: {}", error.what());
    }
  }
  print_line(fmt::format("Logged out from '{}'", login.name));
}

void context(Client& client, const Options& options) {
  Logins logins(client.common.server);
  if (options.name.empty()) {
    if (options.deletes) throw Error({}, "give the context to delete");
    Table table{{"CURRENT", "NAME", "SERVER"}};
    for (const auto& [name, login] : logins.all)
      table.push_back({name == logins.current ? "*" : "", name, login.server.empty() ? "kubernetes" : login.server});
    return print_table(table);
  }
  const std::string name = logins.named(options.name == "-" ? logins.previous : options.name).name;
  if (options.deletes) {
    logins.all.erase(name);
    if (logins.current == name) logins.current.clear();
    logins.save();
    return print_line(fmt::format("Context '{}' deleted", name));
  }
  if (logins.current == name) return print_line(fmt::format("Already at context '{}'", name));
  logins.make_current(name);
  logins.save();
  print_line(fmt::format("Switched to context '{}'", name));
}

}  // namespace

std::vector<Command> login_commands(const CommonOptions& common) {
  Group<Options> group(common, "", "");
  Options& to = group.options();
  const Flags proof{
      {"--password", &to.password, "TEXT", "Asked for if it is left out, and read from a pipe"},
      {"--sso-port", &to.sign_on.port, "PORT", "Where the browser comes back to [8085]"},
      {"--sso-launch-browser", &to.sign_on.opens_browser, "", "With =false, only print the address"},
      {"--callback", &to.sign_on.callback, "URL", "How the browser reaches that port, if not at localhost"}};
  const auto contexts = [&common] {
    Words names;
    for (const Logins logins(common.server); const auto& [name, login] : logins.all) names.push_back(name);
    return names;
  };
  const Flag name{.names = "CONTEXT", .target = &to.name, .suggest = contexts};
  group.add("login", "Log in to a server",
            Flags{{"SERVER", &to.server, "", "HOST or HOST:PORT"},
                  {"--name", &to.name, "NAME", "The context's name [the server]"},
                  {"--username", &to.username, "NAME", "Asked for if it is left out"},
                  {"--sso", &to.sso, "", "Use single sign-on"},
                  {"--skip-test-tls", &to.skips_tls_test, "", "Always on: only --plaintext turns TLS off"}} +
                proof,
            log_in, {"drover.example.com --sso", "localhost:8080 --username admin --server-crt drover.crt", "--core"});
  group.add("relogin", "Log in again, as the same user", proof, log_in_again, {""});
  group.add("logout", "Revoke a login's token, and forget it", {name}, log_out, {""});
  group
      .add("context", "List the logins, or switch to one", {name, {"--delete", &to.deletes, "", "Forget it instead"}},
           context, {"", "staging", "-"})
      .aliases = {"ctx"};

  std::vector<Command> commands = group.finish().subcommands;
  for (Command& command : commands) command.uses_api = true;
  return commands;
}

}  // namespace drover::cli::remote
