#pragma once

#include <string>

#include "cli/remote/fields.hpp"

namespace drover::cli::remote {

/// The flags with which `app create`, `set`, `unset` and `add-source` describe an Application's spec.
class SpecFlags {
 public:
  SpecFlags();

  Flags to_set() { return source_.to_set() + spec_.to_set(); }
  Flags to_unset() { return source_.to_unset(); }
  bool empty() const { return source_.empty() && spec_.empty(); }
  /// What `--source-name` says, or "".
  std::string source_name() const { return source_.word("--source-name").value_or(""); }

  /// `position` counts from 1, and is needed only to change one of several sources. These throw Error.
  void set(Value& application, int position) const;
  void unset(Value& application, int position) const;

 private:
  FieldFlags source_;
  FieldFlags spec_;
};

/// The source at a position counted from 1, or with 0 the only one. Throws Error.
Value& source_at(Value& spec, int position);
/// The position of the source with this name, counted from 1. Throws Error.
int position_of_source(const Value& application, const std::string& name);

/// The retry strategy with `argocd`'s defaults, or null if it allows no retry.
Value with_default_backoff(const Value& retry);

}  // namespace drover::cli::remote
