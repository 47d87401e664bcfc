#include "render/jsonnet_process.hpp"

#include <cstring>
#include <optional>

#include <fmt/format.h>
#include <unistd.h>

extern "C" {
#include <libjsonnet.h>
}

#include "script/child.hpp"

namespace drover::render {
namespace {

using script::Message;

/// The child's side.
struct Evaluation {
  JsonnetVm* vm;
  script::Channel parent;
};

char* import_from_parent(void* context, const char* folder, const char* name, char** found_here, int* success) {
  const auto& [vm, parent] = *static_cast<const Evaluation*>(context);
  const auto copy = [&](const std::string& text) {
    char* buffer = jsonnet_realloc(vm, nullptr, text.size() + 1);
    return static_cast<char*>(std::memcpy(buffer, text.c_str(), text.size() + 1));
  };
  parent.send({"import", folder, name});
  const std::optional<Message> reply = parent.receive();
  if (!reply) _exit(1);
  const auto& [status, path, text] = *reply;
  *success = status == "found" ? 1 : 0;
  if (*success != 0) *found_here = copy(path);
  return copy(text);
}

void evaluate(const JsonnetFile& file, const std::vector<JsonnetVariable>& variables, script::Channel parent) {
  alarm(max_jsonnet_time.count());

  JsonnetVm* vm = jsonnet_make();
  Evaluation evaluation{vm, parent};
  jsonnet_import_callback(vm, import_from_parent, &evaluation);
  for (const JsonnetVariable& variable : variables) {
    const auto bind = variable.is_argument ? (variable.is_code ? jsonnet_tla_code : jsonnet_tla_var)
                                           : (variable.is_code ? jsonnet_ext_code : jsonnet_ext_var);
    bind(vm, variable.name.c_str(), variable.value.c_str());
  }
  int failed = 0;
  const char* output = jsonnet_evaluate_snippet(vm, file.path.c_str(), file.text.c_str(), &failed);
  parent.send({failed != 0 ? "failed" : "done", output});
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
  script::Child child(max_jsonnet_memory, [&](script::Channel parent) { evaluate(file, variables, parent); });
  const script::Channel channel = child.channel();
  std::optional<Message> message = channel.receive();
  for (; message && (*message)[0] == "import"; message = channel.receive())
    channel.send(answer_import(import, *message));
  if (message) return {(*message)[0] == "failed", std::move((*message)[1])};
  if (child.ran_out_of_time()) {
    return {true, fmt::format("Jsonnet gave no answer in {} s", max_jsonnet_time.count())};
  }
  return {true, fmt::format("Jsonnet stopped: it needs more than {} GiB of memory, or std.parseYaml was given bad YAML",
                            max_jsonnet_memory >> 30)};
}

}  // namespace drover::render
