#include "usage.hpp"

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(pid_t process) {
  return fmt::format("/proc/{}", process);
}

/// Empty if the process has ended, as a child may at any moment.
std::string read_fact(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

fs::path program_of(pid_t process) {
  std::error_code ended;
  return fs::read_symlink(folder_of(process) / "exe", ended);
}

void add_descendants(pid_t process, std::vector<pid_t>& found) {
  std::error_code ended;
  for (fs::directory_iterator thread(folder_of(process) / "task", ended); thread != end(thread);
       thread.increment(ended)) {
    std::istringstream children(read_fact(thread->path() / "children"));
    for (pid_t child = 0; children >> child;) {
      found.push_back(child);
      add_descendants(child, found);
    }
  }
}

std::vector<pid_t> descendants_of(pid_t process) {
  std::vector<pid_t> found;
  add_descendants(process, found);
  return found;
}

double mib_of(pid_t process, std::string_view field) {
  const std::string status = read_fact(folder_of(process) / "status");
  const size_t start = status.find(field);
  return start == std::string::npos ? 0 : std::stod(status.substr(start + field.size())) / 1024;
}

/// Its own, and that of the children that it has waited for.
double cpu_seconds_of(pid_t process) {
  clockid_t clock{};
  timespec own{};
  const std::string stat = read_fact(folder_of(process) / "stat");
  if (stat.empty() || clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &own) != 0) return 0;
  const std::vector<std::string_view> fields = split(std::string_view(stat).substr(stat.rfind(')')), ' ');
  const double ticks = std::stod(std::string(fields.at(14))) + std::stod(std::string(fields.at(15)));  // cutime, cstime
  return static_cast<double>(own.tv_sec) + static_cast<double>(own.tv_nsec) / 1e9 +
         ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

fs::path require_running(pid_t process) {
  fs::path program = program_of(process);
  if (program.empty()) throw std::runtime_error("a measured process has ended");
  return program;
}

}  // namespace

double Usage::cpu_seconds() const {
  double sum = 0;
  for (const pid_t process : processes_) {
    require_running(process);
    sum += cpu_seconds_of(process);
    for (const pid_t child : descendants_of(process)) sum += cpu_seconds_of(child);
  }
  return sum;
}

double Usage::peak_mib() {
  double sum = 0;
  std::map<fs::path, double> mapped;  // by program, the most that one process has of its files
  for (const pid_t process : processes_) {
    const fs::path program = require_running(process);
    const double files = mib_of(process, "RssFile:");
    sum += mib_of(process, "VmHWM:") - std::min(files, mapped[program]);
    mapped[program] = std::max(files, mapped[program]);
    // Until a child runs a program of its own, its memory is its parent's.
    for (const pid_t child : descendants_of(process)) sum += program_of(child) == program ? 0 : mib_of(child, "VmRSS:");
  }
  peak_mib_ = std::max(peak_mib_, sum);
  return peak_mib_;
}

}  // namespace drover
