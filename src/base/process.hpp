#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace drover {

/// A program to run. No shell is involved, so arguments stay text.
struct Command {
  std::vector<std::string> arguments;  ///< the first is looked up on PATH
  /// Changes to this process's environment. An empty optional removes the variable.
  std::map<std::string, std::optional<std::string>> environment;
  std::filesystem::path folder;
  std::string input;
  Duration timeout = std::chrono::minutes(5);
};

struct Completed {
  int status = 0;  ///< the exit status, or 128 plus the signal
  std::string output;
  std::string errors;
};

/// Blocks until the program ends. Throws if it cannot start or outlasts its timeout.
Completed run_command(const Command& command);

/// A running program with no terminal, in its own process group, which is killed with this object.
class Process {
 public:
  Process(const Command& command, int output, int errors);
  /// Appends both output streams to a file.
  Process(const Command& command, const std::filesystem::path& log);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  /// Becomes readable when the program ends.
  int descriptor() const { return handle_.get(); }
  /// The exit status, if the program ends within the time.
  std::optional<int> wait(Duration timeout);
  void signal(int number) const;
  /// Lets the program outlive this object.
  void detach() { status_ = 0; }

 private:
  void start(const Command& command, int output, int errors);

  pid_t id_ = 0;
  Descriptor handle_;
  std::optional<int> status_;
};

}  // namespace drover
