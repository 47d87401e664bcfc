#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "gotemplate/template.hpp"

namespace drover::gotemplate {

class Dict;
class Run;
struct Class;

/// Go's types, as far as a template can tell them apart.
enum class Type : uint8_t {
  Missing,  ///< reflect's invalid value: its fields are missing too
  Nil,      ///< a nil interface: asking for its fields is an error
  Bool,
  Int,
  Int64,
  Month,
  Weekday,
  Uint8,
  Uint64,
  Float,
  String,
  Bytes,
  List,
  Strings,
  Ints,
  Lists,
  NamedList,  ///< strings, with a Class
  Map,
  NamedMap,  ///< the same Dict may be a plain Map elsewhere
  StringMap,
  Struct,
};

/// A value while a template runs. It owns nothing: what it points to lasts as long as the Run.
///
/// As in Go, maps are references that `set` and `merge` change for everyone, which a Value cannot be.
class Datum {
 public:
  Datum() = default;
  template <std::same_as<bool> Bool>
  Datum(Bool value) : integer_(value), type_(Type::Bool) {}
  Datum(Dict* dict, Type type = Type::Map) : dict_(dict), type_(type) {}

  static Datum nil() { return integer(0, Type::Nil); }
  static Datum integer(int64_t value, Type type = Type::Int) {
    Datum datum(nullptr, type);
    datum.integer_ = value;
    return datum;
  }
  /// `origin` numbers the place where it was written; see Run::on_exponent.
  static Datum real(double value, uint32_t origin = 0) {
    Datum datum(nullptr, Type::Float);
    datum.real_ = value;
    datum.size_ = origin;
    return datum;
  }
  /// The text is not copied.
  static Datum view(std::string_view text, Type type = Type::String) {
    Datum datum(nullptr, type);
    datum.text_ = text.data();
    datum.size_ = static_cast<uint32_t>(text.size());
    return datum;
  }
  /// The items are not copied. A span with no address is Go's nil slice.
  static Datum view(std::span<const Datum> items, Type type = Type::List) {
    Datum datum(nullptr, type);
    datum.items_ = items.data();
    datum.size_ = static_cast<uint32_t>(items.size());
    return datum;
  }

  Type type() const { return type_; }
  bool is_nil() const { return type_ <= Type::Nil; }
  bool is_bool() const { return type_ == Type::Bool; }
  bool is_integer() const { return type_ >= Type::Int && type_ <= Type::Uint64; }
  bool is_float() const { return type_ == Type::Float; }
  bool is_string() const { return type_ == Type::String; }
  bool is_list() const { return type_ >= Type::List && type_ <= Type::NamedList; }
  bool is_map() const { return type_ >= Type::Map && type_ <= Type::StringMap; }
  bool is_struct() const { return type_ == Type::Struct; }

  // Each of these is for its own types only.
  bool boolean() const { return integer_ != 0; }
  int64_t integer() const { return integer_; }
  double real() const { return real_; }
  uint32_t origin() const { return size_; }
  std::string_view text() const { return {text_, size_}; }
  std::span<const Datum> items() const { return {items_, size_}; }
  Dict& dict() const { return *dict_; }

  /// A tracer's number for where it came from, or 0.
  uint32_t mark() const { return mark_; }
  Datum marked(uint32_t mark) const {
    Datum datum = *this;
    datum.mark_ = mark;
    return datum;
  }

  /// Null for a plain type.
  const Class* named_type() const;
  /// What `if` goes by, and the opposite of Sprig's `empty`.
  bool truth() const;
  /// As `%T` and `kindOf` print them.
  std::string_view type_name() const;
  std::string_view kind_name() const;

 private:
  friend class Run;

  union {
    int64_t integer_ = 0;
    double real_;
    const char* text_;
    const Datum* items_;
    Dict* dict_;
    const Class* class_;
  };
  uint32_t size_ = 0;
  Type type_ = Type::Missing;
  bool growable_ : 1 = false;  ///< the slot before the first item says how many are in use, and how many fit
  uint32_t mark_ : 23 = 0;
};

struct Member {
  std::string_view key;
  Datum value;
};

/// A map's or a struct's members, sorted by key. One made from a Value converts it a level at a time, when asked.
class Dict {
 public:
  Dict(Run& run, const Value* origin, const Class* type, Reads* reads = nullptr)
      : named_type(type), is_loaded_(origin == nullptr), run_(&run), origin_(origin), reads_(reads) {}

  /// Lasts until the next change.
  std::span<const Member> members() {
    note_read_whole();
    return loaded();
  }
  size_t size() const { return is_loaded_ || origin_ == nullptr ? size_ : origin_->size(); }
  const Datum* find(std::string_view key);
  /// Nil if absent.
  Datum get(std::string_view key);
  /// The key is not copied.
  void set(std::string_view key, Datum value);
  void erase(std::string_view key);
  void reserve(size_t capacity);
  /// The Value that this was made from, if any.
  const Value* origin() const { return origin_; }
  /// The same, for use as a whole, while nothing has looked inside.
  const Value* untouched() {
    note_read_whole();
    return is_loaded_ ? nullptr : origin_;
  }

  const Class* named_type;
  bool was_read = false;
  bool is_nil = false;  ///< Go's nil map: it reads as empty, is null in JSON, and takes no keys

 private:
  void load();
  std::span<const Member> loaded() {
    was_read = true;
    if (!is_loaded_) load();
    return {members_, size_};
  }
  void note_read_whole() {
    if (reads_ != nullptr) std::exchange(reads_, nullptr)->wholes.push_back(origin_);
  }

  bool is_loaded_;
  Run* run_;
  const Value* origin_;
  Reads* reads_;
  Member* members_ = nullptr;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
};

using Arguments = std::span<const Datum>;

struct Function {
  std::string_view name;
  /// As for Functions::add. A method's receiver comes before these.
  std::string_view parameters;
  /// Called with arguments of the declared types. Throws to fail the template.
  Datum (*call)(Run& run, Arguments arguments);
  const Functions::OnValues* on_values = nullptr;
};

struct Field {
  std::string_view name;
  std::string_view json_name;  ///< empty if not exported
  bool omit_empty = false;
};

/// A named Go type.
struct Class {
  std::string_view name;  ///< starts with a star for a pointer
  std::span<const Function> methods;
  std::span<const Field> fields;  ///< the members that a struct prints, in order
  /// What JSON makes of it, where that is not its fields.
  Datum (*marshal)(Run& run, Datum self) = nullptr;
  /// `String` has a pointer receiver: an action prints by it, but a function gets a copy and prints the fields.
  bool string_needs_address = false;

  const Function* method(std::string_view wanted) const;
};

inline const Class* Datum::named_type() const {
  if (type_ > Type::Map) return dict_->named_type;
  return type_ == Type::NamedList ? items_[-1].class_ : nullptr;
}

inline bool Datum::truth() const {
  if (type_ <= Type::Uint64) return integer_ != 0;
  if (type_ == Type::Float) return real_ != 0;
  if (type_ <= Type::NamedList) return size_ != 0;
  return type_ == Type::Struct || dict_->size() != 0;
}

}  // namespace drover::gotemplate
