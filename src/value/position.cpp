#include "value/position.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/guarded.hpp"
#include "base/text.hpp"
#include "value/excerpt.hpp"

namespace drover {
namespace {

constexpr uint32_t max_id = (1U << 28) - 1;
constexpr size_t max_line = (1U << 24) - 1;
constexpr size_t max_column = (1U << 12) - 1;
constexpr size_t max_excerpt = 240;

struct Registry {
  std::unordered_map<uint32_t, std::weak_ptr<const Source>> sources;
  uint32_t last_id = 0;
};

Guarded<Registry>& registry() {
  // Never destroyed, since sources in other static objects may outlive it.
  static auto* const instance = new Guarded<Registry>;
  return *instance;
}

SourcePtr find_source(uint32_t id) {
  const auto known = registry().lock();
  const auto found = known->sources.find(id);
  return found == known->sources.end() ? nullptr : found->second.lock();
}

// These go by the raw text, because a file that does not parse needs the same care.
bool declares_secret(std::string_view file) {
  static const RE2 pattern(R"(kind["']?\s*:\s*["']?Secret\b|stringData|[sS]ecretGenerator)");
  return RE2::PartialMatch(file, pattern);
}

/// What the pattern captures in the text, with a space before and after each name.
std::string rules_named(std::string_view text, const RE2& pattern) {
  std::string rules;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string names; RE2::FindAndConsume(&rest, pattern, &names);)
    rules += " " + replace_all(names, ",", " ") + " ";
  return rules;
}

}  // namespace

struct Source::Index {
  std::vector<size_t> line_starts;
  std::vector<bool> holds_parameter;
  bool may_be_quoted = false;
  std::string silenced_everywhere;
};

SourcePtr Source::make(std::string name, std::string text, Origin origin, Story story) {
  const auto known = registry().lock();
  do {
    known->last_id = known->last_id % max_id + 1;
  } while (known->sources.contains(known->last_id));
  auto source = std::make_shared<const Source>(known->last_id, std::move(name), std::move(text), std::move(origin),
                                               std::move(story));
  known->sources.emplace(known->last_id, source);
  return source;
}

Source::Source(uint32_t id, std::string name, std::string text, Origin origin, Story story)
    : id_(id), name_(std::move(name)), text_(std::move(text)), origin_(std::move(origin)), story_(std::move(story)) {}

Source::~Source() {
  registry().lock()->sources.erase(id_);
}

Position Source::position(size_t line, size_t column) const {
  return {.source = id_, .line = std::min(line, max_line), .column = std::min(column, max_column)};
}

const Source::Index& Source::index() const {
  std::call_once(indexed_, [&] {
    static const RE2 whole_file(R"((?:#|/\*) *drover:ignore-file +([a-z0-9, -]+))");
    const std::string_view text = without_bom(text_);
    Index index{.may_be_quoted = !declares_secret(text), .silenced_everywhere = rules_named(text, whole_file)};
    const std::vector<std::string_view> lines = split(text, '\n');
    for (const std::string_view each : lines) index.line_starts.push_back(each.data() - text_.data());
    index.holds_parameter = find_parameter_lines(lines);
    index_ = std::make_unique<const Index>(std::move(index));
  });
  return *index_;
}

std::string_view Source::line_text(size_t line) const {
  const std::vector<size_t>& starts = index().line_starts;
  if (line == 0 || line > starts.size()) return {};
  const size_t end = line == starts.size() ? text_.size() : starts[line] - 1;
  const std::string_view content = std::string_view(text_).substr(starts[line - 1], end - starts[line - 1]);
  return content.substr(0, content.size() - (content.ends_with('\r') ? 1 : 0));
}

std::string Source::silenced(size_t line) const {
  static const RE2 beside(R"((?:#|/\*) *drover:ignore +([a-z0-9, -]+))");
  static const RE2 alone(R"(^\s*(?:#|\{\{-? */\*) *drover:ignore +([a-z0-9, -]+))");
  const auto start_of = [&](size_t number) { return line_text(number).substr(0, max_column); };
  return index().silenced_everywhere + rules_named(start_of(line), beside) + rules_named(start_of(line - 1), alone);
}

std::string Source::excerpt(size_t line) const {
  if (!index().may_be_quoted) return {};
  const std::string_view content = line_text(line).substr(0, max_excerpt + 1);
  const bool is_text = std::ranges::none_of(content, [](unsigned char c) { return c < ' ' && c != '\t'; });
  if (!is_text || content.empty() || content.size() > max_excerpt || may_hold_credential(content)) return {};
  Location quoted{.excerpt = std::string(content)};
  static const RE2 only_a_template(R"([^:]*:\s*["']?(\{\{[^}]*\}\}["']?\s*)+|\s*\{\{[^}]*\}\}\s*)");
  if (index().holds_parameter[line - 1] && !RE2::FullMatch(content, only_a_template)) hide_value(quoted);
  return quoted.excerpt;
}

Location locate(Position position) {
  const SourcePtr source = find_source(position.source);
  if (!source) return {};
  const int line = static_cast<int>(position.line);
  const int column = static_cast<int>(position.column);
  if (source->origin_) {
    Location earlier = locate(source->origin_(line, column));
    if (!earlier.file.empty()) return earlier;
  }
  return {.file = source->name_,
          .line = line,
          .column = column,
          .excerpt = source->excerpt(line),
          .silenced = source->silenced(line)};
}

char first_character(Position position) {
  const SourcePtr source = find_source(position.source);
  if (!source) return 0;
  // Questions come in runs about one source.
  thread_local std::weak_ptr<const Source> indexed;
  thread_local std::vector<std::string_view> lines;
  if (std::exchange(indexed, source).lock() != source) lines = split(without_bom(source->text()), '\n');
  size_t column = 0;
  for (const char c : position.line - 1U < lines.size() ? lines[position.line - 1] : "") {
    if ((c & 0xC0) != 0x80 && ++column == position.column) return c;
  }
  return 0;
}

std::vector<Step> story_of(Position position) {
  const SourcePtr source = find_source(position.source);
  if (!source) return {};
  const int line = static_cast<int>(position.line);
  const int column = static_cast<int>(position.column);
  std::vector<Step> steps = source->origin_ ? story_of(source->origin_(line, column)) : std::vector<Step>();
  if (source->story_) std::ranges::move(source->story_(line, column), std::back_inserter(steps));
  return steps;
}

std::string to_string(const Location& location) {
  if (location.line == 0) return location.file;
  return fmt::format("{}:{}:{}", location.file, location.line, location.column);
}

}  // namespace drover
