#include "cli/remote/logins.hpp"

#include <array>
#include <utility>

#include <fmt/format.h>

#include "access/jwt.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "value/json.hpp"

namespace drover::cli::remote {
namespace {

constexpr int format_version = 1;

constexpr std::array<std::pair<std::string_view, std::string Login::*>, 6> text_fields{{
    {"server", &Login::server},
    {"rootPath", &Login::root_path},
    {"authority", &Login::authority},
    {"certificateFile", &Login::certificate_file},
    {"keyFile", &Login::key_file},
    {"token", &Login::token},
}};

std::filesystem::path default_file() {
  const std::string folder = environment("XDG_CONFIG_HOME");
  return std::filesystem::path(folder.empty() ? environment("HOME") + "/.config" : folder) / "drover/logins.json";
}

/// A stored token goes only where it came from.
Login login_at(const Login& place, Logins& logins, const ServerOptions& options) {
  const auto fits = [&](const Login& stored) {
    const Login wanted = place.with(options);
    return stored.server == place.server && (wanted.root_path.empty() || stored.root_path == wanted.root_path) &&
           (stored.plaintext || !place.plaintext);
  };
  if (!options.login.empty()) {
    const Login& named = logins.named(options.login);
    if (!fits(named)) throw Error({}, "the context {} is not one of {}", options.login, place.url());
    return named;
  }
  if (const auto found = logins.all.find(logins.current); found != logins.all.end() && fits(found->second))
    return found->second;
  for (const auto& [name, stored] : logins.all) {
    if (fits(stored)) return stored;
  }
  return place;
}

}  // namespace

Login Login::at(std::string_view address) {
  Login login{.plaintext = address.starts_with("http://")};
  if (login.plaintext || address.starts_with("https://")) address.remove_prefix(address.find("//") + 2);
  login.server = address.substr(0, address.find('/'));
  login.root_path = trim(address.substr(login.server.size()), "/");
  if (login.server.empty() || login.server.ends_with(':') || address.find_first_of("@?# ") != std::string_view::npos) {
    throw Error({}, "a server is given as HOST, HOST:PORT or https://HOST:PORT");
  }
  return login;
}

Login Login::with(const ServerOptions& options) const {
  Login login = *this;
  login.insecure = options.insecure.value_or(insecure && options.authority_file.empty());
  login.plaintext = options.plaintext.value_or(plaintext);
  if (!options.root_path.empty()) login.root_path = trim(options.root_path, "/");
  if (!options.authority_file.empty()) login.authority = read_file(options.authority_file);
  if (options.certificate_file.empty() != options.key_file.empty())
    throw Error({}, "--client-crt and --client-crt-key go together");
  if (!options.key_file.empty()) {
    login.certificate_file = std::filesystem::absolute(options.certificate_file);
    login.key_file = std::filesystem::absolute(options.key_file);
  }
  login.headers = options.headers;
  return login;
}

std::string Login::url() const {
  return fmt::format("{}://{}{}{}", plaintext ? "http" : "https", server, root_path.empty() ? "" : "/", root_path);
}

Logins::Logins(const ServerOptions& options) : file_(options.logins_file) {
  if (file_.empty()) file_ = default_file();
  const std::string text = std::filesystem::exists(file_) ? read_file(file_) : "";
  if (trim(text).empty()) return;
  const Value stored = attempt({}, [&](Diagnostics&) { return parse_json(without_bom(text)); }).value.value_or(Value());
  if (!stored["version"].is_int()) {
    throw Error(Diagnostic{.message = fmt::format("{} is not a file of drover's logins", file_.string()),
                           .hint = "drover does not share argocd's file: give --config another, or remove this one"});
  }
  if (stored["version"] != format_version) {
    throw Error({}, "{} has the format {}, and this drover reads only {}", file_.string(), stored["version"].integer(),
                format_version);
  }
  current = stored["current"].text();
  previous = stored["previous"].text();
  for (const auto& [name, fields] : stored["logins"].entries()) {
    Login& login = all[name.string()] = {
        .name = name.string(), .insecure = fields["insecure"].boolean(), .plaintext = fields["plaintext"].boolean()};
    for (const auto& [key, member] : text_fields) login.*member = fields[key].text();
  }
}

Login& Logins::named(const std::string& name) {
  const auto found = all.find(name);
  if (found != all.end()) return found->second;
  throw Error(
      Diagnostic{.message = fmt::format("there is no context '{}'", name), .hint = "`drover context` lists them"});
}

void Logins::make_current(const std::string& name) {
  if (name != current) previous = std::exchange(current, name);
}

void Logins::save() const {
  Value stored = Value::map({{"version", format_version}, {"current", current}, {"previous", previous}});
  for (const auto& [name, login] : all) {
    Value fields = Value::map({{"insecure", login.insecure}, {"plaintext", login.plaintext}});
    for (const auto& [key, member] : text_fields) {
      if (!(login.*member).empty()) fields.set(key, login.*member);
    }
    stored.edit("logins").set(name, fields);
  }
  write_file(std::filesystem::absolute(file_), to_json(stored, "  ") + "\n");
}

Login choose_login(const CommonOptions& common) {
  const ServerOptions& options = common.server;
  const bool names_server = !options.address.empty() || !options.login.empty();
  if (options.core || (!names_server && !(common.context.empty() && common.kubeconfig.empty()))) return {};
  if (!common.context.empty()) {
    throw Error(Diagnostic{.message = "give only one of a server and the hub's --context",
                           .hint = "--core chooses the hub, whatever ARGOCD_OPTS says"});
  }

  Logins logins(options);
  const std::string address = names_server ? options.address : environment("ARGOCD_SERVER");
  const std::string name = options.login.empty() ? logins.current : options.login;
  Login login;
  if (!address.empty()) {
    login = login_at(Login::at(address), logins, options);
    if (address.starts_with("https://")) login.plaintext = false;
  } else if (!name.empty()) {
    login = logins.named(name);
  }
  if (const std::string token = options.token.empty() ? environment("ARGOCD_AUTH_TOKEN") : options.token;
      !token.empty()) {
    // Otherwise a pipeline that has lost its address would go on with whatever rights its kubeconfig has.
    if (login.server.empty()) {
      throw Error(Diagnostic{.message = "there is a token, but no server to send it to",
                             .hint = "give --server, or --core to work through the hub's kubeconfig"});
    }
    login.token = trim(token);
    login.name.clear();
  }
  return login.with(options);
}

Value claims_of(std::string_view token) {
  return attempt({}, [&](Diagnostics&) { return access::Jwt(token).claims(); }).value.value_or(Value());
}

}  // namespace drover::cli::remote
