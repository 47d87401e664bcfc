#include "render/jsonnet_process.hpp"

#include <array>
#include <csignal>
#include <cstring>
#include <optional>

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
#include <libjsonnet.h>
}

#include "base/files.hpp"
#include "base/text.hpp"

namespace drover::render {
namespace {

/// What it is, and two arguments.
using Message = std::array<std::string, 3>;

/// A failure shows at the next `receive`.
void send_message(int socket, const Message& message) {
  std::string bytes;
  for (const std::string& part : message) {
    const size_t size = part.size();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
  }
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return;
    rest.remove_prefix(sent);
  }
}

std::optional<Message> receive_message(int socket) {
  const auto fill = [&](char* buffer, size_t size) {
    for (ssize_t count = 0; size > 0; buffer += count, size -= count) {
      count = TEMP_FAILURE_RETRY(read(socket, buffer, size));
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

/// The bytes that count against RLIMIT_DATA now.
size_t data_size() {
  return std::stoull(std::string(split(read_file("/proc/self/statm"), ' ').at(5))) * getpagesize();
}

constexpr int child_socket = 3;

char* import_from_parent(void* vm, const char* folder, const char* name, char** found_here, int* success) {
  const auto copy = [&](const std::string& text) {
    char* buffer = jsonnet_realloc(static_cast<JsonnetVm*>(vm), nullptr, text.size() + 1);
    return static_cast<char*>(std::memcpy(buffer, text.c_str(), text.size() + 1));
  };
  send_message(child_socket, {"import", folder, name});
  const std::optional<Message> reply = receive_message(child_socket);
  if (!reply) _exit(1);
  const auto& [status, path, text] = *reply;
  *success = status == "found" ? 1 : 0;
  if (*success != 0) *found_here = copy(path);
  return copy(text);
}

/// Other threads' locks stay locked in a child, so it uses nothing but the allocator and the library.
[[noreturn]] void be_child(int socket, const JsonnetFile& file, const std::vector<JsonnetVariable>& variables,
                           size_t memory_limit) try {
  dup2(socket, child_socket);
  close_range(0, child_socket - 1, 0);
  close_range(child_socket + 1, ~0U, 0);
  const rlimit memory{memory_limit, memory_limit};
  const rlimit none{0, 0};
  setrlimit(RLIMIT_DATA, &memory);
  setrlimit(RLIMIT_CORE, &none);
  alarm(max_jsonnet_time.count());

  JsonnetVm* vm = jsonnet_make();
  jsonnet_import_callback(vm, import_from_parent, vm);
  for (const JsonnetVariable& variable : variables) {
    const auto bind = variable.is_argument ? (variable.is_code ? jsonnet_tla_code : jsonnet_tla_var)
                                           : (variable.is_code ? jsonnet_ext_code : jsonnet_ext_var);
    bind(vm, variable.name.c_str(), variable.value.c_str());
  }
  int failed = 0;
  const char* output = jsonnet_evaluate_snippet(vm, file.path.c_str(), file.text.c_str(), &failed);
  send_message(child_socket, {failed != 0 ? "failed" : "done", output});
  _exit(0);
} catch (...) {
  _exit(1);
}

Message answer_import(const JsonnetImporter& import, const Message& request) try {
  JsonnetFile found = import(request[1], request[2]);
  return {"found", std::move(found.path), std::move(found.text)};
} catch (const std::exception& exception) {
  return {"failed", "", exception.what()};
}

}  // namespace

JsonnetAnswer run_jsonnet(const JsonnetFile& file, const std::vector<JsonnetVariable>& variables,
                          const JsonnetImporter& import) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot start Jsonnet");
  const Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  const size_t memory_limit = data_size() + max_jsonnet_memory;
  const pid_t child = fork();
  if (child < 0) throw_errno("cannot start Jsonnet");
  if (child == 0) be_child(theirs.get(), file, variables, memory_limit);
  theirs = Descriptor();

  std::optional<Message> message = receive_message(ours.get());
  for (; message && (*message)[0] == "import"; message = receive_message(ours.get())) {
    send_message(ours.get(), answer_import(import, *message));
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (message) return {(*message)[0] == "failed", std::move((*message)[1])};
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
    return {true, fmt::format("Jsonnet gave no answer in {} s", max_jsonnet_time.count())};
  }
  return {true, fmt::format("Jsonnet stopped: it needs more than {} GiB of memory, or std.parseYaml was given bad YAML",
                            max_jsonnet_memory >> 30)};
}

}  // namespace drover::render
