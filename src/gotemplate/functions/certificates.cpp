#include <algorithm>

#include <fmt/format.h>
#include <openssl/x509v3.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/keys.hpp"
#include "gotemplate/openssl.hpp"
#include "gotemplate/run.hpp"

namespace drover::gotemplate {
namespace {

constexpr Field certificate_fields[] = {{"Cert", "Cert"}, {"Key", "Key"}};
constexpr Class certificate_class{.name = "sprig.certificate", .fields = certificate_fields};
constexpr size_t key_steps = max_steps / 200;

struct Request {
  std::string_view name;
  Arguments addresses;
  Arguments host_names;
  int64_t days = 0;
  bool authority = false;
  const Datum* signer = nullptr;
  const Datum* key = nullptr;
};

Datum pair_of(Run& run, std::string_view certificate, std::string_view key) {
  return run.new_struct(certificate_class, {{"Cert", run.string(certificate)}, {"Key", run.string(key)}});
}

void add_alternative_names(X509* certificate, const Request& request) {
  if (request.addresses.empty() && request.host_names.empty()) return;
  const auto names = own(GENERAL_NAMES_new(), GENERAL_NAMES_free);
  for (const auto& [kind, items] : {std::pair(GEN_DNS, request.host_names), std::pair(GEN_IPADD, request.addresses)}) {
    for (const Datum item : items) {
      if (!item.is_string()) throw Error({}, "a name or address is {}, not string", item.type_name());
      GENERAL_NAME* name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, kind, std::string(item.text()).c_str(), 0);
      sk_GENERAL_NAME_push(names.get(), ensure(name, fmt::format("\"{}\" is not an IP address", item.text())));
    }
  }
  ensure(X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, X509V3_ADD_DEFAULT));
}

void add_extensions(X509* certificate, X509* issuer, const Request& request) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const auto add = [&](int kind, const char* value) {
    ensure(X509_add_ext(certificate,
                        own(X509V3_EXT_conf_nid(nullptr, &context, kind, value), X509_EXTENSION_free).get(), -1));
  };
  add(NID_key_usage, request.authority ? "critical,digitalSignature,keyEncipherment,keyCertSign"
                                       : "critical,digitalSignature,keyEncipherment");
  add(NID_ext_key_usage, "serverAuth,clientAuth");
  add(NID_basic_constraints, request.authority ? "critical,CA:TRUE" : "critical,CA:FALSE");
  if (request.authority) add(NID_subject_key_identifier, "hash");
  if (issuer != certificate && X509_get0_subject_key_id(issuer) != nullptr) add(NID_authority_key_identifier, "keyid");
  add_alternative_names(certificate, request);
}

/// Dates taken from the clock would change on every render. These change once in each lifetime, and at any moment
/// leave at least the lifetime that was asked for.
std::string set_dates(Run& run, X509* certificate, std::chrono::seconds lifetime) {
  const Time start = run.period_start(lifetime);
  ensure(ASN1_TIME_set(X509_getm_notBefore(certificate), start.time_since_epoch().count()));
  ensure(ASN1_TIME_set(X509_getm_notAfter(certificate), (start + 2 * lifetime).time_since_epoch().count()));
  return format_time(start);
}

Datum issue(Run& run, const Request& request) {
  if (request.signer != nullptr && request.signer->named_type() != &certificate_class) {
    throw Error({}, "wrong type for value; expected {}; got {}", certificate_class.name, request.signer->type_name());
  }
  run.spend(key_steps);
  const std::string call = run.random_key();
  if (const Draw* kept = run.kept(call)) return pair_of(run, kept->text, kept->key);
  constexpr int64_t most_days = 36'500;
  const std::chrono::seconds lifetime = std::chrono::days(std::clamp<int64_t>(request.days, 1, most_days));
  const std::string secret = hmac_sha256(call, request.name);
  const Key key = request.key != nullptr ? read_key(request.key->text()) : make_rsa_key(RandomStream(secret), 2048);
  const Certificate made = own(X509_new(), X509_free);
  // An authority is kept without its key only if the output holds nothing new that it would have to sign.
  const bool has_signer = request.signer != nullptr && request.signer->dict().get("Key").truth();
  const Certificate issuer = has_signer ? read_certificate(request.signer->dict().get("Cert").text()) : made;
  const Key signing_key = has_signer ? read_key(request.signer->dict().get("Key").text()) : key;

  const std::string serial = hmac_sha256(secret, set_dates(run, made.get(), lifetime));
  ensure(BN_to_ASN1_INTEGER(own(BN_bin2bn(bytes_of(serial), 16, nullptr), BN_free).get(),
                            X509_get_serialNumber(made.get())));
  ensure(X509_set_version(made.get(), X509_VERSION_3));
  if (!request.name.empty()) {
    ensure(X509_NAME_add_entry_by_NID(X509_get_subject_name(made.get()), NID_commonName, V_ASN1_UTF8STRING,
                                      bytes_of(request.name), static_cast<int>(request.name.size()), -1, 0));
  }
  ensure(X509_set_issuer_name(made.get(), X509_get_subject_name(issuer.get())));
  ensure(X509_set_pubkey(made.get(), key.get()));
  ensure(X509_check_private_key(issuer.get(), signing_key.get()), "the authority's key does not match its certificate");
  add_extensions(made.get(), issuer.get(), request);
  sign(made, signing_key);
  const Draw draw{.call = call,
                  .kind = Draw::Kind::Certificate,
                  .text = to_pem(made),
                  .key = to_pem(key),
                  .key_is_given = request.key != nullptr,
                  .signer = has_signer ? to_pem(issuer) : "",
                  .lifetime = lifetime};
  run.drew(draw);
  return pair_of(run, draw.text, draw.key);
}

Datum issue_authority(Run& run, Arguments in) {
  return issue(
      run, {.name = in[0].text(), .days = in[1].integer(), .authority = true, .key = in.size() > 2 ? &in[2] : nullptr});
}

template <bool Signed>
Datum issue_leaf(Run& run, Arguments in) {
  return issue(run, {.name = in[0].text(),
                     .addresses = in[1].items(),
                     .host_names = in[2].items(),
                     .days = in[3].integer(),
                     .signer = Signed ? &in[4] : nullptr,
                     .key = in.size() > (Signed ? 5 : 4) ? &in.back() : nullptr});
}

Datum generate_key(Run& run, Arguments in) {
  const std::string_view kind = in[0].text();
  const std::string call = run.random_key();
  if (const Draw* kept = run.kept(call)) return run.string(kept->text);
  const RandomStream stream(hmac_sha256(call, kind));
  const auto answer = [&](const Key& key) { return run.drew({call, Draw::Kind::Key, to_pem(key)}); };
  if (kind == "dsa") throw Error({}, "DSA keys are not supported");
  run.spend(key_steps);
  if (kind == "ecdsa") return answer(make_ecdsa_key(stream));
  if (kind == "ed25519") return answer(make_ed25519_key(stream));
  if (!kind.empty() && kind != "rsa") return run.string(fmt::format("Unknown type {}", kind));
  run.spend(8 * key_steps);
  return answer(make_rsa_key(stream, 4096));
}

Datum build_custom(Run& run, Arguments in) {
  const std::string certificate = from_base64(in[0].text()).value_or("");
  const std::string key = from_base64(in[1].text()).value_or("");
  run.spend(key_steps / 50);
  read_certificate(certificate);
  read_key(key);
  return pair_of(run, certificate, key);
}

constexpr Function table[] = {
    {"genPrivateKey", "s", generate_key},
    {"buildCustomCert", "ss", build_custom},
    {"genCA", "si", issue_authority},
    {"genCAWithKey", "sis", issue_authority},
    {"genSelfSignedCert", "slli", issue_leaf<false>},
    {"genSelfSignedCertWithKey", "sllis", issue_leaf<false>},
    {"genSignedCert", "sllia", issue_leaf<true>},
    {"genSignedCertWithKey", "sllias", issue_leaf<true>},
};

}  // namespace

std::span<const Function> certificate_functions() {
  return table;
}

}  // namespace drover::gotemplate
