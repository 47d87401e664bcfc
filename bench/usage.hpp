#pragma once

#include <vector>

#include <sys/types.h>

namespace drover {

/// What some running processes have used since they started, with all their children. Throws if one has ended.
class Usage {
 public:
  explicit Usage(std::vector<pid_t> processes) : processes_(std::move(processes)) {}

  double cpu_seconds() const;
  /// The sum of their peak resident sizes, in which a program that several of them run counts once. A child counts
  /// only if it is alive during a call, so call this often while they work.
  double peak_mib();

 private:
  std::vector<pid_t> processes_;
  double peak_mib_ = 0;
};

}  // namespace drover
