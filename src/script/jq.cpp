#include "script/jq.hpp"

#include <cctype>
#include <map>
#include <memory>

#include <fmt/format.h>

extern "C" {
#include <jq.h>
}

#include "base/text.hpp"
#include "script/interpreter.hpp"
#include "value/json.hpp"

namespace drover::script {
namespace {

struct Teardown {
  void operator()(jq_state* state) const { jq_teardown(&state); }
};
using Program = std::unique_ptr<jq_state, Teardown>;

/// Consumes its argument, as all of the library's functions do.
std::string take_text(jv text) {
  std::string result = jv_get_kind(text) == JV_KIND_STRING ? jv_string_value(text) : "";
  jv_free(text);
  return result;
}

/// "jq: error: WHAT (Unix shell quoting issues?) at <top-level>, line 1:", and then the program.
std::string gist_of(std::string_view report) {
  if (report.starts_with("jq: error: ")) report.remove_prefix(11);
  return std::string(report.substr(0, std::min(report.find(" (Unix shell"), report.find(" at <top-level>"))));
}

Program compile(const std::string& text) {
  Program program(jq_init());
  std::string first_error;
  const jq_msg_cb keep_first = [](void* kept, jv message) {
    std::string report = take_text(message);
    if (auto& first = *static_cast<std::string*>(kept); first.empty()) first = std::move(report);
  };
  jq_set_error_cb(program.get(), keep_first, &first_error);
  const bool is_valid = jq_compile(program.get(), text.c_str()) != 0;
  jq_set_error_cb(program.get(), nullptr, nullptr);
  if (!is_valid) throw Fault(gist_of(first_error));
  return program;
}

/// The child's side. Compiling takes the library far longer than running does.
class Evaluator {
 public:
  std::string operator()(const std::string& text, const std::string& input, const std::function<void()>& start) {
    constexpr size_t most_kept = 200;
    if (!programs_.contains(text)) {
      if (programs_.size() == most_kept) programs_.clear();
      programs_[text] = compile(text);
    }
    if (input.empty()) return "";
    jq_state* program = programs_.at(text).get();
    const jv document = jv_parse(input.c_str());
    start();
    jq_start(program, document, 0);
    const jv result = jq_next(program);
    if (jv_get_kind(result) == JV_KIND_ARRAY) return take_text(jv_dump_string(result, 0));
    jv_free(result);
    throw Fault("it does not name fields");
  }

 private:
  std::map<std::string, std::shared_ptr<jq_state>> programs_;
};

/// One child serves the whole process. Nothing that it keeps changes an answer.
Interpreter& interpreter() {
  static Interpreter shared({.memory = size_t{256} << 20,
                             .time = std::chrono::seconds(1),
                             .load = [] { jv_free(jv_parse("null")); },
                             .evaluate = Evaluator()});
  return shared;
}

/// Argo CD's jq takes `.a.[0]` for `.a[0]`, and this one does not.
std::string without_dots_before_brackets(std::string_view expression) {
  std::string result;
  bool is_quoted = false;
  bool follows_path = false;
  for (size_t index = 0; index < expression.size(); ++index) {
    const char letter = expression[index];
    if (!is_quoted && follows_path && expression.substr(index).starts_with(".[")) continue;
    result += letter;
    if (is_quoted && letter == '\\') result += expression.substr(++index, 1);
    if (letter == '"') is_quoted = !is_quoted;
    follows_path = std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("_\"])?", {&letter, 1});
  }
  return result;
}

/// The line break ends a comment.
std::string program_for(std::string_view expression) {
  return fmt::format("[try path({}\n)]", without_dots_before_brackets(expression));
}

}  // namespace

void check_jq_path(std::string_view expression) {
  if (trim(expression).empty() || contains(expression, {"\0", 1})) throw Fault("it is no expression");
  interpreter().compile(program_for(expression));
}

Value jq_paths(std::string_view expression, const Value& document) {
  return parse_json(interpreter().run(program_for(expression), to_json(document)));
}

}  // namespace drover::script
