#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "value/position.hpp"

namespace re2 {
class RE2;
}

namespace drover::render::kustomize {

/// A regular expression. Most are plain names, in which only a dot is special, and those are never compiled.
class Pattern {
 public:
  /// Throws Error at `position` if it is malformed.
  Pattern(std::string_view text, Position position);

  bool empty() const { return text_.empty(); }
  bool is_plain() const { return expression_ == nullptr; }
  /// What every whole match starts with, where a dot stands for any character.
  std::string_view stem() const { return is_plain() ? std::string_view(text_) : std::string_view(); }

  /// An empty pattern matches everything.
  bool matches(std::string_view text) const;
  bool occurs_in(std::string_view text) const;

 private:
  std::string text_;
  std::shared_ptr<const re2::RE2> expression_;
};

/// Finds numbered things by their text. Each answer is sorted, without repeats.
class TextIndex {
 public:
  void add(std::string text, size_t number) { numbers_[std::move(text)].push_back(number); }
  size_t distinct_texts() const { return numbers_.size(); }

  std::vector<size_t> equal_to(std::string_view text) const;
  /// A dot in the stem stands for any character.
  std::vector<size_t> starting_with(std::string_view stem) const;

 private:
  void collect(std::string prefix, std::string_view rest, std::vector<size_t>& found) const;

  std::map<std::string, std::vector<size_t>, std::less<>> numbers_;
};

std::vector<size_t> sorted_set(std::vector<size_t> numbers);

}  // namespace drover::render::kustomize
