#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "kube/authenticator.hpp"
#include "kube/connection.hpp"
#include "kube/resource.hpp"
#include "net/coordination.hpp"
#include "net/http.hpp"

namespace drover::kube {

/// The server refused a request.
class ApiError : public std::runtime_error {
 public:
  ApiError(int http_code, Value api_status);

  bool not_found() const { return code == 404; }
  bool conflict() const { return code == 409; }

  int code;
  Value status;
};

/// The cluster did not answer, or does not accept the credentials. The message names it.
class Unreachable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A write was not sent, as this process may not write there now.
class Fenced : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ListOptions {
  std::string ns;  ///< empty for all
  std::string labels;
  bool metadata_only = false;
  int page_size = 500;
};

enum class Patch : uint8_t { Merge, Json, Strategic };

/// The field manager under which drover applies what Git declares.
constexpr std::string_view field_manager = "drover";

/// The Accept header for a list of objects' metadata.
constexpr std::string_view metadata_only =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// One cluster's API. It has no rate cap: it follows the server's own Retry-After.
class Client {
 public:
  explicit Client(Connection connection);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  const Connection& connection() const { return connection_; }

  /// If set, it is asked just before each try of a write that is no dry run. It answers how long that may take, or
  /// throws Fenced.
  std::function<Duration(const net::Request&)> fence;

  /// The namespaces to ask one by one, where the connection may not ask for this collection in all at once.
  std::span<const std::string> separate_namespaces(const Resource& resource, const ListOptions& options) const;

  net::Task<Value> get(std::string path, std::string accept = "application/json");
  /// Gives the answer piece by piece, for a day at most.
  net::Task<> stream(std::string path, std::function<void(std::string_view)> visit);
  /// Null if it does not exist.
  net::Task<Value> find(std::string path);
  /// Server-side apply, taking over conflicting fields. Unknown fields are refused.
  net::Task<Value> apply(std::string path, Value object, bool dry_run = false);
  net::Task<Value> create(std::string collection, Value object);
  net::Task<Value> replace(std::string path, Value object);
  net::Task<Value> patch(std::string path, Patch kind, Value changes, bool dry_run = false);
  /// Deletes only the object with this uid. False if that one is already gone.
  net::Task<bool> remove(std::string path, std::string uid, Value options = {});

  /// Visits every object, page by page, and answers the list's resourceVersion if it was one list.
  net::Task<std::string> list(Resource resource, ListOptions options, std::function<void(Value)> visit);
  net::Task<std::vector<Value>> list(Resource resource, ListOptions options = {});
  /// Gives each event after `version`, until the server ends the watch, which it does within `lasts`.
  net::Task<> watch(Resource resource, ListOptions options, std::string version,
                    std::function<void(const Value&)> visit, std::chrono::seconds lasts = std::chrono::minutes(6));

 private:
  net::Task<Value> write(std::string method, std::string path, std::string content_type, Value body);
  net::Task<Value> call(net::Request request);
  net::Task<net::Response> send(net::Request request, const Credentials& credentials);

  Connection connection_;
  Authenticator authenticator_{connection_};
  net::HttpClient http_;
  /// kube-apiserver allows 100 streams on a connection. The rest are left for watches.
  net::Semaphore streams_{80};
  size_t outages_ = 0;
  std::string last_outage_;
};

}  // namespace drover::kube
