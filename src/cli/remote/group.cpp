#include "cli/remote/group.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/terminal.hpp"
#include "object/identity.hpp"

namespace drover::cli::remote {

int run_with_client(const CommonOptions& common, const std::function<int(Client&)>& run) {
  try {
    Client client(common);
    return run(client);
  } catch (const std::exception& error) {
    report({diagnose(error)});
    return error_status;
  }
}

Command& add_subcommand(const CommonOptions& common, Command& parent, Command command,
                        std::function<int(Client&)> run) {
  for (std::string& example : command.examples) {
    example = trim(fmt::format("{} {} {}", parent.name, command.name, example));
  }
  if (parent.examples.size() < 4 && !command.examples.empty()) parent.examples.push_back(command.examples.front());
  command.run = [&common, run = std::move(run)] {
    if (!common.clusters.empty()) throw Error({}, "this command takes no --cluster");
    return run_with_client(common, run);
  };
  return parent.subcommands.emplace_back(std::move(command));
}

void adopt(Command& parent, Command group, bool nested) {
  if (!nested) {
    for (Command& command : group.subcommands) parent.subcommands.push_back(std::move(command));
    return;
  }
  group.name.erase(0, parent.name.size() + 1);
  group.uses_api = false;
  parent.subcommands.push_back(std::move(group));
}

Flag argument(std::string name, decltype(Flag::target) target, std::string help) {
  return {.names = std::move(name), .target = std::move(target), .help = std::move(help), .required = true};
}

Flag name_argument(const CommonOptions& common, std::string collection, decltype(Flag::target) target, bool required) {
  const auto names = [&common, collection = std::move(collection)] {
    const Value list = Client(common).call("GET", path_of({collection}), {}, {}, net::now() + std::chrono::seconds(3));
    Words found;
    for (const Value& item : list["items"].items()) found.emplace_back(name_of(item));
    return found;
  };
  return {.names = "NAME", .target = std::move(target), .required = required, .suggest = names};
}

}  // namespace drover::cli::remote
