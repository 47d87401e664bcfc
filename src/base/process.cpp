#include "base/process.hpp"

#include <csignal>
#include <stdexcept>
#include <string_view>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace drover {
namespace {

/// Files in memory never fill up as pipes do, so nothing has to drain them while the program runs.
Descriptor memory_file(std::string_view content = {}) {
  Descriptor file(memfd_create("drover", MFD_CLOEXEC));
  if (!file || pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content)) {
    throw_errno("cannot make a file in memory");
  }
  return file;
}

std::string content_of(const Descriptor& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get()));
}

std::vector<std::string> environment_for(const Command& command) {
  std::vector<std::string> result;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!command.environment.contains(std::string(text.substr(0, text.find('='))))) result.emplace_back(text);
  }
  for (const auto& [name, value] : command.environment) {
    if (value) result.push_back(name + "=" + *value);
  }
  return result;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> result;
  result.reserve(strings.size() + 1);
  for (std::string& text : strings) result.push_back(text.data());
  result.push_back(nullptr);
  return result;
}

}  // namespace

Process::Process(const Command& command, int output, int errors) {
  start(command, output, errors);
}

Process::Process(const Command& command, const std::filesystem::path& log) {
  const Descriptor file(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!file) throw_errno("cannot write " + log.string());
  start(command, file.get(), file.get());
}

void Process::start(const Command& command, int output, int errors) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables = environment_for(command);
  const Descriptor input = memory_file(command.input);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!command.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());

  sigset_t every_signal;
  sigfillset(&every_signal);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &every_signal);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

  const int cause = posix_spawnp(&id_, arguments.at(0).c_str(), &actions, &attributes, pointers_to(arguments).data(),
                                 pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (cause != 0) throw std::system_error(cause, std::generic_category(), "cannot run " + arguments[0]);
  handle_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, id_, 0)));
}

Process::~Process() {
  if (status_) return;
  signal(SIGKILL);
  waitpid(id_, nullptr, 0);
}

std::optional<int> Process::wait(Duration timeout) {
  if (status_) return status_;
  pollfd ended{.fd = handle_.get(), .events = POLLIN};
  if (TEMP_FAILURE_RETRY(poll(&ended, 1, static_cast<int>(timeout.count()))) <= 0) return std::nullopt;
  int status = 0;
  waitpid(id_, &status, 0);
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return status_;
}

void Process::signal(int number) const {
  if (!status_) kill(-id_, number);
}

Completed run_command(const Command& command) {
  const Descriptor output = memory_file();
  const Descriptor errors = memory_file();
  const std::optional<int> status = Process(command, output.get(), errors.get()).wait(command.timeout);
  if (!status) {
    throw std::runtime_error(
        fmt::format("{} gave no answer in {:g} s", command.arguments[0], command.timeout.count() / 1e3L));
  }
  return {.status = *status, .output = content_of(output), .errors = content_of(errors)};
}

}  // namespace drover
