#include "cli/command_line.hpp"

#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/completion.hpp"
#include "cli/terminal.hpp"

namespace drover::cli {
namespace {

/// Declares one flag, by the type of its target.
struct Binder {
  CLI::App& app;
  const Flag& flag;

  CLI::Option* operator()(bool* target) const { return app.add_flag(flag.names, *target, flag.help); }
  CLI::Option* operator()(std::optional<bool>* target) const {
    return app.add_flag_function(flag.names, [target](int64_t count) { *target = count > 0; }, flag.help);
  }
  CLI::Option* operator()(Flag::Unsupported) const {
    const auto refuse = [names = replace_all(flag.names, ",", ", "),
                         reason = flag.help](const CLI::results_t&) -> bool {
      throw CLI::ValidationError(fmt::format("drover does not support {}: {}", names, reason));
    };
    return app.add_option(flag.names, refuse)->expected(0, 1)->take_last()->group("");
  }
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

/// With `last_wins`, a flag of one value may be given again, as `argocd` allows.
void add_flags(CLI::App& app, const Flags& flags, bool last_wins = false) {
  for (const Flag& flag : flags) {
    CLI::Option& option = *std::visit(Binder{app, flag}, flag.target);
    if (!flag.type.empty()) option.type_name(flag.type);
    if (!flag.choices.empty()) option.check(CLI::IsMember(flag.choices));
    if (flag.splits_at_commas) option.delimiter(',');
    if (last_wins && option.nonpositional() && option.get_expected_max() == 1) option.take_last();
    option.required(flag.required);
  }
}

std::string footer_of(const Command& command) {
  std::string text = command.examples.empty() ? "" : "Examples:\n";
  for (const std::string& example : command.examples) text += fmt::format("  drover {}\n", example);
  if (!text.empty()) text += "\n";
  if (command.run) text += fmt::format("-o takes {}. ", fmt::join(names_of(command.formats), ", "));
  return text + "`drover --help` lists the flags that commands share.";
}

/// It is read before the command line's values are stored, so those win.
void read_default_flags(CommonOptions& common) {
  CLI::App defaults;
  add_flags(defaults, server_flags(common));
  try {
    defaults.parse(environment("ARGOCD_OPTS"));
  } catch (const CLI::ExtrasError&) {
    throw CLI::ValidationError("ARGOCD_OPTS", "it may hold only the API's flags, which `drover --help` lists");
  } catch (const CLI::ParseError& error) {
    throw CLI::ValidationError("ARGOCD_OPTS", error.what());
  }
}

/// The commands that the arguments have named so far, outermost first.
using Trail = std::vector<const Command*>;

/// Its flags and subcommands are declared only once it is named, since there are hundreds.
void add_command(CLI::App& parent, const Command& command, CommonOptions& common, Trail& trail) {
  CLI::App& app = *parent.add_subcommand(command.name, command.summary);
  if (command.summary.empty()) app.group("");
  for (const std::string& alias : command.aliases) app.alias(alias);
  app.preparse_callback([&](size_t) {
    if (!command.refusal.empty()) throw Error({}, "drover does not support {}: {}", command.name, command.refusal);
    trail.push_back(&command);
    if (command.uses_api) read_default_flags(common);
    add_flags(app, command.flags, trail.front()->uses_api);
    for (const Command& subcommand : command.subcommands) add_command(app, subcommand, common, trail);
    app.footer(footer_of(command));
  });
}

/// Names the command or flag that an unknown word is most likely a misspelling of.
void suggest(const CLI::App& program, const std::vector<Command>& commands, const Trail& trail, const Flags& shared) {
  const Flags flags = trail.empty() ? shared : trail.back()->flags + shared;
  std::vector<std::string_view> known;
  for (const Command& command : trail.empty() ? commands : trail.back()->subcommands) known.emplace_back(command.name);
  for (const Flag& flag : flags) {
    for (const std::string_view name : split(flag.names, ',')) {
      if (name.starts_with("--")) known.push_back(name);
    }
  }
  for (const std::string& word : program.remaining(true)) {
    const std::string_view near = nearest(std::string_view(word).substr(0, word.find('=')), known);
    if (!near.empty()) std::cerr << "Did you mean " << near << "?\n";
  }
}

int parse_and_run(int argc, char** argv, const std::vector<Command>& commands, CommonOptions& common) {
  constexpr const char* api_group = "Options of the commands that use the API, also read from $ARGOCD_OPTS";
  ProgramOptions given;
  const Flags shared = program_flags(given, common);
  if (argc > 1 && argv[1] == completion_request) {
    print(complete(commands, shared, server_flags(common), std::vector<std::string>(argv + 2, argv + argc)));
    return 0;
  }
  CLI::App program("Drover delivers what Git declares to a fleet of Kubernetes clusters, and keeps it there.",
                   "drover");
  program.require_subcommand(0, 1);
  program.fallthrough();
  add_flags(program, shared);
  Trail trail;
  for (const Command& command : commands) add_command(program, command, common, trail);
  program.option_defaults()->group(api_group);
  add_flags(program, server_flags(common), true);
  std::vector<const char*> words(argv, argv + argc);
  if (argc > 1 && std::string_view(words[1]) == "help") {
    words.erase(words.begin() + 1);
    words.push_back("--help");
  }
  try {
    program.parse(argc, words.data());
  } catch (const CLI::ParseError& error) {
    if (program.exit(error) == 0) return 0;
    if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr)
      suggest(program, commands, trail, shared + server_flags(common));
    return trail.empty() ? 1 : trail.back()->misuse_status;
  }
  if (trail.empty()) {
    print(given.version ? fmt::format("drover {}\n", version()) : program.help());
    return 0;
  }
  const Command* chosen = trail.back();
  if (!chosen->run) {
    std::cerr << program.help();
    return 1;
  }
  for (const CLI::Option* option : program.get_options()) {
    if (!trail.front()->uses_api && option->get_group() == api_group && option->count() > 0) {
      throw Error({}, "{} does not use the API, and takes no {}", trail.front()->name, option->get_name());
    }
  }
  if (given.version) throw Error({}, "--version prints drover's version, and goes with no command");
  if (!given.format.empty()) {
    const std::vector<std::string> offered = names_of(chosen->formats);
    const auto found = std::ranges::find(offered, given.format);
    if (found == offered.end()) {
      throw Error({}, "--output: {} takes {}, not {}", chosen->name, fmt::join(offered, ", "), given.format);
    }
    common.format = chosen->formats[found - offered.begin()];
  }
  return chosen->run();
}

}  // namespace

std::string_view version() {
  return DROVER_VERSION;
}

Flags program_flags(ProgramOptions& program, CommonOptions& common) {
  return Flags{{"--version", &program.version, "", "Print drover's version"}} + common_flags(common) +
         Flags{{"-o,--output", &program.format, "FORMAT", "text, json, or what the command's help lists"}};
}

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
