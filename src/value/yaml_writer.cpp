// Charts hash what `toYaml` prints, so every choice here is that of Go's emitter, down to the column.
#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include <fmt/format.h>
#include <unictype.h>
#include <unistr.h>

#include "base/text.hpp"
#include "value/yaml.hpp"
#include "value/yaml_scalar.hpp"

namespace drover {
namespace {

enum class Quoting : uint8_t { Plain, Single, Double, Literal };

struct Character {
  ucs4_t code = 0;
  size_t size = 0;

  /// The text must be valid UTF-8. Past its end there is a NUL.
  Character(std::string_view text, size_t at) {
    if (at >= text.size()) return;
    code = static_cast<unsigned char>(text[at]);
    size = code < 0x80 ? 1 : u8_mbtouc(&code, reinterpret_cast<const uint8_t*>(&text[at]), text.size() - at);
  }

  bool is_break() const { return code == '\n' || code == '\r' || code == 0x85 || code == 0x2028 || code == 0x2029; }
  bool is_blank() const { return code == ' ' || code == '\t' || code == 0 || is_break(); }
  bool is_printable() const {
    return code < 0xA0 ? code == '\n' || (code >= ' ' && code < 0x7F) : code <= 0xFFFD && code != 0xFEFF;
  }
};

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/// Runs of digits compare as numbers, and letters come after everything else.
bool key_before(std::string_view left, std::string_view right, YamlStyle style) {
  size_t at = std::ranges::mismatch(left, right).in1 - left.begin();
  if (at == left.size() || at == right.size()) return left.size() < right.size();
  while (at > 0 && (left[at] & 0xC0) == 0x80) --at;
  const ucs4_t one = Character(left, at).code;
  const ucs4_t other = Character(right, at).code;
  const auto is_letter = [](ucs4_t code) { return uc_is_general_category_withtable(code, UC_CATEGORY_MASK_L); };
  if (is_letter(one) && is_letter(other)) return one < other;
  if (is_letter(one) || is_letter(other)) {
    return is_letter(style == YamlStyle::Indented && at > 0 && is_digit(left[at - 1]) ? one : other);
  }
  const size_t before_zeros = left.substr(0, at).find_last_not_of('0');
  const bool inside_number =
      (one == '0' || other == '0') && before_zeros != std::string_view::npos && is_digit(left[before_zeros]);
  const auto rank = [&](std::string_view key, ucs4_t code) {
    uint64_t number = inside_number ? 1 : 0;
    size_t end = at;
    for (; end < key.size() && is_digit(key[end]); ++end) number = number * 10 + (key[end] - '0');
    return std::tuple(static_cast<int64_t>(number), end, code);
  };
  return rank(left, one) < rank(right, other);
}

/// Which ways of writing a string would read back the same.
struct Shape {
  bool multiline = false;
  bool plain = true;
  bool single = true;
  bool literal = true;

  Shape(std::string_view text, YamlStyle style) {
    if (text.empty()) return;
    const bool indicator = contains("#,[]{}&*!|>'\"%@` ", text.substr(0, 1)) ||
                           ((text[0] == '-' || text[0] == '?') && Character(text, 1).is_blank());
    literal = !text.ends_with(' ');
    plain = literal && !indicator && !text.starts_with("---") && !text.starts_with("...");
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] >= ' ' && text[at] < 0x7F && text[at] != ':' && text[at] != '#') continue;
      const Character here(text, at);
      const Character next(text, at + here.size);
      const bool after_space = at > 0 && text[at - 1] == ' ';
      if (here.code == ':' ? next.is_blank() : here.code == '#' && after_space) plain = false;
      if (!here.is_printable() || (here.is_break() && after_space)) {
        plain = single = false;
        literal = literal && here.code == '\t' && style == YamlStyle::Indented;
      }
      if (here.is_break()) {
        multiline = true;
        plain = false;
        single = single && next.code != ' ';
      }
      at += here.size - 1;
    }
  }
};

class Writer {
 public:
  explicit Writer(YamlStyle style) : style_(style), width_(style == YamlStyle::Kubernetes ? 80 : SIZE_MAX) {}

  std::string write_document(const Value& document) {
    write(document, -1, false);
    start_line(0);
    return std::move(out_);
  }

 private:
  /// `outer` is the indentation of the enclosing block.
  void write(const Value& value, int outer, bool in_map) {
    const int inner = outer < 0 ? 0 : outer + 2;
    if (value.is_string()) {
      write_string(value.text(), std::max(inner, 2), false);
    } else if (value.empty()) {
      write_token(value.is_map() ? "{}" : value.is_list() ? "[]" : scalar_text(value));
    } else if (value.is_map()) {
      write_map(value, inner);
    } else {
      const int indent = in_map && !only_indicators_ && style_ == YamlStyle::Kubernetes ? outer : inner;
      for (const Value& item : value.items()) {
        write_indicator('-', indent);
        write(item, indent, false);
      }
    }
  }

  void write_map(const Value& map, int indent) {
    const auto before = [this](const Entry* left, const Entry* right) {
      return key_before(left->key.text(), right->key.text(), style_);
    };
    std::vector<const Entry*> entries;
    entries.reserve(map.size());
    for (const Entry& entry : map.entries()) entries.push_back(&entry);
    // Go's order is not always transitive, which a merge sort survives.
    if (!std::ranges::is_sorted(entries, before)) std::ranges::stable_sort(entries, before);
    for (const Entry* entry : entries) {
      constexpr size_t longest_simple_key = 128;
      const std::string_view key = entry->key.text();
      if (key.size() <= longest_simple_key && !Shape(key, style_).multiline) {
        start_line(indent);
        write_string(key, indent + 2, true);
        put(":");
      } else {
        write_indicator('?', indent);
        write_string(key, indent + 2, false);
        write_indicator(':', indent);
      }
      write(entry->value, indent, true);
    }
  }

  std::string scalar_text(const Value& value) const {
    if (value.is_int()) return std::to_string(value.integer());
    if (!value.is_number()) return value.is_null() ? "null" : value.boolean() ? "true" : "false";
    const double number = value.number();
    if (!std::isfinite(number)) return std::isnan(number) ? ".nan" : number > 0 ? ".inf" : "-.inf";
    const bool whole = number == std::trunc(number) && number > -0x1p63 && number < 0x1p64;
    if (!whole || style_ != YamlStyle::Kubernetes) return format_float(number);
    return number == 0 ? "0" : format_without_exponent(number);
  }

  void write_string(std::string_view text, int indent, bool is_key) {
    std::string encoded;
    if (u8_check(reinterpret_cast<const uint8_t*>(text.data()), text.size()) != nullptr) {
      write_token("!!binary");
      text = encoded = to_base64(text);
    }
    const Shape shape(text, style_);
    const size_t width = is_key ? SIZE_MAX : width_;
    if (shape.multiline && contains(text, "\n")) {
      if (shape.literal) return write_literal(text, indent);
      return write_flowing(text, Quoting::Double, indent, width);
    }
    // Go leaves a key "<<" bare, which then reads back as a merge.
    const bool ambiguous = needs_quotes(text) && (is_key || text != "<<");
    write_flowing(text,
                  ambiguous || !shape.single ? Quoting::Double
                  : shape.plain              ? Quoting::Plain
                                             : Quoting::Single,
                  indent, width);
  }

  void write_flowing(std::string_view text, Quoting quoting, int indent, size_t width) {
    if (quoting == Quoting::Plain && (column_ + text.size() < width || !contains(text, " "))) return write_token(text);
    const std::string_view quote = quoting == Quoting::Double ? "\"" : quoting == Quoting::Single ? "'" : "";
    write_token(quote);
    for (size_t at = 0; at < text.size();) {
      const Character here(text, at);
      const bool between_words = here.code == ' ' && at > 0 && at + 1 < text.size() && text[at - 1] != ' ';
      // After a leading byte order mark, Go escapes everything.
      if (quoting == Quoting::Double && (!here.is_printable() || here.is_break() || here.code == '"' ||
                                         here.code == '\\' || text.starts_with("\uFEFF"))) {
        put(escape(here.code));
      } else if (between_words && column_ > width && (quoting == Quoting::Double || text[at + 1] != ' ')) {
        start_line(indent);
        if (text[at + 1] == ' ') put("\\");
      } else {
        put_character(text.substr(at, here.size), here, indent);
        if (quoting == Quoting::Single && here.code == '\'') put("'");
      }
      at += here.size;
    }
    put(quote);
  }

  static std::string escape(ucs4_t code) {
    constexpr std::u32string_view named(U"\0\a\b\t\n\v\f\r\x1B\"\\\x85\xA0\u2028\u2029", 15);
    if (const size_t index = named.find(code); index != std::u32string_view::npos)
      return {'\\', "0abtnvfre\"\\N_LP"[index]};
    const int digits = code <= 0xFF ? 2 : code <= 0xFFFF ? 4 : 8;
    return fmt::format("\\{}{:0{}X}", "xuU"[digits / 4], code, digits);
  }

  void write_literal(std::string_view text, int indent) {
    const auto without_break = [](std::string_view piece) {
      const size_t size = piece.ends_with('\n') ? 1 : piece.ends_with("\u2028") || piece.ends_with("\u2029") ? 3 : 0;
      return piece.substr(0, piece.size() - size);
    };
    const std::string_view body = without_break(text);
    write_token(text[0] == ' ' || Character(text, 0).is_break() ? "|2" : "|");
    put(body.size() == text.size() ? "-" : body.empty() || without_break(body).size() < body.size() ? "+" : "");
    put_break("\n");
    for (size_t at = 0; at < text.size();) {
      const Character here(text, at);
      const auto may_break = [](char c) { return c == '\n' || c == '\xE2'; };
      size_t end = at + here.size;
      if (!here.is_break()) end = std::find_if(text.begin() + end, text.end(), may_break) - text.begin();
      put_character(text.substr(at, end - at), here, indent);
      at = end;
    }
  }

  /// Indents what follows a line break.
  void put_character(std::string_view bytes, const Character& first, int indent) {
    if (first.is_break()) return put_break(bytes);
    if (column_ == 0 && only_indicators_) start_line(indent);
    put(bytes);
  }

  void put(std::string_view text) {
    out_ += text;
    column_ += std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
    only_indicators_ = after_space_ = false;
  }

  void put_break(std::string_view bytes) {
    out_ += bytes;
    column_ = 0;
    only_indicators_ = after_space_ = true;
  }

  void write_token(std::string_view text) {
    if (!after_space_) put(" ");
    put(text);
  }

  void write_indicator(char indicator, int indent) {
    start_line(indent);
    put({&indicator, 1});
    only_indicators_ = true;
  }

  /// Stays on a line that holds only dashes so far.
  void start_line(size_t indent) {
    if (!only_indicators_ || column_ > indent || (column_ == indent && !after_space_)) put_break("\n");
    out_.append(indent - column_, ' ');
    column_ = indent;
    after_space_ = true;
  }

  YamlStyle style_;
  size_t width_;
  std::string out_;
  size_t column_ = 0;
  bool after_space_ = true;
  bool only_indicators_ = true;
};

}  // namespace

std::string to_yaml(const Value& value, YamlStyle style) {
  return Writer(style).write_document(value);
}

std::string to_yaml_stream(std::span<const Value> documents) {
  std::string text;
  for (const Value& document : documents) text.append(text.empty() ? "" : "---\n").append(to_yaml(document));
  return text;
}

}  // namespace drover
