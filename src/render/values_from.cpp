#include "render/values_from.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "render/decoys.hpp"
#include "render/helm/helm.hpp"
#include "render/helm/values.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::render {
namespace {

Position position_in(const Value& application) {
  return annotations_of(application).position_of(values_from_annotation);
}

ValuesReference read_reference(const Value& entry, const Value& application) {
  require_known_options(entry, {"kind", "name", "namespace", "valuesKey", "targetPath", "optional", "chart"});
  ValuesReference reference{
      {"v1", text_option(entry, "kind"), text_option(entry, "namespace"), text_option(entry, "name")},
      text_option(entry, "valuesKey"),
      text_option(entry, "targetPath"),
      text_option(entry, "chart"),
      flag_option(entry, "optional")};
  LookupQuery& object = reference.object;
  if (object.ns.empty()) object.ns = application["spec"]["destination"]["namespace"].text();
  if (reference.key.empty()) reference.key = "values.yaml";
  if (object.kind != "Secret" && object.kind != "ConfigMap") throw Error({}, "kind must be Secret or ConfigMap");
  for (const std::string& name : {object.name, object.ns}) {
    if (name.empty() || name.starts_with('.') ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") != std::string::npos) {
      throw Error({}, "an entry needs the name of a {}, and a namespace where the destination has none", object.kind);
    }
  }
  return reference;
}

/// With no position that leads to the text, which messages would quote.
Value placed_at(Value value, Position position) {
  if (value.is_list()) {
    for (Value& item : value.edit_items()) item = placed_at(std::move(item), position);
  } else if (value.is_map()) {
    for (Entry& entry : value.edit_entries())
      entry = {std::move(entry.key).at(position), placed_at(std::move(entry.value), position)};
  }
  return std::move(value).at(position);
}

/// Null if it is optional, and absent.
Value read_values(const ValuesReference& reference, const Context& context) {
  const LookupQuery& query = reference.object;
  const std::string described = fmt::format("the {} {}/{}", query.kind, query.ns, query.name);
  const Value object = context.lookup(query);
  const Value* stored = object["data"].find(reference.key);
  if (stored == nullptr && reference.optional) return {};
  if (object.empty()) throw Error({}, "{} does not exist on the Application's cluster", described);
  if (stored == nullptr) throw Error({}, "{} has no key {}", described, reference.key);
  const std::string text = query.kind == "Secret" ? secret_field(object, reference.key) : stored->string();
  if (!reference.target_path.empty()) return text;
  try {
    return helm::parse_values(*Source::make(reference.key, text));
  } catch (const Error& error) {
    throw Error({}, "{} in {} is not a YAML map of values, at its line {}", reference.key, described,
                std::max<int>(error.diagnostic.location.line, 1));
  }
}

}  // namespace

bool ValuesReference::is_for(const Value& source) const {
  return chart.empty() || source["chart"] == chart || source["path"] == chart;
}

std::vector<ValuesReference> values_references(const Value& application) try {
  const std::string text = annotations_of(application)[values_from_annotation].string();
  if (text.empty()) return {};
  const SourcePtr source = Source::make(std::string(values_from_annotation), text);
  const Value entries = parse_yaml(*source);
  if (!entries.is_null() && !(entries.is_list() && std::ranges::all_of(entries.items(), &Value::is_map)))
    throw Error({}, "it must be a list such as [{{kind: Secret, name: database}}]");
  std::vector<ValuesReference> references;
  for (const Value& entry : entries.items()) references.push_back(read_reference(entry, application));
  return references;
} catch (const Error& error) {
  Diagnostic problem = error_at(position_in(application), "{}: {}", values_from_annotation, error.diagnostic.message);
  problem.hint = error.diagnostic.hint;
  throw Error(std::move(problem));
}

void require_takers(const Value& application, std::span<const Value> helm_sources) {
  for (const ValuesReference& reference : values_references(application)) {
    if (std::ranges::any_of(helm_sources, [&](const Value& source) { return reference.is_for(source); })) continue;
    throw Error(position_in(application), "no Helm source{}{} takes the values of the {} {}",
                reference.chart.empty() ? "" : " called ", reference.chart, reference.object.kind,
                reference.object.name);
  }
}

ClusterValues::ClusterValues(const Job& job) : position_(position_in(job.context.request.application)) {
  for (const ValuesReference& reference : values_references(job.context.request.application)) {
    if (!reference.is_for(job.source)) continue;
    if (!job.context.request.lookup) {
      is_offline_ = true;
      if (!reference.target_path.empty()) layers_.push_back({"unread", reference.target_path});
      continue;
    }
    try {
      const Value values = placed_at(read_values(reference, job.context), position_);
      if (!values.is_null()) layers_.push_back({values, reference.target_path, reference.object.kind == "Secret"});
    } catch (const Error& error) {
      Diagnostic problem = error_at(position_, "{}", error.diagnostic.message);
      problem.trace = error.diagnostic.trace;
      throw Error(std::move(problem));
    }
  }
}

std::string ClusterValues::key() const {
  if (layers_.empty() && !is_offline_) return "";
  // Messages about the values lead to this Application's annotation.
  Value all = Value::list({to_string(locate(position_))});
  for (const Layer& layer : layers_) all.push_back(Value::list({layer.values, layer.path, layer.is_secret}));
  return digest_of(all).hex();
}

void ClusterValues::add_to(helm::Options& release, bool decoys) const {
  for (const Layer& layer : layers_) {
    // A value's story would quote it.
    if (layer.is_secret) release.provenance.reset();
    const Value values = decoys && layer.is_secret ? decoy_of(layer.values) : layer.values;
    if (layer.path.empty()) {
      release.add_values(values);
    } else {
      release.set_values(helm::SetFlag::File, layer.path + "=file", position_,
                         [&](std::string_view) { return values.string(); });
    }
  }
}

std::vector<Value> ClusterValues::render(const DrawingRender& chart, Recorder& recorder, Position asked_at,
                                         Diagnostics& diagnostics) const {
  if (is_offline_) return render_offline(chart, recorder, diagnostics);
  std::vector<Value> secrets;
  for (const Layer& layer : layers_) {
    if (layer.is_secret) secrets.push_back(layer.values);
  }
  return render_discreetly(recorder, diagnostics, chart, secrets.empty() ? asked_at : position_, secrets);
}

std::vector<Value> ClusterValues::render_offline(const DrawingRender& chart, Recorder& recorder,
                                                 Diagnostics& diagnostics) const {
  const auto outcome = attempt(position_, [&](Diagnostics& found) { return keep_live_values(recorder, found, chart); });
  if (!outcome.value) {
    Diagnostic error = first_error(outcome.diagnostics);
    error.message = "the chart cannot be checked without the values from its cluster: " + error.message;
    error.rule = unread_values_rule;
    throw Error(std::move(error));
  }
  append(diagnostics, outcome.diagnostics);
  diagnostics.push_back(
      warning_at(unread_values_rule, position_, "offline, the chart is rendered without these values"));
  return *outcome.value;
}

}  // namespace drover::render
