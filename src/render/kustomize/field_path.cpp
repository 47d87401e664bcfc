#include "render/kustomize/field_path.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "render/kustomize/pattern.hpp"
#include "value/diagnostic.hpp"
#include "value/patch.hpp"
#include "value/yaml_scalar.hpp"

namespace drover::render::kustomize {
namespace {

std::optional<size_t> as_index(std::string_view step) {
  size_t index = 0;
  const auto [end, problem] = std::from_chars(step.begin(), step.end(), index);
  return problem == std::errc() && end == step.end() ? std::optional(index) : std::nullopt;
}

bool is_filter(std::string_view step) {
  return step.starts_with('[') && step.ends_with(']');
}

/// The two sides of `[key=text]`. Without a key, the items themselves are compared.
struct Filter {
  Filter(std::string_view step, Position position) {
    const size_t equals = step.find('=');
    if (equals == std::string_view::npos) throw Error(position, "{} must have the form [key=value]", step);
    key = step.substr(1, equals - 1);
    text = step.substr(equals + 1, step.size() - equals - 2);
  }

  const Value* compared(const Value& item) const { return key.empty() ? &item : item.find(key); }

  std::string_view key;
  std::string_view text;
};

}  // namespace

FieldPath::FieldPath(const Value& path)
    : text_(path.text().empty() ? "metadata.name" : path.text()), position_(path.position()) {
  // A dot stays in its step after a backslash, and between brackets.
  bool bracketed = false;
  for (const std::string_view piece : split(std::string_view(text_).substr(text_.starts_with('.') ? 1 : 0), '.')) {
    const bool escaped = !steps_.empty() && steps_.back().ends_with('\\');
    if (escaped) steps_.back().pop_back();
    if (escaped || bracketed) {
      steps_.back().append(".").append(piece);
    } else {
      steps_.emplace_back(piece);
    }
    std::string& step = steps_.back();
    const bool was_bracketed = std::exchange(bracketed, step.starts_with('[') && !step.ends_with(']'));
    if (was_bracketed && !bracketed && !contains(step, "=")) step = std::string(trim(step, "[]"));
  }
  if (steps_.size() > max_yaml_depth) throw Error(position_, "this path has more than {} steps", max_yaml_depth);
}

void FieldPath::split_indexes() {
  std::vector<std::string> steps;
  for (const std::string& step : steps_) {
    const size_t open = step.rfind('[');
    const bool indexed = open != std::string::npos && step.ends_with(']') && as_index(trim(step.substr(open), "[]"));
    steps.push_back(indexed ? step.substr(0, open) : step);
    if (indexed) steps.emplace_back(trim(step.substr(open), "[]"));
  }
  steps_ = std::move(steps);
}

const Value* FieldPath::find(const Value& object) const {
  const Value* node = &object;
  for (const std::string& written : steps_) {
    const std::string_view step = trim(written);
    if (step.empty() || node == nullptr) continue;
    const std::span<const Value> items = node->items();
    if (const std::optional<size_t> index = step == "-" ? items.size() - 1 : as_index(step)) {
      node = *index < items.size() ? &items[*index] : nullptr;
    } else if (is_filter(step)) {
      const Filter filter(step, position_);
      const auto found = std::ranges::find_if(items, [&](const Value& item) {
        return filter.compared(item) != nullptr && scalar_text(*filter.compared(item)) == filter.text;
      });
      node = found == items.end() ? nullptr : &*found;
    } else {
      node = node->find(step);
    }
  }
  return node;
}

bool FieldPath::visit(Value& node, size_t step, bool created, const Visitor& visitor) const {
  if (step == steps_.size()) {
    visitor.at_end(node, created);
    return true;
  }
  if (node.is_string() && visitor.inside_string) {
    FieldPath rest = *this;
    rest.steps_.erase(rest.steps_.begin(), rest.steps_.begin() + static_cast<ptrdiff_t>(step));
    visitor.inside_string(node, rest);
    return true;
  }
  const std::string& name = steps_[step];
  const std::optional<size_t> index = as_index(name);
  const bool in_list = index || is_filter(name) || name == "*";
  if (created) node = (in_list ? Value::list() : Value::map()).at(position_);
  if (node.is_null()) return false;
  if (in_list ? !node.is_list() : !node.is_map()) {
    throw Error(position_, "the step {} of {} needs {}, but meets {}", name, text_, in_list ? "a list" : "a map",
                describe(node.kind()));
  }
  if (!in_list) {
    const bool missing = !node.contains(name);
    return (!missing || visitor.create) && visit(node.edit(name), step + 1, missing, visitor);
  }
  if (!index) return visit_matching(node, step, visitor);
  const bool appends = visitor.create && *index == node.size();
  if (appends) node.push_back({});
  if (*index >= node.size()) throw Error(position_, "{} asks for item {} of a list of {}", text_, name, node.size());
  return visit(node.edit_items()[*index], step + 1, appends, visitor);
}

bool FieldPath::visit_matching(Value& list, size_t step, const Visitor& visitor) const {
  const bool every = steps_[step] == "*";
  const Filter filter(every ? "[=]" : std::string_view(steps_[step]), position_);
  const Pattern pattern(filter.text, position_);
  bool found = false;
  for (Value& item : list.edit_items()) {
    const Value* compared = filter.compared(item);
    if (compared != nullptr && pattern.occurs_in(scalar_text(*compared)))
      found |= visit(item, step + 1, false, visitor);
  }
  if (found || every || !visitor.create) return found;
  if (!pattern.occurs_in(filter.text)) throw Error(position_, "cannot create an item that matches {}", steps_[step]);
  const Value text = resolve_plain_scalar(filter.text, YamlDialect::Kustomize).at(position_);
  list.push_back(filter.key.empty() ? text : Value::map({{filter.key, text}}).at(position_));
  return visit(list.edit_items().back(), step + 1, false, visitor);
}

}  // namespace drover::render::kustomize
