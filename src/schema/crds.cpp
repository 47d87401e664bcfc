#include "base/text.hpp"
#include "schema/schema.hpp"
#include "schema/type.hpp"

namespace drover::schema {
namespace {

using Shape = Type::Shape;

Value open_api(const Type& type);

Value of_type(const char* name) {
  return Value::map({{"type", name}});
}

Value open_api_fields(const Type& type) {
  Value schema = of_type("object");
  for (const auto& [name, field] : type.fields) {
    schema.edit("properties").set(name, open_api(*field.type));
    if (field.required) schema.edit("required").push_back(name);
  }
  return schema;
}

Value open_api_list(const Type& type) {
  Value schema = Value::map({{"type", "array"}, {"items", open_api(*type.element)}});
  if (!type.merge_keys.empty()) {
    schema.set("x-kubernetes-list-type", "map");
    schema.set("x-kubernetes-list-map-keys", to_list(type.merge_keys));
  }
  return schema;
}

Value open_api_shape(const Type& type) {
  const Entry keep_unknown{"x-kubernetes-preserve-unknown-fields", true};
  switch (type.opaque ? Shape::Object : type.shape) {
    case Shape::String:
    case Shape::Bytes:
      return of_type("string");
    case Shape::Boolean:
      return of_type("boolean");
    case Shape::Integer:
      return of_type("integer");
    case Shape::Number:
      return of_type("number");
    case Shape::IntOrString:
    case Shape::Quantity:
      return Value::map({{"x-kubernetes-int-or-string", true}});
    case Shape::Time:
      return Value::map({{"type", "string"}, {"format", "date-time"}});
    case Shape::Any:
    case Shape::Undescribed:
      return Value::map({keep_unknown});
    case Shape::Object:
      return Value::map({{"type", "object"}, keep_unknown});
    case Shape::Map:
      return Value::map({{"type", "object"}, {"additionalProperties", open_api(*type.element)}});
    case Shape::List:
      return open_api_list(type);
    case Shape::Fields:
      return open_api_fields(type);
  }
  return {};
}

Value open_api(const Type& type) {
  Value schema = open_api_shape(type);
  if (!type.choices.empty()) schema.set("enum", to_list(type.choices));
  if (!type.default_value.is_null()) schema.set("default", type.default_value);
  if (type.range) {
    schema.set("minimum", static_cast<int64_t>(type.range->first));
    schema.set("maximum", static_cast<int64_t>(type.range->second));
  }
  return schema;
}

Value versions_of(const KindDefinition& definition) {
  const Value& facts = definition.facts;
  Value schema = open_api(*definition.kind.type);
  // The API server knows the fields of metadata, and refuses a CRD that lists them.
  schema.edit("properties").set("metadata", of_type("object"));

  Value versions;
  for (const Value& name : facts["versions"].items()) {
    Value version = Value::map({{"name", name},
                                {"served", true},
                                {"storage", name == facts["versions"].items().back()},
                                {"schema", Value::map({{"openAPIV3Schema", schema}})}});
    if (facts["statusSubresource"].boolean()) version.edit("subresources").set("status", Value::map());
    if (facts.contains("columns")) version.set("additionalPrinterColumns", facts["columns"]);
    versions.push_back(std::move(version));
  }
  return versions;
}

Value crd_of(const KindDefinition& definition) {
  const Value& facts = definition.facts;
  Value names = Value::map({{"kind", facts["kind"]},
                            {"listKind", facts["kind"].string() + "List"},
                            {"plural", facts["plural"]},
                            {"singular", to_lower(facts["kind"].text())}});
  if (facts.contains("shortNames")) names.set("shortNames", facts["shortNames"]);
  return Value::map({{"apiVersion", "apiextensions.k8s.io/v1"},
                     {"kind", "CustomResourceDefinition"},
                     {"metadata", Value::map({{"name", facts["plural"].string() + "." + facts["group"].string()}})},
                     {"spec", Value::map({{"group", facts["group"]},
                                          {"names", names},
                                          {"scope", facts["clusterWide"].boolean() ? "Cluster" : "Namespaced"},
                                          {"versions", versions_of(definition)}})}});
}

}  // namespace

std::vector<Value> hub_crds() {
  std::vector<Value> crds;
  for (const KindDefinition& definition : hub_definitions()) crds.push_back(crd_of(definition));
  return crds;
}

}  // namespace drover::schema
