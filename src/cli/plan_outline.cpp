#include "cli/plan_outline.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "review/line_diff.hpp"
#include "sync/tracking.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::cli {
namespace {

using review::Change;
using review::Move;
using review::Verb;

std::string with_commas(size_t number) {
  return number < 1000 ? std::to_string(number) : fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string in_parentheses(std::vector<std::string> remarks) {
  std::erase(remarks, "");
  return remarks.empty() ? "" : fmt::format("  ({})", fmt::join(remarks, "; "));
}

bool fits_on_a_line(const std::optional<Value>& value) {
  return !value || (value->empty() && !contains(value->text(), "\n") && value->text().size() <= 100);
}

std::string inline_form(const std::optional<Value>& value) {
  return !value ? "" : value->is_string() ? fmt::format("\"{}\"", value->text()) : to_json(*value);
}

/// Shows each run of changed lines below the line that it follows.
void add_lines(const std::string& before, const std::string& after, std::vector<Line>& lines) {
  const auto lines_of = [&](const std::string& whole) {
    std::vector<std::string_view> parts = split(whole, '\n');
    if ((before.empty() || after.empty()) && !parts.empty() && parts.back().empty()) parts.pop_back();
    return parts;
  };
  const std::vector<std::string_view> old_lines = lines_of(before);
  const std::vector<std::string_view> new_lines = lines_of(after);
  const std::string_view* shown_to = nullptr;
  for (const auto& [removed, added] : review::diff_lines(old_lines, new_lines)) {
    if (shown_to != nullptr && removed.data() - shown_to > 1) lines.push_back({' ', 3, "..."});
    if (removed.data() != old_lines.data()) lines.push_back({' ', 3, std::string(removed.data()[-1])});
    for (const std::string_view line : removed) lines.push_back({'-', 3, std::string(line)});
    for (const std::string_view line : added) lines.push_back({'+', 3, std::string(line)});
    shown_to = removed.data() + removed.size();
  }
}

void add_field(const Change& change, const sync::FieldChange& field, std::vector<Line>& lines) {
  const auto& [path, before, after] = field;
  const char sign = !before ? '+' : !after ? '-' : '~';
  const auto manager = change.set_by.find(path);
  const bool forces =
      std::ranges::any_of(change.forced_by, [&](const auto& one) { return sync::overlap(one, field.path); });
  const std::string remarks = in_parentheses(
      {forces ? "forces replacement" : "", manager == change.set_by.end() ? "" : "set by " + manager->second});
  if (fits_on_a_line(before) && fits_on_a_line(after)) {
    return lines.push_back({sign, 2,
                            fmt::format("{}: {}{}{}{}", path, inline_form(before), before && after ? " -> " : "",
                                        inline_form(after), remarks)});
  }
  lines.push_back({sign, 2, path + ":" + remarks});
  const auto text_of = [](const std::optional<Value>& value) {
    return !value ? "" : value->is_string() ? value->string() : to_yaml(*value);
  };
  add_lines(text_of(before), text_of(after), lines);
}

void add_head(const Change& change, std::vector<Line>& lines) {
  const std::string cause = change.drift ? "undoes drift" : change.set_by.empty() ? "" : "from Git, and undoes drift";
  const char sign = !change.held.empty() ? '!' : change.destroys() ? '-' : change.verb == Verb::Update ? '~' : '+';
  const std::string replaced = change.verb == Verb::Replace ? "replaced" : change.verb == Verb::Run ? "runs" : "";
  lines.push_back({sign, 1, to_string(change.id) + in_parentheses({replaced, change.note, cause})});
  if (change.held.empty()) return;
  const std::string_view what = change.verb == Verb::Delete ? "deletion"
                                : change.destroys()         ? "replacement"
                                                            : "takeover";
  lines.push_back({'\0', 2, fmt::format("{} is held for approval: {}", what, change.held)});
}

}  // namespace

std::vector<OutlinedChange> outline_changes(const review::Block& block) {
  std::vector<OutlinedChange> outlined;
  const std::string* application = nullptr;
  for (const Change& change : block.changes) {
    OutlinedChange& one = outlined.emplace_back();
    if (application == nullptr || *application != change.application) {
      one.head.push_back(
          {'\0', 0,
           change.application.empty() ? "Objects of no application" : sync::describe_owner(change.application)});
    }
    application = &change.application;
    add_head(change, one.head);
    for (const sync::FieldChange& field : change.fields) add_field(change, field, one.fields);
  }
  return outlined;
}

std::vector<Line> outline_moves(const review::Report& report) {
  std::vector<Line> lines;
  for (const auto& [kind, application, clusters] : review::group_moves(report.moves)) {
    const bool arrives = kind == Move::Kind::Arrives;
    lines.push_back({arrives ? '+' : '-', 0,
                     fmt::format("{} {} {}{}", application, arrives ? "arrives on" : "leaves", name_clusters(clusters),
                                 kind == Move::Kind::LeavesObjects ? "  (its objects stay)" : "")});
  }
  return lines;
}

std::string summarize(const review::Report& report, bool complete) {
  if (report.changes.empty())
    return !complete              ? "Nothing could be planned to change."
           : report.moves.empty() ? "No changes."
                                  : "No objects change.";
  const review::Totals totals = report.totals();
  std::set<std::string_view> clusters;
  for (const Change& change : report.changes) clusters.insert(change.cluster);
  const auto if_any = [](size_t count, std::string_view what) {
    return count == 0 ? "" : fmt::format(", {} {}", with_commas(count), what);
  };
  return fmt::format("Plan: {} to create, {} to update, {} to delete{}{}{}, on {}.", with_commas(totals.creates),
                     with_commas(totals.updates), with_commas(totals.deletes), if_any(totals.replaces, "to replace"),
                     if_any(totals.hooks, totals.hooks == 1 ? "hook to run" : "hooks to run"),
                     if_any(totals.held, "held"), counted(clusters.size(), "cluster"));
}

std::string remarks_on(const review::Report& report, bool complete) {
  std::vector<std::string> sentences;
  if (!complete) sentences.emplace_back("The plan is incomplete: see the errors.");
  const auto tell = [&](const auto& applies, std::string_view sentence) {
    if (const size_t count = std::ranges::count_if(report.changes, applies)) {
      sentences.push_back(fmt::format("{} would {}.", counted(count, "change"), sentence));
    }
  };
  tell([](const Change& change) { return change.verb == Verb::Replace; }, "delete an object and make it anew");
  tell([](const Change& change) { return change.drift || !change.set_by.empty(); }, "undo drift");
  if (!report.base.empty())
    sentences.push_back(fmt::format("Compared with commit {:.12}, not with the clusters.", report.base));
  return fmt::format("{}", fmt::join(sentences, " "));
}

std::string name_clusters(const std::vector<std::string>& clusters,
                          const std::function<std::string(const std::string&)>& quote) {
  constexpr size_t most_named = 8;
  std::string text = clusters.size() == 1 ? "" : counted(clusters.size(), "cluster") + ": ";
  const size_t named = clusters.size() <= most_named ? clusters.size() : most_named / 2;
  for (size_t index = 0; index < named; ++index) text += (index == 0 ? "" : ", ") + quote(clusters[index]);
  return named == clusters.size() ? text : fmt::format("{} and {} more", text, with_commas(clusters.size() - named));
}

std::string_view heading_before(const std::vector<review::Block>& blocks, size_t index) {
  if (index == 0) return blocks[0].destroys ? "Deletions and replacements" : "";
  return blocks[index - 1].destroys && !blocks[index].destroys ? "Other changes" : "";
}

}  // namespace drover::cli
