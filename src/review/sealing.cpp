#include "review/sealing.hpp"

#include <memory>
#include <stdexcept>

#include <openssl/evp.h>

#include "base/digest.hpp"

namespace drover::review {
namespace {

// Sealed bytes are the salt, the tag and the cipher text.
constexpr size_t salt_size = 16;
constexpr int tag_size = 16;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void require(int result) {
  if (result != 1) throw std::runtime_error("OpenSSL cannot encrypt or decrypt a plan");
}

/// Either way. `tag` is written when encrypting, and checked when decrypting.
std::optional<std::string> run_cipher(bool encrypt, std::string_view input, std::string_view passphrase,
                                      std::string_view salt, std::string_view context, std::string& tag) {
  // The key and the nonce. Each salt is used once, so each pair is too.
  std::array<unsigned char, 32 + 12> secret{};
  require(EVP_PBE_scrypt(passphrase.data(), passphrase.size(), bytes_of(salt), salt.size(), 1 << 15, 8, 1, 64 << 20,
                         secret.data(), secret.size()));
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher(EVP_CIPHER_CTX_new(),
                                                                               EVP_CIPHER_CTX_free);
  require(EVP_CipherInit_ex(cipher.get(), EVP_aes_256_gcm(), nullptr, secret.data(), &secret[32], encrypt ? 1 : 0));
  std::string output(input.size(), '\0');
  auto* const into = reinterpret_cast<unsigned char*>(output.data());
  int written = 0;
  require(EVP_CipherUpdate(cipher.get(), nullptr, &written, bytes_of(context), static_cast<int>(context.size())));
  require(EVP_CipherUpdate(cipher.get(), into, &written, bytes_of(input), static_cast<int>(input.size())));
  if (!encrypt) require(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_AEAD_SET_TAG, tag_size, tag.data()));
  if (EVP_CipherFinal_ex(cipher.get(), into + written, &written) != 1) return std::nullopt;
  if (encrypt) require(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_AEAD_GET_TAG, tag_size, tag.data()));
  return output;
}

}  // namespace

std::string seal(std::string_view plain, std::string_view passphrase, std::string_view context) {
  const std::string salt = random_bytes(salt_size);
  std::string tag(tag_size, '\0');
  const std::string cipher_text = run_cipher(true, plain, passphrase, salt, context, tag).value();
  return salt + tag + cipher_text;
}

std::optional<std::string> unseal(std::string_view sealed, std::string_view passphrase, std::string_view context) {
  if (sealed.size() <= salt_size + tag_size) return std::nullopt;
  std::string tag(sealed.substr(salt_size, tag_size));
  return run_cipher(false, sealed.substr(salt_size + tag_size), passphrase, sealed.substr(0, salt_size), context, tag);
}

}  // namespace drover::review
