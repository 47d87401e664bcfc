#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace drover {

/// The 32 raw bytes of the hash.
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view message);

/// Bytes from the system's secure generator.
std::string random_bytes(size_t count);

/// Stands for some content: the first half of its SHA-256. All zeros stands for none.
struct Digest {
  std::array<char, 16> bytes{};

  static Digest of(std::string_view content);
  static std::optional<Digest> from_hex(std::string_view text);
  std::string hex() const;

  friend auto operator<=>(const Digest&, const Digest&) = default;
};

}  // namespace drover
