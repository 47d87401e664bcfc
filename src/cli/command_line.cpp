#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/terminal.hpp"

namespace drover::cli {
namespace {

/// In the order of Format.
const std::vector<std::string> format_names = {"text",     "json",  "yaml",   "wide",  "name",
                                               "markdown", "sarif", "github", "server"};

std::vector<std::string> names_of(const std::vector<Format>& formats) {
  std::vector<std::string> names;
  names.reserve(formats.size());
  for (const Format format : formats) names.push_back(format_names.at(static_cast<size_t>(format)));
  return names;
}

/// Declares one flag, by the type of its target.
struct Binder {
  CLI::App& app;
  const Flag& flag;

  CLI::Option* operator()(bool* target) const { return app.add_flag(flag.names, *target, flag.help); }
  CLI::Option* operator()(std::vector<std::string>* target) const {
    return app.add_option(flag.names, *target, flag.help)->allow_extra_args(!flag.names.starts_with('-'));
  }
  CLI::Option* operator()(const Flag::Setter& set) const {
    return app.add_option_function<std::string>(flag.names, set, flag.help);
  }
  CLI::Option* operator()(Duration* target) const {
    const auto parse = [name = flag.names, target](const std::string& text) {
      *target = parse_duration(text).value_or(Duration::zero());
      if (*target <= Duration::zero()) throw CLI::ValidationError(name, text + " is not a duration such as 30s or 5m");
    };
    return (*this)(Flag::Setter(parse))->type_name("DURATION");
  }
  CLI::Option* operator()(auto* target) const { return app.add_option(flag.names, *target, flag.help); }
};

void add_flags(CLI::App& app, const Flags& flags) {
  for (const Flag& flag : flags) {
    CLI::Option& option = *std::visit(Binder{app, flag}, flag.target);
    if (!flag.type.empty()) option.type_name(flag.type);
    if (!flag.choices.empty()) option.check(CLI::IsMember(flag.choices));
    if (flag.splits_at_commas) option.delimiter(',');
    option.required(flag.required);
  }
}

void add_command(CLI::App& parent, const Command& command, const Command*& chosen) {
  CLI::App& app = *parent.add_subcommand(command.name, command.summary);
  if (command.summary.empty()) app.group("");
  add_flags(app, command.flags);
  for (const Command& subcommand : command.subcommands) add_command(app, subcommand, chosen);
  if (!command.run) {
    app.require_subcommand(1);
    return;
  }
  app.callback([&] { chosen = &command; });
  app.footer(fmt::format("-o takes {}. `drover --help` lists the flags that all commands take.",
                         fmt::join(names_of(command.formats), ", ")));
}

int parse_and_run(int argc, char** argv, const std::vector<Command>& commands, CommonOptions& common) {
  CLI::App program("Drover delivers what Git declares to a fleet of Kubernetes clusters, and keeps it there.",
                   "drover");
  bool version = false;
  std::string format;
  program.require_subcommand(0, 1);
  program.fallthrough();
  add_flags(program, Flags{{"--version", &version, "", "Print drover's version"}} + common_flags(common) +
                         Flags{{"-o,--output", &format, "FORMAT", "text, json, or what the command's help lists"}});
  const Command* chosen = nullptr;
  for (const Command& command : commands) add_command(program, command, chosen);
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? 0 : 1;
  }
  if (chosen == nullptr) {
    print(version ? "drover " DROVER_VERSION "\n" : program.help());
    return 0;
  }
  if (version) throw Error({}, "--version prints drover's version, and goes with no command");
  if (!format.empty()) {
    const std::vector<std::string> offered = names_of(chosen->formats);
    const auto found = std::ranges::find(offered, format);
    if (found == offered.end()) {
      throw Error({}, "--output: {} takes {}, not {}", chosen->name, fmt::join(offered, ", "), format);
    }
    common.format = chosen->formats[found - offered.begin()];
  }
  return chosen->run();
}

}  // namespace

int run_command_line(int argc, char** argv, const std::vector<Command>& commands, CommonOptions& common) {
  try {
    const int status = parse_and_run(argc, argv, commands, common);
    return finish_output() ? status : 1;
  } catch (const std::exception& error) {
    report({diagnose(error)});
    return 1;
  }
}

}  // namespace drover::cli
