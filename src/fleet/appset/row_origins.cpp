#include "fleet/appset/row_origins.hpp"

#include <map>

#include "fleet/hub_objects.hpp"

namespace drover::fleet::appset {
namespace {

/// The earliest in each source.
void collect_positions(const Value& value, std::map<uint64_t, Position>& positions) {
  for (const Entry& entry : value.entries()) collect_positions(entry.value, positions);
  const Position position = value.position();
  if (!position || value.is_map()) return;
  Position& earliest = positions.try_emplace(position.source, position).first->second;
  if (position.line < earliest.line) earliest = position;
}

}  // namespace

std::vector<Step> origins_of(const Value& row) {
  std::map<uint64_t, Position> positions;
  collect_positions(row, positions);
  std::vector<Step> steps;
  steps.reserve(positions.size() + 1);
  for (const auto& [source, position] : positions) steps.push_back({position, "generated with these parameters"});
  const bool is_nested = row["path"].is_map();
  const Value& folder = is_nested ? row["path"]["path"] : row["path"];
  const Value& file = is_nested ? row["path"]["filename"] : row["path.filename"];
  if (is_nested || row.contains("path.basename")) {
    steps.push_back({{}, fmt::format("generated for {}{}{}", folder.text(), file.is_null() ? "" : "/", file.text())});
  }
  return steps;
}

std::vector<Step> row_story_of(Position name) {
  std::vector<Step> steps = story_of(name);
  std::erase_if(steps, [](const Step& step) { return !step.text.starts_with("generated "); });
  return steps;
}

RowOrigins::RowOrigins()
    : source_(Source::make(
          "", "", [named = named_](int line, int) { return named->at(line - 1).name; },
          [named = named_](int line, int) { return origins_of(named->at(line - 1).row); })) {}

void RowOrigins::attach(Value& application, const Value& row) {
  named_->push_back({position_of_name(application), row});
  Value& metadata = application.edit("metadata");
  metadata.set({Value("name").at(source_->position(named_->size(), 1)), metadata["name"]});
}

}  // namespace drover::fleet::appset
