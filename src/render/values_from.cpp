#include "render/values_from.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"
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

/// The same keys and types, with every number and every character different.
Value decoy_of(Value value) {
  if (value.is_number()) return value.number() == 1 ? 2.0 : 1.0;
  if (!value.text().empty()) {
    std::string text = value.string() + " ";
    for (char& character : text) character = character == 'x' || character == 'X' ? 'z' : 'x';
    return text;
  }
  if (value.is_list()) {
    for (Value& item : value.edit_items()) item = decoy_of(std::move(item));
  } else if (value.is_map()) {
    for (Entry& entry : value.edit_entries()) entry.value = decoy_of(std::move(entry.value));
  }
  return value;
}

bool occurs_in(std::string_view text, const Value& values) {
  constexpr size_t shortest = 4;
  const auto occurs = [&](const Value& inner) { return occurs_in(text, inner); };
  return (values.text().size() >= shortest && contains(text, to_lower(values.text()))) ||
         std::ranges::any_of(values.items(), occurs) || std::ranges::any_of(values.entries(), occurs, &Entry::value);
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

const Diagnostic& first_error(const Diagnostics& diagnostics) {
  return *std::ranges::find(diagnostics, Severity::Error, &Diagnostic::severity);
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

std::vector<Value> ClusterValues::render(const Render& chart, Diagnostics& diagnostics) const {
  if (is_offline_) return render_offline(chart, diagnostics);
  if (std::ranges::any_of(layers_, &Layer::is_secret)) return render_secretly(chart, diagnostics);
  return chart([this](helm::Options& release) { add_to(release, false); }, diagnostics);
}

std::vector<Value> ClusterValues::render_offline(const Render& chart, Diagnostics& diagnostics) const {
  const auto outcome = attempt(position_, [&](Diagnostics& found) {
    return chart([this](helm::Options& release) { add_to(release, false); }, found);
  });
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

std::vector<Value> ClusterValues::render_secretly(const Render& chart, Diagnostics& diagnostics) const {
  auto real = attempt(position_, [&](Diagnostics& found) {
    return chart([this](helm::Options& release) { add_to(release, false); }, found);
  });
  const auto decoy = attempt(position_, [&](Diagnostics& found) {
    const auto add_decoys = [&](helm::Options& release) {
      add_to(release, true);
      release.skip_schema = release.skip_schema || real.value;
    };
    return chart(add_decoys, found);
  });
  if (!real.value) {
    const Location& place = first_error(real.diagnostics).location;
    const Diagnostic* likewise = decoy.value ? nullptr : &first_error(decoy.diagnostics);
    if (likewise != nullptr && likewise->location.file == place.file && likewise->location.line == place.line)
      throw Error(*likewise);
    throw Error(position_, "the chart fails at {}:{} with a Secret's values, so its reason is not shown", place.file,
                place.line);
  }
  std::map<ObjectId, Value> decoys;
  if (decoy.value) {
    append(diagnostics, decoy.diagnostics);
    for (const Value& object : *decoy.value) decoys[ObjectId::of(object)] = object;
  }
  for (Value& object : *real.value) {
    const Value& other = decoys[ObjectId::of(object)];
    if (other.is_null() && decoy.value) require_public_name(object);
    object = mark_sensitive(std::move(object), other);
  }
  return std::move(*real.value);
}

void ClusterValues::require_public_name(const Value& object) const {
  const std::string name = to_lower(fmt::format("{}/{}", namespace_of(object), name_of(object)));
  if (std::ranges::none_of(layers_, [&](const Layer& one) { return one.is_secret && occurs_in(name, one.values); }))
    return;
  Diagnostic error =
      error_at(position_, "a {} is named after a Secret's value, and names cannot be hidden", kind_of(object));
  error.hint = "move that value to a ConfigMap, or into Git";
  throw Error(std::move(error));
}

}  // namespace drover::render
