#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "gotemplate/arena.hpp"
#include "gotemplate/datum.hpp"
#include "gotemplate/output.hpp"
#include "gotemplate/syntax.hpp"

namespace drover::gotemplate {

/// The named templates in reach: its own, then the outer ones.
struct Scope {
  const Definitions* definitions = nullptr;
  const Scope* outer = nullptr;

  const Tree* find(std::string_view name) const;
};

/// Who a Value is made for.
enum class Encoder : uint8_t {
  Generic,  ///< what Go's JSON would carry, read back
  Ordered,  ///< the same, but a struct's fields keep their order: such a map is not sorted, and only good for writing
  Yaml3,    ///< Go's yaml.v3, which does not go by way of JSON
};

/// Executes templates, and owns the data that they make. For use on one thread, and not after it has thrown.
class Run {
 public:
  explicit Run(const Options& options) : options_(options), tracer_(options.tracer.get()) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  virtual ~Run() = default;

  /// Runs a template from the top. `name` tells its random values from those of others. Throws Error.
  Output execute(std::string_view name, const Tree& tree, Datum dot, const Scope& scope);

  // The rest is for functions.

  /// What a template prints.
  Datum capture(std::string_view name, const Tree& tree, Datum dot, const Scope& scope);
  const Scope& scope() const { return *scope_; }

  Arena& arena() { return arena_; }
  /// Copies the text.
  Datum string(std::string_view text) { return Datum::view(arena_.copy(checked(text))); }
  /// Room for a text or a list that the caller fills in.
  std::span<char> new_text(size_t size);
  std::span<Datum> new_list(size_t size);
  /// Copies the items.
  Datum list(std::span<const Datum> items, Type type = Type::List);
  Datum list(std::span<const Datum> items, const Class& type);
  /// Takes constant time when done over and over.
  Datum append(Datum list, Datum item);
  Dict* new_dict(const Class* type = nullptr) { return arena_.make(Dict(*this, nullptr, type)); }
  Dict* nil_map();
  Datum new_struct(const Class& type, std::initializer_list<Member> members);

  /// The value must stay where it is while the run lasts.
  Datum view(const Value& value);
  Datum keep(Value value) { return view(kept_.emplace_back(std::move(value))); }
  Value to_value(Datum datum, Encoder encoder = Encoder::Generic, size_t depth = 0);

  /// Counts work against `max_steps`.
  void spend(size_t steps) {
    steps_ += steps;
    if (steps_ > max_steps) throw Error({}, "the template takes more than {} steps", max_steps);
  }
  /// Counts what writing the value out is worth, where it stands `depth` levels in.
  void spend_on(const Value& value, size_t depth = 0);
  /// To be called for each node in a walk over data, which may hold itself.
  void visit(size_t depth);
  static std::string_view checked(std::string_view text);
  static void check_text_size(size_t size);

  Time now();
  /// The start of the period of this length that holds the present.
  Time period_start(std::chrono::seconds length);
  /// 32 secret bytes for the current call, which depend on nothing but the seed and the way to that call.
  std::string random_key();
  /// What the call with this random key is to answer instead of a new draw, if anything.
  const Draw* kept(const std::string& call) const;
  /// Notes a new draw, and answers its text.
  Datum drew(Draw draw);
  const Used& used() const { return used_; }

  /// Called when a whole number from the data is printed with an exponent.
  virtual void on_exponent(Position /*written_at*/) {}
  void printed(Datum real) {
    if (real.origin() != 0) on_exponent(origins_[real.origin() - 1]);
  }
  /// The innermost place in a file that is running.
  Position position() const;

 private:
  enum class Flow : uint8_t { Next, Break, Continue };
  /// A template that was called, or with no site, a loop's turn.
  struct Frame {
    const Site* site;
    std::string_view name;
    Datum item;
  };

  void call_template(std::string_view name, const Tree& tree, Datum dot);
  Flow walk(std::span<const Statement> statements, Datum dot);
  Flow walk_range(const Statement& range, Datum dot);
  void print(const Statement& statement, Datum value);
  Datum evaluate(const Expression& expression, Datum dot);
  Datum evaluate_fields(const Expression& expression, Datum dot);
  Datum evaluate_logic(const Expression& expression, Datum dot);
  Datum view_unmarked(const Value& value);
  Datum member_of(Datum receiver, std::string_view name);
  Datum call(const Function& function, const Expression& expression, Datum dot, const Datum* receiver,
             bool with_arguments);
  Datum conform(Datum argument, char parameter, const Expression& expression);
  Value struct_value(Datum datum, Encoder encoder, size_t depth);
  void check_stack() const;
  Diagnostic diagnose_failure(const std::exception& exception) const;

  const Options& options_;
  Tracer* tracer_;
  Used used_;
  Arena arena_;
  std::deque<Value> kept_;
  std::vector<Position> origins_;
  std::map<std::string, uint64_t> draws_;
  size_t steps_ = 0;

  Output output_;
  size_t captures_ = 0;
  size_t calls_ = 0;
  const Scope* scope_ = nullptr;
  std::vector<Frame> frames_;
  std::vector<Datum> variables_;
  size_t first_variable_ = 0;
  const Site* site_ = nullptr;
  const Function* function_ = nullptr;
  uintptr_t stack_top_ = 0;
};

}  // namespace drover::gotemplate
