
#include "render/kustomize/field_path.hpp"
#include "render/kustomize/steps.hpp"
#include "value/yaml_scalar.hpp"

namespace drover::render::kustomize {
namespace {

class Substituter {
 public:
  Substituter(Spellings& spellings, Vars values) : spellings_(spellings), values_(std::move(values)) {}

  void substitute_in(Value& field) {
    if (field.is_list()) {
      for (Value& item : field.edit_items()) {
        if (!item.is_string()) throw Error(item.position(), "a list that may hold vars must hold only strings");
        substitute(item);
      }
    } else if (field.is_map()) {
      for (Entry& entry : field.edit_entries()) substitute(entry.value);
    } else {
      substitute(field);
    }
  }

 private:
  /// `$(NAME)` alone takes the value's type, `$$` is a dollar, and an unknown name stays as it is.
  void substitute(Value& field) {
    field = spellings_.unfolded(field);
    const std::string_view text = field.text();
    if (text.find('$') == std::string_view::npos) return;
    std::string out;
    size_t close = 0;
    for (size_t i = 0; i < text.size(); ++i) {
      if (close <= i) close = text.find(')', i);
      if (text.substr(i).starts_with("$$"))
        ++i;
      else if (text.substr(i).starts_with("$(") && close != std::string_view::npos) {
        const std::string_view reference = text.substr(i, close + 1 - i);
        const auto found = values_.find(reference.substr(2, reference.size() - 3));
        i = close;
        if (found == values_.end()) {
          out += reference;
          continue;
        }
        const Value& value = found->second;
        if (reference.size() == text.size()) {
          field = spellings_.unfolded(value);
          return;
        }
        out += value.kind() == Value::Kind::Float ? format_float(value.number()) : scalar_text(value);
        continue;
      }
      out += text[i];
    }
    field = Value(out).at(field.position());
  }

  Spellings& spellings_;
  Vars values_;
};

Vars read_values(Build& build, const ResourceSet& set, const Vars& vars) {
  std::map<std::string_view, const Resource*> owners;
  for (const size_t index : set.all()) {
    for (const std::string& name : set[index].vars) owners.emplace(name, &set[index]);
  }
  Vars values;
  for (const auto& [name, var] : vars) {
    const auto owner = owners.find(name);
    if (owner == owners.end()) throw Error(var.position_of("objref"), "the object of the var {} does not exist", name);
    FieldPath path(var["fieldref"]["fieldPath"]);
    path.split_indexes();
    const Value* value = path.find(owner->second->object);
    if (value == nullptr) {
      throw Error(var.position_of("fieldref"), "{} has no field {}", to_string(*owner->second), path.text());
    }
    if (value->is_map() || value->is_list()) continue;
    values[name] = value->is_null() ? Value(build.spellings.text(*value, owner->second->spelled)) : *value;
  }
  return values;
}

}  // namespace

void add_var(Vars& vars, const Value& var) {
  const auto [known, added] = vars.emplace(var["name"].text(), var);
  if (added) return;
  Diagnostic error = error_at(var.position(), "the var {} is declared twice", known->first);
  error.trace.push_back({locate(known->second.position()), "the other one is here"});
  throw Error(error);
}

void bind_var(ResourceSet& set, const Value& var) {
  const Value& reference = var["objref"];
  Type type = Type::from(reference);
  if (!reference["apiVersion"].text().empty()) {
    const Type written = Type::of(reference["apiVersion"].text(), type.kind);
    type = {written.group.empty() ? type.group : written.group, written.version, type.kind};
  }
  const std::string_view ns = reference["namespace"].text();
  std::vector<size_t> found = set.named(reference["name"].text());
  std::erase_if(found, [&](size_t index) {
    return !set[index].any_name([&](const Name& name) {
      return name.name == reference["name"].text() && set[index].type_when(name) == type &&
             (ns.empty() || ns == name.ns);
    });
  });
  if (found.size() > 1) throw Error(reference.position(), "this objref matches {} objects", found.size());
  if (!found.empty()) set.edit(found[0], [&](Resource& resource) { resource.vars.push_back(var["name"].string()); });
}

void substitute_vars(Build& build, ResourceSet& set, const Vars& vars, const FieldSpecs& specs) {
  if (vars.empty()) return;
  Substituter substituter(build.spellings, read_values(build, set, vars));
  set.edit_all([&](Resource& resource) {
    for (const FieldSpec& spec : specs) {
      if (!spec.type.selects(resource.type)) continue;
      visit_fields(resource.object, spec, Create::Nothing, [&](Value& field) { substituter.substitute_in(field); });
    }
    resource.spread_shared_values();
  });
}

}  // namespace drover::render::kustomize
