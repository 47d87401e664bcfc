#include "cli/reference.hpp"

#include <memory>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace drover::cli {
namespace {

struct Row {
  std::string term;
  std::string meaning;
  bool is_command = false;
};

/// What both forms say about one command or topic. Backticks in prose mark code.
struct Section {
  std::string title;
  bool is_nested = false;
  std::string usage;
  std::string prose;
  std::vector<Row> rows;
  std::vector<std::string> examples;
};

bool is_argument(const Flag& flag) {
  return !flag.names.starts_with('-');
}

std::string term_of(const Flag& flag) {
  const bool is_list = std::holds_alternative<std::vector<std::string>*>(flag.target);
  if (is_argument(flag)) return flag.names + (is_list ? "..." : "");
  const std::string type = std::holds_alternative<Duration*>(flag.target) && flag.type.empty() ? "DURATION" : flag.type;
  return fmt::format("{}{}{}", replace_all(flag.names, ",", ", "), type.empty() ? "" : " ", type);
}

std::string any_of(const std::vector<std::string>& words) {
  return fmt::format("`{}`", fmt::join(words, "`, `"));
}

std::vector<Row> rows_of(const Flags& flags) {
  std::vector<Row> rows;
  for (const Flag& flag : flags) {
    if (std::holds_alternative<Flag::Unsupported>(flag.target)) continue;
    std::vector<std::string> sentences;
    if (!flag.help.empty()) sentences.push_back(flag.help);
    if (!flag.choices.empty()) sentences.push_back("One of " + any_of(flag.choices));
    if (flag.required && !is_argument(flag)) sentences.emplace_back("Required");
    if (!sentences.empty() || !is_argument(flag))
      rows.push_back({term_of(flag), fmt::format("{}", fmt::join(sentences, ". "))});
  }
  return rows;
}

void list_commands(const std::string& parent, const std::vector<Command>& commands, std::vector<Row>& rows) {
  for (const Command& command : commands) {
    if (!command.summary.empty()) rows.push_back({parent + " " + command.name, command.summary, true});
  }
}

void describe(const std::string& parent, const Command& command, std::vector<Section>& sections) {
  if (command.summary.empty()) return;
  const std::string name = parent + " " + command.name;
  Section section{
      .title = name, .is_nested = parent != "drover", .prose = command.summary + ".", .rows = rows_of(command.flags)};
  if (!command.aliases.empty()) section.prose += fmt::format(" Also called {}.", any_of(command.aliases));
  if (command.uses_api) section.prose += " It takes the flags of the API.";
  if (command.run) {
    section.usage = name;
    for (const Flag& flag : command.flags) {
      if (is_argument(flag)) section.usage += flag.required ? " " + term_of(flag) : " [" + term_of(flag) + "]";
    }
    if (command.formats.size() > 1) section.prose += fmt::format(" `-o` takes {}.", any_of(names_of(command.formats)));
    for (const std::string& example : command.examples) section.examples.push_back("drover " + example);
  }
  list_commands(name, command.subcommands, section.rows);
  sections.push_back(std::move(section));
  for (const Command& subcommand : command.subcommands) describe(name, subcommand, sections);
}

std::vector<Section> all_sections(CommonOptions& common) {
  const std::vector<Command> commands = all_commands(common);
  ProgramOptions program;
  std::vector<Section> sections{
      {.title = "Commands",
       .prose = "The exit status is 0 when all is well and 1 after an error. The commands that `argocd` also has use "
                "its statuses."},
      {.title = "Flags of every command",
       .prose = "A default is in square brackets.",
       .rows = rows_of(program_flags(program, common))},
      {.title = "Flags of the API",
       .prose = "They are also read from `$ARGOCD_OPTS`.",
       .rows = rows_of(server_flags(common))}};
  list_commands("drover", commands, sections.front().rows);
  for (const Command& command : commands) describe("drover", command, sections);
  return sections;
}

/// What is not between backticks stays text.
std::string markdown_prose(std::string_view prose) {
  static const RE2 special(R"([*<_$])");
  std::string text;
  bool is_code = false;
  for (const std::string_view view : split(prose, '`')) {
    std::string piece(view);
    if (!is_code) RE2::GlobalReplace(&piece, special, R"(\\\0)");
    text += std::exchange(is_code, !is_code) ? "`" + piece + "`" : piece;
  }
  return text;
}

std::string to_markdown(const std::vector<Section>& sections) {
  std::string page =
      "# Command reference\n\n"
      "Written by `drover reference markdown > docs/cli.md`, from the same data as `--help` and `man drover`.\n"
      "[Commands](commands.md) says what they work on.\n";
  for (const Section& section : sections) {
    page +=
        fmt::format("\n{} {}\n\n{}\n", section.is_nested ? "###" : "##", section.title, markdown_prose(section.prose));
    if (!section.usage.empty() && section.usage != section.title) page += fmt::format("\n`{}`\n", section.usage);
    if (!section.rows.empty())
      page +=
          section.rows.back().is_command ? "\n| Command | Does |\n|---|---|\n" : "\n| Flag | Meaning |\n|---|---|\n";
    for (const Row& row : section.rows) {
      const std::string term = row.is_command ? fmt::format("[`{}`](#{})", row.term, replace_all(row.term, " ", "-"))
                                              : fmt::format("`{}`", row.term);
      page += fmt::format("| {} | {} |\n", replace_all(term, "|", "\\|"),
                          replace_all(markdown_prose(row.meaning), "|", "\\|"));
    }
    if (!section.examples.empty()) page += fmt::format("\n```sh\n{}\n```\n", fmt::join(section.examples, "\n"));
  }
  return page;
}

/// One line that roff prints as it stands, so that it can be pasted into a shell.
std::string roff_line(std::string_view text) {
  std::string line(text);
  for (const auto& [from, to] : {std::pair("\\", "\\e"), {"-", "\\-"}, {"'", "\\(aq"}, {"~", "\\(ti"}})
    line = replace_all(line, from, to);
  static const RE2 code("`([^`]*)`");
  RE2::GlobalReplace(&line, code, R"(\\fB\1\\fR)");
  return "\\&" + line + "\n";
}

std::string to_man(const std::vector<Section>& sections) {
  std::string page = fmt::format(
      ".TH DROVER 1 \"\" \"drover {}\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\ndrover \\- deliver what Git declares to a fleet of Kubernetes clusters\n"
      ".SH SYNOPSIS\n\\fBdrover\\fR \\fICOMMAND\\fR [\\fIFLAG\\fR...] [\\fIARGUMENT\\fR...]\n",
      version());
  for (const Section& section : sections) {
    page += fmt::format("{} \"{}\"\n", section.is_nested ? ".SS" : ".SH", section.title);
    if (!section.usage.empty()) page += roff_line("`" + section.usage + "`") + ".PP\n";
    page += roff_line(section.prose);
    for (const Row& row : section.rows) page += ".TP\n" + roff_line("`" + row.term + "`") + roff_line(row.meaning);
    if (section.examples.empty()) continue;
    page += ".PP\nExamples:\n";
    for (const std::string& example : section.examples) page += ".IP\n" + roff_line(example);
  }
  return page + ".SH \"See also\"\nThe manual, which the package puts in /usr/share/doc/drover.\n";
}

}  // namespace

Command reference_command(CommonOptions& common) {
  const auto form = std::make_shared<std::string>();
  return {.name = "reference",
          .flags = {{.names = "FORM", .target = form.get(), .choices = {"markdown", "man"}, .required = true}},
          .run =
              [&common, form] {
                const std::vector<Section> sections = all_sections(common);
                print(*form == "man" ? to_man(sections) : to_markdown(sections));
                return 0;
              },
          .formats = {Format::Text}};
}

}  // namespace drover::cli
