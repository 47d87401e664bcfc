#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/guarded.hpp"
#include "net/coordination.hpp"
#include "server/exchange.hpp"

namespace drover::server {

/// Carries one answer from the loop to the thread that has the socket.
class Outbox : public Responder, public std::enable_shared_from_this<Outbox> {
 public:
  struct Contents {
    int status = 0;  ///< 0 until the head is there, and after it was taken
    Headers headers;
    bool is_stream = false;
    std::vector<Bytes> pieces;
    size_t size = 0;
    bool is_finished = false;

    bool empty() const { return status == 0 && pieces.empty() && !is_finished; }
  };

  /// `wake` tells the socket's thread that there is something to take, and `to_loop` is the loop's mailbox.
  Outbox(std::function<void()> wake, std::function<void(net::Callback)> to_loop)
      : wake_(std::move(wake)), to_loop_(std::move(to_loop)) {}

  // For the loop.
  void answer(int status, Headers headers, Bytes body) override;
  void open(Headers headers) override;
  /// Throws once the client has left.
  net::Task<> send(Bytes piece) override;
  void finish();

  // For the socket's thread.
  Contents take();
  void abandon();

 private:
  template <class Change>
  void put(Change change);
  void tell_of_room();

  std::function<void()> wake_;
  std::function<void(net::Callback)> to_loop_;
  Guarded<Contents> contents_;
  std::atomic<bool> is_abandoned_ = false;
  bool is_answered_ = false;
  net::Signal room_;
};

}  // namespace drover::server
