#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/format.h>

#include "base/text.hpp"
#include "gotemplate/format.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/literals.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

/// Takes linear time, which string_view::find does not.
size_t find_text(std::string_view text, std::string_view part) {
  if (part.size() < 16 || part.size() > text.size()) return text.find(part);
  const auto* found = static_cast<const char*>(memmem(text.data(), text.size(), part.data(), part.size()));
  return found == nullptr ? std::string_view::npos : found - text.data();
}

size_t count_argument(Datum count) {
  if (count.integer() < 0) throw Error({}, "negative count");
  return std::min<size_t>(count.integer(), max_text_size + 1);
}

Datum repeat(Run& run, Arguments in) {
  const std::string_view text = in[1].text();
  const std::span<char> out = run.new_text(count_argument(in[0]) * text.size());
  for (size_t at = 0; at < out.size(); at += text.size()) text.copy(&out[at], text.size());
  return Datum::view(std::string_view(out.data(), out.size()));
}

template <bool NewLine>
Datum indent(Run& run, Arguments in) {
  const size_t width = count_argument(in[0]);
  std::string_view rest = in[1].text();
  const std::span<char> out = run.new_text(NewLine + rest.size() + width * (std::ranges::count(rest, '\n') + 1));
  char* next = std::fill_n(out.data(), NewLine ? 1 : 0, '\n');
  for (size_t end = 0; end != std::string_view::npos;) {
    end = rest.find('\n');
    const std::string_view line = rest.substr(0, end == std::string_view::npos ? end : end + 1);
    next = std::ranges::copy(line, std::fill_n(next, width, ' ')).out;
    rest.remove_prefix(line.size());
  }
  return Datum::view(std::string_view(out.data(), out.size()));
}

Datum replace(Run& run, Arguments in) {
  const std::string_view from = in[0].text();
  const std::string_view to = in[1].text();
  std::string_view rest = in[2].text();
  if (find_text(rest, from) == std::string_view::npos) return in[2];
  std::string out(from.empty() ? to : "");
  while (!rest.empty()) {
    const size_t found = from.empty() ? first_rune(rest).size : find_text(rest, from);
    if (found == std::string_view::npos) break;
    Run::checked(out.append(rest.substr(0, found)).append(to));
    rest.remove_prefix(found + from.size());
  }
  return run.string(out.append(rest));
}

Datum truncate(Run& /*run*/, Arguments in) {
  const int64_t count = in[0].integer();
  const std::string_view text = in[1].text();
  return Datum::view(count < 0 ? text.substr(std::max<int64_t>(std::ssize(text) + count, 0)) : text.substr(0, count));
}

Datum substring(Run& /*run*/, Arguments in) {
  const int64_t size = std::ssize(in[2].text());
  const int64_t start = std::max<int64_t>(in[0].integer(), 0);
  int64_t end = in[1].integer();
  if (in[0].integer() >= 0 && (end < 0 || end > size)) end = size;
  if (start > end || end > size) throw Error({}, "slice bounds out of range [{}:{}] with length {}", start, end, size);
  return Datum::view(in[2].text().substr(start, end - start));
}

Datum trim_all(Run& run, Arguments in) {
  const std::u32string unwanted = to_runes(in[0].text());
  run.spend(unwanted.size() * in[1].text().size() / 1024);
  return Datum::view(
      trim_runes(in[1].text(), [&](char32_t code) { return unwanted.find(code) != std::u32string::npos; }));
}

Datum trim_prefix(Run& /*run*/, Arguments in) {
  return in[1].text().starts_with(in[0].text()) ? Datum::view(in[1].text().substr(in[0].text().size())) : in[1];
}

Datum trim_suffix(Run& /*run*/, Arguments in) {
  const std::string_view text = in[1].text();
  return text.ends_with(in[0].text()) ? Datum::view(text.substr(0, text.size() - in[0].text().size())) : in[1];
}

/// Writes each item that is not nil, with the separator between them.
template <class Write>
Datum join_with(Run& run, Arguments items, std::string_view separator, Write write) {
  std::string out;
  bool first = true;
  for (const Datum item : items) {
    if (item.is_nil()) continue;
    if (!std::exchange(first, false)) out += separator;
    write(out, item);
    Run::checked(out);
  }
  return run.string(out);
}

Datum quote(Run& run, Arguments in) {
  return join_with(run, in, " ", [&](std::string& out, Datum item) { append_quoted(out, to_text(run, item)); });
}

Datum single_quote(Run& run, Arguments in) {
  return join_with(run, in, " ", [&](std::string& out, Datum item) {
    append_value(run, out += '\'', item);
    out += '\'';
  });
}

Datum concatenate(Run& run, Arguments in) {
  return join_with(run, in, " ", [&](std::string& out, Datum item) { append_value(run, out, item); });
}

Arguments items_or_itself(const Datum& value) {
  return value.is_list() ? value.items() : Arguments(&value, 1);
}

Datum join(Run& run, Arguments in) {
  run.spend(items_or_itself(in[1]).size());
  return join_with(run, items_or_itself(in[1]), in[0].text(),
                   [&](std::string& out, Datum item) { out += to_text(run, item); });
}

Datum to_strings(Run& run, Arguments in) {
  if (in[0].type() == Type::Strings) return in[0];
  std::vector<Datum> texts;
  for (const Datum item : items_or_itself(in[0])) {
    if (!item.is_nil()) texts.push_back(Datum::view(to_text(run, item)));
  }
  return run.list(texts, Type::Strings);
}

/// As in Sprig, a []string is sorted in place.
Datum sort_alphabetically(Run& run, Arguments in) {
  const Datum texts = to_strings(run, in[0].is_nil() ? std::array{Datum::view("<nil>")} : std::array{in[0]});
  const std::span items(const_cast<Datum*>(texts.items().data()), texts.items().size());
  for (const Datum item : items) run.spend(1 + item.text().size() / 32);
  std::ranges::sort(items, {}, &Datum::text);
  return texts;
}

Datum numbered(Run& run, Datum parts) {
  Dict* dict = run.new_dict();
  for (const Datum part : parts.items()) dict->set(run.string(fmt::format("_{}", dict->size())).text(), part);
  return {dict, Type::StringMap};
}

constexpr Function table[] = {
    {"hello", "", [](Run&, Arguments) { return Datum::view("Hello!"); }},
    {"toString", "a", [](Run& run, Arguments in) { return Datum::view(to_text(run, in[0])); }},
    {"toStrings", "a", to_strings},
    {"sortAlpha", "a", sort_alphabetically},
    {"trim", "s", [](Run&, Arguments in) { return Datum::view(trim_space(in[0].text())); }},
    {"trimAll", "ss", trim_all},
    {"trimall", "ss", trim_all},
    {"trimPrefix", "ss", trim_prefix},
    {"trimSuffix", "ss", trim_suffix},
    {"trunc", "is", truncate},
    {"substr", "iis", substring},
    {"repeat", "is", repeat},
    {"indent", "is", indent<false>},
    {"nindent", "is", indent<true>},
    {"replace", "sss", replace},
    {"contains", "ss",
     [](Run&, Arguments in) -> Datum { return find_text(in[1].text(), in[0].text()) != std::string_view::npos; }},
    {"hasPrefix", "ss", [](Run&, Arguments in) -> Datum { return in[1].text().starts_with(in[0].text()); }},
    {"hasSuffix", "ss", [](Run&, Arguments in) -> Datum { return in[1].text().ends_with(in[0].text()); }},
    {"quote", "a*", quote},
    {"squote", "a*", single_quote},
    {"cat", "a*", concatenate},
    {"join", "sa", join},
    {"plural", "ssi", [](Run&, Arguments in) { return in[2].integer() == 1 ? in[0] : in[1]; }},
    {"splitList", "ss", [](Run& run, Arguments in) { return split_text(run, in[1].text(), in[0].text()); }},
    {"split", "ss", [](Run& run, Arguments in) { return numbered(run, split_text(run, in[1].text(), in[0].text())); }},
    {"splitn", "sis",
     [](Run& run, Arguments in) {
       return numbered(run, split_text(run, in[2].text(), in[0].text(), in[1].integer()));
     }},
};

}  // namespace

std::span<const Function> string_functions() {
  return table;
}

Datum split_text(Run& run, std::string_view text, std::string_view separator, int64_t most) {
  std::vector<Datum> parts;
  while (std::ssize(parts) != most && parts.size() <= max_list_size && !(text.empty() && separator.empty())) {
    const size_t end = std::ssize(parts) + 1 == most ? std::string_view::npos
                       : separator.empty()           ? first_rune(text).size
                                                     : find_text(text, separator);
    parts.push_back(Datum::view(text.substr(0, end)));
    if (end == std::string_view::npos) break;
    text.remove_prefix(end + separator.size());
  }
  return run.list(parts, Type::Strings);
}

}  // namespace drover::gotemplate
