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

/// Goes by the raw text, because a file that does not parse needs the same care.
bool may_show_secret(std::string_view file, std::string_view line) {
  static const RE2 declares_secret(R"(kind["']?\s*:\s*["']?Secret\b|stringData|secretGenerator)");
  static const RE2 holds_credential(R"((?i)passw|token|secret|credential|key-data|://[^/\s]*@)");
  return RE2::PartialMatch(line, holds_credential) || RE2::PartialMatch(file, declares_secret);
}

std::string excerpt_of(std::string_view text, size_t number) {
  std::string_view line = without_bom(text);
  for (; number > 1; --number) {
    const size_t end = line.find('\n');
    if (end == std::string_view::npos) return {};
    line.remove_prefix(end + 1);
  }
  line = line.substr(0, line.find_first_of("\r\n"));
  const bool printable = std::ranges::none_of(line, [](unsigned char c) { return c < ' ' && c != '\t'; });
  return printable && line.size() <= max_excerpt && !may_show_secret(text, line) ? std::string(line) : "";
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

Location locate(Position position) {
  const SourcePtr source = find_source(position.source);
  if (!source) return {};
  const int line = static_cast<int>(position.line);
  const int column = static_cast<int>(position.column);
  if (source->origin_) {
    Location earlier = locate(source->origin_(line, column));
    if (!earlier.file.empty()) return earlier;
  }
  return {.file = source->name_, .line = line, .column = column, .excerpt = excerpt_of(source->text_, line)};
}

std::string to_string(const Location& location) {
  if (location.line == 0) return location.file;
  return fmt::format("{}:{}:{}", location.file, location.line, location.column);
}

}  // namespace drover
