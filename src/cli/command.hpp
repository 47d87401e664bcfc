#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "render/renderer.hpp"

// Commands as data. Each command's file declares its own flags, and command_line.cpp alone parses them.
namespace drover::cli {

enum class Format : uint8_t {
  Text,
  Json,
  Yaml,
  Wide,
  Name,
  Markdown,
  Sarif,
  Github,
  Server,
  Url,
  Id,
  Tree,
  DetailedTree
};

/// As `-o` takes them.
std::vector<std::string> names_of(const std::vector<Format>& formats);

/// An option such as "-f,--values", or an argument such as "PATH".
struct Flag {
  using Setter = std::function<void(const std::string&)>;
  /// A flag of another program's, which is left out of the help and refused with `help` as the reason.
  struct Unsupported {};

  std::string names;
  /// A bool is a switch, and a vector may be given many times. It must outlive the command's `run`.
  std::variant<bool*, std::optional<bool>*, int*, Duration*, std::string*, std::vector<std::string>*, Setter,
               Unsupported>
      target;
  std::string type;  ///< such as "FILE", for the help
  std::string help;
  std::vector<std::string> choices;
  bool required = false;
  bool splits_at_commas = false;
  std::function<std::vector<std::string>()> suggest;  ///< values, for the shell's completion
};

inline Flag unsupported(std::string names, std::string reason) {
  return {std::move(names), Flag::Unsupported(), "", std::move(reason)};
}

using Flags = std::vector<Flag>;

inline Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Command {
  std::string name;
  std::string summary;  ///< empty hides it from the help
  Flags flags;
  /// Answers the exit status, or throws. Unset for a group of subcommands.
  std::function<int()> run;
  std::vector<Format> formats = {Format::Text, Format::Json};  ///< what `-o` may ask for
  std::vector<Command> subcommands;
  std::vector<std::string> examples;  ///< command lines, without "drover"
  std::vector<std::string> aliases;
  std::string refusal;    ///< for a command of another program's: why drover does not have it
  bool uses_api = false;  ///< it and its subcommands take the `server_flags`
  int misuse_status = 1;  ///< the exit status for arguments that do not parse
};

inline Command unsupported_command(std::string name, std::string reason) {
  return {.name = std::move(name), .refusal = std::move(reason)};
}

/// What a command does about the rendered objects' faults.
enum class Checks : uint8_t {
  None,
  BeforeSync,  ///< an Application with an error is stopped
  Alone,       ///< goes on past errors, and also finds what a sync would
};

/// How the commands that use the API reach it. These are `argocd`'s global flags.
struct ServerOptions {
  std::string address;
  std::string token;
  std::string login;  ///< the name of a stored one
  std::string logins_file;
  std::string root_path;
  std::string authority_file;
  std::string certificate_file;
  std::string key_file;
  std::vector<std::string> headers;
  int retries = 0;
  std::optional<bool> insecure;
  std::optional<bool> plaintext;
  bool grpc_web = false;
  bool core = false;
};

/// The flags that commands share.
struct CommonOptions {
  std::string kubeconfig;
  std::string context;
  std::string hub_namespace = "argocd";
  std::vector<std::string> clusters;
  std::vector<std::string> repositories;  ///< URL=DIR
  std::vector<std::string> plugin_files;
  Format format = Format::Text;
  ServerOptions server;

  std::vector<std::string> paths;
  render::PathOptions rendering;
  Checks checks = Checks::BeforeSync;
  std::vector<std::string> schemas;
  std::string configuration;
};

/// Those that every command takes, but for `-o`.
Flags common_flags(CommonOptions& common);
Flags server_flags(CommonOptions& common);
/// `PATH...`, `--recursive` and the tool flags.
Flags path_flags(CommonOptions& common);
Flag recursion_flag(CommonOptions& common);
Flag load_restrictor_flag(CommonOptions& common);
/// What only the operator may allow an Application.
Flags tool_flags(CommonOptions& common);
/// These mean what they do to `helm template`.
Flags chart_flags(CommonOptions& common);

}  // namespace drover::cli
