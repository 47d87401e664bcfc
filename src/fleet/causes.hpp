#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::fleet {

/// The message without what it quotes. At one place, messages with one pattern have one cause.
std::string pattern_of(const Diagnostic& diagnostic);

/// Gathers diagnostics so that one cause is one message, however many Applications it hits.
class Causes {
 public:
  /// Drops exact repeats.
  void add(const Diagnostics& diagnostics);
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
