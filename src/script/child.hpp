#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include <sys/types.h>

#include "base/files.hpp"

// Users' programs run in child processes, because their libraries have no limits of their own and abort on some input.
namespace drover::script {

/// What it is, and two arguments.
using Message = std::array<std::string, 3>;

/// One end of the connection between a child and its parent.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}

  /// A failure shows at the next `receive`.
  void send(const Message& message) const;
  /// Empty once the other end has gone.
  std::optional<Message> receive() const;

 private:
  int socket_;
};

/// A copy of this process that has no environment and no descriptor but its channel. It is killed with this object.
class Child {
 public:
  /// `work` may take `memory` more bytes. Other threads' locks stay locked in a child, so it must need none.
  Child(size_t memory, const std::function<void(Channel)>& work);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  Channel channel() const { return Channel(socket_.get()); }
  /// For when the channel has closed: whether it was one of the child's timers that ended it.
  bool ran_out_of_time();

 private:
  int reap();

  Descriptor socket_;
  pid_t id_ = 0;
};

}  // namespace drover::script
