#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/explain.hpp"
#include "cli/commands.hpp"
#include "cli/survey.hpp"
#include "cli/terminal.hpp"
#include "fleet/appset/row_origins.hpp"
#include "object/identity.hpp"
#include "value/json.hpp"

namespace drover::cli {
namespace {

struct Question {
  std::string application;
  std::string object;
  std::string field;
  bool live = false;
};

check::Explanation explain_presence(const CommonOptions& common, const Survey& survey, const Question& question) {
  const auto wanted = cluster_filter(common);
  const fleet::Expansion& expansion = survey.expansion;
  const fleet::Cluster* cluster = nullptr;
  for (const fleet::ExpandedApplication& one : expansion.applications) {
    if (one.target && wanted(one.target->cluster)) cluster = &one.target->cluster;
  }
  for (const fleet::Cluster& declared : expansion.clusters.all()) {
    if (wanted(declared) && (cluster == nullptr || !cluster->is_declared())) cluster = &declared;
  }
  if (cluster == nullptr) throw Error({}, "--cluster: nothing declares a cluster {}", common.clusters.front());
  return check::explain_presence(expansion, survey.context, question.application, *cluster, current_time());
}

/// Finds the one object that the question is about.
class FieldQuestion {
 public:
  FieldQuestion(const CommonOptions& common, Survey& survey, const Question& question)
      : survey_(survey), question_(question) {
    const auto wanted = cluster_filter(common);
    for (const check::Given& path : survey.inputs.given) {
      if (question.application.empty() && find_in(path.rendered.objects) != nullptr)
        places_.push_back({"a PATH", [&path] { return path.render(true); }});
    }
    for (const fleet::ExpandedApplication& one : survey.expansion.applications) {
      if (!one.target || !wanted(one.target->cluster) || !is_asked_about(one)) continue;
      // The hub objects of a render are taken out of it, to be interpreted.
      if (!one.rendered.value || (find_in(one.rendered.value->objects) == nullptr && !yields_it(one))) continue;
      places_.push_back({fmt::format("the Application \"{}\" on {}", name_of(one.object), one.target->cluster.name),
                         [&survey, &one] { return survey.trace(*one.target); }, &one.object});
    }
  }

  check::Explanation answer() {
    if (places_.size() > 1) {
      throw Error(Diagnostic{.message = fmt::format("{} is in {} places, such as {} and {}", question_.object,
                                                    places_.size(), places_[0].name, places_[1].name),
                             .hint = "choose one with --application or --cluster"});
    }
    if (places_.empty()) return answer_for_generated();
    Outcome<render::Rendered> traced = places_[0].trace();
    const Value* object = traced.value ? find_in(traced.value->objects) : nullptr;
    if (object == nullptr)
      throw Error({}, "{} cannot be rendered again: {}", places_[0].name, describe_errors(traced.diagnostics));
    check::Explanation explanation =
        check::explain_field(*object, traced.value->earlier[object->identity()], question_.field, secrets_);
    if (places_[0].application == nullptr) return explanation;
    explanation.answer += ", in " + places_[0].name;
    for (const Step& step : fleet::appset::row_story_of(fleet::position_of_name(*places_[0].application))) {
      Note& note = explanation.reasons.emplace_back(Note{locate(step.position), "its Application was " + step.text});
      note.location.excerpt.clear();
    }
    return explanation;
  }

 private:
  struct Place {
    std::string name;
    std::function<Outcome<render::Rendered>()> trace;
    const Value* application = nullptr;
  };

  const Value* find_in(std::span<const Value> objects) const {
    const auto is_it = [&](const Value& object) { return check::is_called(object, question_.object); };
    if (std::ranges::count_if(objects, is_it) > 1) {
      throw Error(
          Diagnostic{.message = "several objects are called " + question_.object, .hint = "give KIND/NAMESPACE/NAME"});
    }
    const auto found = std::ranges::find_if(objects, is_it);
    return found == objects.end() ? nullptr : &*found;
  }

  bool is_asked_about(const fleet::ExpandedApplication& one) const {
    const std::string& name = question_.application;
    return name.empty() || name_of(one.object) == name || fleet::key_of(one.object) == name ||
           (!one.lineage.empty() && fleet::is_set(one.lineage.back()) && one.lineage.back().ends_with("/" + name));
  }

  bool yields_it(const fleet::ExpandedApplication& one) {
    if (!one.target->cluster.is_hub || find_in(survey_.expansion.hub_objects) == nullptr) return false;
    const Outcome<render::Rendered> whole = survey_.trace(*one.target);
    return whole.value && find_in(whole.value->objects) != nullptr;
  }

  /// Releases, prefixes and hashes make names longer than people remember them.
  std::string advice_on_name() const {
    const std::vector<std::string_view> parts = split(question_.object, '/');
    std::vector<const render::Rendered*> renders;
    renders.reserve(survey_.inputs.given.size() + survey_.expansion.applications.size());
    for (const check::Given& path : survey_.inputs.given) renders.push_back(&path.rendered);
    for (const fleet::ExpandedApplication& one : survey_.expansion.applications) {
      if (one.rendered.value && is_asked_about(one)) renders.push_back(&*one.rendered.value);
    }
    for (const render::Rendered* rendered : renders) {
      for (const Value& object : rendered->objects) {
        if (to_lower(kind_of(object)) == to_lower(parts.front()) && contains(name_of(object), parts.back())) {
          return fmt::format("did you mean {}/{}?", kind_of(object), name_of(object));
        }
      }
    }
    return "an object is named as KIND/NAME";
  }

  check::Explanation answer_for_generated() const {
    std::vector<Value> generated = fleet::site::rendered_objects(survey_.expansion.sites);
    generated.insert(generated.end(), survey_.expansion.hub_objects.begin(), survey_.expansion.hub_objects.end());
    const Value* object = find_in(generated);
    if (object == nullptr)
      throw Error(Diagnostic{.message = "nothing gives an object " + question_.object, .hint = advice_on_name()});
    return check::explain_field(*object, {}, question_.field, secrets_);
  }

  Survey& survey_;
  const Question& question_;
  std::vector<Place> places_;
  check::SecretValues secrets_ = survey_.secret_values();
};

check::Explanation answer(const CommonOptions& common, Survey& survey, const Question& question) {
  if (const Diagnostics unknown = unknown_clusters(common, survey.expansion); !unknown.empty())
    throw Error(unknown.front());
  return question.object.empty() ? explain_presence(common, survey, question)
                                 : FieldQuestion(common, survey, question).answer();
}

net::Task<check::Explanation> answer_live(const CommonOptions& common, Survey& survey, const Question& question) {
  sync::Sessions sessions(kube::Kubeconfig::load(common.kubeconfig), common.context);
  co_await survey.expand_live(sessions);
  co_return co_await net::offload([&] { return answer(common, survey, question); });
}

void print_explanation(const check::Explanation& explanation, Format format) {
  if (format == Format::Json) {
    Value reasons = Value::list();
    for (const Note& reason : explanation.reasons) reasons.push_back(to_value(reason));
    return print(to_json(Value::map({{"answer", explanation.answer}, {"format", 1}, {"reasons", reasons}}), "  ") +
                 "\n");
  }
  const Palette paint(stdout);
  print(paint(Style::Bold, explanation.answer) + "\n");
  for (const Note& reason : explanation.reasons) print(format_note(reason, paint));
}

int run_explain(const CommonOptions& common, const Question& question) {
  const bool is_about_presence = question.object.empty() && question.field.empty();
  if (is_about_presence ? question.application.empty() || common.clusters.size() != 1
                        : question.object.empty() || question.field.empty()) {
    throw Error({}, "explain takes --application and one --cluster, or --object and --field");
  }
  Survey survey(common, repository_options(common, true));
  if (!question.live) survey.expand_offline(current_time());
  Outcome<check::Explanation> explained = attempt({}, [&](Diagnostics&) {
    return question.live ? net::run(answer_live(common, survey, question)) : answer(common, survey, question);
  });
  Diagnostics errors = survey.diagnostics();
  std::erase_if(errors, [](const Diagnostic& one) { return one.severity != Severity::Error; });
  append(errors, explained.diagnostics);
  if (explained.value) {
    const check::SecretValues secrets = survey.secret_values();
    for (Note& reason : explained.value->reasons) secrets.hide(reason.location);
    print_explanation(*explained.value, common.format);
  }
  report(errors);
  return explained.value ? 0 : 1;
}

}  // namespace

Command explain_command(CommonOptions& common) {
  const auto question = std::make_shared<Question>();
  const Flags own{
      {"--application,--app", &question->application, "NAME", "An Application, ApplicationSet or Placement"},
      {"--object", &question->object, "KIND/NAME", "The object whose field to explain"},
      {"--field", &question->field, "PATH", "Such as spec.template.spec.containers[web].image"},
      {"--live", &question->live, "", "Ask the hub and the clusters, as plan does"}};
  return {"explain", "Say why an application is or is not on a cluster, or where a field's value came from",
          path_flags(common) + own + chart_flags(common), [&common, question] {
            common.checks = Checks::Alone;
            return run_explain(common, *question);
          }};
}

}  // namespace drover::cli
