#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "value/value.hpp"

namespace drover::access {

/// A token or a password was not accepted. The message is for whoever sent it.
class Rejected : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

constexpr size_t max_token_bytes = size_t{48} << 10;

/// A JSON Web Token. Nothing in it is to be believed until a signature has been checked.
class Jwt {
 public:
  /// Throws Rejected.
  explicit Jwt(std::string_view text);
  /// With HS256.
  static std::string sign(const Value& claims, std::string_view secret);

  const Value& header() const { return header_; }
  const Value& claims() const { return claims_; }
  std::string text() const { return signed_part_ + "." + signature_; }
  /// Leaves out the signature, which can be respelt without the key.
  Digest identity() const { return Digest::of(signed_part_); }
  /// A claim that counts seconds.
  std::optional<Time> time(std::string_view claim) const;

  bool is_signed_with_secret(std::string_view secret) const;
  /// Whether its algorithm is one of RSA or ECDSA that `is_signed_with_key` knows.
  bool has_public_signature() const;
  bool is_signed_with_key(const std::string& pem) const;

 private:
  std::string signed_part_;
  std::string signature_;
  Value header_;
  Value claims_;
};

/// A JSON Web Key's RSA or EC public key, or "" for one that cannot check signatures.
std::string to_pem(const Value& web_key);

/// Takes the same time wherever they differ.
bool is_same_secret(std::string_view left, std::string_view right);

inline int64_t to_seconds(Time time) {
  return time.time_since_epoch().count();
}

}  // namespace drover::access
