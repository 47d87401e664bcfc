#include "sandbox/daemon.hpp"

#include <csignal>

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "value/json.hpp"

namespace drover::sandbox {
namespace {

namespace fs = std::filesystem;

/// Tells a process from a later one with the same id. Empty once it has ended.
std::string start_time(int64_t process) {
  try {
    const std::string facts = read_file("/proc/" + std::to_string(process) + "/stat");
    const auto fields = split(std::string_view(facts).substr(facts.rfind(')') + 2), ' ');
    return fields.at(0) == "Z" ? "" : std::string(fields.at(19));
  } catch (const std::system_error&) {
    return "";
  }
}

/// An API server calls whatever a chart's webhooks and APIServices name. All but loopback goes to a proxy on port 0,
/// where nothing can listen. An egress selector would also cut off the kubelets that tests run on loopback.
std::map<std::string, std::optional<std::string>> loopback_only() {
  std::map<std::string, std::optional<std::string>> variables;
  for (const char* name : {"HTTPS_PROXY", "HTTP_PROXY"})
    variables[name] = variables[to_lower(name)] = "http://127.0.0.1:0";
  variables["NO_PROXY"] = variables["no_proxy"] = "127.0.0.1";
  return variables;
}

}  // namespace

std::vector<Daemon> Daemon::all_in(const fs::path& folder) {
  std::vector<Daemon> daemons;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".command") daemons.emplace_back(folder / entry.path().stem());
  }
  return daemons;
}

void Daemon::define(const std::vector<std::string>& arguments) const {
  write_file(file(".command"), to_json(to_list(arguments), "  "));
}

void Daemon::start() const {
  if (running()) return;
  Command command{.environment = loopback_only(), .folder = stem_.parent_path()};
  const Value arguments = parse_json(read_file(file(".command")));
  for (const Value& argument : arguments.items()) command.arguments.push_back(argument.string());
  Process process(command, log());
  write_file(file(".process"), to_json(Value::map({{"id", process.id()}, {"started", start_time(process.id())}})));
  process.detach();
}

Descriptor Daemon::open() const {
  if (!fs::exists(file(".process"))) return Descriptor();
  const Value process = parse_json(read_file(file(".process")));
  Descriptor handle(static_cast<int>(syscall(SYS_pidfd_open, process["id"].integer(), 0)));
  const std::string started = start_time(process["id"].integer());
  return !started.empty() && process["started"] == started ? std::move(handle) : Descriptor();
}

void Daemon::stop(const std::vector<Daemon>& daemons) {
  const auto signal = [](const Descriptor& process, int number) {
    return syscall(SYS_pidfd_send_signal, process.get(), number, nullptr, 0) == 0;
  };
  std::vector<Descriptor> killed;
  for (const Daemon& daemon : daemons) {
    if (Descriptor process = daemon.open(); process && signal(process, SIGKILL)) killed.push_back(std::move(process));
  }
  // An ended process is listed until its parent reaps it, which a container's init may do late or never.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  for (const Descriptor& process : killed) {
    pollfd ended{.fd = process.get(), .events = POLLIN};
    TEMP_FAILURE_RETRY(poll(&ended, 1, -1));
    siginfo_t own_child{};
    waitid(P_PIDFD, process.get(), &own_child, WEXITED | WNOHANG);
    while (signal(process, 0) && std::chrono::steady_clock::now() < deadline) poll(nullptr, 0, 10);
  }
}

}  // namespace drover::sandbox
