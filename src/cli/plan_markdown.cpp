#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/plan_outline.hpp"
#include "cli/plan_output.hpp"

namespace drover::cli {
namespace {

constexpr size_t longest_line = 500;
constexpr size_t longest_name = 100;
/// For each of the lists at the top, so that they cannot crowd out the deletions.
constexpr size_t list_bytes = 6000;
constexpr size_t notice_bytes = 1000;

/// One line that cannot end its code block or span.
std::string clip(std::string_view text, size_t longest) {
  std::string line = printable(text);
  if (line.size() <= longest) return line;
  size_t end = longest;
  while (end > 0 && (line[end] & 0xC0) == 0x80) --end;
  return fmt::format("{}... [{} bytes cut]", std::string_view(line).substr(0, end), line.size() - end);
}

/// More backticks than the text has in a row.
std::string delimiter_for(std::string_view text, size_t shortest) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    shortest = std::max(shortest, run + 1);
  }
  return std::string(shortest, '`');
}

std::string code_span(const std::string& name) {
  const std::string text = clip(name, longest_name);
  return fmt::format("{0}{1}{2}{1}{0}", delimiter_for(text, 1), contains(text, "`") ? " " : "", text);
}

std::string code_block(const std::string& lines) {
  return fmt::format("{0}diff\n{1}{0}\n", delimiter_for(lines, 3), lines);
}

/// The sign comes first, where it colours the line.
std::string join_lines(std::span<const Line> lines) {
  std::string text;
  for (const auto& [sign, depth, content] : lines) {
    text += fmt::format("{} {:{}}{}\n", sign == '\0' ? ' ' : sign, "", depth * 2, clip(content, longest_line));
  }
  return text;
}

/// What adding the lines to a code block can cost, which may then need longer fences.
size_t cost_of(const std::string& lines) {
  return lines.size() + 2 * (delimiter_for(lines, 3).size() - 3);
}

class Comment {
 public:
  std::string write(const review::Report& report, const Diagnostics& diagnostics) {
    const bool complete = !has_errors(diagnostics);
    text_ = fmt::format("### {}\n", summarize(report, complete));
    if (const std::string remarks = remarks_on(report, complete); !remarks.empty()) text_ += "\n" + remarks + "\n";
    if (!report.failed_clusters.empty())
      text_ += "\nPlanning failed on " + name_clusters(report.failed_clusters, code_span) + "\n";
    add_diagnostics(diagnostics, Severity::Error, "Errors", "error");
    add_diagnostics(diagnostics, Severity::Warning, "Warnings", "warning");
    add_list("Applications", outline_moves(report), "arriving or leaving application");
    add_changes(review::group_changes(report.changes));
    if (cuts_.empty()) return text_;
    return text_ +
           fmt::format("\n> Cut to fit a comment: {}. `-o text` and `-o json` show all.\n", fmt::join(cuts_, "; "));
  }

 private:
  struct Item {
    size_t block;
    std::string head;
    std::string fields;
  };

  void add_diagnostics(const Diagnostics& diagnostics, Severity severity, std::string_view heading,
                       std::string_view noun) {
    std::set<std::string> seen;
    std::vector<Line> lines;
    for (const Diagnostic& diagnostic : diagnostics) {
      if (diagnostic.severity == severity && seen.insert(to_string(diagnostic)).second)
        lines.push_back({'!', 0, to_string(diagnostic)});
    }
    add_list(heading, lines, noun);
  }

  void add_list(std::string_view heading, std::span<const Line> lines, std::string_view noun) {
    std::string shown;
    for (; !lines.empty() && shown.size() < list_bytes; lines = lines.subspan(1)) shown += join_lines(lines.first(1));
    if (!shown.empty()) text_ += fmt::format("\n#### {}\n\n{}", heading, code_block(shown));
    if (!lines.empty()) cuts_.push_back(count_of(lines.size(), noun));
  }

  static std::string title_of(const std::vector<review::Block>& blocks, size_t index) {
    const std::vector<std::string>& clusters = blocks[index].clusters;
    const std::string_view heading = index == 0 && !blocks[0].destroys ? "Changes" : heading_before(blocks, index);
    return fmt::format("{}\n{}{}\n\n", heading.empty() ? "" : fmt::format("\n#### {}\n", heading),
                       clusters.size() == 1 ? "Cluster " : "", name_clusters(clusters, code_span));
  }

  bool spend(size_t bytes) {
    if (bytes > room_) return false;
    room_ -= bytes;
    return true;
  }

  /// Naming every change comes before showing any one's fields.
  std::vector<Item> choose_changes(const std::vector<review::Block>& blocks) {
    std::vector<Item> items;
    size_t cut = 0;
    size_t destroying = 0;
    for (size_t index = 0; index < blocks.size(); ++index) {
      const review::Block& block = blocks[index];
      size_t shown = 0;
      for (const OutlinedChange& change : cut == 0 ? outline_changes(block) : std::vector<OutlinedChange>()) {
        const std::string head = join_lines(change.head);
        if (!spend(cost_of(head) + (shown == 0 ? title_of(blocks, index).size() + code_block("").size() : 0))) break;
        items.push_back({index, head, join_lines(change.fields)});
        ++shown;
      }
      const size_t missing = (block.changes.size() - shown) * block.clusters.size();
      cut += missing;
      destroying += block.destroys ? missing : 0;
    }
    if (cut > 0) cuts_.push_back(fmt::format("{}, with {} deleting or replacing", count_of(cut, "change"), destroying));
    return items;
  }

  void choose_fields(const std::vector<review::Block>& blocks, std::vector<Item>& items) {
    std::vector<Item*> order;
    order.reserve(items.size());
    for (Item& item : items) order.push_back(&item);
    std::ranges::stable_sort(
        order, {}, [&](const Item* item) { return std::pair(!blocks[item->block].destroys, item->fields.size()); });
    size_t cut = 0;
    for (Item* item : order) {
      if (spend(cost_of(item->fields))) continue;
      item->fields.clear();
      cut += blocks[item->block].clusters.size();
    }
    if (cut > 0) cuts_.push_back("the fields of " + count_of(cut, "change"));
  }

  void add_changes(const std::vector<review::Block>& blocks) {
    room_ = max_markdown_bytes - notice_bytes - text_.size();
    std::vector<Item> items = choose_changes(blocks);
    choose_fields(blocks, items);
    std::string lines;
    for (size_t index = 0; index < items.size(); ++index) {
      const Item& item = items[index];
      lines += item.head + item.fields;
      if (index + 1 == items.size() || items[index + 1].block != item.block) {
        text_ += title_of(blocks, item.block) + code_block(std::exchange(lines, {}));
      }
    }
  }

  std::string text_;
  size_t room_ = 0;
  std::vector<std::string> cuts_;
};

}  // namespace

std::string format_markdown(const review::Report& report, const Diagnostics& diagnostics) {
  return Comment().write(report, diagnostics);
}

}  // namespace drover::cli
