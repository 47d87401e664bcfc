// Random text, password hashes and encryption. Salts too come from the seed, so that a render can be repeated.
#include "gotemplate/random.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include <crypt.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/openssl.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

constexpr size_t slow_hash_steps = max_steps / 200;
constexpr size_t aes_block = 16;

size_t charge_length(Run& run, Datum count) {
  const auto length = static_cast<size_t>(std::max<int64_t>(count.integer(), 0));
  Run::check_text_size(length);
  run.spend(4 * length);
  return length;
}

/// A function whose answer any earlier one can stand in for.
template <std::string (*Make)(Run&, Arguments, const std::string& key)>
Datum drawn(Run& run, Arguments in) {
  const std::string key = run.random_key();
  const Draw* kept = run.kept(key);
  return kept != nullptr ? run.string(kept->text) : run.drew({key, Draw::Kind::Text, Make(run, in, key)});
}

template <bool Letters, bool Digits, bool Others>
std::string random_text(Run& run, Arguments in, const std::string& key) {
  const size_t length = charge_length(run, in[0]);
  RandomStream stream(key);
  std::string text;
  while (text.size() < length) {
    const auto c = static_cast<char>(' ' + stream.below('~' - ' ' + 1));
    if (is_ascii_letter(c) ? Letters : is_ascii_digit(c) ? Digits : Others) text += c;
  }
  return text;
}

std::string random_base64(Run& run, Arguments in, const std::string& key) {
  return to_base64(RandomStream(key).bytes(charge_length(run, in[0])));
}

Datum random_integer(Run& run, Arguments in) {
  if (in[1].integer() <= in[0].integer()) throw Error({}, "the maximum must be above the minimum");
  const std::string key = run.random_key();
  if (const Draw* kept = run.kept(key)) {
    int64_t number = 0;
    std::from_chars(kept->text.data(), kept->text.data() + kept->text.size(), number);
    if (std::to_string(number) == kept->text && number >= in[0].integer() && number < in[1].integer())
      return Datum::integer(number);
  }
  const auto least = static_cast<uint64_t>(in[0].integer());
  const auto number = static_cast<int64_t>(least + RandomStream(key).below(in[1].integer() - least));
  run.drew({key, Draw::Kind::Constrained, std::to_string(number)});
  return Datum::integer(number);
}

std::string random_uuid(Run& /*run*/, Arguments /*in*/, const std::string& key) {
  std::string bytes = key.substr(0, 16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  std::string text = to_hex(bytes);
  for (const size_t at : {8, 13, 18, 23}) text.insert(at, "-");
  return text;
}

std::string shuffle(Run& run, Arguments in, const std::string& key) {
  RandomStream stream(key);
  std::u32string runes = to_runes(in[0].text());
  run.spend(4 * runes.size());
  for (size_t left = runes.size(); left > 1; --left) std::swap(runes[left - 1], runes[stream.below(left)]);
  return from_runes(runes);
}

/// `setting` is the cost and the salt, with which a hash starts. Empty if it is malformed.
std::string bcrypt_with(Run& run, std::string_view password, std::string_view setting) {
  run.spend(slow_hash_steps);
  const auto scratch = std::make_unique<crypt_data>();
  // Go labels its hashes 2a, and computes them as 2b.
  const char* hash = crypt_rn(std::string(password).c_str(), std::string(setting).replace(2, 1, "b").c_str(),
                              scratch.get(), sizeof(crypt_data));
  return hash == nullptr ? "" : std::string(hash).replace(2, 1, "a");
}

Datum bcrypt(Run& run, std::string_view password, const std::string& prefix = "") {
  constexpr size_t longest = 72;
  constexpr int cost = 10;
  if (password.size() > longest)
    return run.string(prefix + "failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes");
  if (password.find('\0') != std::string_view::npos) throw Error({}, "a password with a NUL byte is not supported");
  const std::string key = run.random_key();
  // Any other cost could take days to check.
  if (const Draw* kept = run.kept(key);
      kept != nullptr && kept->text.starts_with(fmt::format("{}$2a${}$", prefix, cost)) &&
      prefix + bcrypt_with(run, password, kept->text.substr(prefix.size())) == kept->text) {
    return run.string(kept->text);
  }
  const std::string salt = hmac_sha256(key, password);
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> setting{};
  ensure(crypt_gensalt_rn("$2b$", cost, salt.data(), 16, setting.data(), setting.size()), "libcrypt lacks bcrypt");
  const std::string hash = bcrypt_with(run, password, setting.data());
  ensure(hash.size(), "libcrypt lacks bcrypt");
  return run.drew({key, Draw::Kind::Constrained, prefix + hash});
}

Datum htpasswd(Run& run, Arguments in) {
  const std::string user(in[0].text());
  return contains(user, ":") ? run.string("invalid username: " + user) : bcrypt(run, in[1].text(), user + ":");
}

std::string big_endian(size_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16), static_cast<char>(number >> 8),
          static_cast<char>(number)};
}

/// The Master Password algorithm, whose tables these are.
Datum derive_password(Run& run, Arguments in) {
  static const std::map<std::string_view, std::string_view> shapes{
      {"maximum", "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno"},
      {"long",
       "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv "
       "CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv "
       "CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"},
      {"medium", "CvcnoCvc CvcCvcno"},
      {"short", "Cvcn"},
      {"basic", "aaanaaan aannaaan aaannaaa"},
      {"pin", "nnnn"}};
  static const std::map<char, std::string_view> alphabets{
      {'C', "BCDFGHJKLMNPQRSTVWXYZ"},
      {'v', "aeiou"},
      {'c', "bcdfghjklmnpqrstvwxyz"},
      {'a', "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz"},
      {'n', "0123456789"},
      {'o', "@&%?,=[]_:-+*$#!'^~;()/."},
      {'x', "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()"}};
  const auto found = shapes.find(in[1].text());
  if (found == shapes.end()) return run.string(fmt::format("cannot find password template {}", in[1].text()));
  run.spend(2 * slow_hash_steps);
  const auto scoped = [](Datum name) {
    return "com.lyndir.masterpassword" + big_endian(name.text().size()).append(name.text());
  };
  const std::string salt = scoped(in[3]);
  std::string key(64, '\0');
  ensure(EVP_PBE_scrypt(in[2].text().data(), in[2].text().size(), bytes_of(salt), salt.size(), 32768, 8, 2, 64 << 20,
                        room_in(key), key.size()));
  const std::string seed = hmac_sha256(key, scoped(in[4]) + big_endian(in[0].integer()));
  const std::vector<std::string_view> choices = split(found->second, ' ');
  std::string password;
  for (const char kind : choices[bytes_of(seed)[0] % choices.size()]) {
    password += alphabets.at(kind)[bytes_of(seed)[password.size() + 1] % alphabets.at(kind).size()];
  }
  return run.string(password);
}

std::string aes(std::string_view password, std::string_view start, std::string_view input, bool encrypt) {
  std::string key(password);
  key.resize(32);
  const auto context = own(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  std::string out(input.size() + aes_block, '\0');
  int size = 0;
  int last = 0;
  ensure(EVP_CipherInit(context.get(), EVP_aes_256_cbc(), bytes_of(key), bytes_of(start), encrypt ? 1 : 0));
  ensure(EVP_CipherUpdate(context.get(), room_in(out), &size, bytes_of(input), static_cast<int>(input.size())));
  ensure(EVP_CipherFinal(context.get(), room_in(out) + size, &last), "the password is wrong or the text is damaged");
  return out.erase(size + last);
}

Datum encrypt(Run& run, Arguments in) {
  if (!in[1].truth()) return in[1];
  const auto encrypt_from = [&](std::string start) {
    start.resize(aes_block);
    return to_base64(start + aes(in[0].text(), start, in[1].text(), true));
  };
  const std::string key = run.random_key();
  if (const Draw* kept = run.kept(key);
      kept != nullptr && encrypt_from(from_base64(kept->text).value_or("")) == kept->text)
    return run.string(kept->text);
  return run.drew({key, Draw::Kind::Constrained, encrypt_from(hmac_sha256(key, in[1].text()))});
}

Datum decrypt(Run& run, Arguments in) {
  if (!in[1].truth()) return in[1];
  const auto bytes = from_base64(in[1].text());
  if (!bytes || bytes->size() < aes_block) throw Error({}, "the text is not what encryptAES gives");
  return run.string(aes(in[0].text(), *bytes, bytes->substr(aes_block), false));
}

constexpr Function table[] = {
    {"randAlphaNum", "i", drawn<random_text<true, true, false>>},
    {"randAlpha", "i", drawn<random_text<true, false, false>>},
    {"randNumeric", "i", drawn<random_text<false, true, false>>},
    {"randAscii", "i", drawn<random_text<true, true, true>>},
    {"randBytes", "i", drawn<random_base64>},
    {"randInt", "ii", random_integer},
    {"uuidv4", "", drawn<random_uuid>},
    {"shuffle", "s", drawn<shuffle>},
    {"bcrypt", "s", [](Run& run, Arguments in) { return bcrypt(run, in[0].text()); }},
    {"htpasswd", "ss", htpasswd},
    {"derivePassword", "issss", derive_password},
    {"encryptAES", "ss", encrypt},
    {"decryptAES", "ss", decrypt},
};

}  // namespace

std::span<const Function> random_functions() {
  return table;
}

}  // namespace drover::gotemplate
