#include "gotemplate/unicode.hpp"

#include <algorithm>
#include <array>

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

namespace drover::gotemplate {
namespace {

bool is_in(char32_t code, uint32_t categories) {
  return uc_is_general_category_withtable(code, categories);
}

}  // namespace

Rune first_wide_rune(std::string_view text) {
  ucs4_t code = 0;
  const int size = u8_mbtoucr(&code, reinterpret_cast<const uint8_t*>(text.data()), text.size());
  return size < 0 ? Rune{replacement_rune, 1} : Rune{code, static_cast<size_t>(size)};
}

Rune last_rune(std::string_view text) {
  size_t size = 1;
  while (size < std::min<size_t>(4, text.size()) && (text[text.size() - size] & 0xC0) == 0x80) ++size;
  const Rune rune = first_rune(text.substr(text.size() - size));
  return rune.size == size ? rune : Rune{replacement_rune, 1};
}

void append_rune(std::string& text, char32_t code) {
  std::array<uint8_t, 4> bytes{};
  const int size = u8_uctomb(bytes.data(), code, bytes.size());
  if (size < 0) return append_rune(text, replacement_rune);
  text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

std::u32string to_runes(std::string_view text) {
  std::u32string runes;
  while (!text.empty()) {
    const Rune rune = first_rune(text);
    runes += rune.code;
    text.remove_prefix(rune.size);
  }
  return runes;
}

std::string from_runes(std::u32string_view runes) {
  std::string text;
  for (const char32_t code : runes) append_rune(text, code);
  return text;
}

bool is_letter(char32_t code) {
  return code < 0x80 ? is_ascii_letter(static_cast<char>(code)) : is_in(code, UC_CATEGORY_MASK_L);
}

bool is_digit(char32_t code) {
  return code < 0x80 ? is_ascii_digit(static_cast<char>(code)) : is_in(code, UC_CATEGORY_MASK_Nd);
}

bool is_number(char32_t code) {
  return is_in(code, UC_CATEGORY_MASK_N);
}

bool is_upper(char32_t code) {
  return is_in(code, UC_CATEGORY_MASK_Lu);
}

bool is_lower(char32_t code) {
  return is_in(code, UC_CATEGORY_MASK_Ll);
}

bool is_space(char32_t code) {
  return code < 0x80 ? code == ' ' || (code >= '\t' && code <= '\r') : code == 0x85 || is_in(code, UC_CATEGORY_MASK_Z);
}

bool is_punctuation(char32_t code) {
  return is_in(code, UC_CATEGORY_MASK_P);
}

bool is_printable(char32_t code) {
  return code == ' ' || is_in(code, UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_M | UC_CATEGORY_MASK_N | UC_CATEGORY_MASK_P |
                                        UC_CATEGORY_MASK_S);
}

char32_t upper_case(char32_t code) {
  return uc_toupper(code);
}

char32_t lower_case(char32_t code) {
  return uc_tolower(code);
}

char32_t title_case(char32_t code) {
  return uc_totitle(code);
}

}  // namespace drover::gotemplate
