// The part of Run that walks a template.
#include <algorithm>
#include <array>
#include <cmath>

#include <pthread.h>

#include "gotemplate/format.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/tracer.hpp"

namespace drover::gotemplate {
namespace {

using Op = Expression::Kind;

/// Whether this names a chart's file that is also rendered by itself.
bool is_manifest_file(std::string_view name) {
  return name.find("/templates/") != std::string_view::npos && !name.substr(name.rfind('/')).starts_with("/_");
}

uintptr_t stack_address() {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
}

/// The lowest address of this thread's stack, whose size depends on the `ulimit -s` that the process started with.
uintptr_t stack_end() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest);
}

std::string_view parameter_type(char letter) {
  constexpr std::string_view letters = "sifbml";
  return std::array{"string", "int", "float64", "bool", "map[string]interface {}", "[]interface {}"}.at(
      letters.find(letter));
}

}  // namespace

Output Run::execute(std::string_view name, const Tree& tree, Datum dot, const Scope& scope) {
  scope_ = &scope;
  site_ = nullptr;
  stack_top_ = stack_address();
  try {
    call_template(name, tree, dot);
  } catch (const std::exception& exception) {
    throw Error(diagnose_failure(exception));
  }
  // The buffers are used again, and the copy has no spare room.
  Output result = output_;
  result.tracer = options_.tracer;
  output_.text.clear();
  output_.parts.clear();
  return result;
}

Datum Run::capture(std::string_view name, const Tree& tree, Datum dot, const Scope& scope) {
  const Scope* outer = std::exchange(scope_, &scope);
  const Function* caller = std::exchange(function_, nullptr);
  const size_t start = output_.text.size();
  const size_t first_part = output_.parts.size();
  ++captures_;
  call_template(name, tree, dot);
  --captures_;
  Datum text = string(std::string_view(output_.text).substr(start));
  if (tracer_ != nullptr) {
    text = tracer_->captured(text, std::span(output_.parts).subspan(first_part), start);
    output_.parts.resize(first_part);
  }
  output_.text.resize(start);
  function_ = caller;
  scope_ = outer;
  return text;
}

void Run::check_stack() const {
  constexpr uintptr_t shallow = 128 << 10;
  constexpr uintptr_t most = 4 << 20;
  constexpr uintptr_t for_functions = 512 << 10;
  const uintptr_t here = stack_address();
  if (stack_top_ - here < shallow) return;
  thread_local const uintptr_t end = stack_end();
  if (stack_top_ - here > most || here - end < for_functions) {
    throw Error({}, "templates, blocks and pipes are nested too deeply");
  }
}

void Run::call_template(std::string_view name, const Tree& tree, Datum dot) {
  if (++calls_ > max_call_depth) throw Error({}, "templates call each other more than {} levels deep", max_call_depth);
  spend(tree.slots);
  // A file that is included for its checksum must draw what it draws by itself. Or else the checksum would change, and
  // Pods restart, as soon as the chart can look its Secret up.
  const bool starts_anew = frames_.empty() || (is_manifest_file(name) && dot.is_map() && variables_.front().is_map() &&
                                               &dot.dict() == &variables_.front().dict());
  if (starts_anew)
    draws_.erase(draws_.lower_bound(std::string(name) + '\0'), draws_.lower_bound(std::string(name) + '\1'));
  frames_.push_back({site_, name, starts_anew ? Datum(true) : Datum()});
  if (dot.is_nil()) dot = {};
  const size_t outer_variables = std::exchange(first_variable_, variables_.size());
  variables_.resize(first_variable_ + tree.slots);
  variables_[first_variable_] = dot;
  walk(tree.body, dot);
  variables_.resize(std::exchange(first_variable_, outer_variables));
  site_ = frames_.back().site;
  frames_.pop_back();
  --calls_;
}

Run::Flow Run::walk(std::span<const Statement> statements, Datum dot) {
  using enum Statement::Kind;
  check_stack();
  spend(statements.size() + 1);
  for (const Statement& statement : statements) {
    site_ = &statement.site;
    Flow flow = Flow::Next;
    switch (statement.kind) {
      case Text:
        print(statement, Datum::view(statement.text));
        break;
      case Print:
        print(statement, evaluate(*statement.value, dot));
        break;
      case Evaluate:
        evaluate(*statement.value, dot);
        break;
      case If:
      case With:
        if (const Datum value = evaluate(*statement.value, dot); value.truth()) {
          flow = walk(statement.body, statement.kind == With ? value : dot);
        } else if (!statement.otherwise.empty()) {
          flow = walk(statement.otherwise, dot);
        }
        break;
      case Range:
        flow = walk_range(statement, dot);
        break;
      case Call: {
        const Tree* tree = scope_->find(statement.text);
        if (tree == nullptr) throw Error({}, "template \"{}\" not defined", statement.text);
        const Datum argument = statement.value == nullptr ? Datum() : evaluate(*statement.value, dot);
        site_ = &statement.site;
        call_template(statement.text, *tree, argument);
        break;
      }
      case Break:
        return Flow::Break;
      case Continue:
        return Flow::Continue;
    }
    if (flow != Flow::Next) return flow;
  }
  return Flow::Next;
}

void Run::print(const Statement& statement, Datum value) {
  site_ = &statement.site;
  if (captures_ == 0 || tracer_ != nullptr) {
    const Output::Part part{.offset = static_cast<uint32_t>(output_.text.size()),
                            .verbatim = statement.kind == Statement::Kind::Text,
                            .position = statement.site.position};
    if (tracer_ != nullptr) {
      tracer_->print(value, part, output_.parts);
    } else {
      if (!output_.parts.empty() && output_.parts.back().offset == part.offset) output_.parts.pop_back();
      output_.parts.push_back(part);
    }
  }
  if (value.is_string()) {
    output_.text += value.text();
  } else if (value.is_nil()) {
    output_.text += "<no value>";
  } else if (value.is_struct() && value.named_type()->string_needs_address) {
    output_.text += value.named_type()->method("String")->call(*this, {&value, 1}).text();
  } else {
    append_value(*this, output_.text, value);
  }
  if (output_.text.size() > max_text_size) check_text_size(output_.text.size());
}

Run::Flow Run::walk_range(const Statement& range, Datum dot) {
  const Datum over = evaluate(*range.value, dot);
  site_ = &range.site;
  size_t count = 0;
  std::span<const Member> members;
  if (over.is_map()) {
    // The body may change the map.
    members = arena_.copy(over.dict().members());
    count = members.size();
  } else if (over.is_list() || over.type() == Type::Bytes) {
    count = over.is_list() ? over.items().size() : over.text().size();
  } else if (over.is_integer() && range.key_slot == Statement::no_slot) {
    count = std::max<int64_t>(over.integer(), 0);
  } else if (!over.is_nil()) {
    throw Error({}, "range can't iterate over a value of type {}", over.type_name());
  }
  if (count == 0) return walk(range.otherwise, dot) == Flow::Continue ? Flow::Continue : Flow::Next;
  frames_.emplace_back();
  for (size_t i = 0; i < count; ++i) {
    const Datum index = Datum::integer(static_cast<int64_t>(i), over.is_integer() ? over.type() : Type::Int);
    const Datum item = over.is_map()       ? members[i].value
                       : over.is_list()    ? over.items()[i]
                       : over.is_integer() ? index
                                           : Datum::integer(static_cast<uint8_t>(over.text()[i]), Type::Uint8);
    const std::string_view key = over.is_map() ? members[i].key : "";
    if (range.key_slot != Statement::no_slot) {
      variables_[first_variable_ + range.key_slot] = over.is_map() ? Datum::view(key) : index;
    }
    if (range.item_slot != Statement::no_slot) variables_[first_variable_ + range.item_slot] = item;
    frames_.back() = {nullptr, key, item};
    if (walk(range.body, item) == Flow::Break) break;
  }
  frames_.pop_back();
  return Flow::Next;
}

Datum Run::evaluate(const Expression& expression, Datum dot) {
  Datum value;
  switch (expression.kind) {
    case Op::Constant:
      return expression.constant;
    case Op::Dot:
      value = dot;
      break;
    case Op::Variable:
      value = variables_[first_variable_ + expression.slot];
      break;
    case Op::Fields:
      value = evaluate_fields(expression, dot);
      break;
    case Op::Call:
      value = call(*expression.function, expression, dot, nullptr, true);
      break;
    case Op::And:
    case Op::Or:
      value = evaluate_logic(expression, dot);
      break;
    case Op::Store:
      value = evaluate(*expression.base, dot);
      variables_[first_variable_ + expression.slot] = value;
      break;
    case Op::Invalid:
      site_ = &expression.site;
      throw Error({}, "{}", expression.constant.text());
  }
  return value.type() == Type::Nil && expression.ends_command ? Datum().marked(value.mark()) : value;
}

Datum Run::evaluate_logic(const Expression& expression, Datum dot) {
  site_ = &expression.site;
  check_stack();
  if (expression.arguments.empty()) throw Error({}, "{} needs at least 1 argument", expression.function->name);
  Datum value;
  const Datum piped = expression.piped ? evaluate(expression.arguments.back(), dot) : Datum();
  for (const Expression& argument : expression.arguments) {
    value = expression.piped && &argument == &expression.arguments.back() ? piped : evaluate(argument, dot);
    if (value.truth() == (expression.kind == Op::Or)) break;
  }
  return value;
}

Datum Run::evaluate_fields(const Expression& expression, Datum dot) {
  Datum value =
      expression.base->kind == Op::Dot && !expression.base->ends_command ? dot : evaluate(*expression.base, dot);
  site_ = &expression.site;
  for (const std::string_view& name : expression.fields) {
    const bool with_arguments = &name == &expression.fields.back() && !expression.arguments.empty();
    const Class* type = value.named_type();
    if (const Function* method = type == nullptr ? nullptr : type->method(name)) {
      value = call(*method, expression, dot, &value, with_arguments);
    } else if (with_arguments && !value.is_nil()) {
      throw Error({}, "{} is not a method but has arguments", name);
    } else if (const Datum* found = value.is_map() ? value.dict().find(name) : nullptr) {
      value = *found;
    } else if (value.type() == Type::Nil && &name != expression.fields.data()) {
      throw Error({}, "nil pointer evaluating .{}: .{} is not set", name, *(&name - 1));
    } else if (tracer_ != nullptr && value.is_map()) {
      value = tracer_->lacking(member_of(value, name), value.dict(), name, expression.site.position);
    } else {
      value = member_of(value, name);
    }
  }
  return value;
}

/// All but a key that a map has.
Datum Run::member_of(Datum receiver, std::string_view name) {
  if (receiver.is_map() || receiver.type() == Type::Missing) {
    if (options_.missing_key == MissingKey::Error) throw Error({}, "map has no entry for key \"{}\"", name);
    if (options_.missing_key == MissingKey::Invalid || !receiver.is_map()) return {};
    return receiver.type() == Type::StringMap ? Datum::view("") : Datum::nil();
  }
  if (receiver.is_nil()) throw Error({}, "nil pointer evaluating .{}", name);
  const bool exported = name[0] >= 'A' && name[0] <= 'Z';
  if (const Datum* found = receiver.is_struct() && exported ? receiver.dict().find(name) : nullptr) return *found;
  throw Error({}, "can't evaluate field {} in type {}", name, receiver.type_name());
}

Datum Run::conform(Datum argument, char parameter, const Expression& expression) {
  const Type type = argument.type();
  const bool literal = expression.kind == Op::Constant && !expression.ends_command;
  switch (parameter) {
    case 's':
      if (type == Type::String) return argument;
      break;
    case 'b':
      if (type == Type::Bool) return argument;
      break;
    case 'i':
      if (type == Type::Int) return argument;
      if (literal && type == Type::Float && std::abs(argument.real()) < 1e18 &&
          std::trunc(argument.real()) == argument.real()) {
        return Datum::integer(static_cast<int64_t>(argument.real()));
      }
      break;
    case 'f':
      if (type == Type::Float) return argument;
      if (literal && type == Type::Int) return Datum::real(static_cast<double>(argument.integer()));
      break;
    case 'm':
      if (type == Type::Map || type == Type::NamedMap) return &argument.dict();
      if (type == Type::Missing) return nil_map();
      break;
    case 'l':
      if (type == Type::List) return argument;
      if (type == Type::Missing) return Datum::view(std::span<const Datum>());
      break;
    default:
      return type == Type::Missing ? Datum::nil().marked(argument.mark()) : argument;
  }
  site_ = &expression.site;
  throw Error({}, "wrong type for value; expected {}; got {}", parameter_type(parameter), argument.type_name());
}

Datum Run::call(const Function& function, const Expression& expression, Datum dot, const Datum* receiver,
                bool with_arguments) {
  site_ = &expression.site;
  check_stack();
  const std::span<const Expression> given =
      expression.arguments.first(with_arguments ? expression.arguments.size() : 0);
  const std::string_view parameters = function.parameters;
  const bool variadic = parameters.ends_with('*');
  const size_t fixed = parameters.size() - (variadic ? 2 : 0);
  if (variadic ? given.size() < fixed : given.size() != fixed) {
    throw Error({}, "wrong number of args for {}: want {}{} got {}", function.name, variadic ? "at least " : "", fixed,
                given.size());
  }

  std::array<Datum, 8> few;
  const size_t first = receiver == nullptr ? 0 : 1;
  const size_t count = first + given.size();
  const std::span<Datum> arguments = count <= few.size() ? std::span(few).first(count) : new_list(count);
  if (receiver != nullptr) arguments[0] = *receiver;
  const bool piped = with_arguments && expression.piped;
  if (piped) arguments.back() = evaluate(given.back(), dot);
  size_t weight = 0;
  for (size_t i = 0; i < given.size(); ++i) {
    Datum& argument = arguments[first + i];
    if (!piped || i + 1 < given.size()) argument = evaluate(given[i], dot);
    function_ = &function;
    argument = conform(argument, parameters[std::min(i, fixed)], given[i]);
    function_ = nullptr;
    if (argument.is_string()) weight += argument.text().size();
  }
  site_ = &expression.site;
  spend(1 + weight / 32);

  function_ = &function;
  Datum result;
  if (function.on_values == nullptr) {
    result = function.call(*this, arguments);
  } else {
    std::vector<Value> values;
    for (const Datum argument : arguments) values.push_back(to_value(argument));
    result = keep((*function.on_values)(values));
  }
  function_ = nullptr;
  return tracer_ == nullptr ? result : tracer_->derived(result, function.name, arguments);
}

}  // namespace drover::gotemplate
