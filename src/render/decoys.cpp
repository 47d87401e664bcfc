#include "render/decoys.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/checksum.hpp"
#include "object/identity.hpp"
#include "object/redaction.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"

namespace drover::render {
namespace {

std::string name_in_full(const Value& object) {
  return to_lower(fmt::format("{}/{}", namespace_of(object), name_of(object)));
}

/// Whether one of the values is in `text`, and not in `other` too.
bool occurs_in(std::string_view text, std::string_view other, const Value& values) {
  constexpr size_t shortest = 4;
  const auto occurs = [&](const Value& inner) { return occurs_in(text, other, inner); };
  const std::string word = to_lower(values.text());
  return (word.size() >= shortest && contains(text, word) && !contains(other, word)) ||
         std::ranges::any_of(values.items(), occurs) || std::ranges::any_of(values.entries(), occurs, &Entry::value);
}

/// Adding a mark to a Pod template would restart the Pods of a running chart, or replace its Job.
Value mark_at_the_top(Value object, const Value& decoy) {
  constexpr std::string_view prefix = "annotations.";
  const Value marked = mark_sensitive(object, decoy);
  std::vector<std::string_view> names = split(annotations_of(marked)[sensitive_annotation].text(), ',');
  std::erase_if(names, [&](std::string_view name) {
    return name.empty() || (name.starts_with(prefix) && is_secret_checksum(name.substr(prefix.size())));
  });
  if (names.empty()) return object;
  object.edit("metadata").edit("annotations").set(sensitive_annotation, fmt::to_string(fmt::join(names, ",")));
  return object;
}

class DiscreetRender {
 public:
  DiscreetRender(Recorder& recorder, const DrawingRender& render, Position position, std::vector<Value> secret_values)
      : recorder_(recorder),
        render_(render),
        position_(position),
        has_secret_values_(!secret_values.empty()),
        secrets_(Value::list(std::move(secret_values))) {}

  std::vector<Value> run(Diagnostics& diagnostics) {
    Diagnostics own;
    std::vector<Value> objects = keep_live_values(
        recorder_, own, [this](Drawing& drawing, Diagnostics& found) { return render_real(drawing, found); });
    const bool draws_secrets =
        has_drawn_ && recorder_.context().request.lookup && std::ranges::any_of(objects, is_secret);
    if (!has_secret_values_ && !has_read_secret_ && !draws_secrets) {
      append(diagnostics, own);
      return objects;
    }
    const Outcome<std::vector<Value>> decoy = render_decoy(draws_secrets);
    if (decoy.value) append(diagnostics, decoy.diagnostics);
    if (!decoy.value && has_errors(own)) append(diagnostics, own);
    mark(objects, decoy.value);
    return objects;
  }

 private:
  /// A Secret's values and private annotations, and the marked fields of any other object.
  Value disguise(Value object, const LookupQuery& query) {
    Value typed = object;
    typed.set("apiVersion", query.api_version);
    typed.set("kind", query.kind);
    Value decoy = redact(typed, {}, {"decoy", "decoy"});
    if (decoy == typed) return object;
    has_read_secret_ = true;
    for (const auto& [key, value] : is_secret(typed) ? object["data"].entries() : std::span<const Entry>()) {
      const Value plain = from_base64(value.text()).value_or(value.string());
      secrets_.push_back(plain);
      decoy.edit("data").set(key.text(), to_base64(decoy_of(plain).text()));
    }
    return decoy;
  }

  struct Answer {
    Value real;
    Value decoy;
  };

  /// All renders see the same state of the cluster, or its changes would pass for secrets.
  const Answer& look_up(const LookupQuery& query) {
    if (const auto known = answers_.find(query); known != answers_.end()) return known->second;
    const Value found = recorder_.lookup(query);
    Value decoy = query.name.empty() ? found : disguise(found, query);
    if (query.name.empty() && found["items"].is_list()) {
      for (Value& item : decoy.edit("items").edit_items()) item = disguise(item, query);
    }
    return answers_[query] = {found, std::move(decoy)};
  }

  std::vector<Value> render_real(Drawing& drawing, Diagnostics& diagnostics) {
    drawing.lookup = [this](const LookupQuery& query) { return look_up(query).real; };
    if (drawing.kept != nullptr) kept_ = *drawing.kept;
    const auto knows_secrets = [&] { return has_secret_values_ || has_read_secret_ || !kept_.empty(); };
    std::vector<Value> objects;
    try {
      objects = render_(drawing, diagnostics);
    } catch (const std::exception& exception) {
      if (!knows_secrets()) throw;
      fail_like(diagnose(exception, position_));
    }
    if (has_errors(diagnostics) && knows_secrets()) fail_like(first_error(diagnostics));
    has_drawn_ = has_drawn_ || !drawing.made.empty();
    return objects;
  }

  Outcome<std::vector<Value>> render_decoy(bool draws_anew, bool may_skip_schema = true) {
    const gotemplate::KeptDraws nothing;
    Drawing drawing{.kept = draws_anew ? &nothing : &kept_,
                    .lookup = [this](const LookupQuery& query) { return look_up(query).decoy; },
                    .salt = draws_anew ? "\ndecoy" : "",
                    .is_decoy = true,
                    .skips_schema = may_skip_schema};
    return attempt(position_, [&](Diagnostics& found) { return render_(drawing, found); });
  }

  /// With the words of a render that knows no secret, if that fails in the same place.
  [[noreturn]] void fail_like(const Diagnostic& real) {
    const Location& place = real.location;
    const Outcome<std::vector<Value>> decoy = render_decoy(true, false);
    const Diagnostic* likewise = decoy.value ? nullptr : &first_error(decoy.diagnostics);
    if (likewise != nullptr && likewise->location.file == place.file && likewise->location.line == place.line)
      throw Error(*likewise);
    throw Error(position_, "the chart fails at {}:{} with a Secret's values, so its reason is not shown", place.file,
                place.line);
  }

  void mark(std::vector<Value>& objects, const std::optional<std::vector<Value>>& decoys) const {
    std::map<ObjectId, Value> by_id;
    for (const Value& one : decoys ? std::span(*decoys) : std::span<const Value>()) by_id[ObjectId::of(one)] = one;
    for (size_t index = 0; index < objects.size(); ++index) {
      Value& object = objects[index];
      Value other = by_id[ObjectId::of(object)];
      if (other.is_null() && decoys) {
        // Its name may end in a random value, or in the hash of its content.
        if (decoys->size() == objects.size() && kind_of((*decoys)[index]) == kind_of(object)) other = (*decoys)[index];
        require_public_name(object, other);
      }
      object =
          has_secret_values_ ? mark_sensitive(std::move(object), other) : mark_at_the_top(std::move(object), other);
    }
  }

  void require_public_name(const Value& object, const Value& decoy) const {
    if (!occurs_in(name_in_full(object), name_in_full(decoy), secrets_)) return;
    Diagnostic error =
        error_at(position_, "a {} is named after a Secret's value, and names cannot be hidden", kind_of(object));
    error.hint = "move that value to a ConfigMap, or into Git";
    throw Error(std::move(error));
  }

  Recorder& recorder_;
  const DrawingRender& render_;
  Position position_;
  bool has_secret_values_;
  Value secrets_;
  std::map<LookupQuery, Answer> answers_;
  gotemplate::KeptDraws kept_;
  bool has_read_secret_ = false;
  bool has_drawn_ = false;
};

}  // namespace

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

const Diagnostic& first_error(const Diagnostics& diagnostics) {
  return *std::ranges::find(diagnostics, Severity::Error, &Diagnostic::severity);
}

std::vector<Value> render_discreetly(Recorder& recorder, Diagnostics& diagnostics, const DrawingRender& render,
                                     Position position, std::vector<Value> secret_values) {
  return DiscreetRender(recorder, render, position, std::move(secret_values)).run(diagnostics);
}

}  // namespace drover::render
