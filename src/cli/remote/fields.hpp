#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "value/value.hpp"

// Flags that each set one field of an object, as data.
namespace drover::cli::remote {

/// Makes a value of one word, or throws Error. Null removes the field. A switch's word is "true" or "false".
using Parse = Value (*)(const std::string& word);

Value as_text(const std::string& word);
Value as_number(const std::string& word);
Value as_duration(const std::string& word);
Value as_file(const std::string& word);
/// True, or nothing.
Value as_switch(const std::string& word);
Value as_bool(const std::string& word);
/// A map of these keys to the word's parts.
Value as_parts(const std::string& word, char separator, const std::vector<std::string_view>& keys);

/// What becomes of a flag's values.
enum class Gather : uint8_t {
  Last,
  List,       ///< they replace the list
  CommaList,  ///< likewise, and commas separate them too
  Merge,      ///< each replaces the list's item of the same key, or is added
  Map,        ///< NAME=VALUE pairs that replace the map
};

struct Field {
  std::string_view names;  ///< the flag's
  std::string_view type;   ///< for the help; empty for a switch
  std::string_view path;   ///< dotted; empty for a field that drover does not support, with `help` as the reason
  std::string_view help;
  Parse parse = as_text;
  Gather gather = Gather::Last;
  std::string_view unset;  ///< the flag that removes the field, or items of it
  /// What identifies an item. By default it is its `name`, or the string itself.
  std::string (*key)(const Value& item) = nullptr;
};

/// The flags for a table of fields, and what they were given. They apply in the table's order.
class FieldFlags {
 public:
  explicit FieldFlags(std::span<const Field> fields) : fields_(fields), given_(fields.size()) {}

  Flags to_set();
  Flags to_unset();

  bool empty() const;
  bool has(std::string_view names) const;
  /// The last one that the flag was given.
  std::optional<std::string> word(std::string_view names) const;
  void set(Value& object) const;
  void unset(Value& object) const;

 private:
  struct Given {
    std::vector<std::string> words;
    std::optional<bool> on;

    bool empty() const { return words.empty() && !on; }
  };

  const Given& given_to(std::string_view names) const;

  std::span<const Field> fields_;
  std::vector<Given> given_;
};

const Value& field_at(const Value& object, std::string_view path);
/// Null removes the field, and the maps that this leaves empty.
void set_field(Value& object, std::string_view path, const Value& value);

}  // namespace drover::cli::remote
