#include "render/kustomize/embedded_yaml.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"
#include "value/yaml.hpp"
#include "value/yaml_scalar.hpp"

namespace drover::render::kustomize {
namespace {

/// Writes a document with the order and styles of the one that it was edited from.
class Restyler {
 public:
  Restyler(Spellings& spellings, Position at) : spellings_(spellings), at_(at) {}

  std::string write(const Value& value, const Value& old) {
    if (is_block(value, old)) return block(value, old, "");
    return flow(value, old, "") + "\n";
  }

 private:
  char style_of(const Value& old) {
    const std::string_view rest = spellings_.rest_of_line(old.position());
    if (rest.starts_with('&') || rest.starts_with('!') || rest.starts_with('>')) {
      throw Error(at_, "replacing inside YAML text that has anchors, tags or folded strings is not supported");
    }
    return rest.empty() ? ' ' : rest[0];
  }

  bool is_block(const Value& value, const Value& old) {
    const char style = style_of(old);
    return !value.empty() && style != '{' && style != '[';
  }

  /// Old keys as they were written, then new ones.
  static std::vector<const Entry*> in_order(const Value& map, const Value& old) {
    std::vector<const Entry*> entries;
    for (const Entry& entry : map.entries()) entries.push_back(&entry);
    std::ranges::stable_sort(entries, {}, [&](const Entry* entry) {
      const Entry* before = old.find_entry(entry->key.text());
      const Position position = (before == nullptr ? entry : before)->key.position();
      return std::tuple<bool, size_t, size_t>(before == nullptr, position.line, position.column);
    });
    return entries;
  }

  static Value item_of(const Value& old, size_t index) {
    return index < old.items().size() ? old.items()[index] : Value();
  }

  std::string key(const Entry& entry, const Value& old) {
    const Entry* before = old.find_entry(entry.key.text());
    const char style = before == nullptr ? ' ' : style_of(before->key);
    return (style == '"' || style == '\'' ? flow(entry.key, before->key, "") : entry.key.string()) + ":";
  }

  std::string block(const Value& value, const Value& old, const std::string& indent) {
    std::string out;
    for (size_t i = 0; i < value.items().size(); ++i) {
      const Value& item = value.items()[i];
      const Value before = item_of(old, i);
      out += indent + "- ";
      out += is_block(item, before) ? block(item, before, indent + "  ").substr(indent.size() + 2)
                                    : flow(item, before, indent + "  ") + "\n";
    }
    for (const Entry* entry : in_order(value, old)) {
      const Value& before = old[entry->key.text()];
      out += indent + key(*entry, old);
      if (is_block(entry->value, before)) {
        out += "\n" + block(entry->value, before, entry->value.is_list() ? indent : indent + "  ");
      } else {
        const std::string text = flow(entry->value, before, indent + "  ");
        out += (text.empty() ? "" : " ") + text + "\n";
      }
    }
    return out;
  }

  std::string flow(const Value& value, const Value& old, const std::string& indent) {
    std::vector<std::string> parts;
    for (const Value& item : value.items()) parts.push_back(flow(item, item_of(old, parts.size()), indent));
    for (const Entry* entry : in_order(value, old)) {
      parts.push_back(key(*entry, old) + " " + flow(entry->value, old[entry->key.text()], indent));
    }
    if (value.is_list()) return fmt::format("[{}]", fmt::join(parts, ", "));
    if (value.is_map()) return fmt::format("{{{}}}", fmt::join(parts, ", "));
    if (!value.is_string()) return spellings_.text(value);

    const std::string_view text = value.text();
    const char style = style_of(old);
    if (style == '"') return double_quoted(text);
    if (style == '|' || contains(text, "\n")) {
      const std::string_view lines = text.ends_with('\n') ? text.substr(0, text.size() - 1) : text;
      if (lines.ends_with('\n') || lines.starts_with(' ') || contains(text, " \n")) return double_quoted(text);
      std::string out = lines == text ? "|-" : "|";
      for (const std::string_view line : split(lines, '\n'))
        out += fmt::format("\n{}{}", line.empty() ? "" : indent, line);
      return out;
    }
    if (style == '\'') return "'" + replace_all(text, "'", "''") + "'";
    // Words such as `yes` need quotes only in the other dialect.
    const bool stays_plain = (Spellings::is_untyped(value) && needs_quotes(text)) || value == old ||
                             (needs_quotes(text) && resolve_plain_scalar(text, YamlDialect::Kustomize).is_string());
    return std::string(stays_plain ? text : trim(to_yaml(value), "\n"));
  }

  static std::string double_quoted(std::string_view text) {
    std::string out = to_json(text);
    for (const char c : {'<', '>', '&'}) out = replace_all(out, fmt::format("\\u{:04x}", c), {&c, 1});
    return out;
  }

  Spellings& spellings_;
  Position at_;
};

/// Puts the comments of `original` back, if they are all that `rewritten` lacks of it. `edited` has as many lines.
std::optional<std::string> with_comments(std::string_view original, std::string_view rewritten,
                                         std::string_view edited) {
  const std::vector<std::string_view> before = split(rewritten, '\n');
  const std::vector<std::string_view> after = split(edited, '\n');
  if (before.size() != after.size()) return std::nullopt;
  std::string out;
  size_t next = 0;
  for (const std::string_view line : split(trim(original), '\n')) {
    if (next < before.size() && !before[next].empty() && line.starts_with(before[next])) {
      const std::string_view comment = trim(line.substr(before[next].size()));
      if (!comment.empty() && !comment.starts_with('#')) return std::nullopt;
      out += fmt::format("{}{}{}\n", after[next++], comment.empty() ? "" : " ", comment);
    } else if (trim(line).starts_with('#') && next < before.size() &&
               line.find('#') == before[next].find_first_not_of(' ')) {
      out += fmt::format("{}\n", line);
    } else if (!line.empty() || trim(out.substr(out.rfind('\n', out.size() - 2) + 1)).starts_with('#')) {
      return std::nullopt;
    }
  }
  return out;
}

}  // namespace

std::string edit_embedded(const Value& string, Spellings& spellings, const std::function<void(Value&)>& change) {
  const Position at = string.position();
  const std::string_view text = string.text();
  const SourcePtr source = Source::make("", string.string(), [at](int, int) { return at; });
  spellings.add(source);
  const Value old = parse_yaml(*source, {.dialect = YamlDialect::Kustomize});
  Value document = old;
  change(document);
  if (trim(text).starts_with('{') || trim(text).starts_with('[')) {
    return to_json(spellings.rewritten(document, Spelled::AsJson),
                   contains(text, "\n") && contains(text, "  ") ? "  " : "");
  }

  Restyler restyler(spellings, at);
  const std::string rewritten = restyler.write(old, old);
  std::optional<std::string> edited = restyler.write(document, old);
  if (std::ranges::count(rewritten, '#') != std::ranges::count(text, '#'))
    edited = with_comments(text, rewritten, *edited);
  if (!edited) throw Error(at, "replacing inside YAML text with comments is supported only where no line moves");
  return std::string(trim(*edited));
}

}  // namespace drover::render::kustomize
