#include "fleet/placement/selectors.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "object/identity.hpp"
#include "schema/schema.hpp"

namespace drover::fleet::placement {
namespace {

constexpr std::string_view cluster_set_label = "cluster.open-cluster-management.io/clusterset";
constexpr size_t max_expressions = 100;

}  // namespace

Requirement::Requirement(Subject subject, Value written) : subject_(subject), written_(std::move(written)) {
  if (subject == Subject::Expression) {
    expression_.emplace(written_);
  } else {
    selector_ = Selector::from(Value::map({{"matchExpressions", Value::list({written_})}}));
  }
}

bool Requirement::is_met_by(const Candidate& cluster) const {
  return expression_ ? expression_->evaluate(cluster.object, cluster.scores).holds
                     : selector_.matches(traits_of(cluster));
}

bool Requirement::reads_health() const {
  return expression_ && (expression_->mentions("conditions") || expression_->mentions("taints"));
}

std::string Requirement::text() const {
  if (expression_) return written_.string();
  const std::string subject =
      fmt::format("{} {}", subject_ == Subject::Label ? "label" : "claim", written_["key"].text());
  const std::string_view operation = written_["operator"].text();
  std::vector<std::string_view> values;
  for (const Value& value : written_["values"].items()) values.push_back(value.text());
  if (values.empty()) return subject + (operation == "Exists" ? " exists" : " does not exist");
  if (values.size() == 1) return fmt::format("{}{}{}", subject, operation == "In" ? "=" : "!=", values.front());
  return fmt::format("{} {} ({})", subject, operation == "In" ? "in" : "notin", fmt::join(values, ", "));
}

std::string Requirement::found_in(const Candidate& cluster) const {
  if (expression_) {
    const std::string fault = expression_->evaluate(cluster.object, cluster.scores).fault;
    return fault.empty() ? "it is false" : fault;
  }
  const Value* value = traits_of(cluster).find(written_["key"].text());
  return value == nullptr ? "it is absent" : fmt::format("it is \"{}\"", value->text());
}

ClusterSelector ClusterSelector::parse(const Value& selector) {
  using Subject = Requirement::Subject;
  ClusterSelector result;
  for (const auto& [key, value] : selector["labelSelector"]["matchLabels"].entries()) {
    const Value written = Value::map({{"key", key}, {"operator", "In"}, {"values", Value::list({value})}});
    result.requirements.emplace_back(Subject::Label, written.at(key.position()));
  }
  const auto add = [&](Subject subject, const Value& list) {
    for (const Value& written : list.items()) result.requirements.emplace_back(subject, written);
  };
  add(Subject::Label, selector["labelSelector"]["matchExpressions"]);
  add(Subject::Claim, selector["claimSelector"]["matchExpressions"]);
  const Value& expressions = selector["celSelector"]["celExpressions"];
  if (expressions.size() > max_expressions) {
    throw Error(selector.position_of("celSelector"), "a celSelector may have {} expressions at most", max_expressions);
  }
  add(Subject::Expression, expressions);
  return result;
}

const Requirement* ClusterSelector::first_unmet(const Candidate& cluster) const {
  const auto found = std::ranges::find_if(requirements, [&](const auto& one) { return !one.is_met_by(cluster); });
  return found == requirements.end() ? nullptr : &*found;
}

ClusterSet ClusterSet::parse(const Value& set) {
  if (const Diagnostics errors = schema::validate(set); !errors.empty()) throw Error(errors.front());
  const Value& rule = set["spec"]["clusterSelector"];
  ClusterSet result{std::string(name_of(set)), rule["selectorType"].text() == "LabelSelector"};
  if (result.by_selector && !rule["labelSelector"].is_null()) result.selector = Selector::from(rule["labelSelector"]);
  return result;
}

bool ClusterSet::holds(const Candidate& cluster) const {
  return by_selector ? selector && selector->matches(cluster.labels) : cluster.labels[cluster_set_label].text() == name;
}

}  // namespace drover::fleet::placement
