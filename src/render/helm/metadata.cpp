#include "render/helm/metadata.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "gotemplate/unicode.hpp"
#include "source/semver.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"
#include "value/yaml_scalar.hpp"

namespace drover::render::helm {
namespace {

/// Go's JSON matches field names in any case.
const Value& field(const Value& map, std::string_view name) {
  if (map.contains(name)) return map[name];
  const auto found =
      std::ranges::find(map.entries(), to_lower(name), [](const Entry& entry) { return to_lower(entry.key.text()); });
  return found == map.entries().end() ? map[name] : found->value;
}

Value expect(const Value& value, Value::Kind kind) {
  if (value.kind() != kind && !value.is_null()) {
    throw Error(value.position(), "expected {}, not {}", describe(kind), describe(value.kind()));
  }
  return value;
}

/// `appVersion: 1.10` is "1.1": Helm reads a number, and prints it with a float32's digits.
Value as_text(const Value& value) {
  if (value.is_bool() || value.is_int()) return Value(to_json(value)).at(value.position());
  if (value.is_number()) {
    return Value(format_float(std::stod(fmt::format("{}", static_cast<float>(value.number()))))).at(value.position());
  }
  return Value(expect(value, Value::Kind::String).text()).at(value.position());
}

Value as_line(const Value& value) {
  std::u32string runes = gotemplate::to_runes(as_text(value).text());
  std::ranges::replace_if(runes, gotemplate::is_space, U' ');
  std::erase_if(runes, std::not_fn(gotemplate::is_printable));
  return Value(gotemplate::from_runes(runes)).at(value.position());
}

Value as_lines(const Value& list) {
  Value lines = Value::list();
  expect(list, Value::Kind::List);
  for (const Value& item : list.items()) lines.push_back(as_line(item));
  return lines;
}

/// The map's text fields, under their Go names.
Value text_fields(const Value& map, std::initializer_list<std::string_view> names) {
  if (!map.is_map()) throw Error(map.position(), "expected a map, not {}", describe(map.kind()));
  Value fields = Value::map().at(map.position());
  for (const std::string_view name : names) fields.set(name, as_line(field(map, name)));
  return fields;
}

void validate(const Value& fields) {
  const auto refuse = [&](std::string_view name, std::string_view problem) {
    throw Error(fields.position_of(name), "the chart's {}", problem);
  };
  const auto text = [&](std::string_view name) { return fields[name].text(); };
  if (text("APIVersion") != "v1" && text("APIVersion") != "v2") refuse("APIVersion", "apiVersion must be v1 or v2");
  if (text("Name").empty() || text("Name") == "." || text("Name") == ".." || contains(text("Name"), "/")) {
    refuse("Name", "name must be given, and may not be a path");
  }
  if (!source::Version::parse(text("Version"))) refuse("Version", "version must be a semantic version, such as 1.0.0");
  if (!text("Type").empty() && text("Type") != "application" && text("Type") != "library") {
    refuse("Type", "type must be application or library");
  }
}

}  // namespace

bool in_range(std::string_view range, std::string_view version) {
  const auto allowed = source::VersionRange::parse(range);
  const auto parsed = source::Version::parse(version);
  return allowed && parsed && allowed->allows(*parsed);
}

std::string_view Dependency::known_as() const {
  return fields["Alias"].text().empty() ? name() : fields["Alias"].text();
}

bool Dependency::allows(std::string_view version) const {
  return in_range(fields["Version"].text(), version);
}

std::vector<Dependency> read_dependencies(const Value& list) {
  std::vector<Dependency> dependencies;
  expect(list, Value::Kind::List);
  for (const Value& item : list.items()) {
    Value fields = text_fields(item, {"Name", "Version", "Repository", "Condition", "Alias"});
    fields.set("Tags", as_lines(field(item, "tags")));
    fields.set("ImportValues", expect(field(item, "import-values"), Value::Kind::List));
    fields.set("Enabled", field(item, "enabled").boolean());
    dependencies.push_back({fields});
  }
  return dependencies;
}

Metadata read_metadata(const Value& document) {
  Value fields = text_fields(document, {"Name", "Home", "Version", "Description", "Icon", "APIVersion", "Condition",
                                        "Tags", "AppVersion", "KubeVersion", "Type"});
  if (fields["APIVersion"].text().empty()) fields.set("APIVersion", "v1");
  validate(fields);
  fields.set("Sources", as_lines(field(document, "sources")));
  fields.set("Keywords", as_lines(field(document, "keywords")));
  fields.set("Deprecated", expect(field(document, "deprecated"), Value::Kind::Bool).boolean());
  fields.set("Maintainers", Value::list());
  const Value maintainers = expect(field(document, "maintainers"), Value::Kind::List);
  for (const Value& person : maintainers.items()) {
    fields.edit("Maintainers").push_back(text_fields(person, {"Name", "Email", "URL"}));
  }
  Value& annotations = fields.edit("Annotations") = expect(field(document, "annotations"), Value::Kind::Map);
  if (annotations.is_map()) {
    for (Entry& entry : annotations.edit_entries()) entry.value = as_text(entry.value);
  }

  const Value& listed = field(document, "dependencies");
  Metadata metadata{fields, read_dependencies(listed), listed.is_list()};
  std::set<std::string_view> names;
  for (const Dependency& dependency : metadata.dependencies) {
    const auto allowed = [](char c) {
      return gotemplate::is_ascii_letter(c) || gotemplate::is_ascii_digit(c) || c == '-' || c == '_';
    };
    if (!std::ranges::all_of(dependency.fields["Alias"].text(), allowed)) {
      throw Error(dependency.fields.position_of("Alias"), "an alias may hold only letters, digits, - and _");
    }
    if (!names.insert(dependency.known_as()).second) {
      throw Error(dependency.fields.position(), "more than one dependency has the name or alias \"{}\"",
                  dependency.known_as());
    }
  }
  return metadata;
}

}  // namespace drover::render::helm
