#include "gotemplate/output.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

/// Where in the template the part has come to after printing `passed`.
Position advance(const Output::Part& part, std::string_view passed) {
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
  std::string_view text;

  Position origin(int line, int column) const {
    size_t offset = 0;
    for (; line > 1 && offset < text.size(); --line) offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
    for (; column > 1 && offset < text.size(); --column) {
      offset += first_rune(text.substr(offset)).size;
    }
    const auto after = std::ranges::upper_bound(parts, offset, {}, &Output::Part::offset);
    if (after == parts.begin()) return {};
    const Output::Part& part = *std::prev(after);
    return advance(part, text.substr(part.offset, offset - part.offset));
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

SourcePtr Output::to_source(std::string name, std::string_view piece, std::vector<SourcePtr> companions) const {
  const size_t start = piece.data() - text.data();
  const auto first = std::prev(std::ranges::upper_bound(parts, start, {}, &Part::offset));
  const auto map = std::make_shared<LineMap>(LineMap{std::move(companions)});
  map->parts.assign(first, std::ranges::upper_bound(parts, start + piece.size(), {}, &Part::offset));
  for (Part& part : map->parts) part.offset -= std::min<uint32_t>(part.offset, start);
  map->parts[0].position = advance(*first, std::string_view(text).substr(first->offset, start - first->offset));
  std::string copy;
  copy.reserve(piece.size() + 1);
  copy.append(piece) += '\n';
  SourcePtr source =
      Source::make(std::move(name), std::move(copy), [map](int line, int column) { return map->origin(line, column); });
  map->text = source->text();
  return source;
}

}  // namespace drover::gotemplate
