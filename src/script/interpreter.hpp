#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "script/child.hpp"

namespace drover::script {

/// What is wrong with a program, or went wrong in it.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Language {
  size_t memory = 0;
  Duration time{};  ///< of the processor, so that a busy machine changes no result

  // These are called in the child.
  /// Called once, while files can still be opened.
  std::function<void()> load = [] {};
  /// With no input it only compiles. It calls `start` when the program's own time begins. Throws Fault.
  std::function<std::string(const std::string& program, const std::string& input, const std::function<void()>& start)>
      evaluate;
};

/// Runs one language's programs in a child that can open nothing. It starts one when first needed, and another after
/// a program has ended it. Safe on any thread. Both calls block, and throw Fault.
class Interpreter {
 public:
  explicit Interpreter(Language language) : language_(std::move(language)) {}

  void compile(const std::string& program);
  /// A program that keeps overrunning its limits fails at once for a minute, so that it cannot starve the others.
  std::string run(const std::string& program, const std::string& input);

 private:
  struct Overruns {
    int count = 0;
    std::chrono::steady_clock::time_point first;
    std::string message;
  };

  std::string ask(const std::string& program, const std::string& input);

  Language language_;
  std::mutex mutex_;
  std::optional<Child> child_;
  std::set<std::string> compiled_;
  std::map<std::string, Overruns> overruns_;
};

}  // namespace drover::script
