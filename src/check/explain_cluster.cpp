#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/explain.hpp"
#include "fleet/placement/explain.hpp"
#include "fleet/placement/placement.hpp"
#include "object/identity.hpp"
#include "object/selector.hpp"

namespace drover::check {
namespace {

using fleet::ClusterVerdict;
using fleet::HubKind;
using fleet::placement_label;

/// Whether the name has the text that stands before and after the parameters in the set's template.
bool could_name(const Value& set, std::string_view name) {
  const std::string_view pattern = name_of(set["spec"]["template"]);
  if (!contains(pattern, "{{") || !contains(pattern, "}}")) return false;
  const std::string_view start = pattern.substr(0, pattern.find("{{"));
  const std::string_view end = pattern.substr(pattern.rfind("}}") + 2);
  return start.size() + end.size() > 0 && name.starts_with(start) && name.ends_with(end);
}

class Explainer {
 public:
  Explainer(const fleet::Expansion& expansion, fleet::HubObjects context, const fleet::Cluster& cluster, Time now)
      : expansion_(expansion), cluster_(cluster), now_(now), hub_(std::move(context)) {
    for (const Value& object : expansion.hub_objects) hub_.put(object);
    for (const fleet::Cluster& one : expansion.clusters.all()) hub_.put(one.managed_cluster);
  }

  Explanation run(std::string_view name) && {
    std::vector<std::string_view> names;
    for (const HubKind kind : {HubKind::ApplicationSet, HubKind::Application, HubKind::Placement}) {
      for (const Value& object : expansion_.hub_objects) {
        if (fleet::hub_kind(object) != kind) continue;
        names.push_back(name_of(object));
        if (name_of(object) != name && fleet::key_of(object) != name && !is_called(object, name)) continue;
        std::string answer = kind == HubKind::ApplicationSet ? explain_set(object)
                             : kind == HubKind::Application  ? explain_application(object)
                                                             : answer_for_placement(object);
        return {std::move(answer), std::move(reasons_)};
      }
    }
    // An Application that a set does not generate has no name, but people know what it would be called.
    for (const Value& set : hub_.all(HubKind::ApplicationSet)) {
      if (could_name(set, name) && expansion_.owners.contains(fleet::owner_name(set))) {
        std::string answer = explain_set(set);
        return {std::move(answer), std::move(reasons_)};
      }
    }
    const std::string_view near = nearest(name, names);
    throw Error(Diagnostic{.message = fmt::format("no Application, ApplicationSet or Placement is called {}", name),
                           .hint = near.empty() ? "" : fmt::format("did you mean {}?", near)});
  }

 private:
  template <class... Arguments>
  void say(Position position, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    reasons_.push_back({locate(position), fmt::format(text, std::forward<Arguments>(arguments)...)});
  }

  void say_errors(const Diagnostics& diagnostics) {
    for (const Diagnostic& one : diagnostics) {
      if (one.severity == Severity::Error) reasons_.push_back({one.location, "error: " + one.message});
    }
  }

  bool is_here(const fleet::ExpandedApplication& one) const {
    return one.target && one.target->cluster.id() == cluster_.id();
  }

  Value owner_called(const std::string& name) const {
    const auto found = std::ranges::find(expansion_.hub_objects, name, fleet::owner_name);
    return found == expansion_.hub_objects.end() ? Value() : *found;
  }

  void say_destination(const fleet::ExpandedApplication& one) {
    const Value& destination = one.object["spec"]["destination"];
    if (one.target) {
      say(destination[destination["name"].text().empty() ? "server" : "name"].position(),
          "the destination of \"{}\" is {}", name_of(one.object), one.target->cluster.name);
    }
    say_errors(one.rendered.diagnostics);
  }

  std::string explain_application(const Value& object) {
    const auto one = std::ranges::find(expansion_.applications, object, &fleet::ExpandedApplication::object);
    if (one == expansion_.applications.end())
      return fmt::format("Application \"{}\" is being deleted", name_of(object));
    say_destination(*one);
    for (size_t i = one->lineage.size(); i-- > 0;) {
      const Value owner = owner_called(one->lineage[i]);
      say(fleet::position_of_name(owner), "it comes from the {} \"{}\"", kind_of(owner), name_of(owner));
      if (i + 1 == one->lineage.size()) say_generators(owner["spec"]["generators"]);
    }
    return fmt::format("Application \"{}\" is {}on {}", name_of(object), is_here(*one) ? "" : "not ", cluster_.name);
  }

  std::string explain_set(const Value& set) {
    const std::string owner = fleet::owner_name(set);
    say_generators(set["spec"]["generators"]);
    std::vector<std::string> here;
    for (const fleet::ExpandedApplication& one : expansion_.applications) {
      const bool means_here = one.object["spec"]["destination"]["name"] == cluster_.name;
      if (one.lineage.empty() || one.lineage.back() != owner || !(is_here(one) || means_here)) continue;
      if (one.target) here.push_back(fmt::format("\"{}\"", name_of(one.object)));
      say_destination(one);
    }
    const auto state = expansion_.owners.find(owner);
    if (!here.empty())
      return fmt::format("ApplicationSet \"{}\" puts {} on {}", name_of(set), fmt::join(here, ", "), cluster_.name);
    if (state != expansion_.owners.end() && !state->second.known) {
      return fmt::format("ApplicationSet \"{}\" cannot be generated in full, so what it has on {} stays as it is",
                         name_of(set), cluster_.name);
    }
    if (state != expansion_.owners.end() && state->second.kept_clusters.contains(std::string(cluster_.id()))) {
      say({}, "what the set already has there stays");
    }
    const auto is_its = [&](const fleet::ExpandedApplication& one) {
      return !one.lineage.empty() && one.lineage.back() == owner;
    };
    if (std::ranges::none_of(expansion_.applications, is_its)) {
      say(set["spec"].position_of("generators"), "these generators give no row at all, for any cluster");
    }
    return fmt::format("ApplicationSet \"{}\" puts nothing on {}", name_of(set), cluster_.name);
  }

  void say_generators(const Value& generators) {
    for (const Value& entry : generators.items()) {
      for (const auto& [kind, generator] : entry.entries()) {
        if (kind == "clusters") {
          say_cluster_selector(generator["selector"], kind.position());
        } else if (kind == "clusterDecisionResource") {
          say_decisions(generator, kind.position());
        } else if (kind == "list") {
          say_list(generator, kind.position());
        } else if (kind == "selector") {
          say(kind.position(), "this selector then filters the generator's rows");
        } else if (kind == "matrix" || kind == "merge") {
          say(kind.position(), "this {} has the rows that {} gives", kind.text(),
              kind == "matrix" ? "each of its generators" : "its first generator");
          say_generators(generator["generators"]);
        } else {
          say(kind.position(), "the {} generator's rows do not depend on the clusters", kind.text());
        }
      }
    }
  }

  void say_list(const Value& generator, Position position) {
    const auto names_cluster = [&](const Entry& entry) {
      return entry.value == cluster_.name || (!cluster_.server.empty() && entry.value == cluster_.server);
    };
    for (const Value& element : generator["elements"].items()) {
      if (std::ranges::any_of(element.entries(), names_cluster))
        return say(element.position(), "this element names {}", cluster_.name);
    }
    say(position, "no element of this list names {}", cluster_.name);
  }

  void say_cluster_selector(const Value& selector, Position position) {
    const size_t before = reasons_.size();
    const auto test = [&](const Value& part, std::string_view key, Position written) {
      if (Selector::from(part, Selector::Values::AnyText).matches(cluster_.labels)) return;
      const Value* label = cluster_.labels.find(key);
      say(written, "this leaves it out: its label {} is {}", key, label == nullptr ? "absent" : label->text());
    };
    for (const Entry& label : selector["matchLabels"].entries()) {
      test(Value::map({{"matchLabels", Value::map({label})}}), label.key.text(), label.key.position());
    }
    for (const Value& expression : selector["matchExpressions"].items()) {
      test(Value::map({{"matchExpressions", Value::list({expression})}}), expression["key"].text(),
           expression.position());
    }
    if (reasons_.size() > before) return;
    const bool is_left_out = !cluster_.is_declared() && !(cluster_.is_hub && selector.empty());
    say(position, "the clusters generator {}",
        is_left_out ? "leaves it out: no ManagedCluster or Secret declares it" : "selects it");
  }

  void say_decisions(const Value& generator, Position position) {
    const Selector selector = Selector::from(generator["labelSelector"], Selector::Values::AnyText);
    const std::string& ns = expansion_.clusters.hub_namespace();
    std::set<std::string> placements;
    for (const Value& decision : hub_.all(HubKind::PlacementDecision, ns)) {
      const bool is_read =
          selector.empty() ? generator["name"] == name_of(decision) : selector.matches(labels_of(decision));
      if (is_read) placements.insert(labels_of(decision)[placement_label].string());
    }
    if (const Value& named = generator["labelSelector"]["matchLabels"][placement_label]; named.is_string())
      placements.insert(named.string());
    if (placements.empty()) say(position, "this generator reads the decisions of no Placement");
    for (const std::string& name : placements) {
      const Value* placement = hub_.find(HubKind::Placement, ns, name);
      if (placement == nullptr) {
        say(position, "there is no Placement \"{}\" in the namespace {}", name, ns);
      } else {
        say(position, "this generator follows the Placement \"{}\"", name);
        say_placement(*placement);
      }
    }
  }

  std::string answer_for_placement(const Value& placement) {
    const bool chosen = say_placement(placement);
    return fmt::format("Placement \"{}\" {} {}", name_of(placement), chosen ? "chooses" : "does not choose",
                       cluster_.name);
  }

  bool say_placement(const Value& placement) {
    const fleet::PlacementExplanation all =
        fleet::explain_placement(hub_, namespace_of(placement), name_of(placement), now_);
    say_errors(all.diagnostics);
    const auto verdict = std::ranges::find(all.clusters, name_of(cluster_.managed_cluster), &ClusterVerdict::cluster);
    if (verdict == all.clusters.end()) {
      say(fleet::position_of_name(placement), "it cannot choose {}, which is not a ManagedCluster", cluster_.name);
      return false;
    }
    say_steps(*verdict, placement);
    if (verdict->rank) {
      say(placement["spec"].position_of("numberOfClusters"), "rank: {} of {}, with a total of {}; {} wanted",
          *verdict->rank, all.eligible, verdict->total, all.wanted.value_or(0));
    }
    say({}, "{}: {}", verdict->chosen() ? "chosen" : "not chosen", verdict->summary);
    return verdict->chosen();
  }

  void say_steps(const ClusterVerdict& verdict, const Value& placement) {
    const Value& spec = placement["spec"];
    for (const ClusterVerdict::Set& set : verdict.sets) {
      say(set.position, "set: it is in {}, which is {}bound to the namespace {}{}", set.name, set.bound ? "" : "not ",
          namespace_of(placement), set.named ? "" : ", and is not among the Placement's clusterSets");
    }
    for (const ClusterVerdict::Unmet& unmet : verdict.unmet) {
      say(unmet.position, "predicate {}: needs {}, and {}", unmet.predicate + 1, unmet.requirement, unmet.found);
    }
    if (verdict.matched_predicate && *verdict.matched_predicate < spec["predicates"].size()) {
      say(spec["predicates"].items()[*verdict.matched_predicate].position(), "predicate {}: matches",
          *verdict.matched_predicate + 1);
    }
    for (const ClusterVerdict::Taint& taint : verdict.taints) {
      say(taint.taint.position(), "taint {}: {}{}", taint.taint["key"].text(),
          taint.bars ? "bars it" : "does not bar it",
          taint.tolerated_until ? ", and is tolerated until " + format_time(*taint.tolerated_until) : "");
    }
    for (const ClusterVerdict::Score& score : verdict.scores) {
      say({}, "score {}: {}, at weight {}", score.prioritizer, score.score, score.weight);
    }
  }

  const fleet::Expansion& expansion_;
  const fleet::Cluster& cluster_;
  Time now_;
  fleet::HubObjects hub_;
  std::vector<Note> reasons_;
};

}  // namespace

Explanation explain_presence(const fleet::Expansion& expansion, const fleet::HubObjects& context, std::string_view name,
                             const fleet::Cluster& cluster, Time now) {
  return Explainer(expansion, context, cluster, now).run(name);
}

}  // namespace drover::check
