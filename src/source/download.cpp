#include "source/download.hpp"

#include <re2/re2.h>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "net/loop.hpp"
#include "source/disk_cache.hpp"
#include "source/url.hpp"

namespace drover::source {

std::string display_url(const std::string& url) {
  return without_credentials(url.substr(0, url.find('?')));
}

net::Response http_get(const std::string& url, const Access& access,
                       std::vector<std::pair<std::string, std::string>> headers, bool follow_redirects) {
  if (!Url::parse(url).is_http()) throw Error({}, "{} is not an HTTP or HTTPS address", display_url(url));
  if (!access.authorization().empty()) headers.emplace_back("Authorization", access.authorization());
  net::HttpClient client(access.transport);
  try {
    return net::run(client.send({.url = without_credentials(url),
                                 .headers = std::move(headers),
                                 .timeout = std::chrono::minutes(5),
                                 .max_response_bytes = max_download_bytes,
                                 .follow_redirects = follow_redirects}));
  } catch (const std::exception& exception) {
    static const RE2 duration(R"( after \d+ m\w+)");
    std::string problem = access.redact(exception.what());
    RE2::GlobalReplace(&problem, duration, "");
    throw Error({}, "cannot fetch {}: {}", display_url(url), problem);
  }
}

std::string body_of(net::Response response, const std::string& url) {
  if (response.ok()) return std::move(response.body);
  const bool refused = response.status == 401 || response.status == 403;
  throw Error({}, "cannot fetch {}: the server answered {}{}", display_url(url), response.status,
              refused ? ", so credentials are missing or wrong" : "");
}

std::string content_digest(std::string_view bytes) {
  return "sha256:" + to_hex(sha256(bytes));
}

std::filesystem::path BlobCache::file_of(const std::string& digest) const {
  static const RE2 well_formed("sha256:[0-9a-f]{64}");
  if (!RE2::FullMatch(digest, well_formed)) throw Error({}, "\"{}\" is not a SHA-256 digest", digest);
  return folder_ / digest.substr(7);
}

void BlobCache::ensure(const std::string& digest, std::string_view what,
                       const std::function<std::string()>& download) const {
  if (std::filesystem::exists(file_of(digest))) return mark_as_used(file_of(digest));
  const std::string content = download();
  const std::string found = content_digest(content);
  if (found != digest) throw Error({}, "{} has the digest {}, where {} was promised", what, found, digest);
  write_file(file_of(digest), content);
}

std::string BlobCache::store(std::string_view content) const {
  std::string digest = content_digest(content);
  std::filesystem::exists(file_of(digest)) ? mark_as_used(file_of(digest)) : write_file(file_of(digest), content);
  return digest;
}

std::string BlobCache::read(const std::string& digest) const {
  std::string content = read_file(file_of(digest));
  if (content_digest(content) == digest) return content;
  std::filesystem::remove(file_of(digest));
  throw Error({}, "{} was damaged, and will be fetched again", file_of(digest).string());
}

}  // namespace drover::source
