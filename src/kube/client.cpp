#include "kube/client.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::kube {
namespace {

using namespace std::chrono_literals;

/// Others may see who wrote, and these writes are not what Git declares.
constexpr std::string_view own_writes = "?fieldManager=drover-controller";

std::string message_of(int code, const Value& status) {
  return status["message"].is_string() ? status["message"].string() : fmt::format("the server answered HTTP {}", code);
}

/// Null for what is not JSON, as proxies and load balancers send.
Value json_in(const net::Response& response) {
  return attempt({}, [&](Diagnostics&) { return parse_json(response.body); }).value.value_or(Value());
}

std::optional<Duration> retry_after(const net::Response& response) {
  const auto header = response.headers.find("retry-after");
  const bool asked = response.status == 429 || (response.status >= 500 && header != response.headers.end());
  if (!asked) return std::nullopt;
  int seconds = 1;
  if (header != response.headers.end()) {
    std::from_chars(header->second.data(), header->second.data() + header->second.size(), seconds);
  }
  return std::chrono::seconds(std::clamp(seconds, 0, 60));
}

std::string list_url(const Resource& resource, const ListOptions& options) {
  return fmt::format("{}?labelSelector={}", resource.path(options.ns), net::url_escape(options.labels));
}

}  // namespace

ApiError::ApiError(int http_code, Value api_status)
    : std::runtime_error(message_of(http_code, api_status)), code(http_code), status(std::move(api_status)) {}

Client::Client(Connection connection) : connection_(std::move(connection)), http_(connection_.transport) {}

net::Task<net::Response> Client::send(net::Request request, const Credentials& credentials) {
  const std::string_view server = trim(connection_.server, "/");
  request.url = fmt::format("{}{}{}", contains(server, "://") ? "" : "https://", server, request.url);
  // As kubectl does, send no credentials in the clear.
  if (!credentials.authorization.empty() && request.url.starts_with("https://")) {
    request.headers.emplace_back("Authorization", credentials.authorization);
  }
  request.headers.insert(request.headers.end(), connection_.impersonation.begin(), connection_.impersonation.end());
  if (!credentials.certificate.empty()) http_.set_client_certificate(credentials.certificate, credentials.key);
  return http_.send(std::move(request));
}

net::Task<Value> Client::call(net::Request request) {
  constexpr int most_tries = 10;
  const bool streams = request.on_data != nullptr;
  const bool is_write = request.method != "GET" && !request.url.ends_with("&dryRun=All");
  const size_t outages_before = outages_;
  net::Semaphore::Permit stream;
  if (!streams) stream = co_await streams_.acquire();
  // Those who queued behind a request that found the cluster gone need not each wait to learn the same.
  if (outages_ != outages_before) throw Unreachable(last_outage_);
  const auto unreachable = [this](std::string_view cause) {
    ++outages_;
    last_outage_ = fmt::format("cluster {} is unreachable at {}: {}", connection_.name, connection_.server, cause);
    return Unreachable(last_outage_);
  };

  for (int tries = 1;; ++tries) {
    std::shared_ptr<const Credentials> credentials;
    net::Response response;
    try {
      credentials = co_await authenticator_.current();
    } catch (const std::exception& error) {
      throw unreachable(error.what());
    }
    if (fence && is_write) request.timeout = std::min(request.timeout, fence(request));
    try {
      response = co_await send(request, *credentials);
    } catch (const net::NetworkError& error) {
      // A kept connection may have died unnoticed. Only a create is not safe to repeat.
      if (error.cut_off && tries <= 2 && !streams && request.method != "POST") continue;
      if (streams && error.cut_off)
        throw Unreachable(fmt::format("cluster {} broke off a watch: {}", connection_.name, error.what()));
      throw unreachable(error.what());
    }
    if (response.ok()) {
      Value answer = json_in(response);
      // A login page or a cut-off answer must not pass for an empty list.
      if (answer.is_map() || streams || response.body == "ok") co_return answer;
      throw unreachable("its answer is not that of a Kubernetes API server");
    }
    if (response.status == 401) {
      if (tries == 1 && authenticator_.reject(credentials)) continue;
      throw unreachable("it does not accept the credentials");
    }
    const std::optional<Duration> delay = retry_after(response);
    if (!delay || tries == most_tries) throw ApiError(response.status, json_in(response));
    co_await net::pause(*delay);
  }
}

net::Task<Value> Client::get(std::string path, std::string accept) {
  return call({.url = std::move(path), .headers = {{"Accept", std::move(accept)}}});
}

net::Task<> Client::stream(std::string path, std::function<void(std::string_view)> visit) {
  co_await call({.url = std::move(path), .timeout = 24h, .on_data = std::move(visit)});
}

net::Task<Value> Client::find(std::string path) {
  try {
    co_return co_await get(std::move(path));
  } catch (const ApiError& error) {
    if (!error.not_found()) throw;
  }
  co_return Value();
}

net::Task<Value> Client::write(std::string method, std::string path, std::string content_type, Value body) {
  return call({.method = std::move(method),
               .url = std::move(path),
               .headers = {{"Accept", "application/json"}, {"Content-Type", std::move(content_type)}},
               .body = to_json(std::exchange(body, {}))});
}

net::Task<Value> Client::apply(std::string path, Value object, bool dry_run) {
  path +=
      fmt::format("?fieldManager={}&force=true&fieldValidation=Strict{}", field_manager, dry_run ? "&dryRun=All" : "");
  return write("PATCH", std::move(path), "application/apply-patch+yaml", std::move(object));
}

net::Task<Value> Client::create(std::string collection, Value object) {
  return write("POST", std::move(collection.append(own_writes)), "application/json", std::move(object));
}

net::Task<Value> Client::replace(std::string path, Value object) {
  return write("PUT", std::move(path.append(own_writes)), "application/json", std::move(object));
}

net::Task<Value> Client::patch(std::string path, Patch kind, Value changes, bool dry_run) {
  path.append(own_writes).append(dry_run ? "&dryRun=All" : "");
  constexpr std::array types{"application/merge-patch+json", "application/json-patch+json",
                             "application/strategic-merge-patch+json"};
  return write("PATCH", std::move(path), types.at(static_cast<size_t>(kind)), std::move(changes));
}

net::Task<bool> Client::remove(std::string path, std::string uid, Value options) {
  options.edit("preconditions").set("uid", uid);
  try {
    co_await write("DELETE", std::move(path), "application/json", std::move(options));
  } catch (const ApiError& error) {
    if (!error.not_found() && !error.conflict()) throw;
    co_return false;
  }
  co_return true;
}

std::span<const std::string> Client::separate_namespaces(const Resource& resource, const ListOptions& options) const {
  if (resource.namespaced && options.ns.empty()) return connection_.namespaces;
  return {};
}

net::Task<std::string> Client::list(Resource resource, ListOptions options, std::function<void(Value)> visit) {
  if (const auto separate = separate_namespaces(resource, options); !separate.empty()) {
    for (const std::string& ns : separate) {
      options.ns = ns;
      co_await list(resource, options, visit);
    }
    co_return "";
  }
  const std::string url = fmt::format("{}&limit={}", list_url(resource, options), options.page_size);
  const std::string accept(options.metadata_only ? metadata_only : "application/json");
  const Value api_version = resource.api_version();
  for (std::string next;;) {
    Value page = co_await get(next.empty() ? url : url + "&continue=" + net::url_escape(next), accept);
    for (Value& item : page.edit("items").edit_items()) {
      // The items of built-in kinds do not say what they are.
      item.set("apiVersion", api_version);
      item.set("kind", resource.type.kind);
      visit(std::move(item));
    }
    next = page["metadata"]["continue"].text();
    if (next.empty()) co_return page["metadata"]["resourceVersion"].string();
  }
}

net::Task<std::vector<Value>> Client::list(Resource resource, ListOptions options) {
  std::vector<Value> objects;
  co_await list(std::move(resource), std::move(options), [&](Value object) { objects.push_back(std::move(object)); });
  co_return objects;
}

net::Task<> Client::watch(Resource resource, ListOptions options, std::string version,
                          std::function<void(const Value&)> visit, std::chrono::seconds lasts) {
  std::string pending;
  co_await call({
      .url = fmt::format("{}&watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                         list_url(resource, options), lasts.count(), net::url_escape(version)),
      .headers = {{"Accept", "application/json"}},
      .timeout = lasts + 30s,
      .on_data =
          [&](std::string_view data) {
            for (size_t end = 0; (end = data.find('\n')) != std::string_view::npos; data.remove_prefix(end + 1)) {
              const Value event = parse_json(std::exchange(pending, {}).append(data.substr(0, end)));
              const Value& object = event["object"];
              if (event["type"] == "ERROR") throw ApiError(static_cast<int>(object["code"].integer()), object);
              visit(event);
            }
            pending += data;
          },
  });
}

}  // namespace drover::kube
