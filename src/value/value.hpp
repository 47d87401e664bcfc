#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "value/position.hpp"

namespace drover {

struct Entry;

/// A JSON-shaped tree whose nodes know where they were written.
///
/// Copies are cheap and share structure. What is shared never changes: an edit copies the nodes on its path first,
/// so separate copies are safe on separate threads. Maps are sorted by key. Equality ignores positions.
///
/// Readers never throw: a missing key reads as null, and the wrong kind as empty or as the fallback. Views and
/// references last until the value that they came from is changed, moved or destroyed, as with std::string.
class Value {
 public:
  enum class Kind : uint8_t { Null, Bool, Int, Float, String, List, Map };

  Value() = default;
  template <std::same_as<bool> Bool>
  Value(Bool value) : kind_(Kind::Bool) {
    store<bool>(value);
  }
  template <std::integral Int>
    requires(!std::same_as<Int, bool> && !std::same_as<Int, char>)
  Value(Int value) : kind_(Kind::Int) {
    store(static_cast<int64_t>(value));
  }
  Value(double value) : kind_(Kind::Float) { store(value); }
  Value(std::string_view text);
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(const char* text) : Value(std::string_view(text)) {}

  static Value list();
  static Value list(std::vector<Value> items);
  static Value map();
  /// Of entries with the same key, the last one stays.
  static Value map(std::vector<Entry> entries);

  Value(const Value& other) : bytes_(other.bytes_), length_(other.length_), kind_(other.kind_), at_(other.at_) {
    if (is_shared()) node()->references.fetch_add(1, std::memory_order_relaxed);
  }
  Value(Value&& other) noexcept : bytes_(other.bytes_), length_(other.length_), kind_(other.kind_), at_(other.at_) {
    other.kind_ = Kind::Null;
    other.length_ = 0;
  }
  Value& operator=(Value other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(length_, other.length_);
    std::swap(kind_, other.kind_);
    at_ = other.at_;
    return *this;
  }
  ~Value() {
    if (is_shared()) release();
  }

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::Null; }
  bool is_bool() const { return kind_ == Kind::Bool; }
  bool is_int() const { return kind_ == Kind::Int; }
  bool is_number() const { return kind_ == Kind::Int || kind_ == Kind::Float; }
  bool is_string() const { return kind_ == Kind::String; }
  bool is_list() const { return kind_ == Kind::List; }
  bool is_map() const { return kind_ == Kind::Map; }

  bool boolean(bool fallback = false) const { return is_bool() ? load<bool>() : fallback; }
  int64_t integer(int64_t fallback = 0) const { return is_int() ? load<int64_t>() : fallback; }
  double number() const { return kind_ == Kind::Float ? load<double>() : static_cast<double>(integer()); }
  std::string_view text() const {
    if (!is_string()) return {};
    if (!is_shared()) return {bytes_.data(), length_};
    return {reinterpret_cast<const char*>(node() + 1), node()->text_size};
  }
  std::string string() const { return std::string(text()); }
  std::span<const Value> items() const;
  std::span<const Entry> entries() const;
  /// Of a list or map; otherwise 0.
  size_t size() const;
  bool empty() const { return size() == 0; }

  const Value& operator[](std::string_view key) const;
  /// Null only when the key is absent.
  const Value* find(std::string_view key) const;
  const Entry* find_entry(std::string_view key) const;
  bool contains(std::string_view key) const { return find_entry(key) != nullptr; }

  // An edit first turns a value of another kind into an empty map or list.
  /// The key's value for changing, added as null if absent. Do not copy a parent while holding the reference.
  Value& edit(std::string_view key);
  void set(std::string_view key, Value value) { edit(key) = std::move(value); }
  /// Keeps the key's position too.
  void set(Entry entry);
  bool erase(std::string_view key);
  void push_back(Value item) { edit_items().push_back(std::move(item)); }
  std::vector<Value>& edit_items();
  /// Change the values only: keys must stay sorted.
  std::span<Entry> edit_entries();

  Position position() const { return at_; }
  /// Where `key` was written, or else this map.
  Position position_of(std::string_view key) const;
  Value at(Position position) const&;
  Value at(Position position) &&;

  /// The address of a list's or map's shared node. Equal addresses mean equal content while both values live.
  const void* identity() const { return is_shared() ? node() : nullptr; }

  /// Numbers compare by value, so 1 equals 1.0.
  friend bool operator==(const Value& left, const Value& right);

 private:
  struct Node {
    std::atomic<uint32_t> references = 1;
    uint32_t text_size = 0;  ///< a long string's bytes follow the node
  };
  template <class Element>
  struct Container;

  static constexpr uint8_t shared = 0xFF;

  template <class Element>
  static Value container(Kind kind, std::vector<Element> elements);
  template <class Element>
  std::vector<Element>& own(Kind kind);

  template <class T>
  T load() const {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes_.data(), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    return value;
  }
  template <class T>
  void store(T value) {
    std::memcpy(bytes_.data(), static_cast<const void*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  }
  bool is_shared() const { return length_ == shared; }
  Node* node() const { return load<Node*>(); }
  void release() noexcept;

  alignas(8) std::array<char, 14> bytes_{};  ///< a scalar, a short string or a Node pointer
  uint8_t length_ = 0;                       ///< of a short string, or `shared`
  Kind kind_ = Kind::Null;
  Position at_;
};

struct Entry {
  Value key;  ///< always a string
  Value value;
};

/// "a string", "a list", for messages.
std::string_view describe(Value::Kind kind);

/// A list of the strings in a range.
template <class Range>
Value to_list(const Range& strings) {
  return Value::list(std::vector<Value>(strings.begin(), strings.end()));
}

/// Whether a list holds this string.
bool lists(const Value& list, std::string_view text);

}  // namespace drover
