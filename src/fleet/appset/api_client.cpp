#include "fleet/appset/api_client.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include <re2/re2.h>

#include "base/text.hpp"
#include "source/download.hpp"
#include "source/url.hpp"
#include "value/json.hpp"

namespace drover::fleet::appset {
namespace {

using namespace std::chrono_literals;

constexpr int max_pages = 2'000;
constexpr size_t max_page_bytes = size_t{64} << 20;
constexpr int max_tries = 4;
/// A longer wait for a rate limit is left to the next asking.
constexpr auto longest_wait = 10s;

std::string_view header_of(const net::Response& response, const std::string& name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? std::string_view() : found->second;
}

std::optional<int64_t> number_in(const net::Response& response, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::string_view text = header_of(response, name);
    int64_t number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ec == std::errc()) return number;
  }
  return std::nullopt;
}

/// How long the rate limit lasts, if that is why the server refused. GitHub says so with 403 too.
std::optional<std::chrono::seconds> rate_limit_of(const net::Response& response) {
  constexpr int64_t longest = 3600;
  if (response.status != 429 && response.status != 403) return std::nullopt;
  if (const auto wait = number_in(response, {"retry-after"})) {
    return std::chrono::seconds(std::clamp<int64_t>(*wait, 0, longest));
  }
  const auto reset = number_in(response, {"x-ratelimit-reset", "ratelimit-reset"});
  if (reset && number_in(response, {"x-ratelimit-remaining", "ratelimit-remaining"}) == 0) {
    const int64_t now = current_time().time_since_epoch().count();
    return std::chrono::seconds(std::clamp(*reset, now + 1, now + longest) - now);
  }
  if (response.status == 429 || contains(response.body, "rate limit")) return 1min;
  return std::nullopt;
}

}  // namespace

struct ApiClient::Reading {
  std::vector<Value> items;
  std::set<std::string> identities;
  int pages = 0;
  bool adds_up = true;
};

ApiClient::ApiClient(const Value& request, ServerMemory& memory)
    : base_(request["api"].string()),
      timeout_(std::chrono::seconds(request["timeout"].integer(30))),
      memory_(memory),
      http_({.authority = request["authority"].string(), .insecure = request["insecure"].boolean()}) {}

void ApiClient::fail(std::string_view path, std::string_view problem) const {
  throw Error({}, "{} {}", source::display_url(base_ + std::string(path)), problem);
}

void ApiClient::fail_not_found(std::string_view path) const {
  fail(path, "answered 404: it does not exist, or the token may not see it");
}

net::Task<net::Response> ApiClient::send_once(net::Request request, const std::string& path) {
  const auto known = request.method == "GET" ? memory_.pages.find(base_ + path) : memory_.pages.end();
  if (known != memory_.pages.end()) request.headers.emplace_back("If-None-Match", header_of(known->second, "etag"));
  net::Response response;
  try {
    response = co_await http_.send(std::move(request));
  } catch (const std::exception& error) {
    // The same failure must give the same status.
    static const RE2 duration(R"( after \d+ m\w+)");
    std::string problem = source::without_credentials(error.what());
    RE2::GlobalReplace(&problem, duration, "");
    fail(path, "cannot be reached: " + problem);
  }
  if (response.status == 304 && known != memory_.pages.end()) response = known->second;
  // Only GitHub rewards this.
  if (response.ok() && response.headers.contains("etag") && response.headers.contains("x-ratelimit-limit")) {
    seen_[base_ + path] = response;
  }
  co_return response;
}

net::Task<net::Response> ApiClient::send(std::string method, std::string path, std::string body) {
  net::Request request{.method = std::move(method),
                       .url = base_ + path,
                       .headers = {{"Accept", "application/json"}, {"User-Agent", "drover"}},
                       .body = std::move(body),
                       .timeout = timeout_,
                       .max_response_bytes = max_page_bytes};
  if (!credential_.second.empty()) request.headers.push_back(credential_);
  if (!request.body.empty()) request.headers.emplace_back("Content-Type", "application/json");
  const net::Semaphore::Permit turn = co_await turns_.acquire();
  if (!failure_.empty()) throw Error({}, "{}", failure_);
  try {
    for (int tries = 1;; ++tries) {
      net::Response response = co_await send_once(request, path);
      if (response.ok() || response.status == 404) co_return response;
      const std::string_view location = header_of(response, "location");
      if (const auto wait = rate_limit_of(response)) {
        if (*wait > longest_wait || tries == max_tries) {
          memory_.limited_until = current_time() + *wait;
          fail(path, fmt::format("is rate-limited until {}", format_time(*memory_.limited_until)));
        }
        co_await net::pause(*wait);
      } else if (response.status / 100 == 3 && !location.empty() && tries < max_tries) {
        // A renamed repository answers in this way.
        request.url = source::resolve_url(request.url.substr(0, request.url.rfind('/')), location);
        if (!request.url.starts_with(source::Url::parse(base_).origin() + "/")) {
          fail(path, "redirects to another host, which gets no token");
        }
      } else {
        const bool refused = response.status == 401 || response.status == 403;
        fail(path, fmt::format("answered {}{}", response.status, refused ? ", so the token is missing or wrong" : ""));
      }
    }
  } catch (const Error& error) {
    failure_ = error.what();
    throw;
  }
}

Value ApiClient::parse(const net::Response& response, std::string_view path) const {
  try {
    return parse_json(response.body);
  } catch (const Error&) {
    fail(path, "did not answer with JSON");
  }
}

net::Task<std::optional<Value>> ApiClient::find(std::string path) {
  const net::Response response = co_await send("GET", path);
  if (!response.ok()) co_return std::nullopt;
  co_return parse(response, path);
}

net::Task<Value> ApiClient::post(std::string path, Value body) {
  const net::Response response = co_await send("POST", path, to_json(body));
  if (!response.ok()) fail_not_found(path);
  co_return parse(response, path);
}

// Pages are counted here. The server's own links may name another host, as they do behind a proxy.
net::Task<std::optional<ApiClient::Reading>> ApiClient::read_pages(const Listing& listing) {
  Reading reading;
  for (bool more = true; more;) {
    if (++reading.pages > max_pages) fail(listing.path, fmt::format("has more than {} pages", max_pages));
    const std::string path = fmt::format("{}&page={}", listing.path, reading.pages);
    const net::Response response = co_await send("GET", path);
    if (!response.ok() && reading.pages == 1) co_return std::nullopt;
    if (!response.ok()) fail(listing.path, fmt::format("answered 404 for page {}", reading.pages));
    if (header_of(response, "x-github-sso").starts_with("partial-results")) {
      fail(listing.path, "answered in part, as the token is not authorized for single sign-on");
    }
    const auto total = number_in(response, {"x-total", "x-total-count"});
    const Value page = parse(response, listing.path);
    // Gitea writes an empty list as null.
    if (!page.is_list() && !(page.is_null() && total)) fail(listing.path, "did not answer with a list");
    for (const Value& item : page.items()) {
      if (item[listing.identity].is_null()) fail(listing.path, "gave an item without " + listing.identity);
      if (!reading.identities.insert(to_json(item[listing.identity])).second) reading.adds_up = false;
      reading.items.push_back(item);
    }
    // A tag stands for the body alone, so a full page is not kept: another may come to follow it.
    if (page.size() >= page_size) seen_.erase(base_ + path);
    const bool is_short = total && listing.total_is_exact && std::ssize(reading.items) < *total;
    more = reading.adds_up && (contains(header_of(response, "link"), "rel=\"next\"") ||
                               !header_of(response, "x-next-page").empty() || (is_short && !page.empty()));
    if (!more && is_short) reading.adds_up = false;
  }
  co_return reading;
}

// An item that goes between two pages shifts another out of sight, so several pages count only when read twice alike.
net::Task<std::optional<std::vector<Value>>> ApiClient::find_all(Listing listing) {
  std::optional<std::set<std::string>> earlier;
  for (int tries = 0; tries < max_tries; ++tries) {
    std::optional<Reading> reading = co_await read_pages(listing);
    if (!reading) co_return std::nullopt;
    if (reading->adds_up && (reading->pages == 1 || reading->identities == earlier)) co_return reading->items;
    earlier = std::move(reading->identities);
  }
  fail(listing.path, "gave pages that do not add up to one list");
}

net::Task<std::vector<Value>> ApiClient::list(Listing listing) {
  std::optional<std::vector<Value>> items = co_await find_all(listing);
  if (!items) fail_not_found(listing.path);
  co_return std::move(*items);
}

}  // namespace drover::fleet::appset
