#include "gotemplate/keys.hpp"

#include <array>

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include "base/digest.hpp"
#include "gotemplate/openssl.hpp"

namespace drover::gotemplate {
namespace {

using Number = std::shared_ptr<BIGNUM>;

Number number_from(std::string_view bytes = "") {
  Number number = own(BN_bin2bn(bytes_of(bytes), static_cast<int>(bytes.size()), nullptr), BN_clear_free);
  BN_set_flags(number.get(), BN_FLG_CONSTTIME);
  return number;
}

/// Applies one of OpenSSL's `operation(result, operands..., context)`.
template <class Operation, class... Operands>
Number compute(Operation operation, const Operands&... operands) {
  Number result = number_from();
  ensure(operation(result.get(), operands.get()..., own(BN_CTX_new(), BN_CTX_free).get()));
  return result;
}

Number less_one(const Number& number) {
  Number result = number_from();
  ensure(BN_sub(result.get(), number.get(), BN_value_one()));
  return result;
}

Number draw_prime(RandomStream& stream, int bits) {
  const auto context = own(BN_CTX_new(), BN_CTX_free);
  while (true) {
    std::string bytes = stream.bytes(bits / 8);
    bytes.front() |= '\xC0';
    bytes.back() |= 1;
    Number candidate = number_from(bytes);
    if (BN_mod_word(candidate.get(), RSA_F4) != 1 && BN_check_prime(candidate.get(), context.get(), nullptr) == 1)
      return candidate;
  }
}

Key build_key(const char* algorithm, OSSL_PARAM_BLD* builder) {
  const auto parameters = own(OSSL_PARAM_BLD_to_param(builder), OSSL_PARAM_free);
  const auto context = own(EVP_PKEY_CTX_new_from_name(nullptr, algorithm, nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  ensure(EVP_PKEY_fromdata_init(context.get()));
  ensure(EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_KEYPAIR, parameters.get()));
  return own(key, EVP_PKEY_free);
}

/// The extra bytes make the remainder's bias negligible.
Number draw_scalar(RandomStream& stream, const EC_GROUP* curve) {
  const Number order = own(BN_dup(EC_GROUP_get0_order(curve)), BN_free);
  return compute(BN_nnmod, number_from(stream.bytes(BN_num_bytes(order.get()) + 16)), order);
}

std::shared_ptr<EC_POINT> multiply(const EC_GROUP* curve, const Number& scalar) {
  auto point = own(EC_POINT_new(curve), EC_POINT_clear_free);
  ensure(EC_POINT_mul(curve, point.get(), scalar.get(), nullptr, nullptr, nullptr));
  return point;
}

template <class T, class Encode>
std::string to_der(T* object, Encode encode) {
  std::string der(ensure(encode(object, nullptr)), '\0');
  unsigned char* next = room_in(der);
  encode(object, &next);
  return der;
}

/// As in RFC 6979, the nonce comes from the private key and the message.
void sign_again_with_fixed_nonce(const Certificate& certificate, const Key& key) {
  const auto curve_key = own(EVP_PKEY_get1_EC_KEY(key.get()), EC_KEY_free);
  const EC_GROUP* curve = EC_KEY_get0_group(curve_key.get());
  const std::string hash = sha256(to_der(certificate.get(), i2d_re_X509_tbs));
  RandomStream stream(hmac_sha256(to_pem(key), hash));
  const Number nonce = draw_scalar(stream, curve);
  const Number order = own(BN_dup(EC_GROUP_get0_order(curve)), BN_free);
  const Number x = number_from();
  ensure(EC_POINT_get_affine_coordinates(curve, multiply(curve, nonce).get(), x.get(), nullptr, nullptr));
  const auto signature =
      own(ECDSA_do_sign_ex(bytes_of(hash), static_cast<int>(hash.size()), compute(BN_mod_inverse, nonce, order).get(),
                           compute(BN_nnmod, x, order).get(), curve_key.get()),
          ECDSA_SIG_free);
  const std::string der = to_der(signature.get(), i2d_ECDSA_SIG);
  const ASN1_BIT_STRING* field = nullptr;
  X509_get0_signature(&field, nullptr, certificate.get());
  ensure(ASN1_STRING_set(const_cast<ASN1_BIT_STRING*>(field), der.data(), static_cast<int>(der.size())));
}

std::shared_ptr<BIO> reader_of(std::string_view text) {
  return own(BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())), BIO_free);
}

/// Keeps OpenSSL from asking for one on the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) {
  return -1;
}

template <class Write>
std::string written_by(Write write) {
  const auto out = own(BIO_new(BIO_s_mem()), BIO_free);
  ensure(write(out.get()));
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &text));
  return {text, size};
}

}  // namespace

Key make_rsa_key(RandomStream stream, int bits) {
  const Number p = draw_prime(stream, bits / 2);
  const Number q = draw_prime(stream, bits / 2);
  const Number e = number_from();
  ensure(BN_set_word(e.get(), RSA_F4));
  const Number d = compute(BN_mod_inverse, e, compute(BN_mul, less_one(p), less_one(q)));
  const std::pair<const char*, Number> parts[] = {{OSSL_PKEY_PARAM_RSA_N, compute(BN_mul, p, q)},
                                                  {OSSL_PKEY_PARAM_RSA_E, e},
                                                  {OSSL_PKEY_PARAM_RSA_D, d},
                                                  {OSSL_PKEY_PARAM_RSA_FACTOR1, p},
                                                  {OSSL_PKEY_PARAM_RSA_FACTOR2, q},
                                                  {OSSL_PKEY_PARAM_RSA_EXPONENT1, compute(BN_nnmod, d, less_one(p))},
                                                  {OSSL_PKEY_PARAM_RSA_EXPONENT2, compute(BN_nnmod, d, less_one(q))},
                                                  {OSSL_PKEY_PARAM_RSA_COEFFICIENT1, compute(BN_mod_inverse, q, p)}};
  const auto builder = own(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  for (const auto& [name, number] : parts) ensure(OSSL_PARAM_BLD_push_BN(builder.get(), name, number.get()));
  return build_key("RSA", builder.get());
}

Key make_ecdsa_key(RandomStream stream) {
  const auto curve = own(EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1), EC_GROUP_free);
  const Number secret = draw_scalar(stream, curve.get());
  std::array<unsigned char, 65> point{};
  ensure(EC_POINT_point2oct(curve.get(), multiply(curve.get(), secret).get(), POINT_CONVERSION_UNCOMPRESSED,
                            point.data(), point.size(), nullptr));
  const auto builder = own(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  ensure(OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, SN_X9_62_prime256v1, 0));
  ensure(OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_PRIV_KEY, secret.get()));
  ensure(OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size()));
  return build_key("EC", builder.get());
}

Key make_ed25519_key(RandomStream stream) {
  const std::string secret = stream.bytes(32);
  return own(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, bytes_of(secret), secret.size()), EVP_PKEY_free);
}

void sign(const Certificate& certificate, const Key& key) {
  const int kind = EVP_PKEY_get_base_id(key.get());
  ensure(kind == EVP_PKEY_RSA || kind == EVP_PKEY_EC || kind == EVP_PKEY_ED25519,
         "only RSA, ECDSA and Ed25519 keys sign");
  ensure(X509_sign(certificate.get(), key.get(), kind == EVP_PKEY_ED25519 ? nullptr : EVP_sha256()));
  if (kind == EVP_PKEY_EC) sign_again_with_fixed_nonce(certificate, key);
}

Key read_key(std::string_view pem) {
  return own(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_password, nullptr), EVP_PKEY_free,
             "unable to decode the private key");
}

Certificate read_certificate(std::string_view pem) {
  return own(PEM_read_bio_X509(reader_of(pem).get(), nullptr, no_password, nullptr), X509_free,
             "unable to decode the certificate");
}

std::string to_pem(const Key& key) {
  const bool modern = EVP_PKEY_get_base_id(key.get()) == EVP_PKEY_ED25519;
  const auto write = modern ? PEM_write_bio_PrivateKey : PEM_write_bio_PrivateKey_traditional;
  return written_by([&](BIO* out) { return write(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

std::string to_pem(const Certificate& certificate) {
  return written_by([&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
}

}  // namespace drover::gotemplate
