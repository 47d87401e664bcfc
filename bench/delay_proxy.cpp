#include "delay_proxy.hpp"

#include <array>
#include <deque>
#include <memory>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

namespace drover {
namespace {

using Clock = std::chrono::steady_clock;
using Socket = std::shared_ptr<Descriptor>;

sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/// One direction of one connection.
void relay(const Socket& from, const Socket& to, Duration delay) {
  const int on = 1;
  setsockopt(to->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  std::deque<std::pair<Clock::time_point, std::string>> on_the_way;
  std::array<char, 1 << 16> buffer{};
  for (bool open = true; open || !on_the_way.empty();) {
    const auto left = on_the_way.empty() ? delay : std::max(on_the_way.front().first - Clock::now(), Clock::duration());
    const timespec timeout{left / std::chrono::seconds(1), (left % std::chrono::seconds(1)).count()};
    pollfd source{.fd = open ? from->get() : -1, .events = POLLIN};
    if (ppoll(&source, 1, on_the_way.empty() ? nullptr : &timeout, nullptr) > 0) {
      const ssize_t count = recv(from->get(), buffer.data(), buffer.size(), 0);
      open = count > 0;
      if (open) on_the_way.emplace_back(Clock::now() + delay, std::string(buffer.data(), count));
    }
    for (; !on_the_way.empty() && on_the_way.front().first <= Clock::now(); on_the_way.pop_front()) {
      const std::string& bytes = on_the_way.front().second;
      send(to->get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }
  }
  shutdown(to->get(), SHUT_WR);
}

void serve(int listener, int target_port, Duration delay) {
  for (int accepted = 0; (accepted = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const auto client = std::make_shared<Descriptor>(accepted);
    const auto server = std::make_shared<Descriptor>(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in target = loopback(target_port);
    if (connect(server->get(), reinterpret_cast<const sockaddr*>(&target), sizeof(target)) != 0) continue;
    std::thread(relay, client, server, delay).detach();
    std::thread(relay, server, client, delay).detach();
  }
}

}  // namespace

DelayProxy::DelayProxy(int target_port, Duration round_trip)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof(address);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (listener_.get() < 0 || bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    throw_errno("cannot listen on loopback");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::jthread(serve, listener_.get(), target_port, round_trip / 2);
}

DelayProxy::~DelayProxy() {
  shutdown(listener_.get(), SHUT_RDWR);
}

}  // namespace drover
