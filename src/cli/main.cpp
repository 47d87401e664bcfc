#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <sys/resource.h>

#include "cli/command_line.hpp"
#include "cli/commands.hpp"

int main(int argc, char** argv) {
  // Each cluster takes a few descriptors, and a fleet has thousands.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  // A connection or a pipe that closes must not end a run in the middle of its writes.
  std::signal(SIGPIPE, SIG_IGN);

  drover::cli::CommonOptions common;
  const int status = drover::cli::run_command_line(argc, argv, drover::cli::all_commands(common), common);
  // Threads may still be waiting for Git, so static objects are left standing.
  std::_Exit(status);
}
