#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "value/diagnostic.hpp"
#include "value/patch.hpp"
#include "value/yaml.hpp"

namespace drover {
namespace {

/// The step as an index below `size`.
std::optional<size_t> index_of(std::string_view step, size_t size) {
  int64_t index = 0;
  const auto [end, problem] = std::from_chars(step.begin(), step.end(), index);
  if (problem != std::errc() || end != step.end()) return std::nullopt;
  if (index < 0) index += static_cast<int64_t>(size);
  return index >= 0 && static_cast<size_t>(index) < size ? std::optional<size_t>(index) : std::nullopt;
}

const Value* find_step(const Value& container, std::string_view step) {
  if (!container.is_list()) return container.find(step);
  const std::optional<size_t> index = index_of(step, container.size());
  return index ? &container.items()[*index] : nullptr;
}

/// The place that an operation's `path` or `from` names: a step in a map or list that exists.
class Place {
 public:
  Place(Value& document, const Value& operation, std::string_view field)
      : container_(&document), operation_(operation), pointer_(operation[field]) {
    if (!pointer_.is_string()) throw Error(operation.position(), "this operation needs a {}", field);
    // Whatever precedes the first slash is skipped, and patches in use rely on it.
    const size_t slash = pointer_.text().find('/');
    if (slash == std::string_view::npos) fail("a path starts with a slash");
    std::vector<std::string> steps = *parse_pointer(pointer_.text().substr(slash));
    if (steps.size() > max_yaml_depth)
      throw Error(pointer_.position(), "this path has more than {} steps", max_yaml_depth);
    last_ = std::move(steps.back());
    steps.pop_back();
    for (const std::string& step : steps) {
      const Value* next = find_step(*container_, step);
      if (next == nullptr || next->is_null()) fail(fmt::format("{} does not exist", step));
      if (!next->is_map() && !next->is_list()) fail(fmt::format("{} is {}", step, describe(next->kind())));
      container_ = container_->is_list() ? &container_->edit_items()[*index_of(step, container_->size())]
                                         : &container_->edit(step);
    }
  }

  Value get() const { return container_->is_list() ? container_->items()[index(0)] : (*container_)[last_]; }

  void replace(Value value) {
    if (container_->is_list()) {
      container_->edit_items()[index(0)] = std::move(value);
    } else {
      container_->set({Value(last_).at(pointer_.position()), std::move(value)});
    }
  }

  void add(Value value) {
    if (!container_->is_list()) return replace(std::move(value));
    std::vector<Value>& items = container_->edit_items();
    items.insert(last_ == "-" ? items.end() : items.begin() + index(1), std::move(value));
  }

  void remove() {
    if (container_->is_list()) {
      std::vector<Value>& items = container_->edit_items();
      items.erase(items.begin() + index(0));
    } else if (!container_->erase(last_)) {
      fail(fmt::format("{} does not exist", last_));
    }
  }

 private:
  [[noreturn]] void fail(std::string_view reason) const {
    throw Error(pointer_.position(), "cannot {} {}: {}", operation_["op"].text(), pointer_.text(), reason);
  }

  ptrdiff_t index(size_t room) const {
    const std::optional<size_t> found = index_of(last_, container_->size() + room);
    if (!found) fail(fmt::format("the list has {}", count_of(container_->size(), "item")));
    return static_cast<ptrdiff_t>(*found);
  }

  Value* container_;
  const Value& operation_;
  const Value& pointer_;
  std::string last_;
};

void apply_operation(Value& document, const Value& operation) {
  const std::string_view name = operation["op"].text();
  const Value& value = operation["value"];
  const bool whole = operation["path"].is_string() && operation["path"].text().empty();
  if (name == "add") {
    Place(document, operation, "path").add(value);
  } else if (name == "remove") {
    Place(document, operation, "path").remove();
  } else if (name == "replace" && whole) {
    document = value;
  } else if (name == "replace") {
    Place(document, operation, "path").replace(value);
  } else if (name == "move" || name == "copy") {
    Place from(document, operation, "from");
    Value taken = from.get();
    check_copy(taken, operation.position());
    if (name == "move") from.remove();
    Place(document, operation, "path").add(std::move(taken));
  } else if (name == "test") {
    if ((whole ? document : Place(document, operation, "path").get()) == value) return;
    throw Error(operation.position(), "the test of {} fails", operation["path"].text());
  } else {
    throw Error(operation.position_of("op"), "op must be add, remove, replace, move, copy or test");
  }
}

bool fits(const Value& value, size_t& bytes, size_t depth) {
  constexpr size_t bytes_per_node = 16;
  bytes += bytes_per_node + value.text().size();
  return bytes <= max_copy_bytes && depth <= max_yaml_depth &&
         std::ranges::all_of(value.items(), [&](const Value& item) { return fits(item, bytes, depth + 1); }) &&
         std::ranges::all_of(value.entries(), [&](const Entry& entry) {
           return fits(entry.key, bytes, depth) && fits(entry.value, bytes, depth + 1);
         });
}

}  // namespace

std::optional<std::vector<std::string>> parse_pointer(std::string_view pointer) {
  std::vector<std::string> steps;
  if (pointer.empty()) return steps;
  if (!pointer.starts_with('/')) return std::nullopt;
  for (const std::string_view step : split(pointer.substr(1), '/')) {
    steps.push_back(replace_all(replace_all(step, "~1", "/"), "~0", "~"));
  }
  return steps;
}

const Value* find_pointer(const Value& document, std::string_view pointer) {
  const auto steps = parse_pointer(pointer);
  if (!steps) return nullptr;
  const Value* found = &document;
  for (const std::string& step : *steps) {
    if (found != nullptr) found = find_step(*found, step);
  }
  return found;
}

Value json_patch(Value target, const Value& operations) {
  if (!operations.is_list()) throw Error(operations.position(), "a JSON patch is a list of operations");
  for (const Value& operation : operations.items()) apply_operation(target, operation);
  return target;
}

void check_copy(const Value& value, Position asked_at) {
  size_t bytes = 0;
  if (fits(value, bytes, 0)) return;
  throw Error(asked_at, "the value to copy is larger than {} MiB or more than {} levels deep", max_copy_bytes >> 20,
              max_yaml_depth);
}

}  // namespace drover
