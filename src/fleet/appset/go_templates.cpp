#include "fleet/appset/go_templates.hpp"

#include <bit>

#include "base/text.hpp"
#include "fleet/appset/parameters.hpp"
#include "gotemplate/run.hpp"
#include "value/yaml.hpp"

namespace drover::fleet::appset {
namespace {

using gotemplate::Datum;
using gotemplate::MissingKey;
using Arguments = std::span<const Value>;

/// `slugify [LENGTH [AT_WORD]] NAME`.
Value call_slugify(Arguments arguments) {
  if (arguments.empty() || !arguments.back().is_string() || (arguments.size() > 1 && arguments[0].integer(-1) < 0)) {
    throw std::invalid_argument("expected an optional length, an optional boolean and a string");
  }
  const auto length = static_cast<size_t>(arguments.size() > 1 ? arguments[0].integer() : 50);
  const bool at_word = arguments.size() < 3 || arguments[1].boolean();
  return slugify(normalize_name(arguments.back().text()), length, at_word);
}

Value from_yaml(const Value& text, const Value& empty) {
  const Value parsed = parse_embedded(text.string(), {});
  if (parsed.is_null()) return empty;
  if (parsed.kind() != empty.kind()) throw std::invalid_argument(fmt::format("expected {}", describe(empty.kind())));
  return gotemplate::with_float_numbers(parsed);
}

const gotemplate::Functions& functions() {
  static const gotemplate::Functions all = [] {
    gotemplate::Functions more = gotemplate::Functions::sprig();
    more.add("normalize", "s", [](Arguments arguments) { return normalize_name(arguments[0].text()); });
    more.add("slugify", "a*", call_slugify);
    more.add("fromYaml", "s", [](Arguments arguments) { return from_yaml(arguments[0], Value::map()); });
    more.add("fromYamlArray", "s", [](Arguments arguments) { return from_yaml(arguments[0], Value::list()); });
    more.add("toYaml", "a", [](Arguments arguments) {
      std::string text = to_yaml(arguments[0]);
      text.pop_back();
      return text;
    });
    return more;
  }();
  return all;
}

/// In Argo CD a cluster's labels and annotations are maps of strings, so `index` gives "" for an absent one.
void type_cluster_metadata(const Value& row, Datum data) {
  if (!row.contains("nameNormalized") || !row["metadata"].is_map()) return;
  gotemplate::Dict& metadata = data.dict().get("metadata").dict();
  for (const std::string_view key : {"labels", "annotations"}) {
    const Datum map = metadata.get(key);
    if (map.is_map()) metadata.set(key, Datum(&map.dict(), gotemplate::Type::StringMap));
  }
}

std::string execute(const gotemplate::Template& parsed, const Value& row, MissingKey missing_key, Position position) {
  const gotemplate::Options options{.missing_key = missing_key};
  gotemplate::Run run(options);
  const Datum data = run.view(row);
  type_cluster_metadata(row, data);
  std::string text = run.execute("", parsed.syntax().root, data, {&parsed.syntax().definitions}).text;
  if (run.used().clock || run.used().seed) {
    throw Error(position,
                "this template reads the clock or draws random values, so its Application would never settle");
  }
  return text;
}

}  // namespace

GoTemplates::GoTemplates(const Value& options) {
  for (const Value& option : options.items()) {
    if (option == "missingkey=error") {
      missing_key_ = MissingKey::Error;
    } else if (option == "missingkey=zero") {
      missing_key_ = MissingKey::Zero;
    } else if (option == "missingkey=invalid" || option == "missingkey=default") {
      missing_key_ = MissingKey::Invalid;
    } else {
      throw Error(option.position(), "\"{}\" is not an option of Go's templates", option.text());
    }
  }
}

const gotemplate::Template& GoTemplates::parse(const Value& text) {
  const std::pair key(std::bit_cast<uint64_t>(text.position()), text.string());
  return parsed_.try_emplace(key, text.string(), text.position(), functions()).first->second;
}

std::string GoTemplates::run(const Value& text, const Value& row) {
  constexpr std::string_view no_value = "<no value>";
  const gotemplate::Template& parsed = parse(text);
  std::string result = execute(parsed, row, missing_key_, text.position());
  if (!contains(result, no_value) || contains(text.text(), no_value)) return result;
  // A strict run names the key, unless it is there and null.
  execute(parsed, row, MissingKey::Error, text.position());
  throw Error(text.position(), "this template prints {}: a parameter is null or absent", no_value);
}

std::optional<std::string> GoTemplates::try_run(const Value& text, const Value& row) {
  const gotemplate::Template& parsed = parse(text);
  try {
    return execute(parsed, row, MissingKey::Error, text.position());
  } catch (const Error&) {
    // If it fails for another reason, it fails again when it is run with its own generator's row.
    return std::nullopt;
  }
}

}  // namespace drover::fleet::appset
