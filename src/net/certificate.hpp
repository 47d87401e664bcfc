#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"

namespace drover::net {

struct KeyPair {
  std::string certificate;
  std::string key;

  friend bool operator==(const KeyPair&, const KeyPair&) = default;
};

/// A self-signed P-256 certificate for loopback and these DNS names, in PEM. It is its own authority for a year.
/// As a client's certificate, it stands for `user` in `group`.
KeyPair make_certificate(const std::string& user, const std::string& group, const std::vector<std::string>& hosts = {});

/// Empty if it is no certificate.
std::optional<Time> expiry_of(const std::string& certificate);

}  // namespace drover::net
