#include "kube/connection.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/cluster_secret.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::kube {
namespace {

constexpr std::string_view exec_extension = "client.authentication.k8s.io/exec";

Value aws_plugin(const Value& settings) {
  Value arguments = Value::list({"eks", "get-token", "--output", "json", "--cluster-name", settings["clusterName"]});
  for (const auto& [key, flag] : {std::pair("roleARN", "--role-arn"), std::pair("profile", "--profile")}) {
    if (settings[key].text().empty()) continue;
    arguments.push_back(flag);
    arguments.push_back(settings[key]);
  }
  return Value::map({{"apiVersion", "client.authentication.k8s.io/v1beta1"}, {"command", "aws"}, {"args", arguments}});
}

/// Argo CD writes a plugin's environment as a map, and a kubeconfig as a list.
void add_plugin(Connection& connection, const Value& provider) {
  connection.exec = provider;
  connection.exec.set("env", Value::list());
  for (const auto& [name, value] : provider["env"].entries()) {
    connection.exec.edit("env").push_back(Value::map({{"name", name}, {"value", value}}));
  }
  if (!provider.contains("config")) return;
  connection.exec_cluster.edit("extensions")
      .push_back(Value::map({{"name", exec_extension}, {"extension", provider["config"]}}));
}

Value provider_of(const Connection& connection) {
  Value provider = connection.exec;
  provider.erase("interactiveMode");
  provider.erase("env");
  for (const Value& variable : connection.exec["env"].items()) {
    provider.edit("env").set(variable["name"].text(), variable["value"]);
  }
  return provider;
}

void set_unless_empty(Value& map, std::string_view key, const std::string& text) {
  if (!text.empty()) map.set(key, text);
}

Value config_of(const Connection& connection) {
  const net::Transport& transport = connection.transport;
  Value tls = Value::map({{"insecure", transport.insecure}});
  set_unless_empty(tls, "serverName", transport.server_name);
  set_unless_empty(tls, "caData", to_base64(transport.authority));
  set_unless_empty(tls, "certData", to_base64(transport.certificate));
  set_unless_empty(tls, "keyData", to_base64(transport.key));
  Value config = Value::map({{"tlsClientConfig", tls}});
  set_unless_empty(config, "proxyUrl", transport.proxy);
  set_unless_empty(config, "bearerToken", connection.token);
  if (const size_t colon = connection.basic.find(':'); colon != std::string::npos) {
    config.set("username", connection.basic.substr(0, colon));
    config.set("password", connection.basic.substr(colon + 1));
  }
  if (connection.exec.is_map()) config.set("execProviderConfig", provider_of(connection));
  return config;
}

}  // namespace

std::string decode_pem(const Value& map, std::string_view key) {
  if (auto pem = from_base64(trim(map[key].text()))) return *pem;
  throw Error(map.position_of(key), "{} is not base64", key);
}

std::optional<Connection> in_cluster_connection(const std::filesystem::path& account, const std::string& host,
                                                const std::string& port) {
  if (host.empty() || !std::filesystem::exists(account / "token")) return std::nullopt;
  return Connection{
      .name = "in-cluster",
      .server = fmt::format("https://{}:{}", contains(host, ":") ? "[" + host + "]" : host, port),
      .transport = {.authority = read_file(account / "ca.crt")},
      .token_file = account / "token",
  };
}

Connection cluster_secret_connection(const Value& secret) {
  Connection connection{.name = secret_field(secret, "name"),
                        .server = std::string(trim(secret_field(secret, "server")))};
  const auto refuse = [&](std::string_view problem) {
    return Error(secret.position(), "the cluster Secret {} {}", name_of(secret), problem);
  };
  connection.namespaces = namespaces_of(secret);
  Value config;
  try {
    if (const std::string text = secret_field(secret, "config"); !text.empty()) config = parse_json(text);
    const Value& tls = config["tlsClientConfig"];
    connection.transport = {.authority = decode_pem(tls, "caData"),
                            .certificate = decode_pem(tls, "certData"),
                            .key = decode_pem(tls, "keyData"),
                            .insecure = tls["insecure"].boolean(),
                            .server_name = tls["serverName"].string(),
                            .proxy = config["proxyUrl"].string()};
  } catch (const Error& error) {
    throw refuse("has a broken config: " + error.diagnostic.message);
  }

  // In Argo CD's order, so that a token which was left beside a plugin is not used.
  if (config["awsAuthConfig"].is_map()) {
    connection.exec = aws_plugin(config["awsAuthConfig"]);
  } else if (config["execProviderConfig"].is_map()) {
    add_plugin(connection, config["execProviderConfig"]);
  } else {
    connection.token = trim(config["bearerToken"].text());
    if (!config["username"].text().empty())
      connection.basic = config["username"].string() + ":" + config["password"].string();
  }
  return connection;
}

Value cluster_secret(const Connection& connection, std::string_view secret_name, std::string_view ns) {
  if (!connection.token_file.empty() || !connection.impersonation.empty()) {
    throw Error({}, "a cluster Secret cannot hold the tokenFile or impersonation that {} uses", connection.name);
  }
  Value data = Value::map({{"name", to_base64(connection.name)},
                           {"server", to_base64(connection.server)},
                           {"config", to_base64(to_json(config_of(connection)))}});
  set_unless_empty(data, "namespaces", to_base64(fmt::format("{}", fmt::join(connection.namespaces, ","))));
  const Value labels = Value::map({{"argocd.argoproj.io/secret-type", "cluster"}});
  return Value::map({{"apiVersion", "v1"},
                     {"kind", "Secret"},
                     {"metadata", Value::map({{"name", secret_name}, {"namespace", ns}, {"labels", labels}})},
                     {"type", "Opaque"},
                     {"data", data}});
}

}  // namespace drover::kube
