#include "base/gzip.hpp"

#include <algorithm>
#include <memory>

#define ZLIB_CONST
#include <zlib.h>

namespace drover {
namespace {

constexpr int gzip_window = MAX_WBITS + 16;

z_stream stream_of(std::string_view bytes) {
  return {.next_in = reinterpret_cast<const Bytef*>(bytes.data()), .avail_in = static_cast<uInt>(bytes.size())};
}

}  // namespace

std::string gzip(std::string_view bytes) {
  z_stream stream = stream_of(bytes);
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> closer(&stream, deflateEnd);
  std::string output(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = output.size();
  deflate(&stream, Z_FINISH);
  output.resize(stream.total_out);
  return output;
}

std::optional<std::string> gunzip(std::string_view bytes, size_t max_bytes) {
  z_stream stream = stream_of(bytes);
  if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  std::string output;
  size_t filled = 0;
  while (filled <= max_bytes) {
    if (filled == output.size()) output.resize(std::min(std::max(filled * 2, bytes.size() * 6), max_bytes + 1));
    stream.next_out = reinterpret_cast<Bytef*>(&output[filled]);
    stream.avail_out = output.size() - filled;
    const int status = inflate(&stream, Z_NO_FLUSH);
    filled = output.size() - stream.avail_out;
    if (status == Z_OK) continue;
    if (status != Z_STREAM_END) return std::nullopt;
    // A gzip file may hold several streams in a row.
    if (stream.avail_in == 0 || *stream.next_in != 0x1F) break;
    inflateReset(&stream);
  }
  output.resize(filled);
  output.shrink_to_fit();
  return output;
}

}  // namespace drover
