#include "net/certificate.hpp"

#include <memory>
#include <stdexcept>

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/digest.hpp"

namespace drover::net {
namespace {

template <class Write>
std::string to_pem(Write write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), BIO_free);
  write(memory.get());
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &bytes);
  return {bytes, static_cast<size_t>(size)};
}

}  // namespace

KeyPair make_certificate(const std::string& user, const std::string& group, const std::vector<std::string>& hosts) {
  constexpr long day = 24L * 60 * 60;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> owned(X509_new(), X509_free);
  X509* certificate = owned.get();
  X509_set_version(certificate, X509_VERSION_3);
  // Browsers refuse a second certificate with the same issuer and serial number.
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), std::hash<std::string>()(random_bytes(16)) >> 1);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -day);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * day);
  X509_set_pubkey(certificate, key.get());

  X509_NAME* subject = X509_get_subject_name(certificate);
  for (const auto& [field, text] : {std::pair("O", group), std::pair("CN", user)}) {
    X509_NAME_add_entry_by_txt(subject, field, MBSTRING_UTF8, reinterpret_cast<const unsigned char*>(text.c_str()), -1,
                               -1, 0);
  }
  X509_set_issuer_name(certificate, subject);
  std::string names = "IP:127.0.0.1,IP:::1,DNS:localhost";
  for (const std::string& host : hosts) names += ",DNS:" + host;
  for (const auto& [id, text] :
       {std::pair(NID_basic_constraints, "critical,CA:TRUE"), std::pair(NID_subject_alt_name, names.c_str())}) {
    X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, id, text);
    X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
  }
  if (X509_sign(certificate, key.get(), EVP_sha256()) == 0) throw std::runtime_error("cannot make a certificate");

  // kube-apiserver reads a service account key only in the older form.
  return {to_pem([&](BIO* out) { PEM_write_bio_X509(out, certificate); }), to_pem([&](BIO* out) {
            PEM_write_bio_PrivateKey_traditional(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

std::optional<Time> expiry_of(const std::string& certificate) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new_mem_buf(certificate.c_str(), -1), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> read(PEM_read_bio_X509(memory.get(), nullptr, nullptr, nullptr),
                                                         X509_free);
  std::tm end{};
  if (!read || ASN1_TIME_to_tm(X509_get0_notAfter(read.get()), &end) == 0) return std::nullopt;
  return Time(std::chrono::seconds(timegm(&end)));
}

}  // namespace drover::net
