#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "net/certificate.hpp"
#include "server/exchange.hpp"

namespace drover::server {

struct Limits {
  size_t header_bytes = 64 << 10;
  size_t body_bytes = 8 << 20;
  /// Of all the large requests that are being read or answered. A small one is never refused for it.
  size_t bytes_in_flight = 256 << 20;
  /// At this many, the connection that has waited longest for a request is closed.
  size_t connections = 4096;
  Duration header_time = std::chrono::seconds(10);  ///< also for the TLS handshake
  Duration body_time = std::chrono::seconds(30);
  Duration idle_time = std::chrono::seconds(90);
  Duration write_time = std::chrono::seconds(30);  ///< for each part of an answer
};

/// An HTTP/1.1 server. Sockets, TLS and parsing have a thread of their own, so a slow client or a large answer
/// costs the loop nothing. The handler runs on the loop that made this.
class Listener {
 public:
  using Handler = std::function<net::Task<>(HttpRequest, Responder&)>;

  /// `address` is "HOST:PORT". Without a certificate it speaks plain HTTP. Throws Error if it cannot listen.
  Listener(const std::string& address, const std::optional<net::KeyPair>& certificate, Handler handler,
           Limits limits = {});
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// Such as "https://127.0.0.1:8080", with the port that the system chose for 0.
  const std::string& url() const;
  /// For the connections from now on. Throws Error if the two do not belong together.
  void set_certificate(const net::KeyPair& certificate);

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace drover::server
