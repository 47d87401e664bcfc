#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "render/kustomize/embedded_yaml.hpp"
#include "render/kustomize/field_path.hpp"
#include "render/kustomize/shape.hpp"
#include "render/kustomize/steps.hpp"
#include "value/json.hpp"
#include "value/yaml_scalar.hpp"

namespace drover::render::kustomize {
namespace {

/// What a replacement copies. A scalar travels as its text, and takes the type of the field that it lands in.
struct Copied {
  Value value;
  std::string text;
};

std::vector<std::string_view> split_at(std::string_view text, std::string_view delimiter) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(delimiter)) != std::string_view::npos;
       text.remove_prefix(end + delimiter.size())) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

bool is_scalar(const Value& value) {
  return !value.is_map() && !value.is_list();
}

/// Replacements compare the namespace as it is written, and an earlier one as it was in effect.
std::string_view written_namespace(const Resource& resource, const Name& name) {
  return &name == &resource.current ? resource.object["metadata"]["namespace"].text() : name.ns;
}

const Resource& source_object(ResourceSet& set, const Value& source) {
  const Type type = Type::from(source);
  const std::string_view wanted = source["name"].text();
  const std::string_view ns = source["namespace"].text();
  std::vector<size_t> found = wanted.empty() ? set.all() : set.named(wanted);
  std::erase_if(found, [&](size_t index) {
    return !set[index].any_name([&](const Name& name) {
      const std::string_view written = written_namespace(set[index], name);
      return (wanted.empty() || name.name == wanted) && (ns.empty() || ns == (written.empty() ? "default" : written)) &&
             type.selects(set[index].type_when(name));
    });
  });
  if (found.empty()) throw Error(source.position(), "this source matches no object");
  if (found.size() > 1) {
    throw Error(source.position(), "this source matches {} objects, among them {} and {}", found.size(),
                to_string(set[found[0]]), to_string(set[found[1]]));
  }
  return set[found[0]];
}

Copied read_source(Build& build, ResourceSet& set, const Value& replacement) {
  if (replacement.contains("source") == replacement.contains("sourceValue") || !replacement.contains("targets")) {
    throw Error(replacement.position(), "a replacement needs targets, and either source or sourceValue");
  }
  if (const Value* given = replacement.find("sourceValue")) return {*given, given->string()};

  const Value& source = replacement["source"];
  const Resource& resource = source_object(set, source);
  const FieldPath path(source["fieldPath"]);
  const Value* field = path.find(resource.object);
  if (field == nullptr || field->is_null() || (!is_scalar(*field) && field->empty())) {
    throw Error(source.position_of("fieldPath"), "{} has nothing at {}", to_string(resource), path.text());
  }
  check_copy(*field, source.position());
  Copied copied{*field, build.spellings.text(*field, resource.spelled)};

  const Value& options = source["options"];
  if (options["delimiter"].text().empty()) return copied;
  if (!is_scalar(*field)) throw Error(options.position(), "a delimiter cannot split {}", describe(field->kind()));
  const std::vector<std::string_view> parts = split_at(copied.text, options["delimiter"].text());
  const auto index = static_cast<size_t>(options["index"].integer());
  if (index >= parts.size())
    throw Error(options.position_of("index"), "the source has only {}", count_of(parts.size(), "part"));
  return {Value(parts[index]).at(field->position()), std::string(parts[index])};
}

class Writer {
 public:
  Writer(Build& build, const Copied& copied, const Value& options, Spelled spelled)
      : build_(build), copied_(copied), options_(options), spelled_(spelled) {}

  void write(Value& object, const FieldPath& path, std::string_view subject) const {
    const bool found = path.visit(
        object, {.create = options_["create"].boolean(),
                 .at_end = [&](Value& field, bool created) { assign(field, created, path); },
                 .inside_string = [&](Value& string, const FieldPath& rest) { write_inside(string, rest); }});
    if (found) return;
    Diagnostic error = error_at(path.position(), "{} has no field {}", subject, path.text());
    if (!options_["create"].boolean()) error.hint = "set options.create to add it";
    throw Error(error);
  }

 private:
  std::string spliced(const Value& field, bool created) const {
    const std::string_view delimiter = options_["delimiter"].text();
    if (delimiter.empty()) return copied_.text;
    const std::string old = created ? "" : build_.spellings.text(field, spelled_);
    std::vector<std::string_view> parts = split_at(old, delimiter);
    const int64_t index = options_["index"].integer();
    if (index >= 0 && index < std::ssize(parts)) {
      parts[index] = copied_.text;
    } else {
      parts.insert(index < 0 ? parts.begin() : parts.end(), copied_.text);
    }
    return fmt::format("{}", fmt::join(parts, delimiter));
  }

  void assign(Value& field, bool created, const FieldPath& path) const {
    if (!is_scalar(created ? copied_.value : field)) {
      if (!options_["delimiter"].text().empty())
        throw Error(options_.position(), "a delimiter can split only a scalar");
      field = copied_.value;
      return;
    }
    const std::string text = spliced(field, created);
    Position position = copied_.value.position() ? copied_.value.position() : path.position();
    if (created || Spellings::is_untyped(field)) {
      field = Spellings::untyped(text, position);
      return;
    }
    position = build_.spellings.position_in_style_of(contains(text, "\n") ? field : Value(), position);
    // An object's own annotations are text, whatever they look like.
    const bool is_text = field.is_string() || path.text().starts_with("metadata.annotations.");
    const Value value = is_text ? Value(text) : resolve_plain_scalar(text, YamlDialect::Kustomize);
    if (!is_text && value.kind() != field.kind() && !(value.is_number() && field.is_number())) {
      throw Error(path.position(), "{} holds {}, and the replacement is not one", path.text(), describe(field.kind()));
    }
    field = value.at(position);
  }

  /// A path may go on into JSON or YAML that a string holds. Kustomize applies no delimiter there.
  void write_inside(Value& string, const FieldPath& rest) const {
    const Value options = Value::map({{"create", options_["create"]}});
    const std::string text = edit_embedded(string, build_.spellings, [&](Value& document) {
      Writer(build_, copied_, options, Spelled::AsWritten).write(document, rest, "the text");
    });
    string = Value(text).at(string.position());
  }

  Build& build_;
  const Copied& copied_;
  const Value& options_;
  Spelled spelled_;
};

bool matches_any_name(const Target& target, const Resource& resource) {
  return resource.any_name([&](const Name& name) {
    return target.name.matches(name.name) && target.ns.matches(written_namespace(resource, name)) &&
           target.matches_type(resource.type_when(name));
  });
}

/// The names and the selectors of a `reject` entry each reject by themselves.
bool rejects(const Target& target, const Resource& resource) {
  const bool has_names = !(target.group.empty() && target.version.empty() && target.kind.empty() &&
                           target.name.empty() && target.ns.empty());
  const bool has_selectors = !target.labels.empty() || !target.annotations.empty();
  return (has_names && matches_any_name(target, resource)) || (has_selectors && target.matches_metadata(resource));
}

void apply_replacement(Build& build, ResourceSet& set, const Value& replacement) {
  const Copied copied = read_source(build, set, replacement);
  for (const Value& target : replacement["targets"].items()) {
    if (!target.contains("select")) throw Error(target.position(), "this target needs a select");
    const Target selected(target["select"]);
    const std::vector<Target> rejected(target["reject"].items().begin(), target["reject"].items().end());
    std::vector<FieldPath> paths(target["fieldPaths"].items().begin(), target["fieldPaths"].items().end());
    if (paths.empty()) paths.emplace_back(Value().at(target.position()));

    for (const size_t index : set.candidates(selected.name, selected.ns)) {
      if (!matches_any_name(selected, set[index]) || !selected.matches_metadata(set[index]) ||
          std::ranges::any_of(rejected, [&](const Target& reject) { return rejects(reject, set[index]); })) {
        continue;
      }
      set.edit(index, [&](Resource& resource) {
        const Writer writer(build, copied, target["options"], resource.spelled);
        for (const FieldPath& path : paths) writer.write(resource.object, path, to_string(resource));
        resource.spread_shared_values();
      });
    }
  }
}

}  // namespace

void apply_replacements(const Layer& layer, ResourceSet& set, const Value& entries) {
  for (const Value& entry : entries.items()) {
    if (entry["path"].text().empty()) {
      apply_replacement(layer.build, set, entry);
      continue;
    }
    if (entry.contains("source") || !entry["targets"].empty()) {
      throw Error(entry.position(), "a replacement cannot have both a path and its own source or targets");
    }
    Value file = layer.parse_settings(layer.read(entry["path"]));
    if (file.is_null()) throw Error(entry.position(), "{} holds no replacement", entry["path"].text());
    if (!file.is_list()) file = Value::list({file});
    file = conform(file, "[Replacement]", &layer.build.warnings);
    for (const Value& replacement : file.items()) apply_replacement(layer.build, set, replacement);
  }
}

}  // namespace drover::render::kustomize
