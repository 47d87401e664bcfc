#include "gotemplate/random.hpp"

#include <bit>

#include "base/digest.hpp"

namespace drover::gotemplate {

std::string RandomStream::bytes(size_t count) {
  while (unused_.size() < count) unused_ += sha256(key_ + std::to_string(blocks_++));
  std::string taken = unused_.substr(0, count);
  unused_.erase(0, count);
  return taken;
}

uint64_t RandomStream::below(uint64_t limit) {
  const auto bits = static_cast<size_t>(std::bit_width(limit - 1));
  while (true) {
    uint64_t number = 0;
    for (const unsigned char byte : bytes((bits + 7) / 8)) number = number << 8 | byte;
    number >>= (8 - bits % 8) % 8;
    if (number < limit) return number;
  }
}

}  // namespace drover::gotemplate
