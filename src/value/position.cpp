#include "value/position.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/guarded.hpp"
#include "base/text.hpp"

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

bool may_hold_credential(std::string_view line) {
  static const RE2 pattern(R"((?i)passw|token|secret|credential|key-data|://[^/\s]*@)");
  return RE2::PartialMatch(line, pattern);
}

}  // namespace

SourcePtr Source::make(std::string name, std::string text, Origin origin) {
  const auto known = registry().lock();
  do {
    known->last_id = known->last_id % max_id + 1;
  } while (known->sources.contains(known->last_id));
  auto source = std::make_shared<const Source>(known->last_id, std::move(name), std::move(text), std::move(origin));
  known->sources.emplace(known->last_id, source);
  return source;
}

Source::Source(uint32_t id, std::string name, std::string text, Origin origin)
    : id_(id), name_(std::move(name)), text_(std::move(text)), origin_(std::move(origin)) {}

Source::~Source() {
  registry().lock()->sources.erase(id_);
}

Position Source::position(size_t line, size_t column) const {
  return {.source = id_, .line = std::min(line, max_line), .column = std::min(column, max_column)};
}

std::string Source::excerpt(size_t line) const {
  const std::string_view text = without_bom(text_);
  std::call_once(indexed_, [&] {
    if (declares_secret(text)) return;
    for (const std::string_view each : split(text, '\n')) line_starts_.push_back(each.data() - text.data());
  });
  if (line == 0 || line > line_starts_.size()) return {};
  std::string_view content = text.substr(line_starts_[line - 1], max_excerpt + 1);
  content = content.substr(0, content.find_first_of("\r\n"));
  const bool is_text = std::ranges::none_of(content, [](unsigned char c) { return c < ' ' && c != '\t'; });
  return is_text && content.size() <= max_excerpt && !may_hold_credential(content) ? std::string(content) : "";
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
  return {.file = source->name_, .line = line, .column = column, .excerpt = source->excerpt(line)};
}

std::string to_string(const Location& location) {
  if (location.line == 0) return location.file;
  return fmt::format("{}:{}:{}", location.file, location.line, location.column);
}

}  // namespace drover
