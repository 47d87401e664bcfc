#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fleet/appset/servers.hpp"
#include "net/coordination.hpp"

namespace drover::fleet::appset {

/// One server's JSON API. No request leaves its origin, whatever the server answers. Its calls throw Error.
class ApiClient {
 public:
  static constexpr size_t page_size = 100;

  struct Listing {
    std::string path;             ///< with a query that asks for `page_size`
    std::string identity = "id";  ///< the field that tells items apart
    bool total_is_exact = true;   ///< false where the total counts items that the token may not see
  };

  /// `request` gives `api`, and perhaps `authority`, `insecure` and `timeout`. Paths are added to `api`.
  ApiClient(const Value& request, ServerMemory& memory);

  void authorize(std::string header, std::string value) { credential_ = {std::move(header), std::move(value)}; }

  /// Empty if the server answers 404.
  net::Task<std::optional<Value>> find(std::string path);
  net::Task<Value> post(std::string path, Value body);
  /// Every page, as they were at one time. Empty if the first is answered with 404.
  net::Task<std::optional<std::vector<Value>>> find_all(Listing listing);
  net::Task<std::vector<Value>> list(Listing listing);

  /// Forgets the pages that were not asked for this time.
  void finish() { memory_.pages = std::move(seen_); }
  [[noreturn]] void fail(std::string_view path, std::string_view problem) const;
  [[noreturn]] void fail_not_found(std::string_view path) const;

 private:
  struct Reading;

  net::Task<std::optional<Reading>> read_pages(const Listing& listing);
  /// A success or a 404.
  net::Task<net::Response> send(std::string method, std::string path, std::string body = {});
  net::Task<net::Response> send_once(net::Request request, const std::string& path);
  Value parse(const net::Response& response, std::string_view path) const;

  std::string base_;
  Duration timeout_;
  std::pair<std::string, std::string> credential_;
  ServerMemory& memory_;
  std::map<std::string, net::Response> seen_;
  net::HttpClient http_;
  /// Hosts take many requests at once for abuse.
  net::Semaphore turns_{4};
  std::string failure_;  ///< once there is one, nothing more is sent
};

}  // namespace drover::fleet::appset
