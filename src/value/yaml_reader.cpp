#include <algorithm>
#include <map>
#include <unordered_map>

#include <fmt/format.h>
#include <yaml.h>

#include "base/text.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"
#include "value/yaml_scalar.hpp"

namespace drover {
namespace {

std::string_view view(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

class Reader {
 public:
  Reader(const Source& source, const YamlOptions& options) : source_(source), options_(options) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(source.text().data()),
                                 source.text().size());
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  std::vector<Value> read_documents() {
    std::vector<Value> documents;
    advance();
    while (advance() == YAML_DOCUMENT_START_EVENT) {
      advance();
      documents.push_back(read_node(0));
      advance();
    }
    return documents;
  }

 private:
  struct Anchor {
    Value value;
    size_t bytes;
    size_t height;
  };

  static constexpr size_t bytes_per_node = 16;

  Position position(const yaml_mark_t& mark) const { return source_.position(mark.line + 1, mark.column + 1); }

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) throw Error(syntax_error());
    return event_.type;
  }

  Diagnostic syntax_error() const {
    const std::string_view problem = parser_.problem == nullptr ? "out of memory" : parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      const std::string_view before = std::string_view(source_.text()).substr(0, parser_.problem_offset);
      const size_t column = before.size() - before.rfind('\n');
      return error_at(source_.position(std::ranges::count(before, '\n') + 1, column), "invalid YAML: {}", problem);
    }
    const std::string_view context = parser_.context == nullptr ? "" : parser_.context;
    // An open quote or a missing colon is noticed only later, but the fault is where it began.
    const bool began_earlier = context.ends_with("simple key") || contains(problem, "unexpected end of stream");
    Diagnostic error =
        error_at(position(began_earlier ? parser_.context_mark : parser_.problem_mark), "invalid YAML: {}", problem);
    if (!context.empty()) error.message += fmt::format(" {} on line {}", context, parser_.context_mark.line + 1);
    return error;
  }

  void reach_depth(size_t depth) {
    if (depth > max_yaml_depth) {
      throw Error(position(event_.start_mark), "YAML is nested more than {} levels deep", max_yaml_depth);
    }
    deepest_ = std::max(deepest_, depth);
  }

  Value read_node(size_t depth) {
    if (event_.type == YAML_ALIAS_EVENT) return read_alias(depth);
    const Position start = position(event_.start_mark);
    const std::string anchor(view(event_.type == YAML_SCALAR_EVENT           ? event_.data.scalar.anchor
                                  : event_.type == YAML_SEQUENCE_START_EVENT ? event_.data.sequence_start.anchor
                                                                             : event_.data.mapping_start.anchor));
    const size_t bytes_before = std::exchange(bytes_, bytes_ + bytes_per_node);
    const size_t deepest_before = std::exchange(deepest_, 0);
    reach_depth(depth);
    Value value = event_.type == YAML_SCALAR_EVENT           ? read_scalar()
                  : event_.type == YAML_SEQUENCE_START_EVENT ? read_list(depth)
                                                             : read_map(depth);
    if (!anchor.empty()) anchors_[anchor] = {value.at(start), bytes_ - bytes_before, deepest_ - depth};
    deepest_ = std::max(deepest_, deepest_before);
    return std::move(value).at(start);
  }

  Value read_alias(size_t depth) {
    const std::string_view name = view(event_.data.alias.anchor);
    const auto found = anchors_.find(name);
    // The name stays out of the message: an unquoted password that starts with a star ends up here.
    if (found == anchors_.end()) {
      throw Error(position(event_.start_mark), "invalid YAML: no anchor has this alias's name; quote it if it is text");
    }
    reach_depth(depth + found->second.height);
    bytes_ += found->second.bytes;
    aliased_bytes_ += found->second.bytes;
    if (aliased_bytes_ > max_yaml_alias_bytes) {
      throw Error(position(event_.start_mark), "YAML aliases expand to more than {} MiB", max_yaml_alias_bytes >> 20);
    }
    return found->second.value;
  }

  std::string_view scalar_text() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  Value read_scalar() {
    const std::string_view text = scalar_text();
    const std::string_view tag = view(event_.data.scalar.tag);
    bytes_ += text.size();
    if (tag.empty()) {
      return event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE ? resolve_plain_scalar(text, options_.dialect) : text;
    }
    if (tag == "tag:yaml.org,2002:binary") {
      if (const auto bytes = from_base64(text)) return *bytes;
    } else if (tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG || tag == YAML_BOOL_TAG || tag == YAML_NULL_TAG) {
      Value value = resolve_plain_scalar(text, options_.dialect);
      if (tag == YAML_FLOAT_TAG && value.is_number()) return value.number();
      if (tag == (value.is_int()    ? YAML_INT_TAG
                  : value.is_bool() ? YAML_BOOL_TAG
                  : value.is_null() ? YAML_NULL_TAG
                                    : "")) {
        return value;
      }
    } else {
      return text;
    }
    throw Error(position(event_.start_mark), "invalid YAML: the value is not a !!{}", tag.substr(tag.rfind(':') + 1));
  }

  Value read_list(size_t depth) {
    std::vector<Value> items;
    while (advance() != YAML_SEQUENCE_END_EVENT) items.push_back(read_node(depth + 1));
    return Value::list(std::move(items));
  }

  Value read_map(size_t depth) {
    std::vector<Entry> entries;
    std::vector<Entry> merged;
    std::vector<Entry> as_written;
    while (advance() != YAML_MAPPING_END_EVENT) {
      const bool merges =
          event_.type == YAML_SCALAR_EVENT && scalar_text() == "<<" &&
          (event_.data.scalar.plain_implicit != 0 || view(event_.data.scalar.tag) == "tag:yaml.org,2002:merge");
      Value key = as_key(read_node(depth + 1));
      advance();
      Value value = read_node(depth + 1);
      if (merges) {
        merge(value, options_.dialect == YamlDialect::Kubernetes ? entries : merged);
        continue;
      }
      if (options_.repeated_keys != nullptr) as_written.push_back({key, value});
      entries.push_back({std::move(key), std::move(value)});
    }
    entries.insert(entries.begin(), merged.begin(), merged.end());
    const size_t written = entries.size();
    Value map = Value::map(std::move(entries));
    if (map.size() < written) report_repeats(as_written);
    return map;
  }

  static Value as_key(Value key) {
    if (key.is_string()) return key;
    if (key.is_null() || key.is_list() || key.is_map()) {
      Diagnostic error = error_at(key.position(), "invalid YAML: {} cannot be a key", describe(key.kind()));
      if (key.is_map()) error.hint = "quote a value that starts with {{";
      throw Error(error);
    }
    return Value(key.kind() == Value::Kind::Float ? format_float(key.number()) : to_json(key)).at(key.position());
  }

  /// Among several maps, the first wins.
  static void merge(const Value& from, std::vector<Entry>& entries) {
    const std::span<const Value> maps = from.is_list() ? from.items() : std::span(&from, 1);
    for (size_t i = maps.size(); i-- > 0;) {
      if (!maps[i].is_map()) throw Error(maps[i].position(), "invalid YAML: << takes a map or a list of maps");
      entries.insert(entries.end(), maps[i].entries().begin(), maps[i].entries().end());
    }
  }

  static std::string describe_loss(const Value& earlier, const Value& later) {
    constexpr size_t most_named = 3;
    std::vector<std::string_view> lost;
    for (const Entry& entry : earlier.entries()) {
      if (!later.contains(entry.key.text())) lost.push_back(entry.key.text());
    }
    if (lost.empty() || lost.size() > most_named) return "whose value is lost";
    return fmt::format("whose {} {} lost", fmt::join(lost, " and "),
                       lost.size() == 1 && !lost[0].ends_with('s') ? "is" : "are");
  }

  void report_repeats(const std::vector<Entry>& entries) const {
    std::unordered_map<std::string_view, const Entry*> seen;
    for (const Entry& entry : entries) {
      const Entry* earlier = std::exchange(seen[entry.key.text()], &entry);
      if (earlier == nullptr || earlier->value == entry.value) continue;
      const Location here = locate(entry.key.position());
      const Location there = locate(earlier->key.position());
      const std::string place = there.file != here.file   ? to_string(there)
                                : there.line != here.line ? fmt::format("line {}", there.line)
                                                          : "a key that this line also gives";
      options_.repeated_keys->push_back(warning_at("repeated-key", entry.key.position(), "{} repeats {}, {}",
                                                   entry.key.text(), place,
                                                   describe_loss(earlier->value, entry.value)));
    }
  }

  const Source& source_;
  const YamlOptions& options_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Anchor, std::less<>> anchors_;
  size_t bytes_ = 0;
  size_t aliased_bytes_ = 0;
  size_t deepest_ = 0;
};

}  // namespace

std::vector<Value> parse_yaml_documents(const Source& source, const YamlOptions& options) {
  return Reader(source, options).read_documents();
}

Value parse_yaml(const Source& source, const YamlOptions& options) {
  for (Value& document : parse_yaml_documents(source, options)) {
    if (!document.is_null()) return std::move(document);
  }
  return {};
}

}  // namespace drover
