#include "render/helm/schema.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/literals.hpp"
#include "render/helm/schema_rules.hpp"
#include "value/json.hpp"

namespace drover::render::helm {
namespace {

constexpr size_t max_depth = 1000;
constexpr size_t max_visits = 20'000'000;
constexpr size_t max_faults = 50;

struct Node;
using Nodes = std::vector<const Node*>;

/// One schema, with its references followed.
struct Node {
  std::vector<ValueRule> rules;
  std::string unusable;  ///< why, if no value can be checked against it
  Nodes all_of, any_of, one_of, first_items;
  const Node* negated = nullptr;
  const Node* condition = nullptr;
  const Node* then = nullptr;
  const Node* otherwise = nullptr;
  std::unordered_map<std::string_view, const Node*> properties;
  std::vector<std::pair<std::function<bool(std::string_view)>, const Node*>> patterns;
  std::vector<std::pair<std::string_view, const Node*>> dependents;
  const Node* other_properties = nullptr;
  const Node* names = nullptr;
  const Node* other_items = nullptr;
  const Node* contained = nullptr;
  double least_contained = 1;
  double most_contained = 1e18;
  const Node* unevaluated_properties = nullptr;
  const Node* unevaluated_items = nullptr;
};

}  // namespace

struct Schema::Compiled {
  Value document;
  Position position;
  std::deque<Node> nodes;  ///< the first is the root
};

namespace {

/// 4, 6, 7, 2019 or 2020.
int draft_of(const Value& document) {
  for (const int draft : {4, 6, 7}) {
    if (contains(document["$schema"].text(), fmt::format("draft-0{}", draft))) return draft;
  }
  return contains(document["$schema"].text(), "2019-09") ? 2019 : 2020;
}

/// The first draft that has the keyword. Earlier ones ignore it.
int first_draft(std::string_view keyword) {
  constexpr std::pair<std::string_view, int> later[] = {{"const", 6},
                                                        {"contains", 6},
                                                        {"propertyNames", 6},
                                                        {"if", 7},
                                                        {"dependentRequired", 2019},
                                                        {"dependentSchemas", 2019},
                                                        {"minContains", 2019},
                                                        {"maxContains", 2019},
                                                        {"unevaluatedItems", 2019},
                                                        {"unevaluatedProperties", 2019},
                                                        {"prefixItems", 2020}};
  const auto* found = std::ranges::find(later, keyword, [](const auto& row) { return row.first; });
  return found == std::end(later) ? 4 : found->second;
}

class Compiler {
 public:
  explicit Compiler(Schema::Compiled& compiled) : nodes_(compiled.nodes), draft_(draft_of(compiled.document)) {
    index(compiled.document, compiled.document);
    node_for(compiled.document);
    // A list, not recursion, since a chain of references may be as long as the file.
    while (!pending_.empty()) {
      const auto [schema, node] = pending_.back();
      pending_.pop_back();
      fill(*schema, *node);
    }
  }

 private:
  /// Records the names that references may use, and which named document each schema lies in.
  void index(const Value& value, const Value& outer) {
    const std::string_view id = value["$id"].text();
    const Value& resource = id.empty() || id.starts_with('#') ? outer : value;
    if (value.contains("$ref") || value.contains("$dynamicRef") || value.contains("$recursiveRef"))
      resources_[&value] = &resource;
    if (!id.empty()) named_.emplace(id.starts_with('#') ? id : gotemplate::last_element(trim(id, "#")), &value);
    for (const std::string_view keyword : {"$anchor", "$dynamicAnchor"}) {
      if (value[keyword].is_string()) named_.emplace("#" + value[keyword].string(), &value);
    }
    for (const Value& item : value.items()) index(item, resource);
    for (const Entry& entry : value.entries()) index(entry.value, resource);
  }

  const Value* resolve(const Value& from, std::string_view reference) const {
    const size_t mark = std::min(reference.find('#'), reference.size());
    const std::string_view fragment = reference.substr(mark);
    const auto named = [&](std::string_view name) {
      return named_.contains(name) ? named_.find(name)->second : nullptr;
    };
    const Value* target = mark == 0 ? resources_.at(&from) : named(gotemplate::last_element(reference.substr(0, mark)));
    if (target == nullptr || fragment.size() <= 1) return target;
    if (fragment[1] != '/') return named(fragment);
    const std::string pointer = gotemplate::unescape_percents(fragment.substr(2));
    for (const std::string_view step : split(pointer, '/')) {
      const auto number = static_cast<size_t>(gotemplate::parse_integer(step, 10).value_or(-1));
      target = number < target->items().size() ? &target->items()[number]
                                               : target->find(replace_all(replace_all(step, "~1", "/"), "~0", "~"));
      if (target == nullptr) throw Error({}, "the reference {} leads nowhere", reference);
    }
    return target;
  }

  const Node* node_for(const Value& schema) {
    Node*& node = known_[&schema];
    if (node == nullptr) pending_.emplace_back(&schema, node = &nodes_.emplace_back());
    return node;
  }

  void follow_references(const Value& schema, Node& node) {
    for (const std::string_view keyword : {"$ref", "$dynamicRef", "$recursiveRef"}) {
      const std::string_view reference = schema[keyword].text();
      if (reference.empty()) continue;
      if (const Value* target = resolve(schema, reference)) {
        node.all_of.push_back(node_for(*target));
      } else if (!reference.starts_with("urn:")) {
        node.unusable = fmt::format("a reference to another file is not supported: {}", reference);
      }
    }
  }

  void fill(const Value& schema, Node& node) {
    if (schema.is_bool() && !schema.boolean()) node.rules.emplace_back([](const Value&) { return "not be given"; });
    if (!schema.is_bool() && !schema.is_map())
      throw Error({}, "a schema must be a map, not {}", describe(schema.kind()));
    follow_references(schema, node);
    const bool is_old = draft_ <= 7;
    if (is_old && schema["$ref"].is_string()) return;
    const auto has = [&](std::string_view key) { return schema.contains(key) && first_draft(key) <= draft_; };
    for (const Entry& keyword : schema.entries()) {
      if (!has(keyword.key.text())) continue;
      if (ValueRule rule = value_rule(schema, keyword, is_old)) node.rules.push_back(std::move(rule));
    }
    const auto one = [&](std::string_view key) { return has(key) ? node_for(schema[key]) : nullptr; };
    const auto each = [&](std::string_view key, Nodes& nodes) {
      for (const Value& item : schema[key].items()) nodes.push_back(node_for(item));
    };
    each("allOf", node.all_of);
    each("anyOf", node.any_of);
    each("oneOf", node.one_of);
    node.negated = one("not");
    node.condition = one("if");
    node.then = one("then");
    node.otherwise = one("else");

    for (const auto& [key, inner] : schema["properties"].entries()) node.properties[key.text()] = node_for(inner);
    for (const auto& [key, inner] : schema["patternProperties"].entries()) {
      node.patterns.emplace_back(pattern_matcher(key.text()), node_for(inner));
    }
    for (const std::string_view keyword : {"dependencies", "dependentRequired", "dependentSchemas"}) {
      if (!has(keyword)) continue;
      for (const auto& [key, inner] : schema[keyword].entries()) {
        const Node* dependent = inner.is_list()
                                    ? &nodes_.emplace_back(Node{{value_rule({}, {"required", inner}, false)}})
                                    : node_for(inner);
        node.dependents.emplace_back(key.text(), dependent);
      }
    }
    node.other_properties = one("additionalProperties");
    node.names = one("propertyNames");

    const bool lists_items = schema["items"].is_list();
    if (lists_items || has("prefixItems")) each(lists_items ? "items" : "prefixItems", node.first_items);
    node.other_items = one(lists_items ? "additionalItems" : "items");
    node.contained = one("contains");
    if (has("minContains")) node.least_contained = schema["minContains"].number();
    if (has("maxContains")) node.most_contained = schema["maxContains"].number();
    node.unevaluated_properties = one("unevaluatedProperties");
    node.unevaluated_items = one("unevaluatedItems");
  }

  std::deque<Node>& nodes_;
  int draft_;
  std::map<std::string, const Value*, std::less<>> named_;
  std::unordered_map<const Value*, const Value*> resources_;
  std::unordered_map<const Value*, Node*> known_;
  std::vector<std::pair<const Value*, Node*>> pending_;
};

class Checker {
 public:
  /// The members of a map or list that some schema has looked at, by their index.
  using Evaluated = std::vector<size_t>;

  Checker(const std::string& root, Position schema_position, Diagnostics& faults)
      : root_(root), schema_position_(schema_position), faults_(faults) {}

  /// `evaluated` is null where no schema will ask.
  void check(const Node& node, const Value& value, Evaluated* evaluated) {
    ++depth_;
    ++visits_;
    if (depth_ > max_depth || visits_ > max_visits)
      throw Error(schema_position_, "the schema refers to itself without end");
    if (!node.unusable.empty()) {
      Diagnostic error = error_at(schema_position_, "{}", node.unusable);
      error.hint = "copy it into this file, or skip schema validation";
      throw Error(error);
    }
    for (const ValueRule& rule : node.rules) {
      if (const std::string unmet = rule(value); !unmet.empty()) fail(value, unmet);
    }
    const Node* unevaluated = value.is_map() ? node.unevaluated_properties : node.unevaluated_items;
    Evaluated own;
    Evaluated* marks = evaluated != nullptr || unevaluated != nullptr ? &own : nullptr;
    check_combinations(node, value, marks);
    if (value.is_map()) check_map(node, value, marks);
    if (value.is_list()) check_list(node, value, marks);
    if (unevaluated != nullptr) {
      const std::set<size_t> done(own.begin(), own.end());
      for (size_t i = 0; i < value.size(); ++i) {
        if (!done.contains(i)) check_member(*unevaluated, value, i, marks);
      }
    }
    if (evaluated != nullptr) evaluated->insert(evaluated->end(), own.begin(), own.end());
    --depth_;
  }

 private:
  struct Step {
    const Value* parent;
    size_t index;
  };

  void fail(const Value& value, std::string_view unmet) {
    ++failures_;
    if (trials_ > 0 || faults_.size() >= max_faults) return;
    std::string path = root_;
    for (const auto& [parent, index] : path_) {
      path += parent->is_map() ? "." + parent->entries()[index].key.string() : fmt::format("[{}]", index);
    }
    faults_.push_back(error_at(value.position() ? value.position() : schema_position_,
                               "{} must {}, by the chart's schema", path, unmet));
  }

  bool fits(const Node& node, const Value& value, Evaluated* evaluated = nullptr) {
    const size_t failures_before = std::exchange(failures_, 0);
    const size_t marks_before = evaluated == nullptr ? 0 : evaluated->size();
    ++trials_;
    check(node, value, evaluated);
    --trials_;
    if (failures_ > 0 && evaluated != nullptr) evaluated->resize(marks_before);
    return std::exchange(failures_, failures_before) == 0;
  }

  void check_combinations(const Node& node, const Value& value, Evaluated* evaluated) {
    const auto fitting = [&](const Nodes& choices) {
      return std::ranges::count_if(choices, [&](const Node* choice) { return fits(*choice, value, evaluated); });
    };
    for (const Node* part : node.all_of) check(*part, value, evaluated);
    if (!node.any_of.empty() && fitting(node.any_of) == 0) fail(value, "fit one of the forms under anyOf");
    if (!node.one_of.empty() && fitting(node.one_of) != 1) fail(value, "fit exactly one of the forms under oneOf");
    if (node.negated != nullptr && fits(*node.negated, value)) fail(value, "not fit the form under not");
    if (node.condition == nullptr) return;
    if (const Node* branch = fits(*node.condition, value, evaluated) ? node.then : node.otherwise)
      check(*branch, value, evaluated);
  }

  void check_member(const Node& node, const Value& parent, size_t index, Evaluated* evaluated) {
    path_.push_back({&parent, index});
    check(node, parent.is_map() ? parent.entries()[index].value : parent.items()[index], nullptr);
    path_.pop_back();
    if (evaluated != nullptr) evaluated->push_back(index);
  }

  void check_map(const Node& node, const Value& map, Evaluated* evaluated) {
    for (size_t i = 0; i < map.size(); ++i) {
      const Value& key = map.entries()[i].key;
      const auto named = node.properties.find(key.text());
      bool known = named != node.properties.end();
      if (known) check_member(*named->second, map, i, evaluated);
      for (const auto& [matches, inner] : node.patterns) {
        if (!matches(key.text())) continue;
        known = true;
        check_member(*inner, map, i, evaluated);
      }
      if (!known && node.other_properties != nullptr) check_member(*node.other_properties, map, i, evaluated);
      if (node.names != nullptr && !fits(*node.names, key)) fail(key, "not have the key " + key.string());
    }
    for (const auto& [key, dependent] : node.dependents) {
      if (map.contains(key)) check(*dependent, map, evaluated);
    }
  }

  void check_list(const Node& node, const Value& list, Evaluated* evaluated) {
    double contained = 0;
    for (size_t i = 0; i < list.size(); ++i) {
      if (const Node* item = i < node.first_items.size() ? node.first_items[i] : node.other_items)
        check_member(*item, list, i, evaluated);
      if (node.contained == nullptr || !fits(*node.contained, list.items()[i])) continue;
      ++contained;
      if (evaluated != nullptr) evaluated->push_back(i);
    }
    if (node.contained != nullptr && (contained < node.least_contained || contained > node.most_contained)) {
      fail(list, "have the items described under contains");
    }
  }

  const std::string& root_;
  Position schema_position_;
  Diagnostics& faults_;
  std::vector<Step> path_;
  size_t depth_ = 0;
  size_t visits_ = 0;
  size_t trials_ = 0;
  size_t failures_ = 0;
};

}  // namespace

Schema::Schema(const Source& file) {
  const auto compiled = std::make_shared<Compiled>();
  compiled->position = file.position(1, 1);
  try {
    compiled->document = parse_json(without_bom(file.text()));
    const Compiler compiler(*compiled);
  } catch (const Error& error) {
    throw Error(compiled->position, "invalid schema: {}", error.diagnostic.message);
  }
  compiled_ = compiled;
}

void Schema::check(const Value& values, const std::string& path, Diagnostics& faults) const {
  Checker(path, compiled_->position, faults).check(compiled_->nodes.front(), values, nullptr);
}

}  // namespace drover::render::helm
