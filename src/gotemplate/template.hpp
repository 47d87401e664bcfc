#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/clock.hpp"
#include "gotemplate/draws.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

// Go's text/template, with Sprig. No function reads the environment, a file or the network.
namespace drover::gotemplate {

struct Function;
struct Syntax;
class Tracer;

/// The functions that a template may call.
class Functions {
 public:
  /// Throws to fail the template.
  using OnValues = std::function<Value(std::span<const Value> arguments)>;

  /// Go's built-in functions and Sprig's, without `env`, `expandenv` and `getHostByName`. Copy it to add more.
  static const Functions& sprig();

  /// Adds or replaces a function. `parameters` has a letter for each: `s`tring, `i`nt, `f`loat, `b`ool, `m`ap, `l`ist
  /// or `a`ny. A final `*` lets the last one come any number of times.
  void add(std::string name, std::string parameters, OnValues function);
  /// For functions that work on the engine's own data; see run.hpp. The table must outlive this object.
  void add(std::span<const Function> table);
  void remove(std::string_view name) { by_name_.erase(name); }
  const Function* find(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, const Function*> by_name_;
  std::vector<std::shared_ptr<const void>> owned_;
};

/// Go's `missingkey` option: what `.key` gives when the map lacks it.
enum class MissingKey : uint8_t { Invalid, Zero, Error };

/// What a run looked at in its data. It lasts as long as the run and the data.
struct Reads {
  using Key = std::pair<const Value*, std::string_view>;
  /// It stops listing keys here.
  static constexpr size_t most = 1'000'000;

  std::vector<Key> keys;             ///< asked of a map, whether it has them or not
  std::vector<const Value*> wholes;  ///< maps that were listed, copied or printed
};

struct Options {
  MissingKey missing_key = MissingKey::Invalid;
  Time now{};
  /// A secret. Random values and keys are a function of it and of the text of the lines that ask for them.
  std::string seed;
  /// What some calls answer instead. If set, the run also lists its draws.
  const KeptDraws* kept = nullptr;
  Reads* reads = nullptr;
  std::shared_ptr<Tracer> tracer;
};

/// The inputs other than data that a run read.
struct Used {
  bool clock = false;
  bool seed = false;
  /// When a generated certificate's dates next change.
  std::optional<Time> renewal;
  std::vector<Draw> draws;
};

/// Parsed once, then cheap to copy and safe on any thread. The Functions must outlive it.
class Template {
 public:
  /// A whole file. Throws Error.
  explicit Template(SourcePtr source, const Functions& functions = Functions::sprig());
  /// Text from a field of another file. Every problem is reported at `written_at`.
  Template(std::string text, Position written_at, const Functions& functions = Functions::sprig());

  /// Throws Error, with the chain of calls as its trace. Adds to `used`.
  /// An integer in the data is Go's int64: see `with_float_numbers`.
  std::string execute(const Value& data, const Options& options = {}, Used* used = nullptr) const;

  const Syntax& syntax() const { return *syntax_; }

 private:
  std::shared_ptr<const Syntax> syntax_;
};

/// The value as Go reads it from JSON or YAML into `any`: every number is a float64, so a million prints as 1e+06.
Value with_float_numbers(const Value& value);

// The limits of one run.
constexpr size_t max_call_depth = 1000;
constexpr size_t max_nesting = 200;  ///< of blocks and parentheses in one template
constexpr size_t max_action_tokens = 250'000;
constexpr size_t max_steps = 50'000'000;
constexpr size_t max_text_size = size_t{64} << 20;
constexpr size_t max_list_size = 2'000'000;
constexpr size_t max_memory = size_t{512} << 20;

}  // namespace drover::gotemplate
