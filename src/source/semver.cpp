#include "source/semver.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "base/text.hpp"

namespace drover::source {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view spaces = " \t\r\n\f";
constexpr std::string_view label_characters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-.";

/// Removes and answers the start of `text` that consists of these characters.
std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

bool skip(std::string_view& text, char character) {
  const bool found = text.starts_with(character);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

std::optional<uint64_t> to_number(std::string_view text) {
  uint64_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

struct Pattern {
  Version version;
  int numbers = 0;
};

/// Removes a version from the start of `text`.
std::optional<Pattern> take_version(std::string_view& text, bool wildcards) {
  Pattern pattern;
  skip(text, 'v');
  bool open = false;
  for (uint64_t* part : {&pattern.version.major, &pattern.version.minor, &pattern.version.patch}) {
    if (part != &pattern.version.major && !skip(text, '.')) break;
    const std::string_view written = take(text, wildcards ? "0123456789xX*" : digits);
    if (written.empty()) return std::nullopt;
    open = open || written == "x" || written == "X" || written == "*";
    if (open) continue;
    const std::optional<uint64_t> number = to_number(written);
    if (!number) return std::nullopt;
    *part = *number;
    ++pattern.numbers;
  }
  for (const char mark : {'-', '+'}) {
    if (!skip(text, mark)) continue;
    const std::string_view label = take(text, label_characters);
    for (const std::string_view part : split(label, '.')) {
      const bool padded = part.size() > 1 && part[0] == '0' && part.find_first_not_of(digits) == std::string_view::npos;
      if (part.empty() || (padded && mark == '-')) return std::nullopt;
    }
    (mark == '-' ? pattern.version.prerelease : pattern.version.metadata) = label;
  }
  return pattern;
}

std::weak_ordering compare_prereleases(std::string_view left, std::string_view right) {
  // A release comes after its prereleases.
  if (left.empty() || right.empty()) return left.empty() <=> right.empty();
  const std::vector<std::string_view> lefts = split(left, '.');
  const std::vector<std::string_view> rights = split(right, '.');
  return std::lexicographical_compare_three_way(
      lefts.begin(), lefts.end(), rights.begin(), rights.end(), [](std::string_view one, std::string_view other) {
        const std::optional<uint64_t> first = to_number(one);
        const std::optional<uint64_t> second = to_number(other);
        if (first && second) return *first <=> *second;
        return first || second ? second.has_value() <=> first.has_value() : one <=> other;
      });
}

/// Compares the first `count` numbers only.
std::strong_ordering compare_numbers(const Version& left, const Version& right, int count) {
  const std::array lefts{left.major, left.minor, left.patch};
  const std::array rights{right.major, right.minor, right.patch};
  return std::lexicographical_compare_three_way(lefts.begin(), lefts.begin() + count, rights.begin(),
                                                rights.begin() + count);
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text) {
  const std::optional<Pattern> pattern = take_version(text, false);
  return pattern && text.empty() ? std::optional(pattern->version) : std::nullopt;
}

std::optional<Version> Version::parse_strict(std::string_view text) {
  const std::optional<Version> version = parse(text);
  return version && to_string(*version) == text ? version : std::nullopt;
}

std::weak_ordering operator<=>(const Version& left, const Version& right) {
  const std::weak_ordering order = compare_numbers(left, right, 3);
  return std::is_neq(order) ? order : compare_prereleases(left.prerelease, right.prerelease);
}

std::string to_string(const Version& version) {
  return fmt::format("{}.{}.{}{}{}{}{}", version.major, version.minor, version.patch,
                     version.prerelease.empty() ? "" : "-", version.prerelease, version.metadata.empty() ? "" : "+",
                     version.metadata);
}

// The odd cases, such as "^*" and "<=*" allowing only 0.0.x, are those of the Go library.
bool VersionRange::Bound::allows(const Version& other) const {
  const auto leading = [&](int count) { return compare_numbers(other, version, count); };
  if (operation == "<") return other < version;
  if (operation == ">=" || operation == "=>") return other >= version;
  if (operation == ">") return numbers == 1 || numbers == 2 ? std::is_gt(leading(numbers)) : other > version;
  if (operation == "<=" || operation == "=<") {
    return numbers == 3 ? other <= version : std::is_lteq(leading(numbers == 1 ? 1 : 2));
  }
  if (operation == "!=") {
    if (numbers == 1) return std::is_neq(leading(1));
    return numbers == 2 ? std::is_neq(leading(2)) || other.prerelease != version.prerelease : other != version;
  }
  if (other < version) return false;
  if (operation == "^") {
    if (version.major > 0 || numbers == 1) return std::is_eq(leading(1));
    return std::is_eq(leading(version.minor > 0 || numbers == 2 ? 2 : 3));
  }
  if (!operation.starts_with('~') && numbers == 3) return other == version;
  const bool anything = numbers % 3 == 0 && std::is_eq(compare_numbers(version, {}, 3));
  return anything || std::is_eq(leading(numbers == 1 ? 1 : 2));
}

std::optional<std::vector<VersionRange::Bound>> VersionRange::parse_alternative(std::string_view text) {
  constexpr std::array<std::string_view, 12> operations{
      "", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^"};
  std::vector<Bound> bounds;
  text = trim(text, spaces);
  while (true) {
    take(text, spaces);
    const std::string_view operation = take(text, "=!<>~^");
    take(text, spaces);
    const std::optional<Pattern> pattern = take_version(text, true);
    if (!pattern || std::ranges::find(operations, operation) == operations.end()) return std::nullopt;
    bounds.push_back({std::string(operation), pattern->version, pattern->numbers});
    if (text.empty()) return bounds;

    const bool spaced = !take(text, spaces).empty();
    if (spaced && operation.empty() && skip(text, '-')) {
      const std::optional<Pattern> last = take(text, spaces).empty() ? std::nullopt : take_version(text, true);
      if (!last) return std::nullopt;
      bounds.back().operation = ">=";
      bounds.push_back({"<=", last->version, last->numbers});
      if (text.empty()) return bounds;
      take(text, spaces);
      skip(text, ',');
    } else if (!skip(text, ',') && !spaced) {
      return std::nullopt;
    }
  }
}

std::optional<VersionRange> VersionRange::parse(std::string_view text) {
  VersionRange range;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find("||", start), text.size());
    std::optional<std::vector<Bound>> bounds = parse_alternative(text.substr(start, end - start));
    if (!bounds) return std::nullopt;
    range.alternatives_.push_back(std::move(*bounds));
    start = end + 2;
  }
  return range;
}

bool VersionRange::allows(const Version& version) const {
  return std::ranges::any_of(alternatives_, [&](const std::vector<Bound>& bounds) {
    const auto names_prerelease = [](const Bound& bound) { return !bound.version.prerelease.empty(); };
    return (version.prerelease.empty() || std::ranges::any_of(bounds, names_prerelease)) &&
           std::ranges::all_of(bounds, [&](const Bound& bound) { return bound.allows(version); });
  });
}

std::optional<std::string> VersionRange::highest(std::span<const std::string> names) const {
  std::optional<Version> best;
  std::optional<std::string> best_name;
  for (const std::string& name : names) {
    std::optional<Version> version = Version::parse(name);
    if (!version || !allows(*version) || (best && *version <= *best)) continue;
    best = std::move(version);
    best_name = name;
  }
  return best_name;
}

std::optional<std::string> choose_version(const std::string& wanted, std::span<const std::string> names) {
  if (std::ranges::find(names, wanted) != names.end()) return wanted;
  const std::optional<VersionRange> range = VersionRange::parse(wanted.empty() ? "*" : wanted);
  return range ? range->highest(names) : std::nullopt;
}

}  // namespace drover::source
