#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/files.hpp"
#include "net/http.hpp"
#include "value/value.hpp"

namespace drover::kube {

/// How to reach one API server, and as whom.
struct Connection {
  std::string name;  ///< the cluster's, for messages
  std::string server;
  net::Transport transport;
  std::string token;
  std::filesystem::path token_file;  ///< read again from time to time, as such tokens rotate
  std::string basic;                 ///< "user:password"
  Value exec;                        ///< a credential plugin, in the form of a kubeconfig's `exec`
  Value exec_cluster;                ///< what such a plugin may ask to know about the cluster
  std::vector<std::pair<std::string, std::string>> impersonation;  ///< as headers
  std::vector<std::string> namespaces;  ///< if there are any, "all namespaces" means only these

  friend bool operator==(const Connection&, const Connection&) = default;
};

/// The Pod's own service account, if this is a Pod.
std::optional<Connection> in_cluster_connection(
    const std::filesystem::path& account = "/var/run/secrets/kubernetes.io/serviceaccount",
    const std::string& host = environment("KUBERNETES_SERVICE_HOST"),
    const std::string& port = environment("KUBERNETES_SERVICE_PORT"));

/// From an Argo CD cluster Secret. Throws Error.
Connection cluster_secret_connection(const Value& secret);
/// The Argo CD cluster Secret that gives this connection back. Throws Error for what a Secret cannot hold.
Value cluster_secret(const Connection& connection, std::string_view secret_name, std::string_view ns);

/// Decodes a base64 field that holds PEM text. Throws Error.
std::string decode_pem(const Value& map, std::string_view key);

}  // namespace drover::kube
