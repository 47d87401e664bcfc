#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/terminal.hpp"
#include "review/grouping.hpp"

// A report as lines, which the text and the Markdown forms share. Users' text in them is not yet escaped.
namespace drover::cli {

struct Line {
  char sign = ' ';
  size_t depth = 0;
  std::string text;
};

struct OutlinedChange {
  std::vector<Line> head;  ///< the object, after its application if that is not the previous change's
  std::vector<Line> fields;
};

std::vector<OutlinedChange> outline_changes(const review::Block& block);
std::vector<Line> outline_moves(const review::Report& report);

/// One sentence, without users' text.
std::string summarize(const review::Report& report, bool complete);
/// Sentences about what the summary does not count, without users' text. May be empty.
std::string remarks_on(const review::Report& report, bool complete);

/// "a", or "2,940 clusters: a, b, c and 2,937 more", with each name as `quote` gives it.
std::string name_clusters(const std::vector<std::string>& clusters,
                          const std::function<std::string(const std::string&)>& quote = std::identity());

/// The heading that comes before this one of the blocks, or "".
std::string_view heading_before(const std::vector<review::Block>& blocks, size_t index);

}  // namespace drover::cli
