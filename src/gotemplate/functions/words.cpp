// Letter case and word wrapping, with the habits of the libraries that Sprig takes them from.
#include <algorithm>

#include "gotemplate/functions/tables.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

/// Replaces each rune with `change(previous, rune)`. A space comes before the first.
template <class Change>
Datum map_runes(Run& run, Datum text, Change change) {
  std::u32string runes = to_runes(text.text());
  run.spend(runes.size() / 4);
  char32_t previous = ' ';
  for (char32_t& code : runes) code = change(std::exchange(previous, code), code);
  return run.string(from_runes(runes));
}

template <char32_t (*Change)(char32_t)>
Datum change_case(Run& run, Arguments in) {
  return map_runes(run, in[0], [](char32_t, char32_t code) { return Change(code); });
}

Datum title(Run& run, Arguments in) {
  return map_runes(run, in[0], [](char32_t previous, char32_t code) {
    const bool in_word =
        is_letter(previous) || is_digit(previous) || previous == '_' || (previous > 0x7F && !is_space(previous));
    return in_word ? code : title_case(code);
  });
}

Datum untitle(Run& run, Arguments in) {
  return map_runes(run, in[0],
                   [](char32_t previous, char32_t code) { return is_space(previous) ? lower_case(code) : code; });
}

Datum swap_case(Run& run, Arguments in) {
  return map_runes(run, in[0],
                   [](char32_t, char32_t code) { return is_lower(code) ? upper_case(code) : lower_case(code); });
}

/// These two read bytes as if they were runes.
template <bool InitialsOnly>
Datum drop_spaces(Run& run, Arguments in) {
  std::u32string kept;
  bool after_space = true;
  for (const unsigned char byte : in[0].text()) {
    if (!is_space(byte) && (after_space || !InitialsOnly)) kept += byte;
    after_space = is_space(byte);
  }
  return !InitialsOnly && kept.size() == in[0].text().size() ? in[0] : run.string(from_runes(kept));
}

std::string abbreviate(std::string_view text, int64_t offset, int64_t width) {
  const int64_t size = std::ssize(text);
  if (width < 4 || size <= width || (offset > 0 && width < 7)) return std::string(text);
  const int64_t room = width - 3;
  offset = std::min(offset, size - room);
  if (offset <= 4) return std::string(text.substr(0, room)) + "...";
  return "..." + abbreviate(text.substr(offset), 0, room);
}

Datum wrap(Run& run, std::string_view rest, int64_t columns, std::string_view line_break, bool break_words) {
  const auto width = static_cast<size_t>(std::max<int64_t>(columns, 1));
  std::string out;
  while (rest.size() > width) {
    if (rest[0] == ' ') {
      rest.remove_prefix(1);
      continue;
    }
    size_t end = rest.rfind(' ', width);
    if (end == std::string_view::npos) end = break_words ? width : rest.find(' ', width);
    if (end == std::string_view::npos) break;
    Run::checked(out.append(rest.substr(0, end)).append(line_break.empty() ? "\n" : line_break));
    rest.remove_prefix(rest[end] == ' ' ? end + 1 : end);
  }
  return run.string(out.append(rest));
}

bool is_connector(char32_t code) {
  return code == '-' || code == '_' || is_space(code);
}

Datum camel_case(Run& run, Arguments in) {
  const std::u32string runes = to_runes(in[0].text());
  const size_t first = std::ranges::find_if_not(runes, is_connector) - runes.begin();
  if (first == runes.size()) return run.string(from_runes(runes.empty() ? runes : runes + runes.back()));
  std::u32string out = runes.substr(0, first) + upper_case(runes[first]);
  bool in_capitals = is_upper(runes[first]);
  for (const char32_t code : runes.substr(first + 1)) {
    if (!is_connector(out.back())) {
      in_capitals = in_capitals && is_upper(code);
      out += in_capitals ? lower_case(code) : code;
    } else if (is_connector(code)) {
      out += code;
    } else {
      in_capitals = is_upper(code);
      out.back() = upper_case(code);
    }
  }
  return run.string(from_runes(out));
}

enum class WordKind : uint8_t { Number, Capital, Letters, Connector, Punctuation, Other, None };

struct Word {
  WordKind kind;
  std::u32string_view runes;
};

WordKind kind_of(char32_t code) {
  const bool ideograph =
      (code >= 0x3400 && code <= 0x4D85) || (code >= 0x4E00 && code <= 0x9FCC) || (code >= 0x20000 && code <= 0x2B81D);
  if (is_connector(code)) return WordKind::Connector;
  if (is_punctuation(code)) return WordKind::Punctuation;
  if (is_upper(code)) return WordKind::Capital;
  if (is_letter(code) && !ideograph) return WordKind::Letters;
  return is_number(code) ? WordKind::Number : WordKind::Other;
}

/// "HTTPServer2" is "HTTP", "Server" and "2".
std::vector<Word> split_words(std::u32string_view rest) {
  std::vector<Word> words;
  while (!rest.empty()) {
    const auto kind_at = [&](size_t index) { return index < rest.size() ? kind_of(rest[index]) : WordKind::None; };
    const WordKind kind = kind_at(0);
    const WordKind tail = kind == WordKind::Capital && kind_at(1) == WordKind::Letters ? WordKind::Letters : kind;
    size_t end = 1;
    while (kind_at(end) == tail || (tail == WordKind::Punctuation && end < rest.size() && is_punctuation(rest[end])))
      ++end;
    if (tail == WordKind::Capital && kind_at(end) == WordKind::Letters) --end;
    words.push_back({kind, rest.substr(0, end)});
    rest.remove_prefix(end);
  }
  return words;
}

template <char32_t Joint>
Datum connect_words(Run& run, Arguments in) {
  using enum WordKind;
  const std::u32string runes = to_runes(in[0].text());
  const std::vector<Word> words = split_words(runes);
  const auto kind_at = [&](size_t index) { return index < words.size() ? words[index].kind : None; };
  std::u32string out;
  bool in_number = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const WordKind kind = words[i].kind;
    const WordKind before = i == 0 ? Connector : words[i - 1].kind;
    const bool parted = before == Connector || before == Punctuation || kind == Connector || kind == Punctuation;
    // A number joins the word before it, unless small letters follow: "http2_server", but "http_2xx".
    const bool continues = in_number && (kind == Letters || kind == Number);
    const bool suffix = !in_number && !parted && kind == Number && kind_at(i + 1) != Letters;
    if (!parted && !continues && !suffix) out += Joint;
    in_number = continues || (kind == Number && !suffix);
    for (const char32_t code : words[i].runes) out += kind == Connector ? Joint : lower_case(code);
  }
  return run.string(from_runes(out));
}

constexpr Function table[] = {
    {"upper", "s", change_case<upper_case>},
    {"lower", "s", change_case<lower_case>},
    {"title", "s", title},
    {"untitle", "s", untitle},
    {"swapcase", "s", swap_case},
    {"camelcase", "s", camel_case},
    {"snakecase", "s", connect_words<'_'>},
    {"kebabcase", "s", connect_words<'-'>},
    {"nospace", "s", drop_spaces<false>},
    {"initials", "s", drop_spaces<true>},
    {"abbrev", "is", [](Run& run, Arguments in) { return run.string(abbreviate(in[1].text(), 0, in[0].integer())); }},
    {"abbrevboth", "iis",
     [](Run& run, Arguments in) { return run.string(abbreviate(in[2].text(), in[0].integer(), in[1].integer())); }},
    {"wrap", "is", [](Run& run, Arguments in) { return wrap(run, in[1].text(), in[0].integer(), "", false); }},
    {"wrapWith", "iss",
     [](Run& run, Arguments in) { return wrap(run, in[2].text(), in[0].integer(), in[1].text(), true); }},
};

}  // namespace

std::span<const Function> word_functions() {
  return table;
}

}  // namespace drover::gotemplate
