#pragma once

#include <string>
#include <string_view>

namespace drover::source {

/// A repository's address in any spelling that Git takes. `user@host:path` has the scheme "ssh", and a path of this
/// machine has none.
struct Url {
  std::string scheme;  ///< in lower case
  std::string user;    ///< with the password, if one was written
  std::string host;    ///< in lower case
  std::string port;    ///< empty for the scheme's usual one
  std::string path;    ///< with the query

  static Url parse(std::string_view text);

  bool is_http() const { return scheme == "https" || scheme == "http"; }
  bool is_local() const { return scheme.empty() || scheme == "file"; }
  /// "https://host:port".
  std::string origin() const;
};

/// One spelling for URLs that name the same repository. It holds no password.
std::string normalize_url(std::string_view url);

/// The text without the passwords and tokens that URLs in it carry, so fit for messages.
std::string without_credentials(std::string_view text);

std::string percent_decode(std::string_view text);

/// Where `reference` leads from the folder at `base`.
std::string resolve_url(std::string_view base, std::string_view reference);

}  // namespace drover::source
