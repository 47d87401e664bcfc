#pragma once

#include <functional>
#include <memory>
#include <string>

#include "net/certificate.hpp"

namespace drover::simulator {

struct Request {
  std::string method;
  std::string target;
  std::string content_type;
  std::string body;
  std::string accept;
  std::string authorization;
};

/// One answer, given at once or piece by piece. It goes when its client does.
class Stream {
 public:
  virtual ~Stream() = default;
  virtual void begin(int status) = 0;
  virtual void send(std::string_view bytes, bool is_last) = 0;
  /// Breaks it off, as a lost connection would.
  virtual void reset() = 0;

  std::shared_ptr<void> keeps;  ///< until the stream goes
};

/// HTTP/2 over TLS on loopback, as an API server speaks it, so that a client's connections cost what real ones do.
/// It runs on this thread's loop.
class Http2Server {
 public:
  using Handler = std::function<void(const Request&, const std::shared_ptr<Stream>&)>;

  Http2Server(const net::KeyPair& certificate, Handler handler);
  ~Http2Server();

  int port() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace drover::simulator
