#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::fleet {

/// Gathers diagnostics so that one cause is one message, however many Applications it hits.
class Causes {
 public:
  /// Drops exact repeats.
  void add(const Diagnostics& diagnostics);
  /// Messages at one place that differ only in what they quote have one cause.
  void add(const Diagnostics& diagnostics, const Value& application);

  /// In the order in which they came, each with the number of Applications that it hit if that is several.
  Diagnostics take() &&;

 private:
  struct Cause {
    Diagnostic diagnostic;
    size_t applications = 0;
    std::string last_application;
  };

  Cause& find_or_add(const Diagnostic& diagnostic, std::string pattern);

  std::vector<Cause> causes_;
  std::map<std::tuple<Severity, Location, std::string>, size_t> index_;
};

}  // namespace drover::fleet
