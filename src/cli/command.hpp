#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "render/renderer.hpp"

// Commands as data. Each command's file declares its own flags, and command_line.cpp alone parses them.
namespace drover::cli {

enum class Format : uint8_t { Text, Json, Yaml, Wide, Name, Markdown, Sarif, Github, Server };

/// An option such as "-f,--values", or an argument such as "PATH".
struct Flag {
  using Setter = std::function<void(const std::string&)>;

  std::string names;
  /// A bool is a switch, and a vector may be given many times. It must outlive the command's `run`.
  std::variant<bool*, int*, Duration*, std::string*, std::vector<std::string>*, Setter> target;
  std::string type;  ///< such as "FILE", for the help
  std::string help;
  std::vector<std::string> choices;
  bool required = false;
  bool splits_at_commas = false;
};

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
};

/// What a command does about the rendered objects' faults.
enum class Checks : uint8_t {
  None,
  BeforeSync,  ///< an Application with an error is stopped
  Alone,       ///< goes on past errors, and also finds what a sync would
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

  std::vector<std::string> paths;
  render::PathOptions rendering;
  Checks checks = Checks::BeforeSync;
  std::vector<std::string> schemas;
  std::string configuration;
};

/// Those that every command takes, but for `-o`.
Flags common_flags(CommonOptions& common);
/// `PATH...`, `--recursive` and the tool flags.
Flags path_flags(CommonOptions& common);
Flag recursion_flag(CommonOptions& common);
Flag load_restrictor_flag(CommonOptions& common);
/// What only the operator may allow an Application.
Flags tool_flags(CommonOptions& common);
/// These mean what they do to `helm template`.
Flags chart_flags(CommonOptions& common);

}  // namespace drover::cli
