#include "gotemplate/format.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"
#include "gotemplate/literals.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/time.hpp"
#include "gotemplate/unicode.hpp"
#include "value/yaml_scalar.hpp"

namespace drover::gotemplate {
namespace {

constexpr int widest = 1'000'000;

struct Verb {
  char32_t letter = 'v';
  bool plus = false;
  bool minus = false;
  bool sharp = false;
  bool space = false;
  bool zero = false;
  int width = -1;
  int precision = -1;

  bool among(std::u32string_view letters) const { return letters.find(letter) != std::u32string_view::npos; }
  bool go_syntax() const { return letter == 'v' && sharp; }
};

std::string in_case(std::string text, bool upper) {
  for (char& c : text) {
    if (upper && is_ascii_letter(c)) c &= ~0x20;
  }
  return text;
}

/// Prints values by one verb.
class Printer {
 public:
  Printer(Run& run, std::string& out, const Verb& verb) : run_(run), out_(out), verb_(verb) {}

  void print(Datum value, size_t depth = 0) {
    run_.visit(depth);
    Run::checked(out_);
    if (verb_.letter == 'T') return print_text(value.type_name());
    if (value.is_nil() && depth > 0) {
      out_ += verb_.go_syntax() ? "interface {}(nil)" : "<nil>";
    } else if (!print_as_string(value) && !print_plain(value, depth)) {
      out_ += "%!";
      append_rune(out_, verb_.letter);
      out_ += value.is_nil() ? "(" : fmt::format("({}=", value.type_name());
      Verb plain = verb_;
      plain.letter = 'v';
      plain.sharp = false;
      Printer(run_, out_, plain).print(value, depth);
      out_ += ')';
    }
  }

 private:
  bool print_as_string(Datum value) {
    if (!verb_.among(U"vsqxX")) return false;
    const Class* type = value.is_struct() ? value.named_type() : nullptr;
    const Function* stringer = type == nullptr || type->string_needs_address ? nullptr : type->method("String");
    if (stringer != nullptr) value = stringer->call(run_, {&value, 1});
    if (value.type() == Type::Month) value = Datum::view(month_name(static_cast<int>(value.integer())));
    if (value.type() == Type::Weekday) value = Datum::view(weekday_name(static_cast<int>(value.integer())));
    if (!value.is_string() && (value.type() != Type::Bytes || verb_.letter == 'v')) return false;
    if (verb_.among(U"xX")) {
      print_hex(value.text().substr(0, verb_.precision));
    } else if (verb_.letter == 'q' || verb_.go_syntax()) {
      print_quoted(truncate(value.text()));
    } else {
      print_text(value.text());
    }
    return true;
  }

  bool print_plain(Datum value, size_t depth) {
    if (value.is_integer()) return print_integer(value.integer());
    if (value.is_float()) return print_float(value);
    if (value.is_nil() || value.is_bool()) {
      if (!verb_.among(value.is_nil() ? U"v" : U"vt")) return false;
      pad(value.is_nil() ? "<nil>" : value.boolean() ? "true" : "false");
      return true;
    }
    if (value.is_string()) return false;
    print_members(value, depth + 1);
    return true;
  }

  void print_members(Datum value, size_t depth) {
    const bool syntax = verb_.go_syntax();
    if (depth == 1 && value.type_name().starts_with('*')) out_ += '&';
    out_ += syntax ? value.type_name() : value.is_map() ? "map" : "";
    const bool braces = syntax || value.is_struct();
    out_ += braces ? '{' : '[';
    size_t count = 0;
    const auto next = [&] { out_ += count++ == 0 ? "" : syntax ? ", " : " "; };
    if (value.is_map()) {
      for (const auto& [key, member] : value.dict().members()) {
        next();
        print(Datum::view(key), depth);
        out_ += ':';
        print(member, depth);
      }
    } else if (value.is_struct()) {
      for (const Field& field : value.named_type()->fields) {
        next();
        if (verb_.letter == 'v' && (verb_.plus || syntax)) out_.append(field.name) += ':';
        print(value.dict().get(field.name), depth);
      }
    } else if (value.type() == Type::Bytes && verb_.letter == 'v' && verb_.width < 0) {
      // Printing `$` by mistake prints every file of a chart, and real charts do.
      run_.spend(value.text().size());
      for (const unsigned char byte : value.text()) {
        next();
        out_ += fmt::format_int(byte).c_str();
      }
    } else {
      for (size_t i = 0; i < (value.is_list() ? value.items().size() : value.text().size()); ++i) {
        next();
        print(value.is_list() ? value.items()[i] : Datum::integer(static_cast<uint8_t>(value.text()[i]), Type::Uint8),
              depth);
      }
    }
    out_ += braces ? '}' : ']';
  }

  void pad(std::string_view text, bool zeros_allowed = true) {
    const size_t length = verb_.width > 0 ? to_runes(text).size() : 0;
    const size_t gap = std::max<size_t>(std::max(verb_.width, 0), length) - length;
    if (!verb_.minus) out_.append(gap, verb_.zero && zeros_allowed ? '0' : ' ');
    out_ += text;
    if (verb_.minus) out_.append(gap, ' ');
  }

  std::string_view truncate(std::string_view text) const {
    if (verb_.precision < 0) return text;
    size_t end = 0;
    for (int left = verb_.precision; left > 0 && end < text.size(); --left) end += first_rune(text.substr(end)).size;
    return text.substr(0, end);
  }

  void print_text(std::string_view text) { pad(truncate(text)); }

  void print_quoted(std::string_view text) {
    const auto needs_escape = [](unsigned char c) { return (c < ' ' && c != '\t') || c == '`' || c == 0x7F; };
    if (verb_.sharp && verb_.letter == 'q' && std::ranges::none_of(text, needs_escape))
      return pad(fmt::format("`{}`", text));
    std::string quoted;
    append_quoted(quoted, text, '"', verb_.plus);
    pad(quoted);
  }

  void print_hex(std::string_view bytes) {
    std::string hex;
    for (const char& byte : bytes) {
      if (verb_.space && !hex.empty()) hex += ' ';
      if (verb_.sharp && (verb_.space || hex.empty())) hex += "0x";
      hex += to_hex({&byte, 1});
    }
    pad(in_case(hex, verb_.letter == 'X'));
  }

  std::string sign(bool negative) const {
    return negative ? "-" : verb_.plus && verb_.letter != 'v' ? "+" : verb_.space ? " " : "";
  }

  bool print_integer(int64_t number) {
    if (verb_.letter == 'U' && verb_.sharp) throw Error({}, "%#U is not supported");
    if (verb_.among(U"cqU")) {
      const char32_t code = number < 0 || number > 0x10FFFF ? replacement_rune : static_cast<char32_t>(number);
      std::string text;
      if (verb_.letter == 'q') append_quoted(text, from_runes({&code, 1}), '\'', verb_.plus);
      if (verb_.letter == 'c') append_rune(text, code);
      pad(verb_.letter == 'U' ? fmt::format("U+{:04X}", number) : text);
      return true;
    }
    if (!verb_.among(U"vdboOxX")) return false;
    const int base = verb_.letter == 'b' ? 2 : verb_.among(U"oO") ? 8 : verb_.among(U"xX") ? 16 : 10;
    std::array<char, 65> buffer{};
    std::to_chars(buffer.begin(), buffer.end(), number < 0 ? 0 - static_cast<uint64_t>(number) : number, base);
    std::string digits = verb_.precision == 0 && number == 0 ? "" : buffer.data();
    const std::string prefix = sign(number < 0);
    const bool fills = verb_.precision < 0 && verb_.zero && !verb_.minus;
    const int least = fills ? verb_.width - static_cast<int>(prefix.size()) : verb_.precision;
    if (std::cmp_less(digits.size(), least)) digits.insert(0, least - digits.size(), '0');
    if (verb_.sharp) digits.insert(0, base == 2 ? "0b" : base == 16 ? "0x" : base == 8 && digits[0] != '0' ? "0" : "");
    if (verb_.letter == 'O') digits.insert(0, "0o");
    pad(prefix + in_case(digits, verb_.letter == 'X'), false);
    return true;
  }

  bool print_float(Datum value) {
    if (verb_.among(U"bxX")) throw Error({}, "binary and hexadecimal forms of a float64 are not supported");
    if (!verb_.among(U"veEfFgG")) return false;
    if (verb_.sharp && verb_.letter != 'v') throw Error({}, "the # flag for a float64 is not supported");
    const double size = std::abs(value.real());
    if (!std::isfinite(size)) {
      pad(std::isnan(size) ? "NaN" : value.real() < 0 ? "-Inf" : "+Inf", false);
      return true;
    }
    const int precision = verb_.precision < 0 ? 6 : verb_.precision;
    std::string digits = verb_.among(U"eE")    ? fmt::format("{:.{}e}", size, precision)
                         : verb_.among(U"fF")  ? fmt::format("{:.{}f}", size, precision)
                         : verb_.precision < 0 ? format_float(size)
                                               : fmt::format("{:.{}g}", size, precision);
    if (verb_.letter == 'v') run_.printed(value);
    const std::string prefix = sign(std::signbit(value.real()));
    if (verb_.zero && !verb_.minus && std::cmp_less(prefix.size() + digits.size(), verb_.width)) {
      digits.insert(0, verb_.width - prefix.size() - digits.size(), '0');
    }
    pad(prefix + in_case(digits, verb_.among(U"EG")));
    return true;
  }

  Run& run_;
  std::string& out_;
  const Verb& verb_;
};

/// Reads a format string, and complains in the output as Go does.
class Formatter {
 public:
  Formatter(Run& run, std::string_view format, Arguments arguments) : run_(run), rest_(format), arguments_(arguments) {}

  std::string format() {
    while (true) {
      const size_t percent = std::min(rest_.find('%'), rest_.size());
      out_ += rest_.substr(0, percent);
      rest_.remove_prefix(percent);
      if (!take('%')) break;
      if (rest_.starts_with('s') && next_ < arguments_.size() && arguments_[next_].is_string()) {
        rest_.remove_prefix(1);
        Run::checked(out_ += arguments_[next_++].text());
      } else {
        print_verb();
      }
    }
    if (!reordered_ && next_ < arguments_.size()) {
      out_ += "%!(EXTRA ";
      for (const Datum& extra : arguments_.subspan(next_)) {
        if (!extra.is_nil()) out_.append(extra.type_name()) += '=';
        append_value(run_, out_, extra);
        out_ += &extra == &arguments_.back() ? ")" : ", ";
      }
    }
    return std::move(out_);
  }

 private:
  bool take(char c) {
    const bool found = rest_.starts_with(c);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  int take_number() {
    int number = -1;
    for (; !rest_.empty() && is_ascii_digit(rest_[0]); rest_.remove_prefix(1)) {
      number = std::max(number, 0) * 10 + (rest_[0] - '0');
      if (number > widest) throw Error({}, "a width or precision is above {}", widest);
    }
    return number;
  }

  void take_index() {
    if (!take('[')) return;
    reordered_ = true;
    const size_t end = rest_.find(']');
    const int64_t index = end == std::string_view::npos ? 0 : parse_integer(rest_.substr(0, end), 10).value_or(0);
    rest_.remove_prefix(end + 1);
    if (index < 1 || std::cmp_greater(index, arguments_.size())) {
      bad_index_ = true;
    } else {
      next_ = index - 1;
    }
  }

  std::optional<int> take_star_argument() {
    if (next_ == arguments_.size()) return std::nullopt;
    const Datum argument = arguments_[next_++];
    if (!argument.is_integer() || argument.integer() > widest || argument.integer() < -widest) return std::nullopt;
    return static_cast<int>(argument.integer());
  }

  Verb take_options() {
    Verb verb;
    for (size_t flag = 0; !rest_.empty() && (flag = std::string_view("+-# 0").find(rest_[0])) < 5;
         rest_.remove_prefix(1)) {
      *std::array{&verb.plus, &verb.minus, &verb.sharp, &verb.space, &verb.zero}.at(flag) = true;
    }
    take_index();
    if (!take('*')) {
      verb.width = take_number();
    } else if (const auto width = take_star_argument()) {
      verb.width = std::abs(*width);
      verb.minus |= *width < 0;
    } else {
      out_ += "%!(BADWIDTH)";
    }
    if (rest_.size() > 1 && take('.')) {
      take_index();
      verb.precision = take('*') ? take_star_argument().value_or(-1) : std::max(take_number(), 0);
      if (verb.precision < 0) out_ += "%!(BADPREC)";
    }
    take_index();
    return verb;
  }

  void print_verb() {
    bad_index_ = false;
    Verb verb = take_options();
    if (rest_.empty()) {
      out_ += "%!(NOVERB)";
      return;
    }
    const Rune letter = first_rune(rest_);
    rest_.remove_prefix(letter.size);
    verb.letter = letter.code;
    if (verb.letter == '%') {
      out_ += '%';
    } else if (bad_index_ || next_ == arguments_.size()) {
      out_ += fmt::format("%!{}({})", from_runes({&verb.letter, 1}), bad_index_ ? "BADINDEX" : "MISSING");
    } else {
      Printer(run_, out_, verb).print(arguments_[next_++]);
    }
  }

  Run& run_;
  std::string_view rest_;
  Arguments arguments_;
  std::string out_;
  size_t next_ = 0;
  bool reordered_ = false;
  bool bad_index_ = false;
};

}  // namespace

void append_value(Run& run, std::string& out, Datum value) {
  Printer(run, out, {}).print(value);
}

std::string_view to_text(Run& run, Datum value) {
  if (value.is_string() || value.type() == Type::Bytes) return value.text();
  std::string text;
  append_value(run, text, value);
  return run.string(text).text();
}

std::string sprint(Run& run, Arguments arguments) {
  std::string text;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i > 0 && !arguments[i].is_string() && !arguments[i - 1].is_string()) text += ' ';
    append_value(run, text, arguments[i]);
  }
  return text;
}

std::string sprintf(Run& run, std::string_view format, Arguments arguments) {
  return Formatter(run, format, arguments).format();
}

}  // namespace drover::gotemplate
