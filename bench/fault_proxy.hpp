#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "kube/connection.hpp"
#include "net/loop.hpp"

namespace drover {

/// Stands on loopback before a real API server, and misbehaves on demand. It has a thread of its own.
class FaultProxy {
 public:
  enum class Fault : uint8_t {
    None,
    Throttling,    ///< half of the requests get 429
    ServerErrors,  ///< a third get 500
    LostAnswers,   ///< half of the writes take effect, and then get 504 or are broken off
    BlackHole,     ///< nothing gets through. What has waited is broken off afterwards
    Down,          ///< every request is broken off
  };

  FaultProxy(kube::Connection server, unsigned seed);
  FaultProxy(const FaultProxy&) = delete;
  FaultProxy& operator=(const FaultProxy&) = delete;
  ~FaultProxy();

  /// How to reach the server through it, with the token that it now accepts.
  kube::Connection connection() const;
  /// Writes a kubeconfig for that, and beside it the file that holds the token.
  void write_kubeconfig(const std::filesystem::path& file) const;

  void set(Fault fault);
  /// Answers 500 to each write that holds this text. "" ends that.
  void refuse_writes_of(const std::string& text);
  /// Ends each watch with 410, as a server does that has forgotten its version.
  void expire_watches();
  /// Refuses the token from now on, and accepts a new one.
  void expire_token();
  /// How many requests have met a fault.
  size_t strikes() const;

 private:
  class Relay;

  /// Runs it on the proxy's thread, and waits.
  void ask(const std::function<void(Relay&)>& action) const;

  Relay* relay_ = nullptr;
  std::function<void(net::Callback)> post_;
  std::jthread thread_;
};

}  // namespace drover
