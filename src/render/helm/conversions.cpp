// Helm's functions to and from YAML, JSON and TOML. Most answer a failure as data, which charts go on to use.
#include "render/helm/conversions.hpp"

#include <array>

#include <fmt/format.h>

#include "base/text.hpp"
#include "gotemplate/memo.hpp"
#include "render/helm/engine.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::render::helm {
namespace {

using gotemplate::Arguments;
using gotemplate::Datum;
using gotemplate::Encoder;
using gotemplate::Run;

Datum without_last_break(Run& run, std::string_view text) {
  return run.string(text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)));
}

template <bool Must>
Datum write_yaml(Run& run, Arguments in) {
  const Value value = run.to_value(in[0]);
  std::string text = to_yaml(value);
  // Helm goes by way of JSON, which replaces bad UTF-8 and refuses infinities.
  if (contains(text, "!!binary") || contains(text, ".inf\n") || contains(text, ".nan\n")) {
    try {
      text = to_yaml(parse_json(to_json(value)));
    } catch (const Error&) {
      if (Must) throw;
      text.clear();
    }
  }
  return without_last_break(run, text);
}

template <bool Must>
Datum write_toml(Run& run, Arguments in) {
  const Value value = run.to_value(in[0], Encoder::Ordered);
  try {
    return run.string(to_toml(value));
  } catch (const Error& error) {
    if (Must) throw;
    return run.string(error.diagnostic.message);
  }
}

Value first_yaml_document(std::string_view text) {
  const SourcePtr source = Source::make("", std::string(text));
  const std::vector<Value> documents = parse_yaml_documents(*source);
  return documents.empty() ? Value() : gotemplate::with_float_numbers(documents[0]);
}

Value read_json(std::string_view text) {
  return gotemplate::with_float_numbers(parse_json(text));
}

/// `preamble` starts Go's words for the wrong kind of value.
Value decode(std::string_view text, Value (*parse)(std::string_view), bool wants_list, std::string_view preamble) {
  std::string problem;
  try {
    Value value = parse(text);
    if (value.is_null() && parse == first_yaml_document) return wants_list ? Value::list() : Value::map();
    if (value.is_null()) return value;
    if (wants_list ? value.is_list() : value.is_map()) return value;
    constexpr std::array kinds{"null", "bool", "number", "number", "string", "array", "object"};
    problem = fmt::format("{}json: cannot unmarshal {} into Go value of type {}interface {{}}", preamble,
                          kinds.at(static_cast<size_t>(value.kind())), wants_list ? "[]" : "map[string]");
  } catch (const Error& error) {
    problem = text.empty() ? "unexpected end of JSON input" : error.diagnostic.message;
  }
  return wants_list ? Value::list({problem}) : Value::map({{"Error", problem}});
}

template <Value (*Parse)(std::string_view), bool WantsList>
Datum read(Run& run, Arguments in) {
  // Charts pass maps between templates as text, and mostly the same text.
  thread_local gotemplate::Memo<Value> memo(256 << 10);
  run.spend(16 + in[0].text().size() / 2);
  const std::string_view text = in[0].text();
  const bool is_yaml = Parse == first_yaml_document;
  const auto parse = [&] {
    return std::make_shared<const Value>(
        decode(text, Parse, WantsList, is_yaml ? "error unmarshaling JSON: while decoding JSON: " : ""));
  };
  // Aliases let a short text stand for a huge value, which counts in full and must not outlive the render.
  const bool may_alias = is_yaml && contains(text, "&") && contains(text, "*");
  const Value value = may_alias ? *parse() : *memo.get(text, parse);
  if (may_alias) run.spend_on(value);
  if (value.is_null()) return WantsList ? Datum::view(Arguments()) : run.nil_map();
  return run.keep(value);
}

constexpr gotemplate::Function table[] = {
    {"toYaml", "a", write_yaml<false>},
    {"mustToYaml", "a", write_yaml<true>},
    {"toYamlPretty", "a",
     [](Run& run, Arguments in) {
       return without_last_break(run, to_yaml(run.to_value(in[0], Encoder::Yaml3), YamlStyle::Indented));
     }},
    {"toToml", "a", write_toml<false>},
    {"mustToToml", "a", write_toml<true>},
    {"fromYaml", "s", read<first_yaml_document, false>},
    {"fromYamlArray", "s", read<first_yaml_document, true>},
    {"fromJson", "s", read<read_json, false>},
    {"fromJsonArray", "s", read<read_json, true>},
    {"fromToml", "s", read<parse_toml, false>},
};

}  // namespace

std::span<const gotemplate::Function> conversion_functions() {
  return table;
}

Datum yaml_text(Run& run, Datum value) {
  return write_yaml<false>(run, {&value, 1});
}

}  // namespace drover::render::helm
