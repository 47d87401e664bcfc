#pragma once

#include <string>
#include <string_view>

// Go's unicode and utf8 packages.
namespace drover::gotemplate {

constexpr char32_t replacement_rune = 0xFFFD;

struct Rune {
  char32_t code;
  size_t size;

  bool malformed() const { return code == replacement_rune && size == 1; }
};

Rune first_wide_rune(std::string_view text);
/// The text must not be empty.
inline Rune first_rune(std::string_view text) {
  return (text[0] & 0x80) == 0 ? Rune{static_cast<char32_t>(text[0]), 1} : first_wide_rune(text);
}
Rune last_rune(std::string_view text);
void append_rune(std::string& text, char32_t code);
std::u32string to_runes(std::string_view text);
std::string from_runes(std::u32string_view runes);

inline bool is_ascii_digit(char c) {
  return c >= '0' && c <= '9';
}
inline bool is_ascii_letter(char c) {
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

bool is_letter(char32_t code);
bool is_digit(char32_t code);
bool is_number(char32_t code);
bool is_upper(char32_t code);
bool is_lower(char32_t code);
bool is_space(char32_t code);
bool is_punctuation(char32_t code);
bool is_printable(char32_t code);
char32_t upper_case(char32_t code);
char32_t lower_case(char32_t code);
char32_t title_case(char32_t code);

template <class Predicate>
std::string_view trim_runes(std::string_view text, Predicate unwanted) {
  while (!text.empty() && unwanted(first_rune(text).code)) text.remove_prefix(first_rune(text).size);
  while (!text.empty() && unwanted(last_rune(text).code)) text.remove_suffix(last_rune(text).size);
  return text;
}

inline std::string_view trim_space(std::string_view text) {
  return trim_runes(text, is_space);
}

}  // namespace drover::gotemplate
