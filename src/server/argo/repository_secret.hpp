#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server::argo {

/// A Repository or RepoCreds message, and the Secret that holds it.
struct RepositorySecret {
  static constexpr std::string_view repository = "repository";
  static constexpr std::string_view shared = "repo-creds";

  /// The hub's of one type, by URL.
  static std::vector<RepositorySecret> all(const hub::Mirror& mirror, std::string_view type);
  /// Throws Failure for what drover could not use.
  static RepositorySecret from(const Value& message, std::string_view type, const std::string& ns);

  /// The message, without credentials.
  Value shown() const;
  /// Whether it has a password, token or key of its own.
  bool has_credentials() const;
  source::Address address() const;
  Permission right_to(std::string action) const;
  bool is_at(std::string_view other_url) const;

  Value secret;
  std::string url;
  std::string project;
};

}  // namespace drover::server::argo
