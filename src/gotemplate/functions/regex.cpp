#include <re2/re2.h>

#include "base/text.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/literals.hpp"
#include "gotemplate/memo.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

using Groups = std::span<const re2::StringPiece>;

std::shared_ptr<const RE2> compile(Run& run, std::string_view pattern) {
  thread_local Memo<RE2> memo(64 << 10);
  run.spend(16);
  return memo.get(pattern, [&] {
    run.spend(1000);
    // Go also takes (?<name>...), which this RE2 does not.
    std::string spelled(pattern);
    static const RE2 named_group(R"(((?:^|[^\\])(?:\\\\)*\(\?)<(\w))");
    if (contains(pattern, "(?<")) RE2::GlobalReplace(&spelled, named_group, R"(\1P<\2)");
    auto regex = std::make_shared<const RE2>(spelled, RE2::Quiet);
    // Go may take these, so `regexMatch` must not answer false, as it does for an invalid expression.
    if (regex->error_code() == RE2::ErrorPatternTooLarge ||
        (regex->error_code() == RE2::ErrorBadCharRange && to_lower(regex->error_arg()).starts_with("\\p"))) {
      throw Error({}, "this regular expression is not supported: {}", regex->error());
    }
    return regex;
  });
}

std::shared_ptr<const RE2> require(Run& run, Datum pattern) {
  auto regex = compile(run, pattern.text());
  if (!regex->ok()) throw Error({}, "invalid regular expression: {}", regex->error());
  return regex;
}

/// Calls `found(start, end, groups)` for each match. An empty match right after another does not count.
template <class Found>
void each_match(Run& run, const RE2& regex, std::string_view text, int64_t most, bool with_groups, Found found) {
  if (text.empty()) text = "";
  std::vector<re2::StringPiece> groups(with_groups ? regex.NumberOfCapturingGroups() + 1 : 1);
  size_t previous_end = std::string_view::npos;
  for (size_t at = 0; at <= text.size() && most != 0;) {
    if (!regex.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(), static_cast<int>(groups.size()))) return;
    run.spend(8);
    const size_t start = groups[0].data() - text.data();
    const size_t end = start + groups[0].size();
    at = end > at ? end : at + (at < text.size() ? first_rune(text.substr(at)).size : 1);
    if (end == previous_end) continue;
    previous_end = end;
    found(start, end, groups);
    if (most > 0) --most;
  }
}

/// Go's `$1`, `${name}` and `$$`.
void expand(const RE2& regex, std::string_view rest, Groups groups, std::string& out) {
  for (size_t dollar = 0; (dollar = rest.find('$')) != std::string_view::npos;) {
    out += rest.substr(0, dollar);
    rest.remove_prefix(dollar + 1);
    const size_t start = rest.starts_with('{') ? 1 : 0;
    size_t end = start;
    while (end < rest.size() && (is_ascii_letter(rest[end]) || is_ascii_digit(rest[end]) || rest[end] == '_')) ++end;
    if (end == start || (start == 1 && !rest.substr(end).starts_with('}'))) {
      out += '$';
      if (rest.starts_with('$')) rest.remove_prefix(1);
      continue;
    }
    const std::string name(rest.substr(start, end - start));
    rest.remove_prefix(end + start);
    const auto named = regex.NamedCapturingGroups().find(name);
    const int64_t index = named != regex.NamedCapturingGroups().end() ? named->second
                          : name.size() > 1 && name[0] == '0'         ? -1
                                                                      : parse_integer(name, 10).value_or(-1);
    if (index >= 0 && index < std::ssize(groups)) Run::checked(out.append(groups[index].begin(), groups[index].end()));
  }
  out += rest;
}

template <bool Literal>
Datum replace_matches(Run& run, Arguments in) {
  const auto regex = require(run, in[0]);
  const std::string_view text = in[1].text();
  const bool expands = !Literal && contains(in[2].text(), "$");
  std::string out;
  size_t done = 0;
  each_match(run, *regex, text, -1, expands, [&](size_t start, size_t end, Groups groups) {
    Run::checked(out += text.substr(done, start - done));
    done = end;
    if (expands) return expand(*regex, in[2].text(), groups, out);
    out += in[2].text();
  });
  return run.string(out.append(text.substr(done)));
}

Datum find_all(Run& run, Datum pattern, std::string_view text, int64_t most) {
  std::vector<Datum> found;
  each_match(run, *require(run, pattern), text, most, false,
             [&](size_t start, size_t end, Groups) { found.push_back(Datum::view(text.substr(start, end - start))); });
  return found.empty() ? Datum::view(Arguments(), Type::Strings) : run.list(found, Type::Strings);
}

Datum find_first(Run& run, Arguments in) {
  const Datum found = find_all(run, in[0], in[1].text(), 1);
  return found.truth() ? found.items()[0] : Datum::view("");
}

Datum split_at_matches(Run& run, Arguments in) {
  const auto regex = require(run, in[0]);
  const std::string_view text = in[1].text();
  const int64_t most = in[2].integer();
  if (most == 0) return Datum::view(Arguments(), Type::Strings);
  if (text.empty() && in[0].truth()) return run.list(in.subspan(1, 1), Type::Strings);
  std::vector<Datum> parts;
  size_t done = 0;
  size_t last_start = 0;
  each_match(run, *regex, text, most, false, [&](size_t start, size_t end, Groups) {
    if (std::ssize(parts) + 1 == most) return;
    if (end != 0) parts.push_back(Datum::view(text.substr(done, start - done)));
    last_start = start;
    done = end;
  });
  if (last_start != text.size()) parts.push_back(Datum::view(text.substr(done)));
  return run.list(parts, Type::Strings);
}

Datum quote_meta(Run& run, Arguments in) {
  std::string out;
  for (const char& c : in[0].text()) {
    if (contains(R"(\.+*?()|[]{}^$)", {&c, 1})) out += '\\';
    out += c;
  }
  return run.string(out);
}

constexpr Function table[] = {
    {"regexMatch", "ss",
     [](Run& run, Arguments in) -> Datum {
       const auto regex = compile(run, in[0].text());
       return regex->ok() && RE2::PartialMatch(in[1].text(), *regex);
     }},
    {"mustRegexMatch", "ss",
     [](Run& run, Arguments in) -> Datum { return RE2::PartialMatch(in[1].text(), *require(run, in[0])); }},
    {"regexFind", "ss", find_first},
    {"regexFindAll", "ssi", [](Run& run, Arguments in) { return find_all(run, in[0], in[1].text(), in[2].integer()); }},
    {"regexReplaceAll", "sss", replace_matches<false>},
    {"regexReplaceAllLiteral", "sss", replace_matches<true>},
    {"regexSplit", "ssi", split_at_matches},
    {"regexQuoteMeta", "s", quote_meta},
};

}  // namespace

std::span<const Function> regex_functions() {
  return table;
}

}  // namespace drover::gotemplate
