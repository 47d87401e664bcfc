#include "fleet/appset/ignored_fields.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

#include <re2/re2.h>

#include "object/identity.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::fleet {
namespace {

/// Keys, and indexes of lists.
using Path = std::vector<Value>;

struct Comparison {
  Path path;
  Value literal;
  bool equal = true;
};

struct Step {
  enum class Kind : uint8_t { Child, Each, Select };

  Kind kind = Kind::Child;
  Value child;
  std::vector<std::vector<Comparison>> condition;  ///< any of these, each in full
};

using Expression = std::vector<Step>;

const Value* child_of(const Value* parent, const Value& step) {
  if (parent == nullptr) return nullptr;
  if (step.is_string()) return parent->find(step.text());
  const auto index = static_cast<size_t>(step.integer());
  return index < parent->items().size() ? &parent->items()[index] : nullptr;
}

const Value* find(const Value& root, std::span<const Value> path) {
  const Value* node = &root;
  for (const Value& step : path) node = child_of(node, step);
  return node;
}

/// The part of jq that names fields: `.a.b`, `."a"`, `["a"]`, `[0]`, `[]`, `?`, `|` and `select`.
class JqParser {
 public:
  explicit JqParser(const Value& text) : text_(text), rest_(text.text()) {}

  Expression run() {
    static const RE2 each(R"(\s*\.?\[\s*\]\??)");
    static const RE2 select(R"(\s*select\s*\()");
    static const RE2 filler(R"(\s*\||\s+$)");
    Expression steps;
    while (!rest_.empty()) {
      if (const Value key = child(); !key.is_null()) {
        steps.push_back({.child = key});
      } else if (RE2::Consume(&rest_, each)) {
        steps.push_back({.kind = Step::Kind::Each});
      } else if (RE2::Consume(&rest_, select)) {
        steps.push_back(condition());
      } else if (!RE2::Consume(&rest_, filler)) {
        refuse();
      }
    }
    if (steps.empty()) refuse();
    return steps;
  }

 private:
  [[noreturn]] void refuse() const {
    Diagnostic error = error_at(text_.position(), "this jq expression is not implemented from \"{}\" on",
                                std::string_view(rest_.data(), rest_.size()));
    error.hint = "drover takes paths, [] and select(PATH == VALUE), with !=, and and or";
    throw Error(std::move(error));
  }

  Value literal(const std::string& json) const {
    const auto parsed = attempt({}, [&](Diagnostics&) { return parse_json(json); });
    if (!parsed.value) refuse();
    return *parsed.value;
  }

  Value child() {
    static const RE2 word(R"(\s*\.([A-Za-z_]\w*)\??)");
    static const RE2 quoted(R"(\s*\.("(?:[^"\\]|\\.)*")\??)");
    static const RE2 bracketed(R"(\s*\.?\[\s*("(?:[^"\\]|\\.)*"|\d{1,9})\s*\]\??)");
    std::string text;
    if (RE2::Consume(&rest_, word, &text)) return text;
    return RE2::Consume(&rest_, quoted, &text) || RE2::Consume(&rest_, bracketed, &text) ? literal(text) : Value();
  }

  Step condition() {
    static const RE2 test(R"(\s*\.?\s*([=!])=\s*("(?:[^"\\]|\\.)*"|-?\d+|true|false|null)\s*(and\b|or\b|\)))");
    Step step{.kind = Step::Kind::Select};
    for (std::string joint = "or"; joint != ")";) {
      if (joint == "or") step.condition.emplace_back();
      Comparison& comparison = step.condition.back().emplace_back();
      for (Value key = child(); !key.is_null(); key = child()) comparison.path.push_back(key);
      std::string sign;
      std::string text;
      if (!RE2::Consume(&rest_, test, &sign, &text, &joint)) refuse();
      comparison.equal = sign == "=";
      comparison.literal = literal(text);
    }
    return step;
  }

  const Value& text_;
  re2::StringPiece rest_;
};

Expression parse_json_pointer(const Value& text) {
  const auto words = parse_pointer(text.text());
  if (!words || words->empty()) throw Error(text.position(), "the JSON pointer \"{}\" must start with /", text.text());
  Expression steps;
  for (const std::string& word : *words) {
    unsigned index = 0;
    const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), index);
    steps.push_back({.child = problem == std::errc() && *end == '\0' ? Value(index) : Value(word)});
  }
  return steps;
}

/// As in jq, a path is listed even if its last steps lead nowhere.
std::vector<Path> evaluate(const Expression& expression, const Value& root) {
  std::vector<Path> paths(1);
  for (const Step& step : expression) {
    std::vector<Path> next;
    for (const Path& path : paths) {
      const Value* found = find(root, path);
      const Value node = found == nullptr ? Value() : *found;
      const auto add = [&](const Value& child) { next.emplace_back(path).push_back(child); };
      const auto holds = [&](const Comparison& comparison) {
        const Value* side = find(node, comparison.path);
        return ((side == nullptr ? Value() : *side) == comparison.literal) == comparison.equal;
      };
      if (step.kind == Step::Kind::Child) {
        add(step.child.is_int() && node.is_map() ? Value(scalar_text(step.child)) : step.child);
      } else if (step.kind == Step::Kind::Each) {
        for (const Entry& entry : node.entries()) add(entry.key);
        for (size_t index = 0; index < node.items().size(); ++index) add(index);
      } else if (std::ranges::any_of(step.condition,
                                     [&](const auto& all) { return std::ranges::all_of(all, holds); })) {
        next.push_back(path);
      }
    }
    paths = std::move(next);
  }
  std::erase(paths, Path());
  return paths;
}

enum class Change : uint8_t { Set, Insert, Erase };

/// Makes missing maps on the way, but no items of lists.
void change(Value& node, std::span<const Value> path, Change how, const Value& value = {}) {
  const Value& step = path.front();
  const bool exists = child_of(&node, step) != nullptr;
  const bool needs_item = std::ranges::any_of(path.first(path.size() - 1), &Value::is_int);
  if (!exists && (how == Change::Erase || needs_item)) return;
  if (path.size() > 1) {
    change(step.is_string() ? node.edit(step.text()) : node.edit_items()[step.integer()], path.subspan(1), how, value);
  } else if (step.is_string()) {
    how == Change::Erase ? void(node.erase(step.text())) : node.set(step.text(), value);
  } else {
    std::vector<Value>& items = node.edit_items();
    auto place = items.begin() + std::min(step.integer(), std::ssize(items));
    if (exists && how != Change::Insert) place = items.erase(place);
    if (how != Change::Erase) items.insert(place, value);
  }
}

void keep_matches(const Expression& expression, Value& generated, const Value& stored) {
  const std::vector<Path> ours = evaluate(expression, generated);
  const std::vector<Path> theirs = evaluate(expression, stored);
  const auto take = [&](const Path& to, const Path& from) {
    const Value* value = find(stored, from);
    value == nullptr ? change(generated, to, Change::Erase) : change(generated, to, Change::Set, *value);
  };
  // Pairing them in order follows an item that the template has moved.
  if (ours.size() == theirs.size()) {
    for (size_t index = ours.size(); index-- > 0;) take(ours[index], theirs[index]);
    return;
  }
  // One side has more items. Where whole items are ignored the stored ones stay, and otherwise the template decides.
  const auto is_whole = [&](const Path& path) {
    const auto last = std::find_if(expression.rbegin(), expression.rend(),
                                   [](const Step& step) { return step.kind != Step::Kind::Select; });
    return path.back().is_int() || last->kind == Step::Kind::Each;
  };
  for (const Path& path : ours | std::views::reverse) {
    if (is_whole(path)) {
      change(generated, path, Change::Erase);
    } else if (std::ranges::count(theirs, path) > 0) {
      take(path, path);
    }
  }
  for (const Path& path : theirs) {
    const Value* value = find(stored, path);
    if (is_whole(path) && value != nullptr) change(generated, path, Change::Insert, *value);
  }
}

}  // namespace

struct IgnoredDifferences::Rules {
  std::vector<std::pair<std::string, Expression>> by_application;  ///< "" stands for all
};

IgnoredDifferences::IgnoredDifferences(const Value& entries) {
  Rules rules;
  for (const Value& entry : entries.items()) {
    for (const Value& text : entry["jsonPointers"].items()) {
      rules.by_application.emplace_back(entry["name"].text(), parse_json_pointer(text));
    }
    for (const Value& text : entry["jqPathExpressions"].items()) {
      rules.by_application.emplace_back(entry["name"].text(), JqParser(text).run());
    }
  }
  if (!rules.by_application.empty()) rules_ = std::make_shared<const Rules>(std::move(rules));
}

Value IgnoredDifferences::keep(Value generated, const Value& stored) const {
  if (!rules_) return generated;
  for (const auto& [name, expression] : rules_->by_application) {
    if (name.empty() || name == name_of(stored)) keep_matches(expression, generated, stored);
  }
  return generated;
}

}  // namespace drover::fleet
