#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "value/value.hpp"

namespace drover::cli::remote {

/// How to reach one API server, and as whom. `argocd` calls it a context.
struct Login {
  std::string name;    ///< empty unless its token is a stored one
  std::string server;  ///< a host and port; empty for the hub's kubeconfig
  std::string root_path;
  bool insecure = false;
  bool plaintext = false;
  std::string authority;  ///< PEM text
  std::string certificate_file;
  std::string key_file;
  std::vector<std::string> headers;
  std::string token;

  /// HOST[:PORT], or a URL.
  static Login at(std::string_view address);
  /// With what the flags say about the connection.
  Login with(const ServerOptions& options) const;
  std::string url() const;
};

/// The file of logins, which only its owner can read.
class Logins {
 public:
  /// A file that is absent is empty. Throws Error.
  explicit Logins(const ServerOptions& options);

  /// Throws Error if there is none of this name.
  Login& named(const std::string& name);
  void make_current(const std::string& name);
  void save() const;

  std::map<std::string, Login> all;
  std::string current;
  std::string previous;

 private:
  std::filesystem::path file_;
};

/// What the flags, the environment and the stored logins choose, in that order.
Login choose_login(const CommonOptions& common);

/// What a JSON Web Token says of itself, unverified. Null for other text.
Value claims_of(std::string_view token);

}  // namespace drover::cli::remote
