#include "cli/check_report.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/rules.hpp"
#include "cli/terminal.hpp"
#include "net/http.hpp"
#include "source/repositories.hpp"
#include "value/json.hpp"

namespace drover::cli {
namespace {

namespace fs = std::filesystem;

size_t count(const CheckReport& report, Severity severity) {
  return std::ranges::count(report.diagnostics, severity, &Diagnostic::severity);
}

std::string summary(const CheckReport& report) {
  constexpr size_t most_kinds = 20;
  std::string text = "Checked " + count_of(report.objects, "object");
  if (report.applications > 0) {
    text += fmt::format(" and {} on {}", count_of(report.applications, "Application"),
                        count_of(report.clusters, "cluster"));
  }
  text += report.diagnostics.empty() ? ": no problems"
                                     : fmt::format(": {}, {}", count_of(count(report, Severity::Error), "error"),
                                                   count_of(count(report, Severity::Warning), "warning"));
  text += report.silenced > 0 ? fmt::format(" ({} silenced).\n", report.silenced) : ".\n";
  if (report.undescribed.empty()) return text;
  std::vector<std::string> kinds(report.undescribed.begin(), report.undescribed.end());
  if (kinds.size() > most_kinds) {
    kinds[most_kinds - 1] = fmt::format("and {} more", kinds.size() - most_kinds + 1);
    kinds.resize(most_kinds);
  }
  return text + printable(fmt::format("No schema for {}. --schemas or --live can give them.", fmt::join(kinds, ", "))) +
         "\n";
}

Value as_json(const CheckReport& report) {
  return Value::map({{"diagnostics", to_value(report.diagnostics)},
                     {"format", 1},
                     {"summary", Value::map({{"applications", report.applications},
                                             {"clusters", report.clusters},
                                             {"errors", count(report, Severity::Error)},
                                             {"kindsWithoutSchema", to_list(report.undescribed)},
                                             {"objects", report.objects},
                                             {"silenced", report.silenced},
                                             {"warnings", count(report, Severity::Warning)}})}});
}

/// Code hosts know files by their path from the repository's root, and only the repository's own.
class RepositoryPaths {
 public:
  /// Empty for a file that is not in the checkout.
  std::string of(const Location& location) const {
    std::error_code failure;
    if (location.file.empty() || !fs::exists(location.file, failure)) return "";
    const fs::path path = fs::weakly_canonical(fs::absolute(location.file)).lexically_relative(root_);
    return path.empty() || *path.begin() == ".." ? "" : path.string();
  }

  /// A fault in a fetched chart is shown where this repository uses the chart.
  const Location* anchor_of(const Diagnostic& diagnostic) const {
    if (!of(diagnostic.location).empty()) return &diagnostic.location;
    const auto own =
        std::ranges::find_if(diagnostic.trace, [&](const Note& note) { return !of(note.location).empty(); });
    return own == diagnostic.trace.end() ? nullptr : &own->location;
  }

 private:
  fs::path here_ = fs::current_path();
  fs::path checkout_ = source::find_checkout(here_);
  fs::path root_ = checkout_.empty() ? here_ : checkout_;
};

std::string full_text(const Diagnostic& diagnostic, const Location* anchor) {
  std::string text = anchor == &diagnostic.location ? diagnostic.message : to_string(diagnostic);
  for (const Note& note : diagnostic.trace) text += "\n" + to_string(note);
  return diagnostic.hint.empty() ? text : text + "\nhint: " + diagnostic.hint;
}

Value sarif_location(const std::string& path, const Location& location) {
  std::vector<std::string> steps;
  for (const std::string_view step : split(path, '/')) steps.push_back(net::url_escape(step));
  Value place = Value::map({{"artifactLocation", Value::map({{"uri", fmt::format("{}", fmt::join(steps, "/"))}})}});
  if (location.line > 0)
    place.set("region", Value::map({{"startColumn", std::max(location.column, 1)}, {"startLine", location.line}}));
  return Value::map({{"physicalLocation", place}});
}

Value as_sarif(const CheckReport& report) {
  constexpr std::string_view unnamed = "error";
  const RepositoryPaths paths;
  const auto message = [](std::string_view text) { return Value::map({{"text", text}}); };
  Value rules = Value::list({Value::map(
      {{"id", unnamed}, {"shortDescription", message("An input that cannot be read, rendered or delivered")}})});
  for (const check::Rule& rule : check::all_rules())
    rules.push_back(Value::map({{"id", rule.name}, {"shortDescription", message(rule.summary)}}));
  Value results = Value::list();
  for (const Diagnostic& diagnostic : report.diagnostics) {
    const Location* anchor = paths.anchor_of(diagnostic);
    // SARIF reads brackets as links and braces as placeholders.
    std::string text = full_text(diagnostic, anchor);
    for (const auto& [from, to] : {std::pair("\\", "\\\\"), {"[", "\\["}, {"]", "\\]"}, {"{", "{{"}, {"}", "}}"}})
      text = replace_all(text, from, to);
    Value result = Value::map({{"level", name_of(diagnostic.severity)},
                               {"message", message(text)},
                               {"ruleId", diagnostic.rule.empty() ? unnamed : diagnostic.rule}});
    if (anchor != nullptr) result.edit("locations").push_back(sarif_location(paths.of(*anchor), *anchor));
    results.push_back(std::move(result));
  }
  const Value tool = Value::map({{"driver", Value::map({{"name", "drover"}, {"rules", rules}})}});
  return Value::map(
      {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
       {"runs", Value::list({Value::map({{"columnKind", "unicodeCodePoints"}, {"results", results}, {"tool", tool}})})},
       {"version", "2.1.0"}});
}

std::string escape_data(std::string_view text) {
  std::string escaped;
  for (const std::string_view line : split(text, '\n'))
    escaped += (escaped.empty() ? "" : "%0A") + replace_all(printable(line), "%", "%25");
  return escaped;
}

std::string escape_property(std::string_view text) {
  return replace_all(replace_all(escape_data(text), ":", "%3A"), ",", "%2C");
}

std::string as_annotations(const CheckReport& report) {
  const RepositoryPaths paths;
  std::string text;
  for (const Diagnostic& diagnostic : report.diagnostics) {
    const Location* anchor = paths.anchor_of(diagnostic);
    text +=
        fmt::format("::{} title={}", name_of(diagnostic.severity), escape_property(trim("drover " + diagnostic.rule)));
    if (anchor != nullptr) text += ",file=" + escape_property(paths.of(*anchor));
    if (anchor != nullptr && anchor->line > 0) text += fmt::format(",line={},col={}", anchor->line, anchor->column);
    text += fmt::format("::{}\n", escape_data(full_text(diagnostic, anchor)));
  }
  // The runner takes "##[" for a command anywhere in a line.
  return text + replace_all(summary(report), "##[", "## [");
}

}  // namespace

void print_report(const CheckReport& report, Format format) {
  if (format == Format::Github) return print(as_annotations(report));
  if (format != Format::Text)
    return print(to_json(format == Format::Json ? as_json(report) : as_sarif(report), "  ") + "\n");
  const Palette paint(stdout);
  for (const Diagnostic& diagnostic : report.diagnostics) print(format_diagnostic(diagnostic, paint));
  print((report.diagnostics.empty() ? "" : "\n") + summary(report));
}

}  // namespace drover::cli
