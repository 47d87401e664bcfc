#include "kube/connection.hpp"

#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::kube {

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
  if (!secret_field(secret, "namespaces").empty()) throw refuse("is limited to namespaces, which is not supported");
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
  if (config.contains("awsAuthConfig"))
    throw refuse("uses awsAuthConfig, which is not supported: use execProviderConfig");

  connection.token = trim(config["bearerToken"].text());
  if (!config["username"].text().empty())
    connection.basic = config["username"].string() + ":" + config["password"].string();
  connection.exec = config["execProviderConfig"];
  if (connection.exec.is_map()) {
    connection.exec.set("env", Value::list());
    for (const auto& [name, value] : config["execProviderConfig"]["env"].entries()) {
      connection.exec.edit("env").push_back(Value::map({{"name", name}, {"value", value}}));
    }
  }
  return connection;
}

}  // namespace drover::kube
