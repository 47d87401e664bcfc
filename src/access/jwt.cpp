#include "access/jwt.hpp"

#include <algorithm>

#include <jwt/algorithm.hpp>
#include <openssl/core_names.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

#include "base/base64url.hpp"
#include "base/text.hpp"
#include "gotemplate/openssl.hpp"
#include "value/json.hpp"

namespace drover::access {
namespace {

using gotemplate::bytes_of;
using gotemplate::ensure;
using gotemplate::own;

/// The library has no RSASSA-PSS.
template <const EVP_MD* (*Hash)()>
jwt::verify_result_t verify_pss(jwt::string_view pem, jwt::string_view text, jwt::string_view encoded) try {
  const std::string signature = from_base64url(encoded).value_or("");
  const auto memory = own(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto key = own(PEM_read_bio_PUBKEY(memory.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  const auto context = own(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_PKEY_CTX* options = nullptr;
  ensure(EVP_DigestVerifyInit(context.get(), &options, Hash(), nullptr, key.get()));
  ensure(EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING));
  ensure(EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_AUTO));
  ensure(EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(text), text.size()));
  return {true, {}};
} catch (const Error&) {
  return {false, {}};
}

jwt::verify_func_t verifier_for(std::string_view algorithm) {
  using jwt::PEMSign;
  namespace algo = jwt::algo;
  static constexpr std::pair<std::string_view, jwt::verify_func_t> verifiers[] = {
      {"RS256", PEMSign<algo::RS256>::verify}, {"RS384", PEMSign<algo::RS384>::verify},
      {"RS512", PEMSign<algo::RS512>::verify}, {"ES256", PEMSign<algo::ES256>::verify},
      {"ES384", PEMSign<algo::ES384>::verify}, {"ES512", PEMSign<algo::ES512>::verify},
      {"PS256", verify_pss<EVP_sha256>},       {"PS384", verify_pss<EVP_sha384>},
      {"PS512", verify_pss<EVP_sha512>}};
  for (const auto& [name, verify] : verifiers) {
    if (name == algorithm) return verify;
  }
  return nullptr;
}

/// The library's own check of an HMAC does not take constant time, so tokens are signed again and compared.
std::string signature_for(std::string_view text, std::string_view secret) {
  const auto [signature, failure] = jwt::HMACSign<jwt::algo::HS256>::sign(secret, text);
  if (failure) throw std::system_error(failure);
  return to_base64url(signature);
}

Value decode_part(std::string_view part) try {
  return parse_json(from_base64url(part).value_or(""));
} catch (const Error&) {
  return {};
}

}  // namespace

Jwt::Jwt(std::string_view text) {
  if (text.size() > max_token_bytes) throw Rejected("the token is too long");
  const std::vector<std::string_view> parts = split(text, '.');
  // The library decodes a signature without checking its characters.
  if (parts.size() == 3 && from_base64url(parts[2])) {
    header_ = decode_part(parts[0]);
    claims_ = decode_part(parts[1]);
  }
  if (!header_.is_map() || !claims_.is_map() || header_.contains("crit")) throw Rejected("the token is malformed");
  signed_part_ = text.substr(0, text.rfind('.'));
  signature_ = parts[2];
}

std::string Jwt::sign(const Value& claims, std::string_view secret) {
  const std::string text = to_base64url(R"({"alg":"HS256","typ":"JWT"})") + "." + to_base64url(to_json(claims));
  return text + "." + signature_for(text, secret);
}

std::optional<Time> Jwt::time(std::string_view claim) const {
  constexpr double latest = 1e11;
  if (!claims_[claim].is_number()) return std::nullopt;
  return Time(std::chrono::seconds(static_cast<int64_t>(std::clamp(claims_[claim].number(), 0.0, latest))));
}

bool Jwt::is_signed_with_secret(std::string_view secret) const {
  return !secret.empty() && header_["alg"] == "HS256" &&
         is_same_secret(signature_, signature_for(signed_part_, secret));
}

bool Jwt::has_public_signature() const {
  return !signature_.empty() && verifier_for(header_["alg"].text()) != nullptr;
}

bool Jwt::is_signed_with_key(const std::string& pem) const {
  if (!has_public_signature()) return false;
  const auto [is_valid, failure] = verifier_for(header_["alg"].text())(pem, signed_part_, signature_);
  // What is left there would be blamed on this thread's next TLS connection.
  ERR_clear_error();
  return is_valid && !failure;
}

std::string to_pem(const Value& web_key) try {
  const std::string type = web_key["kty"].string();
  if ((type != "RSA" && type != "EC") || (web_key.contains("use") && web_key["use"] != "sig")) return {};
  const auto field = [&](std::string_view name) { return from_base64url(web_key[name].text()).value_or(""); };
  const auto number = [&](std::string_view name) {
    const std::string bytes = field(name);
    return own(BN_bin2bn(bytes_of(bytes), static_cast<int>(bytes.size()), nullptr), BN_free);
  };
  const auto modulus = number("n");
  const auto exponent = number("e");
  const std::string curve = web_key["crv"].string();
  const std::string point = "\x04" + field("x") + field("y");
  const auto builder = own(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  if (type == "RSA") {
    ensure(OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get()));
    ensure(OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get()));
  } else {
    ensure(OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0));
    ensure(OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size()));
  }
  const auto parameters = own(OSSL_PARAM_BLD_to_param(builder.get()), OSSL_PARAM_free);
  const auto context = own(EVP_PKEY_CTX_new_from_name(nullptr, type.c_str(), nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* made = nullptr;
  ensure(EVP_PKEY_fromdata_init(context.get()));
  ensure(EVP_PKEY_fromdata(context.get(), &made, EVP_PKEY_PUBLIC_KEY, parameters.get()));
  const auto key = own(made, EVP_PKEY_free);
  const auto memory = own(BIO_new(BIO_s_mem()), BIO_free);
  ensure(PEM_write_bio_PUBKEY(memory.get(), key.get()));
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<size_t>(size)};
} catch (const Error&) {
  return {};
}

bool is_same_secret(std::string_view left, std::string_view right) {
  const std::string one = sha256(left);
  return CRYPTO_memcmp(one.data(), sha256(right).data(), one.size()) == 0;
}

}  // namespace drover::access
