// CEL's functions on strings, whose indexes count code points, and Kubernetes' on regular expressions.
#include <algorithm>

#include <re2/re2.h>

#include "base/text.hpp"
#include "fleet/placement/cel/runtime.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::fleet::placement::cel {
namespace {

using gotemplate::first_rune;
using gotemplate::from_runes;
using gotemplate::to_runes;

size_t place_in(const std::u32string& runes, const Value& index) {
  if (static_cast<size_t>(index.integer()) > runes.size()) throw Fault("an index is outside its string");
  return static_cast<size_t>(index.integer());
}

/// The argument at `index` as a limit. There is none if it is absent or negative.
size_t limit_of(const Call& in, size_t index) {
  return index < in.arguments.size() && in[index].integer() >= 0 ? static_cast<size_t>(in[index].integer()) : SIZE_MAX;
}

Value length(const Call& in) {
  return to_runes(in[0].text()).size();
}

Value char_at(const Call& in) {
  const std::u32string runes = to_runes(in[0].text());
  return from_runes(runes.substr(place_in(runes, in[1]), 1));
}

Value substring(const Call& in) {
  const std::u32string runes = to_runes(in[0].text());
  const size_t begin = place_in(runes, in[1]);
  const size_t end = in.arguments.size() > 2 ? place_in(runes, in[2]) : runes.size();
  if (begin > end) throw Fault("a substring ends before it starts");
  return from_runes(runes.substr(begin, end - begin));
}

template <bool Last>
Value index_of(const Call& in) {
  const std::u32string runes = to_runes(in[0].text());
  const std::u32string part = to_runes(in[1].text());
  size_t from = Last ? runes.size() : 0;
  if (in.arguments.size() > 2) {
    from = place_in(runes, std::min(in[2].integer(), std::ssize(runes)));
    if (from == runes.size() && !part.empty()) return -1;
  }
  return static_cast<int64_t>(Last ? runes.rfind(part, from) : runes.find(part, from));
}

Value upper_ascii(const Call& in) {
  std::string text = in[0].string();
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

Value reverse(const Call& in) {
  std::u32string runes = to_runes(in[0].text());
  std::ranges::reverse(runes);
  return from_runes(runes);
}

/// At most `limit` pieces. An empty separator splits between characters.
std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separator, size_t limit) {
  std::vector<std::string_view> pieces;
  if (limit == 0 || (text.empty() && separator.empty())) return pieces;
  while (pieces.size() + 1 < limit) {
    const size_t end = separator.empty() ? first_rune(text).size : text.find(separator);
    if (end >= text.size()) break;
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  pieces.push_back(text);
  return pieces;
}

Value joined(std::span<const std::string_view> pieces, std::string_view separator, Budget& budget) {
  budget.spend(pieces.size() * separator.size() / Budget::bytes_per_step);
  std::string text;
  for (const std::string_view& piece : pieces) text.append(&piece == pieces.data() ? "" : separator).append(piece);
  return text;
}

Value split_text(const Call& in) {
  return to_list(pieces_of(in[0].text(), in[1].text(), limit_of(in, 2)));
}

Value replace(const Call& in) {
  const size_t limit = limit_of(in, 3);
  if (limit == 0) return in[0];
  const bool everywhere = in[1].text().empty();
  auto pieces = pieces_of(in[0].text(), in[1].text(), everywhere || limit == SIZE_MAX ? limit : limit + 1);
  // The empty string is also found at both ends.
  if (everywhere) pieces.emplace(pieces.begin());
  if (everywhere && pieces.size() <= limit) pieces.emplace_back();
  return joined(pieces, in[2].text(), in.budget);
}

Value join(const Call& in) {
  std::vector<std::string_view> pieces;
  for (const Value& item : in[0].items()) {
    if (!item.is_string()) throw Fault("only strings can be joined");
    pieces.push_back(item.text());
  }
  return joined(pieces, in.arguments.size() > 1 ? in[1].text() : "", in.budget);
}

Value matches(const Call& in) {
  return RE2::PartialMatch(in[0].text(), *in.pattern);
}

std::vector<std::string_view> find_matches(const Call& in, size_t limit) {
  const std::string_view text = in[0].text();
  std::vector<std::string_view> found;
  re2::StringPiece match;
  for (size_t at = 0; found.size() < limit && at <= text.size();) {
    in.budget.spend(1 + (text.size() - at) / Budget::bytes_per_step);
    if (!in.pattern->Match(text, at, text.size(), RE2::UNANCHORED, &match, 1)) break;
    // As in Go, an empty match does not count where another has just ended.
    const bool abuts = !found.empty() && match.data() == found.back().data() + found.back().size();
    if (!match.empty() || !abuts) found.emplace_back(match.data(), match.size());
    at = match.data() + match.size() - text.data();
    if (match.empty()) at += at < text.size() ? first_rune(text.substr(at)).size : 1;
  }
  return found;
}

Value find(const Call& in) {
  const std::vector<std::string_view> found = find_matches(in, 1);
  return found.empty() ? "" : found.front();
}

Value find_all(const Call& in) {
  return to_list(find_matches(in, limit_of(in, 2)));
}

using enum Type;

constexpr auto table = std::to_array<Overload>({
    {"size", "s", Int, length},
    {".size", "s", Int, length},
    {".contains", "ss", Bool, [](const Call& in) -> Value { return contains(in[0].text(), in[1].text()); }},
    {".startsWith", "ss", Bool, [](const Call& in) -> Value { return in[0].text().starts_with(in[1].text()); }},
    {".endsWith", "ss", Bool, [](const Call& in) -> Value { return in[0].text().ends_with(in[1].text()); }},
    {".charAt", "si", String, char_at},
    {".substring", "si", String, substring},
    {".substring", "sii", String, substring},
    {".indexOf", "ss", Int, index_of<false>},
    {".indexOf", "ssi", Int, index_of<false>},
    {".lastIndexOf", "ss", Int, index_of<true>},
    {".lastIndexOf", "ssi", Int, index_of<true>},
    {".lowerAscii", "s", String, [](const Call& in) -> Value { return to_lower(in[0].text()); }},
    {".upperAscii", "s", String, upper_ascii},
    {".trim", "s", String, [](const Call& in) -> Value { return gotemplate::trim_space(in[0].text()); }},
    {".reverse", "s", String, reverse},
    {".split", "ss", List, split_text},
    {".split", "ssi", List, split_text},
    {".replace", "sss", String, replace},
    {".replace", "sssi", String, replace},
    {".join", "l", String, join},
    {".join", "ls", String, join},
    {"matches", "ss", Bool, matches},
    {".matches", "ss", Bool, matches},
    {".find", "ss", String, find},
    {".findAll", "ss", List, find_all},
    {".findAll", "ssi", List, find_all},
});

}  // namespace

std::span<const Overload> string_functions() {
  return table;
}

}  // namespace drover::fleet::placement::cel
