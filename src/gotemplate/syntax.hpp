#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "gotemplate/arena.hpp"
#include "gotemplate/datum.hpp"

// A parsed template. Functions are already pointers, and variables are slots in a frame.
namespace drover::gotemplate {

struct Site {
  Position position;
  std::string_view line;  ///< the text of the line
};

struct Expression {
  enum class Kind : uint8_t {
    Constant,
    Dot,
    Variable,
    Fields,  ///< `base.a.b`; the last may be a method that takes the arguments
    Call,
    And,
    Or,
    Store,    ///< gives `base` to a variable
    Invalid,  ///< what Go parses but refuses to run; `constant` says why
  };

  Kind kind = Kind::Constant;
  bool piped = false;         ///< the last argument came through a pipe, so it is evaluated first
  bool ends_command = false;  ///< nil becomes missing
  uint32_t slot = 0;
  Datum constant;
  const Expression* base = nullptr;
  const Function* function = nullptr;
  std::span<const std::string_view> fields;
  std::span<const Expression> arguments;
  Site site;
};

struct Statement {
  enum class Kind : uint8_t { Text, Print, Evaluate, If, With, Range, Call, Break, Continue };
  static constexpr uint32_t no_slot = -1;

  Kind kind = Kind::Text;
  uint32_t key_slot = no_slot;
  uint32_t item_slot = no_slot;
  std::string_view text;  ///< or the name of the template to call
  const Expression* value = nullptr;
  std::span<const Statement> body;
  std::span<const Statement> otherwise;
  Site site;
};

/// A file's top level, or one `define`.
struct Tree {
  std::span<const Statement> body;
  uint32_t slots = 1;  ///< the first is `$`

  /// Only white space. Such a tree never replaces another of its name.
  bool blank() const;
};

using Definitions = std::unordered_map<std::string_view, const Tree*>;

struct Syntax {
  SourcePtr source;
  std::string text;  ///< where there is no source
  Arena arena;
  Tree root;
  Definitions definitions;
};

/// Fills in the trees from the source or text. Throws Error.
void parse(Syntax& syntax, Position written_at, const Functions& functions);

}  // namespace drover::gotemplate
