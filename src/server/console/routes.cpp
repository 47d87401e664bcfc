#include "server/console/routes.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/gzip.hpp"
#include "base/text.hpp"
#include "server/console/assets.hpp"

namespace drover::server {
namespace {

/// Nothing inline, nothing from outside, and no way from text to markup.
constexpr std::string_view content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// The names in it hold a hash of the content.
constexpr std::string_view hashed_folder = "assets/";
constexpr std::string_view page = "index.html";
constexpr size_t largest_file = size_t{64} << 20;

std::string content_type_of(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> types{{
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".txt", "text/plain; charset=utf-8"},
      {".svg", "image/svg+xml"},
      {".woff2", "font/woff2"},
  }};
  const auto found = std::ranges::find_if(types, [&](const auto& type) { return name.ends_with(type.first); });
  return std::string(found == types.end() ? "application/octet-stream" : found->second);
}

class Files {
 public:
  net::Task<Message> serve(Call& call) {
    const std::string path = call.input["path"].string();
    const Asset* asset = find(path);
    // The router in the page knows its own addresses.
    if (asset == nullptr && !path.starts_with(hashed_folder)) asset = find(page);
    if (asset == nullptr) throw Failure(Code::NotFound, "there is nothing at /{}", path);

    const bool is_compressed = asset->name.ends_with(".gz");
    const std::string_view name = asset->name.substr(0, asset->name.size() - (is_compressed ? 3 : 0));
    const bool expands = is_compressed && !contains(call.request.header("accept-encoding"), "gzip");
    call.headers.emplace_back("Cache-Control",
                              name.starts_with(hashed_folder) ? "public, max-age=31536000, immutable" : "no-cache");
    call.headers.emplace_back("Content-Security-Policy", content_policy);
    call.headers.emplace_back("Referrer-Policy", "same-origin");
    call.headers.emplace_back("Vary", "Accept-Encoding");
    if (is_compressed && !expands) call.headers.emplace_back("Content-Encoding", "gzip");

    Bytes& body = bodies_[{asset, expands}];
    if (!body) {
      body = std::make_shared<const std::string>(expands ? gunzip(asset->bytes, largest_file).value()
                                                         : std::string(asset->bytes));
    }
    co_return Message::document(content_type_of(name), body);
  }

 private:
  static const Asset* find(std::string_view name) {
    const std::string compressed = std::string(name) + ".gz";
    const std::span<const Asset> assets = console_assets();
    const auto found = std::ranges::find_if(
        assets, [&](const Asset& asset) { return asset.name == name || asset.name == compressed; });
    return found == assets.end() ? nullptr : &*found;
  }

  std::map<std::pair<const Asset*, bool>, Bytes> bodies_;
};

}  // namespace

Routes console_routes() {
  return {{.http = "GET /{path...}",
           .summary = "The console",
           .takes = "drover.ConsoleQuery",
           .guard = Guard::anyone(),
           .handle = [files = std::make_shared<Files>()](Call& call) { return files->serve(call); }}};
}

}  // namespace drover::server
