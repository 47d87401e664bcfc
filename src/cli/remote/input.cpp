#include "cli/remote/input.hpp"

#include <iostream>

#include <fmt/format.h>
#include <termios.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/consent.hpp"
#include "cli/terminal.hpp"
#include "object/identity.hpp"
#include "schema/schema.hpp"
#include "source/download.hpp"
#include "source/url.hpp"
#include "value/yaml.hpp"

namespace drover::cli::remote {
namespace {

/// Turns a terminal's echo off. Ctrl-C then ends the line instead of the program, which would leave it off.
class Silence {
 public:
  Silence() : is_terminal_(tcgetattr(STDIN_FILENO, &before_) == 0) {
    termios silent = before_;
    silent.c_lflag = (silent.c_lflag & ~(ECHO | ISIG)) | ECHONL;
    silent.c_cc[VEOL] = before_.c_cc[VINTR];
    if (is_terminal_) tcsetattr(STDIN_FILENO, TCSANOW, &silent);
  }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence() {
    if (is_terminal_) tcsetattr(STDIN_FILENO, TCSANOW, &before_);
  }

  int interrupt() const { return is_terminal_ ? before_.c_cc[VINTR] : EOF; }

 private:
  termios before_{};
  bool is_terminal_;
};

std::string read_answer(std::string_view prompt, int interrupt) {
  finish_output();
  std::cerr << printable(prompt) << ": ";
  std::string line;
  int next = 0;
  while ((next = std::cin.get()) != EOF && next != '\n' && next != interrupt) line += static_cast<char>(next);
  if (next != '\n' || isatty(STDIN_FILENO) == 0) std::cerr << '\n';
  if (line.ends_with('\r')) line.pop_back();
  if (line.empty() || (next != EOF && next == interrupt)) throw Error({}, "no answer was given");
  return line;
}

}  // namespace

std::string ask(std::string_view prompt) {
  return read_answer(prompt, EOF);
}

std::string ask_secret(std::string_view prompt) {
  const Silence silence;
  return read_answer(prompt, silence.interrupt());
}

void confirm_on_terminal(std::string_view question) {
  if (isatty(STDOUT_FILENO) != 0) require_consent(question);
}

std::string read_source(const std::string& place) {
  if (place == "-") return {std::istreambuf_iterator<char>(std::cin), {}};
  if (source::Url::parse(place).is_http()) return source::body_of(source::http_get(place, {}, {}), place);
  return read_file(place);
}

std::vector<Value> read_objects(const std::string& place, std::string_view kind) {
  const SourcePtr file = Source::make(place == "-" ? "<stdin>" : source::display_url(place), read_source(place));
  std::vector<Value> objects;
  Diagnostics problems;
  for (Value& object : parse_yaml_documents(*file)) {
    if (object.is_null()) continue;
    if (!object.is_map())
      throw Error(object.position(), "an {} is a map, and this is {}", kind, describe(object.kind()));
    if (!kind_of(object).empty() && kind_of(object) != kind) {
      throw Error(object["kind"].position(), "this command takes only an {}: store the {} with `kubectl apply`", kind,
                  kind_of(object));
    }
    const Value blank = new_object(kind, "");
    for (const std::string_view key : {"apiVersion", "kind"}) {
      if (!object.contains(key)) object.set(key, blank[key]);
      if (object[key] != blank[key]) throw Error(object[key].position(), "{} must be {} here", key, blank[key].text());
    }
    append(problems, schema::validate(object));
    objects.push_back(std::move(object));
  }
  report(problems);
  if (has_errors(problems)) throw Error({}, "nothing was changed");
  if (objects.empty()) throw Error({}, "{} holds no {}", source::display_url(place), kind);
  return objects;
}

Value new_object(std::string_view kind, std::string_view name) {
  return Value::map({{"apiVersion", "argoproj.io/v1alpha1"},
                     {"kind", kind},
                     {"metadata", Value::map({{"name", name}})},
                     {"spec", Value::map()}});
}

Value to_pair(const std::string& word) {
  const size_t equals = word.find('=');
  if (equals == std::string::npos || equals == 0) throw Error({}, "expected NAME=VALUE");
  return Value::map({{"name", word.substr(0, equals)}, {"value", word.substr(equals + 1)}});
}

int64_t to_lifetime(const std::string& text) {
  if (text.empty()) return 0;
  const bool in_days = text.ends_with('d');
  const std::optional<Duration> given = parse_duration(in_days ? text.substr(0, text.size() - 1) + "h" : text);
  if (!given || *given < Duration::zero()) throw Error({}, "--expires-in takes a duration such as 12h or 30d");
  return std::chrono::ceil<std::chrono::seconds>(*given).count() * (in_days ? 24 : 1);
}

}  // namespace drover::cli::remote
