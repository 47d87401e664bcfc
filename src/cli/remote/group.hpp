#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "cli/command.hpp"
#include "cli/remote/client.hpp"

// What the commands that use the API share.
namespace drover::cli::remote {

using Words = std::vector<std::string>;
using Formats = std::vector<Format>;

/// `argocd`'s exit status after an error, which sets that apart from a difference or a failed sync.
constexpr int error_status = 20;

inline Formats object_formats(const Formats& more = {}) {
  Formats formats{Format::Text, Format::Wide, Format::Json, Format::Yaml};
  formats.insert(formats.end(), more.begin(), more.end());
  return formats;
}

/// Reports what `run` throws, and then answers `error_status`.
int run_with_client(const CommonOptions& common, const std::function<int(Client&)>& run);
/// Puts the names of the command and of its parent before each of its examples.
Command& add_subcommand(const CommonOptions& common, Command& parent, Command command, std::function<int(Client&)> run);
/// Adds a group's subcommands to another group, or with `nested` the group itself.
void adopt(Command& parent, Command group, bool nested = false);

/// A required argument.
Flag argument(std::string name, decltype(Flag::target) target, std::string help = "");
/// An argument that the shell completes with the names in a collection such as "projects".
Flag name_argument(const CommonOptions& common, std::string collection, decltype(Flag::target) target,
                   bool required = true);

/// Builds a command with subcommands, whose flags all go into one `Options`.
template <class Options>
class Group {
 public:
  Group(const CommonOptions& common, std::string name, std::string summary)
      : common_(common), command_{.name = std::move(name), .summary = std::move(summary), .uses_api = true} {}

  Options& options() const { return *options_; }

  /// `run(Client&, const Options&)` answers nothing, or the exit status. Each example is what follows the name.
  template <class Run>
  Command& add(std::string name, std::string summary, Flags flags, Run run, Words examples,
               Formats formats = {Format::Text}) {
    std::function<int(Client&)> action = [options = options_, run = std::move(run)](Client& client) {
      if constexpr (std::is_void_v<decltype(run(client, *options))>) {
        run(client, *options);
        return 0;
      } else {
        return run(client, *options);
      }
    };
    return add_subcommand(common_, command_,
                          {.name = std::move(name),
                           .summary = std::move(summary),
                           .flags = std::move(flags),
                           .formats = std::move(formats),
                           .examples = std::move(examples)},
                          std::move(action));
  }
  void refuse(const Words& names, const std::string& reason) {
    for (const std::string& name : names) command_.subcommands.push_back(unsupported_command(name, reason));
  }

  Command finish() { return std::move(command_); }

 private:
  const CommonOptions& common_;
  std::shared_ptr<Options> options_ = std::make_shared<Options>();
  Command command_;
};

}  // namespace drover::cli::remote
