#include "cli/plan_report.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sync/diff.hpp"
#include "sync/tracking.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::cli {
namespace {

using sync::Action;

constexpr int json_format_version = 1;

bool is_listed(const sync::Step& step) {
  return step.is_change() && !step.repeated;
}

bool is_shown(const sync::ApplicationPlan& plan) {
  return !has_errors(plan.diagnostics) && std::ranges::any_of(plan.steps, &sync::Step::is_change);
}

/// A deletion shows no fields. A new object shows what is declared, without the server's defaults.
std::vector<sync::FieldChange> changes_of(const sync::Step& step) {
  if (step.action == Action::Delete) return {};
  if (step.action == Action::Create || step.predicted.is_null()) {
    Value declared = sync::without_tracking(step.desired);
    std::vector<sync::FieldChange> changes = sync::diff(
        Value::map({{"apiVersion", declared["apiVersion"]}, {"kind", declared["kind"]}, {"metadata", Value::map()}}),
        declared);
    std::erase_if(changes, [](const auto& change) {
      return change.path == "metadata.name" || change.path == "metadata.namespace";
    });
    return changes;
  }
  return sync::diff(step.live, step.predicted);
}

std::string remark_on(const sync::Step& step) {
  if (!step.note.empty()) return step.note;
  if (step.action == Action::Update && step.predicted.is_null()) return "verified at apply; shown whole";
  return step.drift ? "undoes drift" : "";
}

bool fits_on_a_line(const std::optional<Value>& value) {
  return !value || (value->empty() && !contains(value->text(), "\n") && value->text().size() <= 100);
}

std::string inline_form(const Value& value) {
  return value.is_string() ? fmt::format("\"{}\"", value.text()) : to_json(value);
}

class TextReport {
 public:
  explicit TextReport(const Palette& paint) : paint_(paint) {}

  std::string text;

  void add(const sync::ClusterPlan& cluster) {
    if (std::ranges::none_of(cluster.applications, is_shown)) return;
    line(0, Style::Bold, "Cluster " + cluster.cluster);
    for (const sync::ApplicationPlan& plan : cluster.applications) {
      if (!is_shown(plan)) continue;
      line(2, Style::Bold,
           plan.key.empty() ? "Objects for the hub" : "Application " + plan.key + (plan.removal ? " leaves" : ""));
      for (const sync::Step& step : plan.steps) {
        if (is_listed(step)) add(step);
      }
    }
    text += '\n';
  }

 private:
  void line(size_t indent, Style style, std::string_view content) {
    text.append(indent, ' ').append(paint_(style, content)) += '\n';
  }

  void add(const sync::Step& step) {
    const auto [sign, style] = step.action == Action::Create   ? std::pair('+', Style::Green)
                               : step.action == Action::Update ? std::pair('~', Style::Yellow)
                                                               : std::pair('-', Style::Red);
    const std::string remark = remark_on(step);
    line(4, style,
         fmt::format("{} {}{}", step.hold.empty() ? sign : '!', to_string(step.id),
                     remark.empty() ? "" : "  (" + remark + ")"));
    if (!step.hold.empty()) {
      line(8, Style::Bold,
           fmt::format("{} is held for approval: {}", sign == '-' ? "deletion" : "takeover", step.hold));
    }
    for (const sync::FieldChange& change : changes_of(step)) add(change);
  }

  void add(const sync::FieldChange& change) {
    const auto& [path, before, after] = change;
    const auto [sign, style] = !before  ? std::pair('+', Style::Green)
                               : !after ? std::pair('-', Style::Red)
                                        : std::pair('~', Style::Yellow);
    if (fits_on_a_line(before) && fits_on_a_line(after)) {
      return line(8, style,
                  fmt::format("{} {}: {}{}{}", sign, path, before ? inline_form(*before) : "",
                              before && after ? " -> " : "", after ? inline_form(*after) : ""));
    }
    line(8, style, fmt::format("{} {}:", sign, path));
    const auto text_of = [](const std::optional<Value>& value) {
      return !value ? "" : value->is_string() ? value->string() : to_yaml(*value);
    };
    add_lines(text_of(before), text_of(after));
  }

  /// Shows what lies between the lines that both texts start and end with.
  void add_lines(const std::string& before, const std::string& after) {
    const auto lines_of = [](const std::string& whole) {
      return whole.empty() ? std::vector<std::string_view>() : split(whole, '\n');
    };
    std::vector<std::string_view> old_lines = lines_of(before);
    std::vector<std::string_view> new_lines = lines_of(after);
    const auto [old_start, new_start] = std::ranges::mismatch(old_lines, new_lines);
    const auto [old_end, new_end] = std::mismatch(old_lines.rbegin(), std::reverse_iterator(old_start),
                                                  new_lines.rbegin(), std::reverse_iterator(new_start));
    if (old_start != old_lines.begin()) line(12, Style::Dim, fmt::format("  {}", old_start[-1]));
    const auto show = [&](auto from, auto to, const auto& all, char sign, Style style) {
      const bool is_whole = before.empty() || after.empty();
      if (is_whole && to == all.end() && from != to && all.back().empty()) --to;
      for (; from != to; ++from) line(12, style, fmt::format("{} {}", sign, *from));
    };
    show(old_start, old_end.base(), old_lines, '-', Style::Red);
    show(new_start, new_end.base(), new_lines, '+', Style::Green);
  }

  const Palette& paint_;
};

Value step_to_value(const sync::Step& step) {
  Value entry = Value::map({{"action", step.action == Action::Create   ? "create"
                                       : step.action == Action::Update ? "update"
                                                                       : "delete"},
                            {"drift", step.drift},
                            {"fields", Value::list()},
                            {"group", step.id.type.group},
                            {"kind", step.id.type.kind},
                            {"name", step.id.name},
                            {"namespace", step.id.ns}});
  if (!step.hold.empty()) entry.set("held", step.hold);
  for (const sync::FieldChange& change : changes_of(step)) {
    Value field = Value::map({{"path", change.path}});
    if (change.before) field.set("before", *change.before);
    if (change.after) field.set("after", *change.after);
    entry.edit("fields").push_back(field);
  }
  return entry;
}

}  // namespace

void Totals::count(const sync::Step& step) {
  ++(!step.hold.empty()              ? held
     : step.action == Action::Create ? creates
     : step.action == Action::Update ? updates
                                     : deletes);
}

Totals Totals::of(const std::vector<sync::ClusterPlan>& plans) {
  Totals totals;
  for (const sync::ClusterPlan& cluster : plans) {
    if (std::ranges::any_of(cluster.applications, is_shown)) ++totals.clusters;
    for (const sync::ApplicationPlan& plan : cluster.applications) {
      if (!is_shown(plan)) continue;
      for (const sync::Step& step : plan.steps) {
        if (is_listed(step)) totals.count(step);
      }
    }
  }
  return totals;
}

Value Totals::to_value() const {
  return Value::map({{"create", creates}, {"delete", deletes}, {"held", held}, {"update", updates}});
}

std::string format_plan(const std::vector<sync::ClusterPlan>& plans, bool complete, const Palette& paint) {
  TextReport report(paint);
  for (const sync::ClusterPlan& cluster : plans) report.add(cluster);
  const Totals totals = Totals::of(plans);
  std::string summary = complete ? "No changes." : "Nothing could be planned to change.";
  if (totals.clusters > 0) {
    summary = fmt::format("Plan: {} to create, {} to update, {} to delete{}, on {}.", totals.creates, totals.updates,
                          totals.deletes, totals.held > 0 ? fmt::format(", {} held", totals.held) : "",
                          count_of(totals.clusters, "cluster"));
  }
  return report.text + paint(Style::Bold, summary) + (complete ? "" : " The plan is incomplete: see the errors.") +
         "\n";
}

Value plan_to_value(const std::vector<sync::ClusterPlan>& plans) {
  Value changes = Value::list();
  for (const sync::ClusterPlan& cluster : plans) {
    for (const sync::ApplicationPlan& plan : cluster.applications) {
      if (!is_shown(plan)) continue;
      for (const sync::Step& step : plan.steps) {
        if (!is_listed(step)) continue;
        Value change = step_to_value(step);
        change.set("cluster", cluster.cluster);
        change.set("application", plan.key);
        changes.push_back(std::move(change));
      }
    }
  }
  return Value::map({{"changes", changes}, {"format", json_format_version}, {"summary", Totals::of(plans).to_value()}});
}

}  // namespace drover::cli
