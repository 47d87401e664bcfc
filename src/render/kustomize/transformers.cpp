#include <fmt/ranges.h>

#include "base/text.hpp"
#include "render/kustomize/shape.hpp"
#include "render/kustomize/steps.hpp"
#include "source/path.hpp"

namespace drover::render::kustomize {
namespace {

void require_scalar(const Value& field, std::string_view path) {
  if (field.is_map() || field.is_list()) throw Error(field.position(), "{} cannot be {}", path, describe(field.kind()));
}

bool is_role_binding(std::string_view kind) {
  return kind == "RoleBinding" || kind == "ClusterRoleBinding";
}

void move_to_namespace(Resource& resource, const Value& ns, const FieldSpecs& specs, const Value& settings) {
  const auto assign = [&](Value& field) {
    require_scalar(field, "a namespace");
    if (!settings["unsetOnly"].boolean() || scalar_text(field).empty()) field = ns;
  };
  Value& object = resource.object;
  if (!resource.is_cluster_scoped()) assign(object.edit("metadata").edit("namespace"));

  const bool binds = is_role_binding(resource.type.kind);
  const Value& mode = settings["setRoleBindingSubjects"];
  if (binds && mode != "none" && object["subjects"].is_list()) {
    for (Value& subject : object.edit("subjects").edit_items()) {
      const bool chosen =
          mode == "allServiceAccounts" ? subject["kind"] == "ServiceAccount" : subject["name"] == "default";
      if (chosen) assign(subject.edit("namespace"));
    }
  }
  for (const FieldSpec& spec : specs) {
    const bool handled = spec.path == "metadata/namespace" ||
                         (spec.path == "metadata/name" && object["apiVersion"] != "v1") ||
                         (spec.path == "subjects/namespace" && is_role_binding(spec.type.kind));
    if (!handled && spec.type.selects(resource.type)) visit_fields(object, spec, Create::Text, assign);
  }
}

bool keeps_its_name(const Type& type) {
  return type.kind == "CustomResourceDefinition" || type.kind == "Namespace" ||
         (type.kind == "APIService" && type.group == "apiregistration.k8s.io");
}

/// Position 1 is the front of the path, behind any leading slash.
std::string insert_path_part(std::string_view path, size_t position, std::string_view part) {
  std::vector<std::string_view> parts = split(path, '/');
  std::erase(parts, "");
  parts.insert(parts.begin() + static_cast<ptrdiff_t>(std::min(position - 1, parts.size())), part);
  return fmt::format("{}{}", path.starts_with('/') ? "/" : "", fmt::join(parts, "/"));
}

}  // namespace

void set_namespace(ResourceSet& set, const Value& ns, const FieldSpecs& specs, const Value& settings) {
  const Value& mode = settings["setRoleBindingSubjects"];
  if (!mode.text().empty() && mode != "defaultOnly" && mode != "allServiceAccounts" && mode != "none") {
    throw Error(mode.position(), "setRoleBindingSubjects must be defaultOnly, allServiceAccounts or none");
  }
  if (ns.text().empty()) return;
  set.edit_all([&](Resource& resource) {
    if (resource.history.from_chart) return;
    resource.remember_name();
    move_to_namespace(resource, ns, specs, settings);
  });
  try {
    set.check_unique();
  } catch (Error& error) {
    error.diagnostic.trace.push_back({locate(ns.position()), "once the namespace is set here"});
    throw;
  }
}

void add_affix(ResourceSet& set, Affix affix, const Value& text, const FieldSpecs& specs) {
  if (text.text().empty()) return;
  set.edit_all([&](Resource& resource) {
    const Type first_type = resource.original_type();
    if (keeps_its_name(first_type)) return;
    for (const FieldSpec& spec : specs) {
      if (!spec.type.selects(first_type) || !spec.type.selects(resource.type)) continue;
      if (spec.path == "metadata/name") {
        (affix == Affix::Prefix ? resource.history.prefixes : resource.history.suffixes).push_back(text.string());
        resource.remember_name();
      }
      visit_fields(resource.object, spec, Create::Text, [&](Value& field) {
        require_scalar(field, spec.path);
        field = Value(affix == Affix::Prefix ? text.string() + scalar_text(field) : scalar_text(field) + text.string())
                    .at(field.position());
      });
    }
  });
}

void set_pairs(ResourceSet& set, const Value& pairs, const FieldSpecs& specs) {
  if (pairs.empty()) return;
  set.edit_all([&](Resource& resource) {
    std::vector<size_t> times_added(pairs.size());
    bool overwrote = false;
    const auto set_in = [&](Value& map) {
      for (size_t i = 0; i < pairs.size(); ++i) {
        const Entry& pair = pairs.entries()[i];
        if (map.contains(pair.key.text())) {
          map.set(pair.key.text(), pair.value);
          overwrote = true;
        } else {
          map.set(pair);
          ++times_added[i];
        }
      }
    };
    for (const FieldSpec& spec : specs) {
      if (!spec.type.selects(resource.type)) continue;
      visit_fields(resource.object, spec, Create::Map, [&](Value& field) {
        if (field.is_null()) return;
        if (!field.is_map())
          throw Error(field.position(), "{} must be a map, not {}", spec.path, describe(field.kind()));
        set_in(field);
      });
    }
    if (overwrote) resource.spread_shared_values();
    for (size_t i = 0; i < pairs.size(); ++i) {
      if (times_added[i] > 1 && pairs.entries()[i].key.position()) resource.shared_values.push_back(pairs.entries()[i]);
    }
  });
}

void set_replicas(const Layer& layer, ResourceSet& set, const Value& replica, const FieldSpecs& specs) {
  const std::string_view wanted = replica["name"].text();
  const Value count = Value(replica["count"].integer()).at(replica.position_of("count"));
  bool found = false;
  for (const size_t index : set.named(wanted)) {
    set.edit(index, [&](Resource& resource) {
      for (const FieldSpec& spec : specs) {
        const auto is_wanted = [&](const Name& name) {
          return name.name == wanted && spec.type.selects(resource.type_when(name));
        };
        if (!resource.any_name(is_wanted)) continue;
        found = true;
        if (!spec.type.selects(resource.type)) continue;
        visit_fields(resource.object, spec, Create::Text, [&](Value& field) {
          require_scalar(field, spec.path);
          field = field.text().empty() ? count : layer.build.spellings.in_style_of(field, count, resource.spelled);
        });
      }
    });
  }
  if (!found) throw Error(replica.position(), "no object that has replicas is named {}", wanted);
}

void add_value(const Layer& layer, ResourceSet& set, const Value& settings) {
  const std::string_view given = trim(settings["value"].text());
  const Value value = Value(given.empty() ? source::base_name(layer.folder) : given).at(settings.position_of("value"));
  Value targets = settings["targets"];
  if (!settings["targetFilePath"].text().empty()) {
    const Value file =
        conform(layer.parse_settings(layer.read(settings["targetFilePath"])), "ValueTargets", &layer.build.warnings);
    for (const Value& target : file["targets"].items()) targets.push_back(target);
  }
  if (targets.empty()) throw Error(settings.position(), "this transformer needs a target");

  for (const Value& target : targets.items()) {
    const FieldSpec spec{{}, target["fieldPath"].string(), true, target.position()};
    const int64_t position = target["filePathPosition"].integer();
    if (position < 0) throw Error(target.position_of("filePathPosition"), "filePathPosition cannot be negative");
    for (const size_t index : set.select(Target(target["selector"]))) {
      set.edit(index, [&](Resource& resource) {
        if (spec.path == "metadata/namespace") return move_to_namespace(resource, value, {}, {});
        visit_fields(resource.object, spec, Create::Text, [&](Value& field) {
          require_scalar(field, spec.path);
          field = position == 0 ? value
                                : Value(insert_path_part(field.text(), position, value.text())).at(value.position());
        });
      });
    }
  }
}

}  // namespace drover::render::kustomize
