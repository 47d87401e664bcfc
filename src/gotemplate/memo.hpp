#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

namespace drover::gotemplate {

/// Remembers what was compiled from a text. Forgets everything once the texts pass a size. For use on one thread.
template <class Compiled>
class Memo {
 public:
  explicit Memo(size_t most_bytes) : most_bytes_(most_bytes) {}

  /// `compile` answers a `std::shared_ptr<const Compiled>`.
  template <class Compile>
  std::shared_ptr<const Compiled> get(std::string_view text, Compile compile) {
    if (const auto found = known_.find(text); found != known_.end()) return found->second;
    if (text.size() > most_bytes_) return compile();
    constexpr size_t overhead = 256;
    bytes_ += text.size() + overhead;
    if (bytes_ > most_bytes_) {
      known_.clear();
      bytes_ = text.size() + overhead;
    }
    return known_.emplace(text, compile()).first->second;
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, std::shared_ptr<const Compiled>, Hash, std::equal_to<>> known_;
  size_t most_bytes_;
  size_t bytes_ = 0;
};

}  // namespace drover::gotemplate
