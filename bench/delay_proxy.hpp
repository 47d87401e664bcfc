#pragma once

#include <string>
#include <thread>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace drover {

/// Passes TCP on to a port of the loopback address, and adds to each round trip. It does not limit the rate.
class DelayProxy {
 public:
  DelayProxy(int target_port, Duration round_trip);
  DelayProxy(const DelayProxy&) = delete;
  DelayProxy& operator=(const DelayProxy&) = delete;
  ~DelayProxy();

  int port() const { return port_; }

 private:
  Descriptor listener_;
  int port_ = 0;
  std::jthread acceptor_;
};

}  // namespace drover
