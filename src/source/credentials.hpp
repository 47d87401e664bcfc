#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/http.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::source {

/// What it takes to reach one repository.
struct Access {
  std::string username;
  std::string password;
  std::string bearer_token;
  std::string ssh_key;
  std::string known_hosts;
  net::Transport transport;
  bool force_basic = false;  ///< send the password before the server asks
  bool plain_http = false;   ///< for an OCI registry

  /// The value of an Authorization header, or "".
  std::string authorization() const;
  /// The text with nothing secret in it.
  std::string redact(std::string_view text) const;
};

/// Argo CD's repository Secrets, and its ConfigMaps of host keys and certificates.
class Credentials {
 public:
  Credentials() = default;
  /// Reports the Secrets that are of no use because they name no repository.
  Credentials(const std::vector<Value>& objects, Diagnostics& warnings);

  /// Throws Error where the Secret for this URL is broken, or of a kind that is not supported.
  Access access_for(std::string_view url, const std::string& project) const;
  /// Whether the project has its own Secret for this URL.
  bool is_scoped(std::string_view url, const std::string& project) const;
  /// The URL of the repository with this name.
  std::optional<std::string> url_named(std::string_view name) const;

 private:
  struct Secret {
    std::string name;
    std::map<std::string, std::string> fields;
    std::string problem;

    std::string text(const std::string& key) const;
    bool flag(const std::string& key) const;
    void require_usable() const;
  };

  void add_secret(const Value& object, Diagnostics& warnings);
  const Secret* repository_for(const std::string& key, const std::string& project) const;
  const Secret* template_for(const std::string& key) const;

  std::map<std::pair<std::string, std::string>, Secret> repositories_;  ///< by URL and project
  std::map<std::string, Secret> templates_;                             ///< by the start of a URL
  std::string known_hosts_;
  Value authorities_;  ///< by host
};

}  // namespace drover::source
