#include "server/http2_refusal.hpp"

#include <cstdint>
#include <utility>

namespace drover::server {

std::string Http2Refusal::reply_to(std::string_view bytes) {
  using namespace std::string_literals;
  constexpr size_t head_size = 9;
  constexpr char headers_frame = 1;
  std::string reply = std::exchange(has_greeted_, true) ? "" : "\0\0\0\4\0\0\0\0\0"s;  // SETTINGS
  for (const char byte : bytes) {
    if (to_skip_ > 0) {
      --to_skip_;
      continue;
    }
    head_ += byte;
    if (head_.size() < head_size) continue;
    const std::string head = std::exchange(head_, {});
    to_skip_ = uint8_t(head[0]) << 16 | uint8_t(head[1]) << 8 | uint8_t(head[2]);
    // RST_STREAM, with HTTP_1_1_REQUIRED.
    if (head[3] == headers_frame) reply += "\0\0\4\3\0"s + head.substr(5) + "\0\0\0\x0D"s;
  }
  return reply;
}

}  // namespace drover::server
