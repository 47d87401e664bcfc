#include "review/line_diff.hpp"

#include <algorithm>
#include <unordered_map>

namespace drover::review {
namespace {

/// Where one line is in both texts.
struct Anchor {
  size_t before = 0;
  size_t after = 0;
};

/// The lines that each text has once, in the order of the first.
std::vector<Anchor> unique_lines(Lines before, Lines after) {
  struct Occurrences {
    size_t in_before = 0;
    size_t in_after = 0;
    size_t index_after = 0;
  };
  std::unordered_map<std::string_view, Occurrences> seen;
  for (const std::string_view line : before) ++seen[line].in_before;
  for (size_t index = 0; index < after.size(); ++index) {
    Occurrences& line = seen[after[index]];
    ++line.in_after;
    line.index_after = index;
  }
  std::vector<Anchor> anchors;
  for (size_t index = 0; index < before.size(); ++index) {
    const Occurrences& line = seen[before[index]];
    if (line.in_before == 1 && line.in_after == 1) anchors.push_back({index, line.index_after});
  }
  return anchors;
}

/// As many of them as have the same order in both texts.
std::vector<Anchor> longest_run(const std::vector<Anchor>& anchors) {
  std::vector<const Anchor*> ends;  // for each length, the run's last anchor that leaves most room
  std::vector<const Anchor*> previous;
  previous.reserve(anchors.size());
  for (const Anchor& anchor : anchors) {
    const auto end = std::ranges::lower_bound(ends, anchor.after, {}, &Anchor::after);
    previous.push_back(end == ends.begin() ? nullptr : end[-1]);
    end == ends.end() ? ends.push_back(&anchor) : void(*end = &anchor);
  }
  std::vector<Anchor> run;
  for (const Anchor* at = ends.empty() ? nullptr : ends.back(); at != nullptr; at = previous[at - anchors.data()]) {
    run.push_back(*at);
  }
  std::ranges::reverse(run);
  return run;
}

Hunk without_common_ends(Lines before, Lines after) {
  const size_t head = std::ranges::mismatch(before, after).in1 - before.begin();
  before = before.subspan(head);
  after = after.subspan(head);
  const size_t tail =
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first - before.rbegin();
  return {before.first(before.size() - tail), after.first(after.size() - tail)};
}

}  // namespace

std::vector<Hunk> diff_lines(Lines before, Lines after) {
  const auto [removed, added] = without_common_ends(before, after);
  std::vector<Anchor> anchors = longest_run(unique_lines(removed, added));
  anchors.push_back({removed.size(), added.size()});
  std::vector<Hunk> hunks;
  Anchor from;
  for (const Anchor& to : anchors) {
    const Hunk hunk = without_common_ends(removed.subspan(from.before, to.before - from.before),
                                          added.subspan(from.after, to.after - from.after));
    if (!hunk.removed.empty() || !hunk.added.empty()) hunks.push_back(hunk);
    from = {to.before + 1, to.after + 1};
  }
  return hunks;
}

}  // namespace drover::review
