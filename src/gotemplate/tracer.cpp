#include "gotemplate/tracer.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "value/yaml.hpp"

namespace drover::gotemplate {
namespace {

/// Past this many parts or links, text leads only to the action that printed it.
constexpr size_t max_held = 2'000'000;
constexpr size_t max_steps_told = 40;

uint32_t offset_in(std::string_view text, std::string_view piece) {
  return static_cast<uint32_t>(piece.data() - text.data());
}

}  // namespace

Tracer::Tracer(Value data, Explain explain) : data_(std::move(data)), explain_(std::move(explain)) {
  index(data_, {});
}

void Tracer::index(const Value& value, Node node) {
  const auto number = static_cast<uint32_t>(nodes_.size());
  if (number == max_held || !numbers_.emplace(&value, number).second) return;
  node.value = &value;
  nodes_.push_back(std::move(node));
  links_.push_back({.kind = Link::Kind::Value, .node = number});
  marks_.push_back({{.trail = number, .position = value.position()}});
  for (const auto& [key, member] : value.entries()) index(member, {nullptr, number, key.string(), key.position()});
  for (size_t i = 0; i < value.items().size(); ++i) index(value.items()[i], {nullptr, number, fmt::format("[{}]", i)});
}

uint32_t Tracer::node_of(Datum datum) const {
  if (!datum.is_map()) return datum.mark() < nodes_.size() ? datum.mark() : 0;
  const auto found = numbers_.find(datum.dict().origin());
  return found == numbers_.end() ? 0 : found->second;
}

Tracer::Keys Tracer::keys_of(uint32_t node) const {
  Keys keys;
  for (; nodes_[node].parent != 0; node = nodes_[node].parent) keys.push_back(nodes_[node].key);
  std::ranges::reverse(keys);
  return keys;
}

uint32_t Tracer::add(Link link) {
  if (links_.size() >= 2 * max_held) return 0;
  links_.push_back(std::move(link));
  return static_cast<uint32_t>(links_.size() - 1);
}

Datum Tracer::mark(Datum datum, Parts parts) {
  if (parts.empty() || parts_held_ > max_held) return datum;
  parts_held_ += parts.size();
  marks_.push_back(std::move(parts));
  return datum.marked(static_cast<uint32_t>(marks_.size() - 1));
}

Datum Tracer::viewed(Datum datum, const Value& value) const {
  const auto found = numbers_.find(&value);
  return found == numbers_.end() ? datum : datum.marked(found->second);
}

Datum Tracer::lacking(Datum nothing, const Dict& holder, std::string_view key, Position asked_at) {
  const auto found = numbers_.find(holder.origin());
  if (found == numbers_.end() || parts_held_ > max_held) return nothing;
  lacking_keys_.emplace_back(key);
  const uint32_t trail = add({.kind = Link::Kind::Lacking,
                              .position = asked_at,
                              .node = found->second,
                              .key = static_cast<uint32_t>(lacking_keys_.size() - 1)});
  return mark(nothing, {{.trail = trail}});
}

Datum Tracer::captured(Datum text, std::span<const Output::Part> parts, size_t start) {
  Parts own(parts.begin(), parts.end());
  for (Output::Part& part : own) part.offset -= start;
  return mark(text, std::move(own));
}

/// One part for all of them, at the place of the only one, or else at none.
Output::Part Tracer::joined(std::span<const Output::Part> parts) {
  if (parts.size() == 1) return {.trail = parts[0].trail, .position = parts[0].position};
  Link link;
  for (const Output::Part& part : parts.first(std::min(parts.size(), max_steps_told)))
    link.earlier.push_back(part.trail);
  return {.trail = add(std::move(link))};
}

/// Finds the lines of the source in the result, where they may be indented otherwise, and some may have changed.
Tracer::Parts Tracer::aligned(std::string_view result, std::string_view source, const Parts& parts) {
  constexpr ptrdiff_t look_ahead = 64;
  std::vector<std::string_view> lines;
  for (const std::string_view line : split(source, '\n')) {
    if (!trim(line).empty()) lines.push_back(trim(line));
  }
  Parts found;
  Output::Slicer slicer;
  auto next = lines.begin();
  for (const std::string_view whole : split(result, '\n')) {
    const std::string_view line = trim(whole);
    if (line.empty() || next == lines.end()) continue;
    const auto end = next + std::min(look_ahead, lines.end() - next);
    const auto same = std::find(next, end, line);
    if (same != end) next = same;
    Parts own = slicer.parts_of(*next, source, parts);
    if (same == end) own = {joined(own)};
    if (same != end) ++next;
    for (Output::Part& part : own) part.offset += offset_in(result, line);
    found.insert(found.end(), own.begin(), own.end());
  }
  return found;
}

void Tracer::match_yaml(const Value& parsed, Datum datum, std::span<const uint32_t> line_starts, Parts& parts) {
  const auto offset_of = [&](const Value& value) {
    const Position position = value.position();
    return static_cast<uint32_t>(line_starts[std::min<size_t>(position.line, line_starts.size()) - 1] +
                                 position.column - 1);
  };
  const uint32_t node = node_of(datum);
  const Parts& own = marks_[node != 0 ? node : datum.mark()];
  parts.push_back(own.empty() ? Output::Part() : joined(own));
  parts.back().offset = offset_of(parsed);
  if (datum.is_list() && datum.items().size() == parsed.items().size()) {
    for (size_t i = 0; i < parsed.size(); ++i) match_yaml(parsed.items()[i], datum.items()[i], line_starts, parts);
  }
  if (!datum.is_map()) return;
  for (const auto& [key, member] : parsed.entries()) {
    const Datum original = datum.dict().get(key.text());
    const uint32_t below = node_of(original);
    const bool is_as_written = nodes_[below].key == key.text();
    parts.push_back({.offset = offset_of(key),
                     .trail = below,
                     .position = is_as_written ? nodes_[below].key_position : Position()});
    match_yaml(member, original, line_starts, parts);
  }
}

Datum Tracer::derived(Datum result, std::string_view function, Arguments arguments) {
  if (result.mark() != 0 || result.is_map() || result.is_list() || parts_held_ > max_held) return result;
  if (contains(function, "oYaml") && result.is_string() && (arguments[0].is_map() || arguments[0].is_list())) {
    const std::string_view text = result.text();
    std::vector<uint32_t> line_starts;
    for (const std::string_view line : split(text, '\n')) line_starts.push_back(offset_in(text, line));
    const Value parsed = parse_yaml(*Source::make("", std::string(text)));
    Parts parts;
    if (!parsed.is_null()) match_yaml(parsed, arguments[0], line_starts, parts);
    std::ranges::stable_sort(parts, {}, &Output::Part::offset);
    return mark(result, std::move(parts));
  }
  std::vector<Datum> marked;
  std::ranges::copy_if(arguments, std::back_inserter(marked),
                       [](Datum one) { return one.mark() != 0 && !one.is_map(); });
  if (marked.size() == 1 && marked[0].is_string() && result.is_string() && !trim(result.text()).empty()) {
    Parts parts = aligned(result.text(), marked[0].text(), Parts(marks_[marked[0].mark()]));
    if (!parts.empty()) return mark(result, std::move(parts));
  }
  Parts all;
  for (const Datum one : marked) all.push_back(joined(marks_[one.mark()]));
  return all.empty() ? result : mark(result, {joined(all)});
}

void Tracer::print(Datum value, const Output::Part& action, std::vector<Output::Part>& parts) {
  const Parts& own = marks_[value.mark()];
  if (own.empty() || own[0].offset > 0) parts.push_back(action);
  for (Output::Part part : own) {
    const Link::Kind last = links_[part.trail].kind;
    const bool was_printed = part.trail == 0 || last == Link::Kind::Printed || last == Link::Kind::Included;
    part.offset += action.offset;
    if (!part.position) {
      part.position = action.position;
      part.verbatim = false;
    } else if (action.position) {
      part.trail = add({.kind = was_printed ? Link::Kind::Included : Link::Kind::Printed,
                        .position = action.position,
                        .earlier = {part.trail}});
    }
    parts.push_back(part);
  }
}

void Tracer::tell(uint32_t trail, bool is_blank, std::vector<Step>& steps) const {
  std::set<uint32_t> seen;
  const std::function<void(uint32_t)> visit = [&](uint32_t number) {
    if (number == 0 || seen.size() > 4 * max_steps_told || !seen.insert(number).second) return;
    const Link& link = links_[number];
    for (const uint32_t earlier : link.earlier) visit(earlier);
    Keys keys = keys_of(link.node);
    std::vector<Step> own;
    if (link.kind == Link::Kind::Value) {
      own = explain_(keys, nodes_[link.node].value);
    } else if (link.kind == Link::Kind::Lacking) {
      keys.push_back(lacking_keys_[link.key]);
      own = explain_(keys, nullptr);
      own.front().position = link.position;
      own.front().is_cause = is_blank;
    } else if (link.kind != Link::Kind::Joined) {
      own.push_back({link.position, link.kind == Link::Kind::Printed ? "printed here" : "included here"});
    }
    for (Step& step : own) {
      const auto is_same = [&](const Step& other) {
        return other.text == step.text && locate(other.position) == locate(step.position);
      };
      if (steps.size() < max_steps_told && std::ranges::none_of(steps, is_same)) steps.push_back(std::move(step));
    }
  };
  visit(trail);
}

}  // namespace drover::gotemplate
