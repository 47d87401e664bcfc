#include "value/diagnostic_json.hpp"

namespace drover {
namespace {

Value to_value(const Location& location, Value entry) {
  if (location.file.empty()) return entry;
  entry.set("file", location.file);
  entry.set("line", location.line);
  entry.set("column", location.column);
  return entry;
}

}  // namespace

std::string_view name_of(Severity severity) {
  return severity == Severity::Error ? "error" : "warning";
}

Value to_value(const Note& note) {
  return to_value(note.location, Value::map({{"text", note.text}}));
}

Value to_value(const Diagnostics& diagnostics) {
  Value list = Value::list();
  for (const Diagnostic& diagnostic : diagnostics) {
    Value entry = Value::map({{"message", diagnostic.message}, {"severity", name_of(diagnostic.severity)}});
    if (!diagnostic.rule.empty()) entry.set("rule", diagnostic.rule);
    if (!diagnostic.hint.empty()) entry.set("hint", diagnostic.hint);
    for (const Note& note : diagnostic.trace) entry.edit("trace").push_back(to_value(note));
    list.push_back(to_value(diagnostic.location, std::move(entry)));
  }
  return list;
}

}  // namespace drover
