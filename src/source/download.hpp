#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "net/http.hpp"
#include "source/credentials.hpp"

namespace drover::source {

constexpr size_t max_download_bytes = size_t{256} << 20;

/// For messages. It lacks the query too, which may be a signature that opens the download to anyone.
std::string display_url(const std::string& url);

/// A blocking GET. Throws Error, which holds no credentials, if no response comes.
net::Response http_get(const std::string& url, const Access& access,
                       std::vector<std::pair<std::string, std::string>> headers, bool follow_redirects = true);

/// The body of a successful response. Throws Error for any other.
std::string body_of(net::Response response, const std::string& url);

/// "sha256:" and the hash in hexadecimal.
std::string content_digest(std::string_view bytes);

/// Downloads of one repository, kept under their digests.
class BlobCache {
 public:
  explicit BlobCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Calls `download` unless the content is here. Throws Error, which names `what`, if that has another digest.
  void ensure(const std::string& digest, std::string_view what, const std::function<std::string()>& download) const;
  /// Answers the content's digest.
  std::string store(std::string_view content) const;
  /// Content that was damaged on disk is an error once, and is then downloaded again.
  std::string read(const std::string& digest) const;

 private:
  std::filesystem::path file_of(const std::string& digest) const;

  std::filesystem::path folder_;
};

}  // namespace drover::source
