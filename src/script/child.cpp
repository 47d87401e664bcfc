#include "script/child.hpp"

#include <csignal>
#include <utility>

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"

namespace drover::script {
namespace {

/// The bytes that count against RLIMIT_DATA now.
size_t data_size() {
  return std::stoull(std::string(split(read_file("/proc/self/statm"), ' ').at(5))) * getpagesize();
}

[[noreturn]] void be_child(int socket, size_t memory_limit, const std::function<void(Channel)>& work) try {
  constexpr int kept = 3;
  dup2(socket, kept);
  close_range(0, kept - 1, 0);
  close_range(kept + 1, ~0U, 0);
  std::array<char*, 1> no_variables{};
  environ = no_variables.data();
  const rlimit memory{memory_limit, memory_limit};
  const rlimit none{0, 0};
  setrlimit(RLIMIT_DATA, &memory);
  setrlimit(RLIMIT_CORE, &none);
  work(Channel(kept));
  _exit(0);
} catch (...) {
  _exit(1);
}

}  // namespace

void Channel::send(const Message& message) const {
  std::string bytes;
  for (const std::string& part : message) {
    const size_t size = part.size();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
  }
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return;
    rest.remove_prefix(sent);
  }
}

std::optional<Message> Channel::receive() const {
  const auto fill = [&](char* buffer, size_t size) {
    for (ssize_t count = 0; size > 0; buffer += count, size -= count) {
      count = TEMP_FAILURE_RETRY(read(socket_, buffer, size));
      if (count <= 0) return false;
    }
    return true;
  };
  Message message;
  for (std::string& part : message) {
    size_t size = 0;
    if (!fill(reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
    part.resize(size);
    if (!fill(part.data(), size)) return std::nullopt;
  }
  return message;
}

Child::Child(size_t memory, const std::function<void(Channel)>& work) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot start a process");
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const size_t memory_limit = data_size() + memory;
  id_ = fork();
  if (id_ < 0) throw_errno("cannot start a process");
  if (id_ == 0) be_child(theirs.get(), memory_limit, work);
}

Child::~Child() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  reap();
}

int Child::reap() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
  id_ = 0;
  return status;
}

bool Child::ran_out_of_time() {
  const int status = reap();
  return WIFSIGNALED(status) && (WTERMSIG(status) == SIGALRM || WTERMSIG(status) == SIGVTALRM);
}

}  // namespace drover::script
