#include "cli/completion.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/terminal.hpp"

namespace drover::cli {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view bash_script = R"sh(_drover() {
  local words line
  # COMP_WORDS would also split at the colons and equals signs in URLs.
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
  # The shell replaces only $2, which starts after the last of those.
  local word=${words[${#words[@]}-1]}
  local head=${word%"${2-$word}"}
  COMPREPLY=()
  while IFS= read -r line; do
    line=${line%%$'\t'*}
    COMPREPLY+=("${line#"$head"}")
  done < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _drover drover
)sh";

constexpr std::string_view zsh_script = R"sh(#compdef drover
_drover() {
  local -a lines
  lines=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  (( $#lines )) || { _files; return }
  lines=("${(@)lines//:/\\:}")
  lines=("${(@)lines//$'\t'/:}")
  _describe drover lines
}
if [[ $funcstack[1] == _drover ]]; then _drover "$@"; else compdef _drover drover; fi
)sh";

constexpr std::string_view fish_script = R"sh(function __drover_complete
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -l lines ($words[1] __complete $words[2..] "$current" 2>/dev/null)
  if set -q lines[1]
    printf '%s\n' $lines
  else
    __fish_complete_path "$current"
  end
end
complete -c drover -f -a '(__drover_complete)'
)sh";

bool is_option(const Flag& flag) {
  return flag.names.starts_with('-');
}

bool is_switch(const Flag& flag) {
  return std::holds_alternative<bool*>(flag.target) || std::holds_alternative<std::optional<bool>*>(flag.target);
}

/// Where in the commands some words have led.
struct Place {
  const std::vector<Command>* subcommands;
  Flags flags;  ///< the innermost command's come first
  const Command* command = nullptr;
  std::optional<Flag> awaits_value;
  size_t arguments = 0;

  void pass(const std::string& word, const Flags& of_api) {
    if (std::exchange(awaits_value, std::nullopt)) return;
    if (word.starts_with('-')) {
      // The API's flags may also come before the command.
      for (const Flag& flag : flags + of_api) {
        if (std::ranges::count(split(flag.names, ','), word) == 0) continue;
        if (!is_switch(flag)) awaits_value = flag;
        break;
      }
      return;
    }
    for (const Command& next : *subcommands) {
      if (next.name != word && std::ranges::count(next.aliases, word) == 0) continue;
      command = &next;
      subcommands = &next.subcommands;
      flags = next.flags + flags + (next.uses_api ? of_api : Flags());
      return;
    }
    ++arguments;
  }

  const Flag* next_argument() const {
    size_t position = 0;
    for (const Flag& flag : flags) {
      if (!is_option(flag) && (position++ == arguments || std::holds_alternative<Words*>(flag.target))) return &flag;
    }
    return nullptr;
  }

  Words values_of(const Flag& flag) const {
    if (command != nullptr && flag.names == "-o,--output") return names_of(command->formats);
    if (!flag.suggest) return flag.choices;
    return attempt({}, [&](Diagnostics&) { return flag.suggest(); }).value.value_or(Words());
  }
};

}  // namespace

std::string complete(const std::vector<Command>& commands, const Flags& shared, const Flags& of_api,
                     const std::vector<std::string>& words) {
  Place place{&commands, shared};
  for (size_t i = 0; i + 1 < words.size(); ++i) place.pass(words[i], of_api);
  const std::string typed = words.empty() ? "" : words.back();

  std::map<std::string, std::string> offers;
  if (!place.awaits_value && typed.starts_with('-')) {
    for (const Flag& flag : place.flags) {
      if (std::holds_alternative<Flag::Unsupported>(flag.target)) continue;
      for (const std::string_view name : split(flag.names, ',')) offers.emplace(name, flag.help);
    }
  } else if (const Flag* flag = place.awaits_value ? &*place.awaits_value : place.next_argument()) {
    for (const std::string& value : place.values_of(*flag)) offers.emplace(value, "");
  } else {
    for (const Command& command : *place.subcommands) {
      if (!command.summary.empty()) offers.emplace(command.name, command.summary);
    }
  }
  std::string text;
  for (const auto& [word, description] : offers) {
    if (word.starts_with(typed)) text += fmt::format("{}\t{}\n", printable(word), description);
  }
  return text;
}

Command completion_command() {
  const auto shell = std::make_shared<std::string>();
  return {.name = "completion",
          .summary = "Print the script with which a shell completes drover's commands",
          .flags = {{.names = "SHELL", .target = shell.get(), .choices = {"bash", "zsh", "fish"}, .required = true}},
          .run =
              [shell] {
                const std::map<std::string, std::string_view> scripts{
                    {"bash", bash_script}, {"zsh", zsh_script}, {"fish", fish_script}};
                print(scripts.at(*shell));
                return 0;
              },
          .formats = {Format::Text},
          .examples = {"completion bash > ~/.local/share/bash-completion/completions/drover",
                       "completion zsh > \"${fpath[1]}/_drover\"",
                       "completion fish > ~/.config/fish/completions/drover.fish"}};
}

}  // namespace drover::cli
