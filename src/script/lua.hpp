#pragma once

#include <string>

#include "value/value.hpp"

// Lua 5.2, as scripts for Argo CD's 5.1 use its `goto`.
// A script has 200 ms and 64 MiB, and a state of its own for each run. Its libraries are `string`, `table`,
// `math`, `os.time`, `os.date`, and the basic functions but those that load code.
// Both calls block, are safe on any thread, and throw std::runtime_error, whose text may start with "line N: ".
namespace drover::script {

void check_lua(const std::string& script);

/// Runs it with the global `obj`. Answers the string members of the table that it returns, or null for nil.
Value run_lua(const std::string& script, const Value& object);

}  // namespace drover::script
