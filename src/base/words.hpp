#pragma once

#include <string_view>

namespace drover {

/// `words` have spaces between them.
inline bool has_word(std::string_view words, std::string_view word) {
  for (size_t at = 0; !word.empty() && (at = words.find(word, at)) != std::string_view::npos; ++at) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

}  // namespace drover
