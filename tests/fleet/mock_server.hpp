#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/guarded.hpp"
#include "base/text.hpp"
#include "net/http.hpp"

namespace drover::test {

/// An HTTP server on loopback that answers as the test says, one request at a time.
class MockServer {
 public:
  struct Request {
    std::string method;
    std::string path;
    std::map<std::string, std::string> query;    ///< not decoded
    std::map<std::string, std::string> headers;  ///< names in lower case
    std::string body;
  };
  using Handler = std::function<net::Response(Request& request)>;

  MockServer() : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (listener_.get() < 0 || bind(listener_.get(), generic, size) != 0 ||
        getsockname(listener_.get(), generic, &size) != 0 || listen(listener_.get(), 64) != 0) {
      throw_errno("cannot listen");
    }
    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::jthread([this] {
      while (const Descriptor client{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) serve(client.get());
    });
  }
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer() { shutdown(listener_.get(), SHUT_RDWR); }

  const std::string& url() const { return url_; }
  void answer(Handler handler) { state_.lock()->handler = std::move(handler); }
  /// Those since the last call.
  std::vector<Request> take_requests() { return std::exchange(state_.lock()->requests, {}); }

 private:
  struct State {
    Handler handler = [](const Request&) { return net::Response{404}; };
    std::vector<Request> requests;
  };

  static Request parse(std::string_view head) {
    const std::vector<std::string_view> lines = split(head, '\n');
    const std::vector<std::string_view> words = split(lines[0], ' ');
    const std::vector<std::string_view> target = split(words.at(1), '?');
    Request request{std::string(words[0]), std::string(target[0])};
    for (const std::string_view pair : split(target.back(), '&')) {
      if (contains(pair, "=")) request.query.emplace(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
    }
    for (const std::string_view line : std::span(lines).subspan(1)) {
      request.headers[to_lower(line.substr(0, line.find(':')))] = trim(line.substr(line.find(':') + 1));
    }
    return request;
  }

  void serve(int client) {
    std::string bytes;
    const auto receive = [&] {
      std::array<char, 4096> buffer{};
      const ssize_t size = read(client, buffer.data(), buffer.size());
      if (size > 0) bytes.append(buffer.data(), size);
      return size > 0;
    };
    while (!contains(bytes, "\r\n\r\n")) {
      if (!receive()) return;
    }
    const size_t end = bytes.find("\r\n\r\n");
    Request request = parse(std::string_view(bytes).substr(0, end));
    while (bytes.size() < end + 4 + std::stoul("0" + request.headers["content-length"])) {
      if (!receive()) return;
    }
    request.body = bytes.substr(end + 4);

    const auto state = state_.lock();
    net::Response response = state->handler(request);
    state->requests.push_back(request);
    response.headers.try_emplace("content-length", std::to_string(response.body.size()));
    std::string text = fmt::format("HTTP/1.1 {} Answer\r\nconnection: close\r\n", response.status);
    for (const auto& [name, value] : response.headers) text += fmt::format("{}: {}\r\n", name, value);
    text += "\r\n" + response.body;
    send(client, text.data(), text.size(), MSG_NOSIGNAL);
  }

  Descriptor listener_;
  std::string url_;
  Guarded<State> state_;
  std::jthread thread_;
};

}  // namespace drover::test
