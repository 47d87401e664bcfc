#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"
#include "gotemplate/format.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

[[noreturn]] void incompatible(Datum left, Datum right) {
  throw Error({}, "incompatible types for comparison: {} and {}", left.type_name(), right.type_name());
}

bool equal(Run& run, Datum left, Datum right) {
  if (left.is_string() && right.is_string()) return left.text() == right.text();
  if (left.is_integer() && right.is_integer()) return left.integer() == right.integer();
  if (left.is_nil() || right.is_nil()) {
    const auto null = [](Datum value) {
      return value.is_nil() || (value.is_list() && value.items().data() == nullptr);
    };
    return null(left) && null(right);
  }
  if (left.type() != right.type()) incompatible(left, right);
  if (left.is_map() || left.is_list()) throw Error({}, "non-comparable type {}", left.type_name());
  return left.kind_name() == "ptr" ? &left.dict() == &right.dict() : deep_equal(run, left, right);
}

bool less(Datum left, Datum right) {
  if (left.is_integer() && right.is_integer()) return left.integer() < right.integer();
  if (left.is_float() && right.is_float()) return left.real() < right.real();
  if (left.is_string() && right.is_string()) return left.text() < right.text();
  incompatible(left, right);
}

Datum index(Run& /*run*/, Arguments in) {
  Datum item = in[0];
  if (item.is_nil()) throw Error({}, "index of nil");
  for (const Datum key : in.subspan(1)) {
    if (item.is_map()) {
      if (!key.is_string()) throw Error({}, "the key has type {}; should be string", key.type_name());
      const Datum* found = item.dict().find(key.text());
      item = found != nullptr ? *found : item.type() == Type::StringMap ? Datum::view("") : Datum::nil();
      continue;
    }
    if (!item.is_list() && !item.is_string() && item.type() != Type::Bytes) {
      throw Error({}, "can't index item of type {}", item.type_name());
    }
    if (!key.is_integer()) throw Error({}, "cannot index a list with type {}", key.type_name());
    const auto at = static_cast<size_t>(key.integer());
    if (at >= (item.is_list() ? item.items().size() : item.text().size())) {
      throw Error({}, "index out of range: {}", key.integer());
    }
    item = item.is_list() ? item.items()[at] : Datum::integer(static_cast<uint8_t>(item.text()[at]), Type::Uint8);
  }
  return item;
}

Datum length(Run& /*run*/, Arguments in) {
  const Datum value = in[0];
  if (value.is_map()) return Datum::integer(std::ssize(value.dict().members()));
  if (value.is_list()) return Datum::integer(std::ssize(value.items()));
  if (value.is_string() || value.type() == Type::Bytes) return Datum::integer(std::ssize(value.text()));
  throw Error({}, "len of type {}", value.type_name());
}

std::string escaper_input(Run& run, Arguments in) {
  std::vector<Datum> printable(in.begin(), in.end());
  std::ranges::replace_if(printable, &Datum::is_nil, Datum::view("<no value>"));
  return sprint(run, printable);
}

Datum escape_html(Run& run, Arguments in) {
  constexpr std::string_view special("\"'&<>\0", 6);
  constexpr std::array escapes{"&#34;", "&#39;", "&amp;", "&lt;", "&gt;", "\uFFFD"};
  std::string out;
  for (const char& c : escaper_input(run, in)) {
    const size_t found = special.find(c);
    out += found == std::string_view::npos ? std::string_view(&c, 1) : escapes.at(found);
  }
  return run.string(out);
}

Datum escape_javascript(Run& run, Arguments in) {
  std::string out;
  for (const char32_t code : to_runes(escaper_input(run, in))) {
    if (code == '\\' || code == '\'' || code == '"') out += '\\';
    if (code == '<' || code == '>' || code == '&' || code == '=' || (code != 0x7F && !is_printable(code))) {
      out += fmt::format("\\u{:04X}", static_cast<uint32_t>(code));
    } else {
      append_rune(out, code);
    }
  }
  return run.string(out);
}

Datum print_line(Run& run, Arguments in) {
  std::string text;
  for (const Datum& value : in) {
    if (&value != in.data()) text += ' ';
    append_value(run, text, value);
  }
  return run.string(text + '\n');
}

Datum coalesce(Run& /*run*/, Arguments in) {
  const auto found = std::ranges::find_if(in, &Datum::truth);
  return found == in.end() ? Datum() : *found;
}

Datum type_is_like(Run& /*run*/, Arguments in) {
  const std::string_view name = in[1].type_name();
  return name == in[0].text() || (name.starts_with('*') && name.substr(1) == in[0].text());
}

constexpr Function table[] = {
    {"and", "aa*"},
    {"or", "aa*"},
    {"not", "a", [](Run&, Arguments in) -> Datum { return !in[0].truth(); }},
    {"eq", "aaa*",
     [](Run& run, Arguments in) -> Datum {
       return std::ranges::any_of(in.subspan(1), [&](Datum other) { return equal(run, in[0], other); });
     }},
    {"ne", "aa", [](Run& run, Arguments in) -> Datum { return !equal(run, in[0], in[1]); }},
    {"lt", "aa", [](Run&, Arguments in) -> Datum { return less(in[0], in[1]); }},
    {"le", "aa", [](Run& run, Arguments in) -> Datum { return less(in[0], in[1]) || equal(run, in[0], in[1]); }},
    {"gt", "aa", [](Run& run, Arguments in) -> Datum { return !less(in[0], in[1]) && !equal(run, in[0], in[1]); }},
    {"ge", "aa", [](Run&, Arguments in) -> Datum { return !less(in[0], in[1]); }},
    {"index", "aa*", index},
    {"len", "a", length},
    {"call", "aa*", [](Run&, Arguments in) -> Datum { throw Error({}, "non-function of type {}", in[0].type_name()); }},
    {"print", "a*", [](Run& run, Arguments in) { return run.string(sprint(run, in)); }},
    {"printf", "sa*", [](Run& run, Arguments in) { return run.string(sprintf(run, in[0].text(), in.subspan(1))); }},
    {"println", "a*", print_line},
    {"html", "a*", escape_html},
    {"js", "a*", escape_javascript},
    {"urlquery", "a*", [](Run& run, Arguments in) { return run.string(escape_query(escaper_input(run, in))); }},

    {"default", "aa*", [](Run&, Arguments in) { return in.size() > 1 && in[1].truth() ? in[1] : in[0]; }},
    {"empty", "a", [](Run&, Arguments in) -> Datum { return !in[0].truth(); }},
    {"coalesce", "a*", coalesce},
    {"all", "a*", [](Run&, Arguments in) -> Datum { return std::ranges::all_of(in, &Datum::truth); }},
    {"any", "a*", [](Run&, Arguments in) -> Datum { return std::ranges::any_of(in, &Datum::truth); }},
    {"ternary", "aab", [](Run&, Arguments in) { return in[2].boolean() ? in[0] : in[1]; }},
    {"fail", "s", [](Run&, Arguments in) -> Datum { throw Error({}, "{}", trim(in[0].text())); }},
    {"typeOf", "a", [](Run&, Arguments in) { return Datum::view(in[0].type_name()); }},
    {"typeIs", "sa", [](Run&, Arguments in) -> Datum { return in[0].text() == in[1].type_name(); }},
    {"typeIsLike", "sa", type_is_like},
    {"kindOf", "a", [](Run&, Arguments in) { return Datum::view(in[0].kind_name()); }},
    {"kindIs", "sa", [](Run&, Arguments in) -> Datum { return in[0].text() == in[1].kind_name(); }},
    {"deepEqual", "aa", [](Run& run, Arguments in) -> Datum { return deep_equal(run, in[0], in[1]); }},
};

}  // namespace

std::span<const Function> builtin_functions() {
  return table;
}

bool deep_equal(Run& run, Datum left, Datum right, size_t depth) {
  if (left.is_nil() || right.is_nil()) return left.is_nil() && right.is_nil();
  if (left.type() != right.type() || left.named_type() != right.named_type()) return false;
  if (left.is_bool() || left.is_integer()) return left.integer() == right.integer();
  if (left.is_float()) return left.real() == right.real();
  if (left.is_string() || left.type() == Type::Bytes) {
    if (left.text().size() == right.text().size()) run.spend(left.text().size() / 64);
    return left.text() == right.text();
  }
  run.visit(depth);
  const auto same = [&](Datum one, Datum other) { return deep_equal(run, one, other, depth + 1); };
  if (left.is_list()) {
    run.spend(left.items().size());
    return (left.items().data() == nullptr) == (right.items().data() == nullptr) &&
           std::ranges::equal(left.items(), right.items(), same);
  }
  run.spend(left.dict().size());
  return &left.dict() == &right.dict() ||
         std::ranges::equal(left.dict().members(), right.dict().members(), [&](const Member& one, const Member& other) {
           return one.key == other.key && same(one.value, other.value);
         });
}

}  // namespace drover::gotemplate
