#include "fleet/appset/templating.hpp"

#include <bit>

#include <re2/re2.h>

#include "base/text.hpp"

namespace drover::fleet::appset {
namespace {

bool is_templated(const Value& value) {
  return contains(value.text(), "{{");
}

/// Whether filling changed nothing, judged without a walk.
bool is_same(const Value& filled, const Value& pattern) {
  return pattern.is_string() ? !is_templated(pattern) : filled.identity() == pattern.identity();
}

/// Where the parameter was written, if the text is one parameter and nothing else: that is the line to edit.
Position origin_of(const Value& text, const Value& row, bool is_go) {
  static const RE2 field(R"re(\{\{-?\s*\$?((?:\.\w+)+)\s*-?\}\})re");
  static const RE2 indexed(R"re(\{\{-?\s*index\s+\$?((?:\.\w+)+|\.)\s+"([^"\\]*)"\s*-?\}\})re");
  const std::string_view written = text.text();
  if (!written.starts_with("{{") || !written.ends_with("}}")) return text.position();
  const Value* parameter = &row;
  std::string path;
  std::string key;
  if (!is_go) {
    parameter = &row[trim(written.substr(2, written.size() - 4))];
  } else if (RE2::FullMatch(written, field, &path) || RE2::FullMatch(written, indexed, &path, &key)) {
    for (const std::string_view step : split(path, '.')) parameter = step.empty() ? parameter : &(*parameter)[step];
    if (!key.empty()) parameter = &(*parameter)[key];
  }
  return parameter != &row && parameter->position() ? parameter->position() : text.position();
}

}  // namespace

Templating::Templating(const Value& spec, Diagnostics& warnings) : warnings_(warnings) {
  if (spec["goTemplate"].boolean()) go_.emplace(spec["goTemplateOptions"]);
}

void Templating::warn(Position position, std::string_view message) {
  if (warned_.insert(std::bit_cast<uint64_t>(position)).second)
    warnings_.push_back(warning_at("template-quirk", position, "{}", message));
}

Templating::Place Templating::place_below(Place place, std::string_view key) const {
  if (place == Place::Application) return key == "values" || key == "valuesObject" ? Place::HelmValues : place;
  if (place != Place::Generator) return place;
  // A list's elements are data, whatever their keys are called.
  if (key == "elements") return Place::HelmValues;
  return key == "values" || key == "template" || (key == "generators" && !go_) ? Place::Later : place;
}

Value Templating::fill(const Value& pattern, const Value& row, Place place) {
  if (pattern.is_string()) return fill_text(pattern, row, place);
  Value result = pattern;
  for (size_t i = 0; i < pattern.items().size(); ++i) {
    Value item = fill(pattern.items()[i], row, place);
    if (!is_same(item, pattern.items()[i])) result.edit_items()[i] = std::move(item);
  }
  for (const auto& [key, member] : pattern.entries()) {
    if (member.is_null() || is_templated(key)) result.erase(key.text());
    if (member.is_null()) {
      if (place == Place::HelmValues) warn(key.position(), "an ApplicationSet drops this null, as in Argo CD");
      continue;
    }
    Value filled = fill(member, row, place_below(place, key.text()));
    if (!is_templated(key) && is_same(filled, member)) continue;
    Value filled_key = fill_text(key, row, place);
    // A wrong path or server is reported at its key. The key of a name stays, as it stands for the template.
    const bool is_parameter = std::bit_cast<uint64_t>(filled.position()) != std::bit_cast<uint64_t>(member.position());
    if (is_parameter && place == Place::Application && key != "name") filled_key = filled_key.at(filled.position());
    result.set({std::move(filled_key), std::move(filled)});
  }
  return result;
}

Value Templating::fill_text(const Value& text, const Value& row, Place place) {
  if (!is_templated(text)) return text;
  const Position origin = origin_of(text, row, is_go());
  if (!go_) return Value(fill_plain(text, row, place)).at(origin);
  if (place != Place::Later) return Value(go_->run(text, row)).at(origin);
  return Value(go_->try_run(text, row).value_or(text.string())).at(origin);
}

std::string Templating::fill_plain(const Value& text, const Value& row, Place place) {
  std::string result;
  std::string_view rest = text.text();
  for (size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
    const size_t close = rest.find("}}", open);
    if (close == std::string_view::npos) break;
    const std::string_view name = trim(rest.substr(open + 2, close - open - 2));
    result += rest.substr(0, open);
    if (const Value& parameter = row[name]; parameter.is_string()) {
      result += parameter.text();
    } else {
      if (place != Place::Later) report_unresolved(name, row, text.position(), place);
      result += rest.substr(open, close + 2 - open);
    }
    rest.remove_prefix(close + 2);
  }
  return result += rest;
}

// Argo CD leaves the braces in place. People rely on that to pass templates on to Helm, Grafana and the like, so only
// what could be a parameter's name is refused.
void Templating::report_unresolved(std::string_view name, const Value& row, Position position, Place place) {
  static const RE2 parameter_name(R"([A-Za-z_][-\w./\[\]]*)");
  if (name.starts_with('.') && row.contains(name.substr(1))) {
    warn(position, fmt::format("{{{{{}}}}} is left as it is, because the set lacks goTemplate: true", name));
  }
  if (!RE2::FullMatch(name, parameter_name) || name == "end" || name == "else") return;

  std::vector<std::string_view> names;
  for (const Entry& entry : row.entries()) names.push_back(entry.key.text());
  const std::string_view near = nearest(name, names);
  if (place == Place::HelmValues && near.empty() && !contains(name, ".")) {
    warn(position, fmt::format("no generator gives the parameter \"{}\", so its braces are left as they are", name));
    return;
  }
  Diagnostic error = error_at(position, "no generator gives the parameter \"{}\"", name);
  if (!near.empty()) error.hint = fmt::format("did you mean {}?", near);
  throw Error(std::move(error));
}

}  // namespace drover::fleet::appset
