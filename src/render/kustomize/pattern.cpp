#include "render/kustomize/pattern.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "value/diagnostic.hpp"

namespace drover::render::kustomize {
namespace {

bool fits(char text, char pattern) {
  return pattern == '.' || pattern == text;
}

}  // namespace

Pattern::Pattern(std::string_view text, Position position) : text_(text) {
  if (text.find_first_of(R"(\+*?()|[]{}^$)") == std::string_view::npos) return;
  expression_ = std::make_shared<const RE2>(text_, RE2::Quiet);
  if (!expression_->ok()) throw Error(position, "invalid regular expression: {}", expression_->error());
}

bool Pattern::matches(std::string_view text) const {
  return is_plain() ? empty() || std::ranges::equal(text, text_, fits) : RE2::FullMatch(text, *expression_);
}

bool Pattern::occurs_in(std::string_view text) const {
  return is_plain() ? empty() || !std::ranges::search(text, text_, fits).empty()
                    : RE2::PartialMatch(text, *expression_);
}

std::vector<size_t> TextIndex::equal_to(std::string_view text) const {
  const auto found = numbers_.find(text);
  return found == numbers_.end() ? std::vector<size_t>() : sorted_set(found->second);
}

std::vector<size_t> TextIndex::starting_with(std::string_view stem) const {
  std::vector<size_t> found;
  collect("", stem, found);
  return sorted_set(std::move(found));
}

void TextIndex::collect(std::string prefix, std::string_view rest, std::vector<size_t>& found) const {
  constexpr size_t longest_prefix = 512;  // bounds the recursion; a shorter stem only finds more
  const size_t dot = rest.find('.');
  prefix += rest.substr(0, dot);
  auto entry = numbers_.lower_bound(prefix);
  while (entry != numbers_.end() && entry->first.starts_with(prefix)) {
    if (dot == std::string_view::npos || prefix.size() > longest_prefix || entry->first == prefix) {
      found.insert(found.end(), entry->second.begin(), entry->second.end());
      ++entry;
      continue;
    }
    std::string branch = entry->first.substr(0, prefix.size() + 1);
    collect(branch, rest.substr(dot + 1), found);
    if (++branch.back() == 0) break;
    entry = numbers_.lower_bound(branch);
  }
}

std::vector<size_t> sorted_set(std::vector<size_t> numbers) {
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

}  // namespace drover::render::kustomize
