#pragma once

#include <memory>
#include <optional>

#include "server/router.hpp"

namespace drover::server {

/// How one exchange is spelt: as REST, with its streams in lines or as server-sent events, or as gRPC-Web.
class Encoding {
 public:
  static std::unique_ptr<Encoding> of(const HttpRequest& request);
  virtual ~Encoding() = default;

  // These two throw a Failure.
  virtual const Route& find_route(const Router& router) = 0;
  virtual Value read_input() const = 0;

  struct Answer {
    int status = 200;
    Headers headers;
    Bytes body;
  };
  virtual Answer answer(const Message& message) const = 0;
  virtual Answer refusal(const Failure& failure) const = 0;

  virtual Headers stream_headers() const = 0;
  /// In pieces, so that the message's own bytes are shared with other streams.
  virtual std::vector<Bytes> stream_item(const Message& message) const = 0;
  /// What keeps proxies from closing a quiet stream. It may be empty.
  virtual Bytes heartbeat() const = 0;
  virtual Bytes stream_end(const std::optional<Failure>& failure) const = 0;
};

}  // namespace drover::server
