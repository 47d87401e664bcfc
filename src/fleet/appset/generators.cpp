#include "fleet/appset/generators.hpp"

#include <algorithm>
#include <unordered_map>

#include "fleet/appset/parameters.hpp"
#include "object/selector.hpp"
#include "value/json.hpp"

namespace drover::fleet::appset {
namespace {

void require_strings(const Value& map, bool is_element) {
  for (const auto& [key, value] : map.entries()) {
    if (is_element && key == "values" && value.is_map()) {
      require_strings(value, false);
    } else if (!value.is_string()) {
      throw Error(key.position(), "without goTemplate, {} must be a string, not {}", key.text(),
                  describe(value.kind()));
    }
  }
}

Rows generate_list(Generation& generation, const Value& generator) {
  Rows rows;
  for (const Value& element : generator["elements"].items()) {
    if (!generation.templating.is_go()) require_strings(element, true);
    rows.push_back(generation.finish(element, {}));
  }
  const Value& text = generator["elementsYaml"];
  const Value elements = parse_embedded(text.string(), text.position());
  if (!elements.is_null() && (!elements.is_list() || !std::ranges::all_of(elements.items(), &Value::is_map))) {
    throw Error(text.position(), "elementsYaml must hold a list of maps");
  }
  // These are not flattened: in the plain style only their strings are parameters.
  for (const Value& element : elements.items()) rows.push_back(gotemplate::with_float_numbers(element));
  return rows;
}

Rows generate_child(Generation& generation, const Value& entry, size_t index) {
  const std::string parent = generation.field;
  generation.field += fmt::format(".generators[{}]", index);
  const std::vector<std::string_view> kinds = kinds_in(entry);
  if (kinds.size() > 1) throw Error(entry.position_of(kinds[1]), "this entry already has a {} generator", kinds[0]);
  if (const Value& generator = entry[kinds[0]]; generator.contains("template")) {
    generation.templating.warn(generator.position_of("template"), "a child generator's template has no effect");
  }
  Rows rows = generate(generation, entry, kinds[0]);
  generation.field = parent;
  return rows;
}

Value combine(const Generation& generation, const Value& first, const Value& second, Position position) {
  if (generation.templating.is_go()) return overlay(second, first, Overlay::All);
  Value row = flatten(first);
  const Value more = flatten(second);
  for (const Entry& entry : more.entries()) {
    if (const Value* other = row.find(entry.key.text()); other != nullptr && *other != entry.value) {
      throw Error(position, "the two generators give different values for the parameter \"{}\"", entry.key.text());
    }
    row.set(entry);
  }
  return row;
}

/// A later generator of a matrix may use the earlier ones' parameters. In Argo CD its post selector may not.
Value fill_later(Templating& templating, const Value& entry, const Value& row) {
  if (row.empty()) return entry;
  Value filled = templating.fill_generator(entry, row);
  if (!entry["selector"].is_null() && filled["selector"] != entry["selector"]) {
    templating.warn(entry.position_of("selector"), "parameters are not filled into a post selector, as in Argo CD");
    filled.set("selector", entry["selector"]);
  }
  return filled;
}

Rows generate_matrix(Generation& generation, const Value& generator) {
  const Position position = generator.position_of("generators");
  const std::span<const Value> children = generator["generators"].items();
  if (children.size() < 2) throw Error(position, "a matrix needs at least 2 generators");
  Rows rows = generate_child(generation, children[0], 0);
  for (size_t index = 1; index < children.size(); ++index) {
    Value child;
    Rows child_rows;
    for (const Value& earlier : std::exchange(rows, {})) {
      Value filled = fill_later(generation.templating, children[index], earlier);
      if (filled != child) {
        child = std::move(filled);
        child_rows = generate_child(generation, child, index);
      }
      if (rows.size() + child_rows.size() > max_applications) {
        throw Error(position, "this matrix gives more than {} rows", max_applications);
      }
      for (const Value& row : child_rows) rows.push_back(combine(generation, earlier, row, position));
    }
  }
  return rows;
}

/// Where each row is, by its values for the merge keys.
std::unordered_map<std::string, size_t> index_rows(const Rows& rows, const Value& keys, Position position) {
  std::unordered_map<std::string, size_t> index;
  for (const Value& row : rows) {
    Value identity;
    for (const Value& key : keys.items()) identity.set(key.text(), row[key.text()]);
    if (!index.emplace(to_json(identity), index.size()).second) {
      throw Error(position, "two rows of this generator have the merge keys {}", to_json(identity));
    }
  }
  return index;
}

Rows generate_merge(Generation& generation, const Value& generator) {
  const std::span<const Value> children = generator["generators"].items();
  const Value& keys = generator["mergeKeys"];
  if (children.size() < 2) throw Error(generator.position_of("generators"), "a merge needs at least 2 generators");
  if (keys.empty()) throw Error(generator.position_of("mergeKeys"), "a merge needs at least one key");
  Rows rows = generate_child(generation, children[0], 0);
  const auto base = index_rows(rows, keys, children[0].position());
  for (size_t next = 1; next < children.size(); ++next) {
    const Value& child = children[next];
    const Rows overrides = generate_child(generation, child, next);
    for (const auto& [identity, index] : index_rows(overrides, keys, child.position())) {
      const auto found = base.find(identity);
      if (found != base.end()) rows[found->second] = overlay(rows[found->second], overrides[index], Overlay::All);
    }
  }
  return rows;
}

}  // namespace

const Rows* Generation::ask(const Question& question, Position position) {
  const Digest key = question.key();
  result.questions.try_emplace(key, question);
  const auto found = inputs.answers.find(key);
  if (found == inputs.answers.end()) {
    result.is_waiting = true;
    return nullptr;
  }
  if (!found->second.value) throw Error(position, "{}", describe_errors(found->second.diagnostics));
  return &*found->second.value;
}

const Value& find_config(const Generation& generation, std::string_view ns, const Value& name) {
  const Value* config = generation.inputs.hub.find(HubKind::ConfigMap, ns, name.text());
  if (config != nullptr) return (*config)["data"];
  throw Error(name.position(), "there is no ConfigMap \"{}\" in the namespace {}", name.text(), ns);
}

Value Generation::finish(const Value& row, const Value& values) {
  const bool nested = templating.is_go();
  Value finished = nested ? gotemplate::with_float_numbers(row) : flatten(row);
  const Value filled = templating.fill(values, finished);
  if (nested && !filled.empty()) finished.set("values", filled);
  if (nested) return finished;
  for (const auto& [key, value] : filled.entries()) finished.set("values." + key.string(), value);
  return finished;
}

std::vector<std::string_view> kinds_in(const Value& entry) {
  std::vector<std::string_view> kinds;
  for (const auto& [key, value] : entry.entries()) {
    if (key != "selector" && !value.is_null()) kinds.push_back(key.text());
  }
  if (kinds.empty()) throw Error(entry.position(), "this entry has no generator; an empty one is written as {{}}");
  return kinds;
}

Rows generate(Generation& generation, const Value& entry, std::string_view kind) {
  static const std::map<std::string_view, Rows (*)(Generation&, const Value&)> generators{
      {"list", generate_list},
      {"clusters", generate_clusters},
      {"clusterDecisionResource", generate_decisions},
      {"git", generate_git},
      {"matrix", generate_matrix},
      {"merge", generate_merge},
      {"plugin", generate_plugin},
      {"pullRequest", generate_pull_requests},
      {"scmProvider", generate_repositories}};
  const auto found = generators.find(kind);
  if (found == generators.end()) throw Error(entry.position_of(kind), "the {} generator is not implemented", kind);
  const size_t parent = generation.field.size();
  generation.field.append(".").append(kind);
  const Selector selector = Selector::from(entry["selector"], Selector::Values::AnyText);
  Rows rows = found->second(generation, entry[kind]);
  if (!selector.empty()) std::erase_if(rows, [&](const Value& row) { return !selector.matches(flatten(row)); });
  generation.field.resize(parent);
  return rows;
}

}  // namespace drover::fleet::appset
