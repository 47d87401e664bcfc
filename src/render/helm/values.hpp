#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

// A user's values. Helm takes the files first, in order, and then the flags in the order of SetFlag.
namespace drover::render::helm {

/// A values file, with its documents merged. Numbers become floats, as in Helm. Throws Error.
/// For values that are already parsed, gotemplate::with_float_numbers does the same.
Value parse_values(const Source& source, Diagnostics* repeated_keys = nullptr);

/// Maps merge, and anything else in `over` wins. Nulls stay, since they remove a chart's defaults later.
Value merge_values(Value base, const Value& over);

enum class SetFlag : uint8_t {
  Json,     ///< --set-json
  Typed,    ///< --set
  String,   ///< --set-string
  File,     ///< --set-file
  Literal,  ///< --set-literal
};

using ReadFile = std::function<std::string(std::string_view path)>;

/// Applies one flag's text, such as "a.b[0]=1,c={x,y}". Throws Error at `written_at`, which never quotes the text.
void apply_set(Value& values, SetFlag flag, std::string_view text, Position written_at = {}, const ReadFile& read = {});

}  // namespace drover::render::helm
