#include "render/helm/schema_rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <unordered_set>
#include <vector>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "gotemplate/time.hpp"
#include "gotemplate/unicode.hpp"
#include "source/semver.hpp"
#include "value/json.hpp"

namespace drover::render::helm {
namespace {

using TextTest = std::function<bool(std::string_view)>;

template <class Test>
ValueRule demand(std::string what, Test holds) {
  return [what = std::move(what), holds = std::move(holds)](const Value& value) { return holds(value) ? "" : what; };
}

ValueRule type_rule(const Value& types) {
  constexpr std::array names{"null", "boolean", "integer", "number", "string", "array", "object"};
  const Value wanted = types.is_list() ? types : Value::list({types});
  std::array<bool, names.size()> allowed{};
  std::vector<std::string_view> listed;
  for (size_t kind = 0; kind < names.size(); ++kind) {
    allowed.at(kind) = lists(wanted, names.at(kind));
    if (allowed.at(kind)) listed.push_back(describe(static_cast<Value::Kind>(kind)));
  }
  if (listed.size() != wanted.size()) throw Error({}, "{} is not a type", to_json(types));
  return [allowed, what = fmt::to_string(fmt::join(listed, " or "))](const Value& value) {
    const auto allows = [&](Value::Kind kind) { return allowed.at(static_cast<size_t>(kind)); };
    const bool holds = value.is_number() ? allows(Value::Kind::Float) || (allows(Value::Kind::Int) &&
                                                                          std::trunc(value.number()) == value.number())
                                         : allows(value.kind());
    return holds ? "" : fmt::format("be {}, not {}", what, describe(value.kind()));
  };
}

ValueRule bound_rule(double bound, bool is_maximum, bool exclusive) {
  const std::string_view relation = is_maximum ? (exclusive ? "below" : "at most") : (exclusive ? "above" : "at least");
  return demand(fmt::format("be {} {}", relation, bound), [=](const Value& value) {
    return !value.is_number() || (value.number() == bound ? !exclusive : (value.number() < bound) == is_maximum);
  });
}

ValueRule size_rule(Value::Kind kind, double bound, bool is_maximum) {
  const std::string_view unit = kind == Value::Kind::String ? "characters"
                                : kind == Value::Kind::List ? "items"
                                                            : "keys";
  return demand(fmt::format("have at {} {} {}", is_maximum ? "most" : "least", bound, unit), [=](const Value& value) {
    const auto size = static_cast<double>(value.is_string() ? gotemplate::to_runes(value.text()).size() : value.size());
    return value.kind() != kind || (is_maximum ? size <= bound : size >= bound);
  });
}

/// None for a format that Helm does not know either.
TextTest format_test(std::string_view format) {
  if (format == "ipv4" || format == "ipv6") {
    return [family = format == "ipv4" ? AF_INET : AF_INET6](std::string_view text) {
      in6_addr address{};
      return inet_pton(family, std::string(text).c_str(), &address) == 1;
    };
  }
  if (format == "date" || format == "time" || format == "date-time") {
    const std::string_view layout = format == "date"   ? "2006-01-02"
                                    : format == "time" ? "15:04:05Z07:00"
                                                       : "2006-01-02T15:04:05Z07:00";
    return [layout](std::string_view text) { return gotemplate::parse_moment(text, layout).has_value(); };
  }
  if (format == "regex") return [](std::string_view text) { return RE2(text, RE2::Quiet).ok(); };
  if (format == "semver") return [](std::string_view text) { return source::Version::parse_strict(text).has_value(); };
  const std::string host =
      R"(([[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?\.)*[[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?\.?)";
  const std::string reference = R"([^\x00-\x1f\\]*)";
  const std::map<std::string_view, std::string> patterns{
      {"hostname", host},
      {"email", R"(("[^"\\]*"|[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*)@(\[.*\]|)" + host + ")"},
      {"uri", R"([[:alpha:]][[:alnum:]+.-]*:[^\x00-\x1f]*)"},
      {"iri", R"([[:alpha:]][[:alnum:]+.-]*:[^\x00-\x1f]*)"},
      {"uri-reference", reference},
      {"iri-reference", reference},
      {"uri-template", R"(([^{}]|\{[^{}]*\})*)"},
      {"uuid", "[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}"},
      {"json-pointer", "(/([^~]|~[01])*)?"},
      {"relative-json-pointer", R"((0|[1-9]\d*)(#|/([^~]|~[01])*)?)"},
      {"duration", R"(P(\d+W|(\d+[YMD])+|(\d+[YMD])*T(\d+[HMS])+))"}};
  const auto found = patterns.find(format);
  return found == patterns.end() ? nullptr : pattern_matcher("^(" + found->second + ")$");
}

ValueRule text_rule(const std::string& what, const TextTest& test) {
  if (!test) return nullptr;
  return [what, test](const Value& value) { return !value.is_string() || test(value.text()) ? "" : what; };
}

bool has_no_repeats(const Value& list) {
  std::unordered_set<std::string> seen;
  return std::ranges::all_of(list.items(), [&](const Value& item) { return seen.insert(to_json(item)).second; });
}

}  // namespace

TextTest pattern_matcher(std::string_view pattern) {
  const auto regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!regex->ok()) throw Error({}, "invalid pattern: {}", regex->error());
  return [regex](std::string_view text) { return RE2::PartialMatch(text, *regex); };
}

ValueRule value_rule(const Value& schema, const Entry& keyword, bool checks_formats) {
  const std::string_view name = keyword.key.text();
  const Value& argument = keyword.value;
  if (name == "type") return type_rule(argument);
  if (name == "const" || name == "enum") {
    return [allowed = name == "enum" ? argument : Value::list({argument})](const Value& value) {
      return std::ranges::count(allowed.items(), value) > 0 ? "" : "be one of " + to_json(allowed);
    };
  }
  if (name == "pattern") return text_rule("match " + argument.string(), pattern_matcher(argument.text()));
  if (name == "format" && checks_formats)
    return text_rule("have the format " + argument.string(), format_test(argument.text()));
  if (name == "uniqueItems" && argument.boolean()) return demand("not repeat an item", has_no_repeats);
  if (name == "required") {
    return [argument](const Value& value) {
      std::vector<std::string_view> absent;
      for (const Value& key : argument.items()) {
        if (value.is_map() && !value.contains(key.text())) absent.push_back(key.text());
      }
      return absent.empty() ? "" : fmt::format("have {}", fmt::join(absent, ", "));
    };
  }
  if (!argument.is_number()) return nullptr;
  const double number = argument.number();
  if (name == "multipleOf") {
    return demand(fmt::format("be a multiple of {}", number), [number](const Value& value) {
      const double times = value.number() / number;
      return std::abs(times - std::round(times)) <= std::abs(times) * 1e-15;
    });
  }
  if (name == "minimum") return bound_rule(number, false, schema["exclusiveMinimum"].boolean());
  if (name == "maximum") return bound_rule(number, true, schema["exclusiveMaximum"].boolean());
  if (name == "exclusiveMinimum" || name == "exclusiveMaximum") return bound_rule(number, contains(name, "Max"), true);
  const bool is_maximum = name.starts_with("max");
  if (name == "minLength" || name == "maxLength") return size_rule(Value::Kind::String, number, is_maximum);
  if (name == "minItems" || name == "maxItems") return size_rule(Value::Kind::List, number, is_maximum);
  if (name == "minProperties" || name == "maxProperties") return size_rule(Value::Kind::Map, number, is_maximum);
  return nullptr;
}

}  // namespace drover::render::helm
