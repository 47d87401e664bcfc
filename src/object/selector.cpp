#include "object/selector.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.hpp"
#include "value/diagnostic.hpp"

namespace drover {
namespace {

std::string label_text(const Value& value) {
  if (!value.is_string() && !value.is_null()) {
    throw Error(value.position(), "a label's value must be a string, not {}: quote it", describe(value.kind()));
  }
  return value.string();
}

}  // namespace

bool is_label_value(std::string_view text) {
  static const RE2 pattern(R"(([[:alnum:]]([-_.[:alnum:]]*[[:alnum:]])?)?)");
  return text.size() <= 63 && RE2::FullMatch(text, pattern);
}

bool is_dns_subdomain(std::string_view text) {
  static const RE2 domain(R"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)");
  return text.size() <= 253 && RE2::FullMatch(text, domain);
}

bool is_label_key(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash != std::string_view::npos && !is_dns_subdomain(text.substr(0, slash))) return false;
  const std::string_view name = text.substr(slash + 1);
  return !name.empty() && is_label_value(name);
}

void Selector::add(Requirement requirement, Position position) {
  if (!is_label_key(requirement.key)) throw Error(position, "\"{}\" is not a valid label key", requirement.key);
  for (const std::string& value : requirement.values) {
    if (values_ == Values::Labels && !is_label_value(value))
      throw Error(position, "\"{}\" is not a valid label value", value);
  }
  const bool takes_values = requirement.operation == Operator::In || requirement.operation == Operator::NotIn;
  if (takes_values == requirement.values.empty()) {
    throw Error(position, "the operator for \"{}\" {}", requirement.key,
                takes_values ? "needs at least one value" : "takes no values");
  }
  requirements_.push_back(std::move(requirement));
}

Selector Selector::from(const Value& selector, Values values) {
  constexpr std::array<std::string_view, 4> operators{"In", "NotIn", "Exists", "DoesNotExist"};
  Selector result;
  result.values_ = values;
  for (const auto& [key, value] : selector["matchLabels"].entries()) {
    result.add({key.string(), Operator::In, {label_text(value)}}, key.position());
  }
  for (const Value& expression : selector["matchExpressions"].items()) {
    const std::string_view name = expression["operator"].text();
    const auto* const found = std::ranges::find(operators, name);
    if (found == operators.end()) {
      throw Error(expression.position_of("operator"), "\"{}\" is not one of In, NotIn, Exists and DoesNotExist", name);
    }
    Requirement requirement{expression["key"].string(), static_cast<Operator>(found - operators.begin())};
    for (const Value& value : expression["values"].items()) requirement.values.push_back(label_text(value));
    result.add(std::move(requirement), expression.position());
  }
  return result;
}

Selector Selector::parse(std::string_view text, Position position) {
  static const RE2 term(R"(\s*(?:!\s*([^\s,=!()]+)|([^\s,=!()]+)(?:\s*(==?|!=)\s*([^\s,=!()]*))"
                        R"(|\s+(in|notin)\s*\(([^()]*)\))?)\s*(,|$))");
  Selector result;
  re2::StringPiece rest(trim(text));
  for (std::string comma = rest.empty() ? "" : ","; !comma.empty();) {
    std::string absent, key, comparison, value, membership, values;
    if (!RE2::Consume(&rest, term, &absent, &key, &comparison, &value, &membership, &values, &comma)) {
      throw Error(position, "\"{}\" is not a valid label selector", text);
    }
    Requirement requirement{absent + key, absent.empty() ? Operator::Exists : Operator::DoesNotExist};
    if (!comparison.empty() || !membership.empty()) {
      requirement.operation = comparison == "!=" || membership == "notin" ? Operator::NotIn : Operator::In;
      values += value;
      for (const std::string_view piece : split(values, ',')) requirement.values.emplace_back(trim(piece));
    }
    result.add(std::move(requirement), position);
  }
  return result;
}

bool Selector::matches(const Value& labels) const {
  return std::ranges::all_of(requirements_, [&](const Requirement& requirement) {
    const Value* label = labels.find(requirement.key);
    const bool found =
        label != nullptr && (requirement.values.empty() ||
                             std::ranges::find(requirement.values, label->text()) != requirement.values.end());
    return found == (requirement.operation == Operator::In || requirement.operation == Operator::Exists);
  });
}

}  // namespace drover
