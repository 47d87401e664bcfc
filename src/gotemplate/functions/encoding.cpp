#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <openssl/evp.h>
#include <zlib.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/unicode.hpp"
#include "value/json.hpp"

namespace drover::gotemplate {
namespace {

constexpr std::string_view base32_alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

/// Sprig answers with the error's text, which then stands in the manifest.
Datum decode_base64(Run& run, Arguments in) {
  const std::string_view text = in[0].text();
  if (const auto bytes = from_base64(text)) return run.string(*bytes);
  size_t digits = 0;
  size_t at = 0;
  for (; at < text.size(); ++at) {
    if (text[at] == '\r' || text[at] == '\n') continue;
    if (!is_ascii_letter(text[at]) && !is_ascii_digit(text[at]) && text[at] != '+' && text[at] != '/') break;
    ++digits;
  }
  if (at == text.size()) {
    at -= digits % 4;
  } else if (text[at] == '=' && digits % 4 >= 2) {
    const auto next = [&](size_t from) { return std::min(text.find_first_not_of("\r\n", from + 1), text.size()); };
    at = next(at);
    if (digits % 4 == 2 && at < text.size()) at = text[at] == '=' ? next(at) : at - 1;
  }
  return run.string(fmt::format("illegal base64 data at input byte {}", at));
}

Datum encode_base32(Run& run, Arguments in) {
  std::string out;
  uint32_t bits = 0;
  int count = 0;
  for (const unsigned char byte : in[0].text()) {
    bits = bits << 8 | byte;
    for (count += 8; count >= 5; count -= 5) out += base32_alphabet[bits >> (count - 5) & 31];
  }
  if (count > 0) out += base32_alphabet[bits << (5 - count) & 31];
  return run.string(out.append((8 - out.size() % 8) % 8, '='));
}

Datum decode_base32(Run& run, Arguments in) {
  const std::string text = replace_all(replace_all(in[0].text(), "\r", ""), "\n", "");
  const size_t end = std::min(text.find_first_not_of(base32_alphabet), text.size());
  if (text.size() % 8 != 0 || text.find_first_not_of('=', end) != std::string::npos || text.size() - end > 6) {
    return run.string(fmt::format("illegal base32 data at input byte {}", end == text.size() ? end - end % 8 : end));
  }
  std::string out;
  uint32_t bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, end)) {
    bits = bits << 5 | static_cast<uint32_t>(base32_alphabet.find(digit));
    count += 5;
    if (count >= 8) out += static_cast<char>(bits >> (count -= 8));
  }
  return run.string(out);
}

template <const EVP_MD* (*Algorithm)()>
Datum checksum(Run& run, Arguments in) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  if (EVP_Digest(in[0].text().data(), in[0].text().size(), hash.data(), &size, Algorithm(), nullptr) != 1) {
    throw Error({}, "OpenSSL lacks this hash");
  }
  return run.string(to_hex({reinterpret_cast<const char*>(hash.data()), size}));
}

Datum adler_checksum(Run& run, Arguments in) {
  return run.string(
      std::to_string(adler32_z(1, reinterpret_cast<const Bytef*>(in[0].text().data()), in[0].text().size())));
}

template <bool Must, bool Pretty>
Datum write_json(Run& run, Arguments in) {
  const Value value = run.to_value(in[0], Encoder::Ordered);
  std::string text;
  try {
    text = to_json(value, Pretty ? "  " : "");
  } catch (const Error&) {
    if (Must) throw;
  }
  return run.string(text);
}

Datum write_raw_json(Run& run, Arguments in) {
  const std::string escaped = to_json(run.to_value(in[0], Encoder::Ordered));
  std::string out;
  for (size_t i = 0; i < escaped.size(); ++i) {
    const std::string_view next = std::string_view(escaped).substr(i, 6);
    const char plain = next == "\\u003c" ? '<' : next == "\\u003e" ? '>' : next == "\\u0026" ? '&' : '\0';
    out += plain != '\0' ? plain : escaped[i];
    if (plain != '\0') {
      i += next.size() - 1;
    } else if (escaped[i] == '\\') {
      out += escaped[++i];
    }
  }
  return run.string(out);
}

template <bool Must>
Datum read_json(Run& run, Arguments in) {
  run.spend(in[0].text().size() / 2);
  Value value;
  try {
    value = parse_json(in[0].text());
  } catch (const Error&) {
    if (Must) throw;
  }
  return run.keep(with_float_numbers(value));
}

constexpr Function table[] = {
    {"b64enc", "s", [](Run& run, Arguments in) { return run.string(to_base64(in[0].text())); }},
    {"b64dec", "s", decode_base64},
    {"b32enc", "s", encode_base32},
    {"b32dec", "s", decode_base32},
    {"sha1sum", "s", checksum<EVP_sha1>},
    {"sha256sum", "s", [](Run& run, Arguments in) { return run.string(to_hex(sha256(in[0].text()))); }},
    {"sha512sum", "s", checksum<EVP_sha512>},
    {"adler32sum", "s", adler_checksum},
    {"toJson", "a", write_json<false, false>},
    {"mustToJson", "a", write_json<true, false>},
    {"toPrettyJson", "a", write_json<false, true>},
    {"mustToPrettyJson", "a", write_json<true, true>},
    {"toRawJson", "a", write_raw_json},
    {"fromJson", "s", read_json<false>},
    {"mustFromJson", "s", read_json<true>},
};

}  // namespace

std::span<const Function> encoding_functions() {
  return table;
}

}  // namespace drover::gotemplate
