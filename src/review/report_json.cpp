#include "review/json_words.hpp"
#include "review/report.hpp"

namespace drover::review {
namespace {

constexpr int format_version = 1;
constexpr std::array<std::string_view, 5> verbs{"delete", "replace", "update", "create", "run"};
constexpr std::array<std::string_view, 3> moves{"leave", "orphan", "arrive"};

}  // namespace

Value to_value(const Totals& totals) {
  Value value = Value::map(
      {{"create", totals.creates}, {"delete", totals.deletes}, {"held", totals.held}, {"update", totals.updates}});
  if (totals.replaces > 0) value.set("replace", totals.replaces);
  if (totals.hooks > 0) value.set("run", totals.hooks);
  return value;
}

Value to_value(const Change& change) {
  Value value = id_to_value(change.id);
  value.set("action", word_for(change.verb, verbs));
  value.set("application", change.application);
  value.set("cluster", change.cluster);
  value.set("drift", change.drift);
  value.set("fields", Value::list());
  for (const auto& [path, before, after] : change.fields) {
    Value field = Value::map({{"path", path}});
    if (before) field.set("before", *before);
    if (after) field.set("after", *after);
    value.edit("fields").push_back(field);
  }
  for (const auto& [path, manager] : change.set_by) value.edit("setBy").set(path, manager);
  if (!change.forced_by.empty()) value.set("forcedBy", to_list(change.forced_by));
  if (!change.takes_along.empty()) value.set("takesAlong", to_list(change.takes_along));
  if (!change.held.empty()) value.set("held", change.held);
  if (!change.note.empty()) value.set("note", change.note);
  return value;
}

Change change_from(const Value& value) {
  Change change{.cluster = value["cluster"].string(),
                .application = value["application"].string(),
                .verb = from_word<Verb>(value["action"], verbs),
                .id = id_from(value),
                .drift = value["drift"].boolean(),
                .forced_by = strings_in(value["forcedBy"]),
                .takes_along = strings_in(value["takesAlong"]),
                .held = value["held"].string(),
                .note = value["note"].string()};
  for (const Value& field : value["fields"].items()) {
    sync::FieldChange& added = change.fields.emplace_back(sync::FieldChange{field["path"].string()});
    if (field.contains("before")) added.before = field["before"];
    if (field.contains("after")) added.after = field["after"];
  }
  for (const auto& [path, manager] : value["setBy"].entries()) change.set_by[path.string()] = manager.text();
  return change;
}

Value to_value(const Report& report) {
  Value value = Value::map({{"applications", Value::list()},
                            {"changes", Value::list()},
                            {"failedClusters", to_list(report.failed_clusters)},
                            {"format", format_version},
                            {"summary", to_value(report.totals())}});
  for (const Change& change : report.changes) value.edit("changes").push_back(to_value(change));
  for (const Move& move : report.moves) {
    value.edit("applications")
        .push_back(Value::map(
            {{"action", word_for(move.kind, moves)}, {"application", move.application}, {"cluster", move.cluster}}));
  }
  if (!report.base.empty()) value.set("base", report.base);
  return value;
}

Report report_from(const Value& value) {
  Report report{.failed_clusters = strings_in(value["failedClusters"]), .base = value["base"].string()};
  for (const Value& change : value["changes"].items()) report.changes.push_back(change_from(change));
  for (const Value& move : value["applications"].items()) {
    report.moves.push_back(
        {from_word<Move::Kind>(move["action"], moves), move["cluster"].string(), move["application"].string()});
  }
  return report;
}

}  // namespace drover::review
