#include "cli/plan_output.hpp"

#include "cli/plan_outline.hpp"
#include "value/json.hpp"

namespace drover::cli {
namespace {

void add_lines(const std::vector<Line>& lines, const Palette& paint, std::string& text) {
  for (const auto& [sign, depth, content] : lines) {
    const Style style = sign == '+'    ? Style::Green
                        : sign == '~'  ? Style::Yellow
                        : sign == ' '  ? Style::Dim
                        : sign == '\0' ? Style::Bold
                                       : Style::Red;
    text.append(depth == 0 ? 2 : depth * 4, ' ');
    text.append(paint(style, sign == '\0' ? content : fmt::format("{} {}", sign, content))) += '\n';
  }
}

}  // namespace

std::string format_text(const review::Report& report, bool complete, const Palette& paint) {
  std::string text = paint(Style::Bold, summarize(report, complete)) + "\n";
  if (const std::string remarks = remarks_on(report, complete); !remarks.empty()) text += remarks + "\n";
  if (!report.failed_clusters.empty())
    text += paint(Style::Red, "Planning failed on " + name_clusters(report.failed_clusters)) + "\n";
  const auto add_heading = [&](std::string_view heading) { text += "\n" + paint(Style::Bold, heading) + "\n"; };
  if (!report.moves.empty()) add_heading("Applications");
  add_lines(outline_moves(report), paint, text);

  const std::vector<review::Block> blocks = review::group_changes(report.changes);
  for (size_t index = 0; index < blocks.size(); ++index) {
    const review::Block& block = blocks[index];
    if (const std::string_view heading = heading_before(blocks, index); !heading.empty())
      add_heading(fmt::format("== {} ==", heading));
    add_heading((block.clusters.size() == 1 ? "Cluster " : "") + name_clusters(block.clusters));
    for (const OutlinedChange& change : outline_changes(block)) {
      add_lines(change.head, paint, text);
      add_lines(change.fields, paint, text);
    }
  }
  return text;
}

Value format_json(const review::Report& report, const Diagnostics& diagnostics) {
  Value document = review::to_value(report);
  document.set("diagnostics", to_value(diagnostics));
  return document;
}

void print_report(const review::Report& plan, const Diagnostics& diagnostics, Format format) {
  print(format == Format::Json       ? to_json(format_json(plan, diagnostics), "  ") + "\n"
        : format == Format::Markdown ? format_markdown(plan, diagnostics)
                                     : format_text(plan, !has_errors(diagnostics), Palette(stdout)));
  report(diagnostics);
}

}  // namespace drover::cli
