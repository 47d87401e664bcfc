#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <openssl/types.h>

#include "gotemplate/random.hpp"

// Keys and signatures that are a function of their inputs. OpenSSL's own generators draw on the system's randomness.
namespace drover::gotemplate {

using Key = std::shared_ptr<EVP_PKEY>;
using Certificate = std::shared_ptr<X509>;

Key make_rsa_key(RandomStream stream, int bits);
Key make_ecdsa_key(RandomStream stream);
Key make_ed25519_key(RandomStream stream);

void sign(const Certificate& certificate, const Key& key);

/// PEM, in the forms that Sprig writes. These throw Error.
Key read_key(std::string_view pem);
Certificate read_certificate(std::string_view pem);
std::string to_pem(const Key& key);
std::string to_pem(const Certificate& certificate);

}  // namespace drover::gotemplate
