#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace drover::gotemplate {

/// Bytes that look random to anyone without the key, and are the same for the same key.
class RandomStream {
 public:
  explicit RandomStream(std::string key) : key_(std::move(key)) {}

  std::string bytes(size_t count);
  /// Evenly from 0 up to `limit`, which must be above 0.
  uint64_t below(uint64_t limit);

 private:
  std::string key_;
  std::string unused_;
  uint64_t blocks_ = 0;
};

}  // namespace drover::gotemplate
