#include "gotemplate/draws.hpp"

#include <algorithm>
#include <ctime>
#include <utility>
#include <vector>

#include <openssl/x509v3.h>

#include "gotemplate/keys.hpp"
#include "gotemplate/openssl.hpp"

namespace drover::gotemplate {
namespace {

/// The earlier values, by the drawn text that they replace.
using Choices = std::map<std::string_view, Draw>;

std::string_view alternative_names(const Certificate& certificate) {
  const int index = X509_get_ext_by_NID(certificate.get(), NID_subject_alt_name, -1);
  if (index < 0) return {};
  const ASN1_OCTET_STRING* data = X509_EXTENSION_get_data(X509_get_ext(certificate.get(), index));
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(data)), static_cast<size_t>(ASN1_STRING_length(data))};
}

bool have_same_purpose(const Certificate& one, const Certificate& other) {
  return X509_subject_name_cmp(one.get(), other.get()) == 0 && alternative_names(one) == alternative_names(other) &&
         X509_check_ca(one.get()) == X509_check_ca(other.get());
}

Time renewal_of(const Draw& certificate) {
  std::tm end{};
  ensure(ASN1_TIME_to_tm(X509_get0_notAfter(read_certificate(certificate.text).get()), &end));
  return Time(std::chrono::seconds(timegm(&end))) - certificate.lifetime / 3;
}

std::string_view chosen_for(std::string_view drawn, const Choices& choices) {
  const auto found = choices.find(drawn);
  return found == choices.end() ? drawn : found->second.text;
}

/// Judges a draw on its own. A certificate whose key exists nowhere comes back without one.
std::optional<Draw> earlier_of(Draw draw, const Sightings& sightings, const Choices& choices, Time now) try {
  const std::string drawn = std::exchange(draw.text, sightings.at(draw.text).earlier);
  if (draw.text.empty()) return std::nullopt;
  if (draw.kind == Draw::Kind::Key) {
    const Key key = read_key(draw.text);
    if (EVP_PKEY_get_base_id(key.get()) != EVP_PKEY_get_base_id(read_key(drawn).get())) return std::nullopt;
    draw.text = to_pem(key);
  } else if (draw.kind == Draw::Kind::Certificate) {
    const Certificate certificate = read_certificate(draw.text);
    if (!have_same_purpose(certificate, read_certificate(drawn)) || renewal_of(draw) <= now) return std::nullopt;
    draw.text = to_pem(certificate);
    const Sighting& seen = sightings.at(draw.key);
    if (draw.key_is_given || seen.is_shown) {
      const Key key = read_key(draw.key_is_given ? chosen_for(draw.key, choices) : seen.earlier);
      ensure(X509_check_private_key(certificate.get(), key.get()));
      draw.key = to_pem(key);
    } else {
      draw.key.clear();
    }
  }
  return draw;
} catch (const Error&) {
  // What does not parse or does not match is of no use to anyone, and is replaced.
  return std::nullopt;
}

/// Whether an earlier certificate fits those that are chosen above and below it.
bool fits_family(const Draw& drawn, std::span<const Draw> draws, const Sightings& sightings, const Choices& choices) {
  const Draw& earlier = choices.at(drawn.text);
  const auto must_be_issued = [&](const Draw& other) {
    return other.signer == drawn.text && !choices.contains(other.text) && sightings.at(other.text).is_shown;
  };
  if (earlier.key.empty() && std::ranges::any_of(draws, must_be_issued)) return false;
  // Nobody can rely on a generated authority that the output does not hold.
  const auto signer = sightings.find(drawn.signer);
  if (drawn.signer.empty() || (signer != sightings.end() && !signer->second.is_shown)) return true;
  const Certificate authority = read_certificate(chosen_for(drawn.signer, choices));
  const bool is_signed = X509_verify(read_certificate(earlier.text).get(), X509_get0_pubkey(authority.get())) == 1;
  ERR_clear_error();
  return is_signed;
}

}  // namespace

Keeping choose_kept(std::span<const Draw> draws, const Sightings& sightings, Time now) {
  Choices choices;
  std::vector<Draw> certificates;
  for (const Draw& draw : draws) {
    if (auto earlier = earlier_of(draw, sightings, choices, now)) choices.emplace(draw.text, std::move(*earlier));
    if (draw.kind == Draw::Kind::Certificate) certificates.push_back(draw);
  }
  // Giving up one certificate may cost its authority, and that one's other certificates.
  const auto is_misfit = [&](const Draw& draw) {
    return choices.contains(draw.text) && !fits_family(draw, certificates, sightings, choices);
  };
  for (auto misfit = certificates.end();
       (misfit = std::ranges::find_if(certificates, is_misfit)) != certificates.end();) {
    choices.erase(misfit->text);
  }

  Keeping keeping;
  for (const Draw& draw : draws) {
    const auto choice = choices.find(draw.text);
    if (choice == choices.end() || choice->second.text == draw.text) continue;
    const Draw& kept = keeping.draws[draw.call] = choice->second;
    if (kept.kind == Draw::Kind::Certificate)
      keeping.renewal = std::min(keeping.renewal.value_or(Time::max()), renewal_of(kept));
  }
  return keeping;
}

}  // namespace drover::gotemplate
