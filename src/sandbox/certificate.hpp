#pragma once

#include <string>

namespace drover::sandbox {

struct KeyPair {
  std::string certificate;
  std::string key;
};

/// A self-signed P-256 certificate for 127.0.0.1 and localhost, in PEM. It is its own authority.
/// As a client's certificate, it stands for `user` in `group`.
KeyPair make_certificate(const std::string& user, const std::string& group);

}  // namespace drover::sandbox
