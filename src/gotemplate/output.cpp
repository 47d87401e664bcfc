#include "gotemplate/output.hpp"

#include "base/text.hpp"

namespace drover::gotemplate {
namespace {

struct LineMap {
  std::vector<Output::Part> parts;
  std::shared_ptr<const void> templates;
  std::string_view text;

  Position origin(int line, int column) const {
    size_t offset = 0;
    for (; line > 1 && offset < text.size(); --line) offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
    for (; column > 1 && offset < text.size(); --column) {
      while (++offset < text.size() && (text[offset] & 0xC0) == 0x80) continue;
    }
    const auto after = std::ranges::upper_bound(parts, offset, {}, &Output::Part::offset);
    if (after == parts.begin()) return {};
    const Output::Part& part = *std::prev(after);
    Position position = part.position;
    for (const char c : text.substr(part.offset, part.verbatim ? offset - part.offset : 0)) {
      if (c == '\n') {
        ++position.line;
        position.column = 1;
      } else if ((c & 0xC0) != 0x80) {
        ++position.column;
      }
    }
    return position;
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

SourcePtr Output::to_source(std::string name, std::shared_ptr<const void> templates) && {
  const auto map = std::make_shared<LineMap>(LineMap{std::move(parts), std::move(templates)});
  SourcePtr source =
      Source::make(std::move(name), std::move(text), [map](int line, int column) { return map->origin(line, column); });
  map->text = source->text();
  return source;
}

}  // namespace drover::gotemplate
