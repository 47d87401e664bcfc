#include "gotemplate/output.hpp"

#include <algorithm>
#include <mutex>

#include "base/text.hpp"
#include "gotemplate/tracer.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

/// Where in the template the part has come to after printing `passed`.
Position position_after(const Output::Part& part, std::string_view passed) {
  Position position = part.position;
  for (const char c : part.verbatim ? passed : "") {
    if (c == '\n') {
      ++position.line;
      position.column = 1;
    } else if ((c & 0xC0) != 0x80) {
      ++position.column;
    }
  }
  return position;
}

struct LineMap {
  std::vector<SourcePtr> companions;
  std::vector<Output::Part> parts;
  std::shared_ptr<const Tracer> tracer;
  std::string_view text;

  // Worked out at the first message.
  mutable std::once_flag indexed;
  mutable std::vector<size_t> line_starts;

  size_t line_of(size_t offset) const {
    return std::ranges::upper_bound(line_starts, offset) - line_starts.begin() - 1;
  }

  size_t offset_of(int line, int column) const {
    std::call_once(indexed, [&] {
      for (const std::string_view each : split(text, '\n')) line_starts.push_back(each.data() - text.data());
    });
    size_t offset = line_starts[std::clamp<size_t>(line, 1, line_starts.size()) - 1];
    for (; column > 1 && offset < text.size(); --column) offset += first_rune(text.substr(offset)).size;
    return offset;
  }

  std::string_view text_of(const Output::Part& part) const {
    return text.substr(part.offset, &part == &parts.back() ? text.size() : (&part + 1)->offset - part.offset);
  }

  /// Those that printed the key or value at the offset, with the ones that printed nothing.
  std::span<const Output::Part> parts_at(size_t offset) const {
    std::string_view scalar = text.substr(offset, text.find('\n', offset) - offset);
    const size_t colon =
        scalar.starts_with('"') || scalar.starts_with('\'') ? std::string_view::npos : scalar.find(": ");
    scalar = scalar.substr(0, colon);
    auto first = std::ranges::lower_bound(parts, offset, {}, &Output::Part::offset);
    if (first != parts.begin() && (first == parts.end() || first->offset > offset)) --first;
    const size_t end = offset + scalar.size() - (colon == std::string_view::npos || scalar.empty() ? 0 : 1);
    return {first, std::ranges::upper_bound(parts, end, {}, &Output::Part::offset)};
  }

  Position origin(int line, int column) const {
    const size_t offset = offset_of(line, column);
    // What is missing at the end of a line is the fault of the action that printed nothing there.
    if (trim(text.substr(offset, text.find('\n', offset) - offset)).empty()) {
      for (const Output::Part& part : parts_at(offset)) {
        if (!part.verbatim && part.offset >= offset && text_of(part).empty()) return part.position;
      }
    }
    const auto after = std::ranges::upper_bound(parts, offset, {}, &Output::Part::offset);
    if (after == parts.begin()) return {};
    Output::Part part = *std::prev(after);
    if (const size_t breaks = line_of(offset) - line_of(part.offset); breaks > 0 && part.verbatim) {
      part.position.line += breaks;
      part.position.column = 1;
      part.offset = static_cast<uint32_t>(line_starts[line_of(offset)]);
    }
    return position_after(part, text.substr(part.offset, offset - part.offset));
  }

  std::vector<Step> story(int line, int column) const {
    std::vector<Step> steps;
    const size_t offset = offset_of(line, column);
    const size_t line_end = text.find('\n', offset);
    for (const Output::Part& part : parts_at(offset)) {
      const std::string_view printed = trim(text_of(part));
      const bool is_next_line = part.offset == line_end && !text_of(part).empty();
      if (!is_next_line) tracer->tell(part.trail, printed.empty() || printed == "null" || printed == "\"\"", steps);
    }
    return steps;
  }
};

}  // namespace

void Output::erase_all(std::string_view unwanted) {
  size_t next = text.find(unwanted);
  if (next == std::string::npos) return;
  size_t erased = 0;
  for (Part& part : parts) {
    for (; next != std::string::npos && next + unwanted.size() <= part.offset;
         next = text.find(unwanted, next + unwanted.size())) {
      erased += unwanted.size();
    }
    part.offset = static_cast<uint32_t>(std::min<size_t>(part.offset, next) - erased);
  }
  text = replace_all(text, unwanted, "");
}

std::vector<Output::Part> Output::Slicer::parts_of(std::string_view piece, std::string_view whole,
                                                   std::span<const Part> all) {
  const auto start = static_cast<uint32_t>(piece.data() - whole.data());
  auto first = std::ranges::upper_bound(all, start, {}, &Part::offset);
  if (first != all.begin()) --first;
  std::vector<Part> own(first, std::ranges::upper_bound(all, start + piece.size(), {}, &Part::offset));
  if (own.empty()) return {Part()};
  if (own[0].offset < start) {
    const size_t index = first - all.begin();
    if (std::exchange(last_, index) != index || reached_.offset > start) reached_ = *first;
    reached_.position = position_after(reached_, whole.substr(reached_.offset, start - reached_.offset));
    reached_.offset = start;
    own[0] = reached_;
  }
  for (Part& part : own) part.offset -= start;
  return own;
}

SourcePtr Output::to_source(std::string name, std::string_view piece, std::vector<SourcePtr> companions) const {
  const auto map = std::make_shared<LineMap>();
  map->companions = std::move(companions);
  map->parts = slicer.parts_of(piece, text, parts);
  map->tracer = tracer;
  std::string copy;
  copy.reserve(piece.size() + 1);
  copy.append(piece) += '\n';
  Source::Story story;
  if (tracer) story = [map](int line, int column) { return map->story(line, column); };
  SourcePtr source = Source::make(
      std::move(name), std::move(copy), [map](int line, int column) { return map->origin(line, column); },
      std::move(story));
  map->text = source->text();
  return source;
}

}  // namespace drover::gotemplate
