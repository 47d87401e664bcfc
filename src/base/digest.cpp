#include "base/digest.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>

// The EVP interface loads providers first, which takes longer than a small render.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <sys/random.h>

#include "base/text.hpp"

namespace drover {

std::string sha256(std::string_view bytes) {
  std::string result(SHA256_DIGEST_LENGTH, '\0');
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(reinterpret_cast<unsigned char*>(result.data()), &context);
  return result;
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  const auto padded = [key](char mask) {
    std::string block = key.size() > SHA256_CBLOCK ? sha256(key) : std::string(key);
    block.resize(SHA256_CBLOCK);
    for (char& byte : block) byte = static_cast<char>(byte ^ mask);
    return block;
  };
  return sha256(padded(0x5C) + sha256(padded(0x36).append(message)));
}

std::string random_bytes(size_t count) {
  std::string result(count, '\0');
  if (getrandom(result.data(), count, 0) != std::ssize(result)) {
    throw std::runtime_error("the system gave no random bytes");
  }
  return result;
}

Digest Digest::of(std::string_view content) {
  Digest digest;
  std::copy_n(sha256(content).begin(), digest.bytes.size(), digest.bytes.begin());
  return digest;
}

std::optional<Digest> Digest::from_hex(std::string_view text) {
  Digest digest;
  if (text.size() != digest.bytes.size() * 2) return std::nullopt;
  for (size_t i = 0; i < digest.bytes.size(); ++i) {
    const char* pair = &text[i * 2];
    unsigned char byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    digest.bytes[i] = static_cast<char>(byte);
  }
  return digest;
}

std::string Digest::hex() const {
  return to_hex({bytes.data(), bytes.size()});
}

}  // namespace drover
