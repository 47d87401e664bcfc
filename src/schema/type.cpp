#include "schema/type.hpp"

#include "schema/definitions.hpp"
#include "schema/notation.hpp"
#include "schema/text_rules.hpp"

namespace drover::schema {
namespace {

std::vector<KindDefinition> parse_definitions() {
  Value declared;
  TypeParser parser([&](std::string_view name) { return declared[name]; });
  std::vector<KindDefinition> kinds;
  for (const std::string_view text : {common_definitions, argo_definitions, ocm_definitions, site_definitions}) {
    const Value document = parse_notation(text);
    for (const Entry& entry : document["types"].entries()) declared.set(entry);
    for (const Value& facts : document["kinds"].items()) {
      Value fields = facts["fields"];
      fields.set("apiVersion", "string");
      fields.set("kind", "string");
      fields.set("metadata", "Metadata");
      kinds.push_back({facts, {parser.type_of(fields), !facts["clusterWide"].boolean(), text_rule("dns-subdomain")}});
    }
  }
  return kinds;
}

}  // namespace

const std::vector<KindDefinition>& hub_definitions() {
  static const std::vector<KindDefinition> kinds = parse_definitions();
  return kinds;
}

}  // namespace drover::schema
