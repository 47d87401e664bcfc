#include "value/value.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace drover {
namespace {

static_assert(sizeof(Value) == 24);

constexpr auto key_of = [](const Entry& entry) { return entry.key.text(); };

}  // namespace

template <class Element>
struct Value::Container : Node {
  std::vector<Element> elements;
};

Value::Value(std::string_view text) : kind_(Kind::String) {
  if (text.size() <= bytes_.size()) {
    length_ = static_cast<uint8_t>(text.size());
    std::ranges::copy(text, bytes_.begin());
    return;
  }
  if (text.size() > std::numeric_limits<uint32_t>::max()) throw std::length_error("a string is larger than 4 GiB");
  auto* created = new (::operator new(sizeof(Node) + text.size())) Node;
  created->text_size = static_cast<uint32_t>(text.size());
  std::ranges::copy(text, reinterpret_cast<char*>(created + 1));
  length_ = shared;
  store(created);
}

template <class Element>
Value Value::container(Kind kind, std::vector<Element> elements) {
  auto* created = new Container<Element>;
  created->elements = std::move(elements);
  Value result;
  result.kind_ = kind;
  result.length_ = shared;
  result.store<Node*>(created);
  return result;
}

template <class Element>
std::vector<Element>& Value::own(Kind kind) {
  const auto elements = [this]() -> auto& { return static_cast<Container<Element>*>(node())->elements; };
  if (kind_ != kind) {
    *this = container<Element>(kind, {}).at(at_);
  } else if (node()->references.load(std::memory_order_acquire) > 1) {
    *this = container<Element>(kind, elements()).at(at_);
  }
  return elements();
}

void Value::release() noexcept {
  Node* const last = node();
  if (last->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (is_list()) {
    delete static_cast<Container<Value>*>(last);
  } else if (is_map()) {
    delete static_cast<Container<Entry>*>(last);
  } else {
    ::operator delete(last);
  }
}

Value Value::list() {
  return container<Value>(Kind::List, {});
}

Value Value::list(std::vector<Value> items) {
  return container(Kind::List, std::move(items));
}

Value Value::map() {
  return container<Entry>(Kind::Map, {});
}

Value Value::map(std::vector<Entry> entries) {
  if (std::ranges::adjacent_find(entries, std::ranges::greater_equal{}, key_of) != entries.end()) {
    std::ranges::stable_sort(entries, {}, key_of);
    const auto same_key = [](const Entry& left, const Entry& right) { return key_of(left) == key_of(right); };
    entries.erase(entries.begin(), std::unique(entries.rbegin(), entries.rend(), same_key).base());
  }
  return container(Kind::Map, std::move(entries));
}

std::span<const Value> Value::items() const {
  if (!is_list()) return {};
  return static_cast<const Container<Value>*>(node())->elements;
}

std::span<const Entry> Value::entries() const {
  if (!is_map()) return {};
  return static_cast<const Container<Entry>*>(node())->elements;
}

size_t Value::size() const {
  return is_list() ? items().size() : entries().size();
}

const Entry* Value::find_entry(std::string_view key) const {
  // Comparing lengths first makes a scan the quicker way through a small map.
  constexpr size_t small = 12;
  const std::span<const Entry> all = entries();
  const auto found =
      all.size() <= small ? std::ranges::find(all, key, key_of) : std::ranges::lower_bound(all, key, {}, key_of);
  return found != all.end() && key_of(*found) == key ? &*found : nullptr;
}

const Value* Value::find(std::string_view key) const {
  const Entry* entry = find_entry(key);
  return entry == nullptr ? nullptr : &entry->value;
}

const Value& Value::operator[](std::string_view key) const {
  static constinit const Value null;
  const Value* value = find(key);
  return value == nullptr ? null : *value;
}

Value& Value::edit(std::string_view key) {
  std::vector<Entry>& all = own<Entry>(Kind::Map);
  auto found = std::ranges::lower_bound(all, key, {}, key_of);
  if (found == all.end() || key_of(*found) != key) found = all.insert(found, {.key = key});
  return found->value;
}

void Value::set(Entry entry) {
  std::vector<Entry>& all = own<Entry>(Kind::Map);
  const auto found = std::ranges::lower_bound(all, key_of(entry), {}, key_of);
  if (found == all.end() || key_of(*found) != key_of(entry)) {
    all.insert(found, std::move(entry));
  } else {
    *found = std::move(entry);
  }
}

bool Value::erase(std::string_view key) {
  const Entry* entry = find_entry(key);
  if (entry == nullptr) return false;
  const auto index = entry - entries().data();
  std::vector<Entry>& all = own<Entry>(Kind::Map);
  all.erase(all.begin() + index);
  return true;
}

std::vector<Value>& Value::edit_items() {
  return own<Value>(Kind::List);
}

std::span<Entry> Value::edit_entries() {
  return own<Entry>(Kind::Map);
}

Position Value::position_of(std::string_view key) const {
  const Entry* entry = find_entry(key);
  if (entry == nullptr) return at_;
  if (entry->key.at_) return entry->key.at_;
  return entry->value.at_ ? entry->value.at_ : at_;
}

Value Value::at(Position position) const& {
  return Value(*this).at(position);
}

Value Value::at(Position position) && {
  at_ = position;
  return std::move(*this);
}

bool operator==(const Value& left, const Value& right) {
  if (left.kind_ != right.kind_) return left.is_number() && right.is_number() && left.number() == right.number();
  if (left.is_shared() && left.identity() == right.identity()) return true;
  switch (left.kind_) {
    case Value::Kind::Null:
      return true;
    case Value::Kind::Bool:
      return left.boolean() == right.boolean();
    case Value::Kind::Int:
      return left.integer() == right.integer();
    case Value::Kind::Float:
      return left.number() == right.number();
    case Value::Kind::String:
      return left.text() == right.text();
    case Value::Kind::List:
      return std::ranges::equal(left.items(), right.items());
    case Value::Kind::Map:
      return std::ranges::equal(left.entries(), right.entries(), [](const Entry& one, const Entry& other) {
        return key_of(one) == key_of(other) && one.value == other.value;
      });
  }
  return false;
}

std::string_view describe(Value::Kind kind) {
  constexpr std::array names{"null", "a boolean", "an integer", "a number", "a string", "a list", "a map"};
  return names.at(static_cast<size_t>(kind));
}

bool lists(const Value& list, std::string_view text) {
  return std::ranges::any_of(list.items(), [&](const Value& item) { return item.is_string() && item.text() == text; });
}

}  // namespace drover
