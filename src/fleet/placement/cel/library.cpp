// Optional values, Kubernetes' lists, versions and quantities, and OCM's own functions.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "fleet/placement/cel/runtime.hpp"
#include "object/quantity.hpp"
#include "source/semver.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::fleet::placement::cel {
namespace {

using source::Version;

Value held_value(const Call& in) {
  if (content_of(in[0]).empty()) throw Fault("an optional has no value");
  return content_of(in[0]).items()[0];
}

Value unless_zero(const Call& in) {
  const Value& value = in[0];
  const bool is_zero = value.empty() && value.text().empty() && value.number() == 0 && !value.boolean();
  return is_zero ? none() : some(value);
}

bool is_less(const Value& left, const Value& right) {
  return compare(left, right) < 0;
}

template <bool Greatest>
Value extreme(const Call& in) {
  if (in[0].empty()) throw Fault("an empty list has no min or max");
  return Greatest ? std::ranges::max(in[0].items(), is_less) : std::ranges::min(in[0].items(), is_less);
}

Value sum(const Call& in) {
  const std::span<const Value> items = in[0].items();
  return std::accumulate(items.begin(), items.end(), items.empty() || items[0].is_int() ? Value(0) : Value(0.0), add);
}

template <bool Last>
Value index_of(const Call& in) {
  int64_t found = -1;
  for (size_t i = 0; i < in[0].size() && (Last || found < 0); ++i) {
    if (in[0].items()[i] == in[1]) found = static_cast<int64_t>(i);
  }
  return found;
}

// It is held without its metadata, which does not count in `==` either.
Value to_semver(const Call& in) {
  std::optional<Version> version = Version::parse_strict(in[0].text());
  if (!version) throw Fault(fmt::format("\"{}\" is not a semantic version", in[0].text()));
  version->metadata.clear();
  return wrap(Type::Semver, to_string(*version));
}

Version version_of(const Value& semver) {
  return *Version::parse_strict(content_of(semver).text());
}

/// Rounded to the nine decimals that a quantity has, so that "100m" equals "0.1".
Value make_quantity(double amount) {
  return wrap(Type::Quantity, std::abs(amount) < 1e6 ? std::round(amount * 1e9) / 1e9 : amount);
}

Value to_quantity(const Call& in) {
  if (const std::optional<double> amount = parse_quantity(in[0])) return make_quantity(*amount);
  throw Fault(fmt::format("\"{}\" is not a quantity", in[0].text()));
}

/// Of a quantity or an int.
double amount_of(const Value& value) {
  return (value.is_int() ? value : content_of(value)).number();
}

bool is_whole(const Value& quantity) {
  return std::trunc(amount_of(quantity)) == amount_of(quantity) && std::abs(amount_of(quantity)) < 0x1p63;
}

Value as_integer(const Call& in) {
  if (!is_whole(in[0])) throw Fault("a quantity is not an int");
  return static_cast<int64_t>(amount_of(in[0]));
}

template <int Sign>
Value add_quantity(const Call& in) {
  return make_quantity(amount_of(in[0]) + Sign * amount_of(in[1]));
}

/// Of two versions, or two quantities.
Value order(const Call& in) {
  if (type_of(in[0]) == Type::Quantity) return compare(amount_of(in[0]), amount_of(in[1]));
  const std::weak_ordering result = version_of(in[0]) <=> version_of(in[1]);
  return std::is_lt(result) ? -1 : static_cast<int>(std::is_gt(result));
}

template <int Order>
Value has_order(const Call& in) {
  return order(in) == Order;
}

Value scores(const Call& in) {
  const Value* status = in.scores.find(in[1].text());
  if (status == nullptr) throw Fault(fmt::format("the cluster has no AddOnPlacementScore \"{}\"", in[1].text()));
  return (*status)["scores"].is_list() ? (*status)["scores"] : Value::list();
}

/// Go reads every number in JSON as a double.
Value with_doubles(Value value) {
  if (value.is_int()) return value.number();
  if (value.is_list()) {
    for (Value& item : value.edit_items()) item = with_doubles(std::move(item));
  } else if (value.is_map()) {
    for (Entry& entry : value.edit_entries()) entry.value = with_doubles(std::move(entry.value));
  }
  return value;
}

Value from_json(const Call& in) {
  try {
    return with_doubles(parse_json(in[0].text()));
  } catch (const Error&) {
    throw Fault("a string is not JSON");
  }
}

using enum Type;

constexpr auto table = std::to_array<Overload>({
    {"optional.of", "*", Optional, [](const Call& in) { return some(in[0]); }},
    {"optional.ofNonZeroValue", "*", Optional, unless_zero},
    {"optional.none", "", Optional, [](const Call&) { return none(); }},
    {".hasValue", "o", Bool, [](const Call& in) -> Value { return !content_of(in[0]).empty(); }},
    {".value", "o", Any, held_value},

    {".isSorted", "l", Bool, [](const Call& in) -> Value { return std::ranges::is_sorted(in[0].items(), is_less); }},
    {".sum", "l", Any, sum},
    {".min", "l", Any, extreme<false>},
    {".max", "l", Any, extreme<true>},
    {".indexOf", "l*", Int, index_of<false>},
    {".lastIndexOf", "l*", Int, index_of<true>},

    {"semver", "s", Semver, to_semver},
    {"isSemver", "s", Bool, [](const Call& in) -> Value { return Version::parse_strict(in[0].text()).has_value(); }},
    {".major", "v", Int, [](const Call& in) -> Value { return version_of(in[0]).major; }},
    {".minor", "v", Int, [](const Call& in) -> Value { return version_of(in[0]).minor; }},
    {".patch", "v", Int, [](const Call& in) -> Value { return version_of(in[0]).patch; }},
    {".compareTo", "vv", Int, order},
    {".isLessThan", "vv", Bool, has_order<-1>},
    {".isGreaterThan", "vv", Bool, has_order<1>},

    {"quantity", "s", Quantity, to_quantity},
    {"isQuantity", "s", Bool, [](const Call& in) -> Value { return parse_quantity(in[0]).has_value(); }},
    {"sign", "q", Int, [](const Call& in) -> Value { return compare(amount_of(in[0]), 0); }},
    {".isInteger", "q", Bool, [](const Call& in) -> Value { return is_whole(in[0]); }},
    {".asInteger", "q", Int, as_integer},
    {".asApproximateFloat", "q", Double, [](const Call& in) -> Value { return amount_of(in[0]); }},
    {".add", "qq", Quantity, add_quantity<1>},
    {".add", "qi", Quantity, add_quantity<1>},
    {".sub", "qq", Quantity, add_quantity<-1>},
    {".sub", "qi", Quantity, add_quantity<-1>},
    {".compareTo", "qq", Int, order},
    {".isLessThan", "qq", Bool, has_order<-1>},
    {".isGreaterThan", "qq", Bool, has_order<1>},

    {".scores", "ms", List, scores},
    {".parseJSON", "s", Any, from_json},
});

}  // namespace

std::span<const Overload> library_functions() {
  return table;
}

}  // namespace drover::fleet::placement::cel
