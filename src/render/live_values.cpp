#include "render/live_values.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"

namespace drover::render {
namespace {

using gotemplate::Draw;

/// A shorter draw could equal an unrelated field by chance.
constexpr size_t shortest_draw = 4;

/// The text, then what it is the base64 of, and so on.
std::vector<std::string> layers_of(const Value& field) {
  std::vector<std::string> layers{field.string()};
  while (!layers.back().empty()) {
    std::optional<std::string> inner = from_base64(layers.back());
    if (!inner) break;
    layers.push_back(std::move(*inner));
  }
  return layers;
}

/// The item with the same name, or else the one in the same place.
Value counterpart(const Value& list, size_t index, const Value& live) {
  const Value& name = list.items()[index]["name"];
  if (name.is_null()) return live.is_list() && live.size() == list.size() ? live.items()[index] : Value();
  const auto found = std::ranges::find_if(live.items(), [&](const Value& item) { return item["name"] == name; });
  return found == live.items().end() ? Value() : *found;
}

/// Finds the draws in objects, and what the cluster has in their places.
class Survey {
 public:
  explicit Survey(const std::vector<Draw>& draws) {
    for (const Draw& draw : draws) {
      sightings_[draw.text];
      if (draw.kind == Draw::Kind::Certificate) add_pem(draw.key);
      if (draw.kind == Draw::Kind::Certificate || draw.kind == Draw::Kind::Key) add_pem(draw.text);
    }
  }

  /// The first live value that is found for a draw counts.
  void visit(const Value& written, Recorder& recorder) try {
    in_secret_ = is_secret(written);
    const Value object = in_secret_ ? with_data_only(written) : written;
    if (!compare(object, {}) || name_of(object).empty()) return;
    std::string_view ns = namespace_of(object);
    if (ns.empty()) ns = recorder.context().request.application["spec"]["destination"]["namespace"].text();
    compare(object, recorder.lookup({object["apiVersion"].string(), std::string(kind_of(object)), std::string(ns),
                                     std::string(name_of(object))}));
  } catch (const std::exception& exception) {
    throw Error(diagnose(exception, written.position_of("kind")));
  }

  const gotemplate::Sightings& sightings() const { return sightings_; }

 private:
  void add_pem(const std::string& pem) {
    sightings_[pem];
    pems_.emplace(pem, split(pem, '\n').at(1));
  }

  /// Whether some field is exactly a draw.
  bool compare(const Value& wanted, const Value& live) {
    bool found = wanted.is_string() && compare_field(wanted, live);
    for (const Entry& entry : wanted.entries()) found |= compare(entry.value, live[entry.key.text()]);
    for (size_t i = 0; i < wanted.items().size(); ++i)
      found |= compare(wanted.items()[i], counterpart(wanted, i, live));
    return found;
  }

  bool compare_field(const Value& wanted, const Value& live) {
    for (size_t depth = 0; const std::string& text : layers_of(wanted)) {
      std::string_view drawn = text;
      for (const auto& [pem, first_line] : pems_) {
        if (contains(text, first_line)) sightings_.at(pem).is_shown = true;
        if (trim(text) == trim(pem)) drawn = pem;
      }
      if (const auto seen = sightings_.find(drawn); seen != sightings_.end() && drawn.size() >= shortest_draw) {
        const std::vector<std::string> layers = layers_of(live);
        // Outside a Secret, a value of another length is more likely something else that had this place before.
        if (depth < layers.size() && seen->second.earlier.empty() &&
            (in_secret_ || pems_.contains(seen->first) || layers[depth].size() == drawn.size())) {
          seen->second.earlier = layers[depth];
        }
        return true;
      }
      ++depth;
    }
    return false;
  }

  gotemplate::Sightings sightings_;
  std::map<std::string, std::string_view> pems_;  ///< with a line that gives each away, however it is indented
  bool in_secret_ = false;
};

/// The live texts, by the drawn ones that they replace.
using Replacements = std::map<std::string_view, std::string_view>;

[[noreturn]] void refuse_live_value(Position position) {
  Diagnostic error = error_at(position, "the live value of a random one cannot be kept, as it changes the YAML here");
  error.hint = "quote it in the template, or give it in the values";
  throw Error(std::move(error));
}

bool has_inner_line_break(std::string_view text) {
  return std::ranges::any_of(std::array{"\n", "\r", "\u0085", "\u2028", "\u2029"},
                             [&](const char* line_break) { return contains(trim(text), line_break); });
}

/// Whoever can edit a Secret must not get to write manifests through a template that leaves its value unquoted.
void require_same_shape(const Value& drawn, const Value& kept, const Replacements& replacements) {
  if (drawn.size() != kept.size() || drawn.is_map() != kept.is_map()) refuse_live_value(drawn.position());
  for (const Entry& entry : drawn.entries()) {
    if (!kept.contains(entry.key.text())) refuse_live_value(entry.key.position());
    require_same_shape(entry.value, kept[entry.key.text()], replacements);
  }
  for (size_t i = 0; i < drawn.items().size(); ++i) require_same_shape(drawn.items()[i], kept.items()[i], replacements);
  for (const std::string& text : layers_of(drawn)) {
    const auto live = replacements.find(text);
    if (live == replacements.end()) continue;
    const std::vector<std::string> layers = layers_of(kept);
    if (has_inner_line_break(live->second) || std::ranges::find(layers, live->second) == layers.end())
      refuse_live_value(drawn.position());
  }
}

}  // namespace

std::vector<Value> keep_live_values(Recorder& recorder, Diagnostics& diagnostics, const DrawingRender& render) {
  const Request& request = recorder.context().request;
  const gotemplate::KeptDraws nothing;
  Drawing first{.kept = request.lookup ? &nothing : nullptr};
  std::vector<Value> drawn = render(first, diagnostics);
  if (first.made.empty()) return drawn;

  // Other objects hold copies, which may lag behind a Secret.
  Survey survey(first.made);
  for (const bool secrets : {true, false}) {
    for (const Value& object : drawn) {
      if (is_secret(object) == secrets) survey.visit(object, recorder);
    }
  }
  const gotemplate::Keeping keeping = gotemplate::choose_kept(first.made, survey.sightings(), request.now);
  if (keeping.draws.empty()) return drawn;
  if (keeping.renewal) recorder.expire_at(*keeping.renewal);

  Drawing second{.kept = &keeping.draws};
  Diagnostics repeated;
  std::vector<Value> kept = render(second, repeated);
  Replacements replacements;
  for (const Draw& draw : first.made) {
    const auto live = keeping.draws.find(draw.call);
    if (live != keeping.draws.end() && draw.kind == Draw::Kind::Text)
      replacements.emplace(draw.text, live->second.text);
  }
  require_same_shape(Value::list(std::move(drawn)), Value::list(kept), replacements);
  return kept;
}

}  // namespace drover::render
