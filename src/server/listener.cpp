#include "server/listener.hpp"

#include <list>
#include <thread>
#include <utility>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/text.hpp"
#include "hub/log.hpp"
#include "server/http2_refusal.hpp"
#include "server/outbox.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::use_awaitable;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using Parser = http::request_parser<http::string_body>;
using namespace std::literals;

constexpr size_t small_body = 64 << 10;
constexpr size_t part_size = 64 << 10;

/// A request that never reaches the handler.
struct Refusal : std::runtime_error {
  Refusal(int http_status, const std::string& reason) : std::runtime_error(reason), status(http_status) {}
  int status;
};

/// HTTP/2 only for a client that offers nothing else, to be declined there.
int choose_protocol(SSL*, const unsigned char** chosen, unsigned char* size, const unsigned char* offered,
                    unsigned offered_size, void*) {
  static constexpr unsigned char known[] = "\x08http/1.1\x02h2";
  const int outcome =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, known, sizeof known - 1, offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

std::shared_ptr<asio::ssl::context> tls_context(const net::KeyPair& pair) try {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context->native_handle(), "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_alpn_select_cb(context->native_handle(), choose_protocol, nullptr);
  context->use_certificate_chain(asio::buffer(pair.certificate));
  context->use_private_key(asio::buffer(pair.key), asio::ssl::context::pem);
  if (SSL_CTX_check_private_key(context->native_handle()) != 1) throw Error({}, "the TLS key is not the certificate's");
  return context;
} catch (const boost::system::system_error& error) {
  throw Error({}, "cannot use the TLS certificate and key: {}", error.code().message());
}

std::string head_of(const Outbox::Contents& answer, bool keeps_alive) {
  const auto reason = http::obsolete_reason(http::int_to_status(answer.status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", answer.status, std::string_view(reason));
  for (const auto& [name, value] : answer.headers) head += fmt::format("{}: {}\r\n", name, printable(value));
  head += answer.is_stream ? "Transfer-Encoding: chunked\r\nX-Accel-Buffering: no\r\n"
                           : fmt::format("Content-Length: {}\r\n", answer.size);
  return head + (keeps_alive ? "\r\n" : "Connection: close\r\n\r\n");
}

HttpRequest request_in(const http::request_header<>& header, const std::string& peer) {
  HttpRequest request{
      .method = std::string(header.method_string()), .target = std::string(header.target()), .peer = peer};
  for (const auto& field : header) {
    std::string& value = request.headers[to_lower(field.name_string())];
    value.append(value.empty() ? "" : field.name() == http::field::cookie ? "; " : ", ").append(field.value());
  }
  return request;
}

class Connection;

/// What the connections share, on their thread.
struct Shared {
  Limits limits;
  std::function<void(net::Callback)> to_loop;
  std::function<void(HttpRequest, std::shared_ptr<Outbox>)> dispatch;
  size_t connections = 0;
  size_t bytes_in_flight = 0;
  std::list<Connection*> waiting;  ///< for a request, longest first
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, std::shared_ptr<asio::ssl::context> context, Shared& shared)
      : socket_(std::move(socket)), context_(std::move(context)), shared_(shared) {
    ++shared_.connections;
    set_waiting(true);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    --shared_.connections;
    set_waiting(false);
    shared_.bytes_in_flight -= reserved_;
    if (outbox_) outbox_->abandon();
  }

  /// Ends with an exception where the client goes away.
  static asio::awaitable<void> run(std::shared_ptr<Connection> self) {
    self->peer_ = self->socket_.remote_endpoint().address().to_string();
    self->socket_.set_option(tcp::no_delay(true));
    self->socket_.set_option(tcp::socket::keep_alive(true));
    std::optional<Refusal> refusal;
    try {
      if (self->context_) co_await self->shake_hands();
      while (co_await self->converse()) self->set_waiting(true);
    } catch (const Refusal& refused) {
      refusal = refused;
    }
    if (refusal) co_await self->refuse(*refusal);
  }

  void evict() {
    set_waiting(false);
    socket_.close();
  }

 private:
  void set_waiting(bool waits) {
    if (place_) shared_.waiting.erase(*std::exchange(place_, {}));
    if (waits) place_ = shared_.waiting.insert(shared_.waiting.end(), this);
  }

  /// After this time, what the socket does is cancelled, and it reads and writes no more until the next call.
  void allow(Duration time) {
    is_late_ = false;
    deadline_.expires_after(time);
    deadline_.async_wait([alive = weak_from_this()](ErrorCode error) {
      const auto self = alive.lock();
      if (error || !self || self->deadline_.expiry() > std::chrono::steady_clock::now()) return;
      self->is_late_ = true;
      if (self->socket_.is_open()) self->socket_.cancel();
    });
  }

  asio::awaitable<void> shake_hands() {
    allow(shared_.limits.header_time);
    char first = 0;
    co_await socket_.async_receive(asio::buffer(&first, 1), tcp::socket::message_peek, use_awaitable);
    if (first >= 'A' && first <= 'Z') throw Refusal(400, "this server speaks HTTPS");
    co_await tls_.emplace(socket_, *context_).async_handshake(asio::ssl::stream_base::server, use_awaitable);
  }

  asio::awaitable<void> read_more() {
    if (is_late_) throw boost::system::system_error(asio::error::operation_aborted);
    const auto space = buffer_.prepare(16 << 10);
    buffer_.commit(
        co_await (tls_ ? tls_->async_read_some(space, use_awaitable) : socket_.async_read_some(space, use_awaitable)));
  }

  asio::awaitable<void> write(std::string_view bytes) {
    for (; !bytes.empty(); bytes.remove_prefix(std::min(part_size, bytes.size()))) {
      allow(shared_.limits.write_time);
      const auto part = asio::buffer(bytes.substr(0, part_size));
      co_await (tls_ ? asio::async_write(*tls_, part, use_awaitable) : asio::async_write(socket_, part, use_awaitable));
    }
    deadline_.cancel();
  }

  /// Feeds the parser until the header, or the whole request, is there.
  asio::awaitable<void> parse(Parser& parser, bool whole, Duration time) {
    const Limits& limits = shared_.limits;
    allow(time);
    try {
      while (whole ? !parser.is_done() : !parser.is_header_done()) {
        ErrorCode error = http::error::need_more;
        if (buffer_.size() > 0) buffer_.consume(parser.put(buffer_.data(), error = {}));
        if (error == http::error::body_limit)
          throw Refusal(413, fmt::format("a request's body may have at most {} KiB", limits.body_bytes >> 10));
        if (error == http::error::header_limit ||
            (error == http::error::need_more && buffer_.size() > limits.header_bytes)) {
          throw Refusal(431, fmt::format("a request's header may have at most {} KiB", limits.header_bytes >> 10));
        }
        if (error && error != http::error::need_more) throw Refusal(400, "this is not HTTP/1.1: " + error.message());
        if (whole) account_for(parser.get().body());
        if (error) co_await read_more();
      }
    } catch (const boost::system::system_error&) {
      if (!is_late_) throw;
      throw Refusal(
          408, fmt::format("the request's {} did not arrive within {} ms", whole ? "body" : "header", time.count()));
    }
  }

  void require_room(size_t size) const {
    if (size > small_body && shared_.bytes_in_flight + size > shared_.limits.bytes_in_flight)
      throw Refusal(429, "too many large requests at once");
  }

  void reserve(size_t size) {
    shared_.bytes_in_flight -= std::exchange(reserved_, 0);
    require_room(size);
    if (size > small_body) shared_.bytes_in_flight += reserved_ = size;
  }

  /// Only what has arrived counts, so that a client cannot take the others' room by announcing a size.
  void account_for(std::string& body) {
    if (body.capacity() > 2 * body.size() + small_body) body.shrink_to_fit();  // the parser has believed it
    reserve(body.size());
  }

  std::string_view unread() const { return {static_cast<const char*>(buffer_.data().data()), buffer_.size()}; }

  asio::awaitable<void> decline_http2() {
    constexpr int most_reads = 100;
    Http2Refusal refusal;
    for (int reads = 0; reads < most_reads; ++reads) {
      const std::string reply = refusal.reply_to(unread());
      buffer_.clear();
      co_await write(reply);
      allow(shared_.limits.header_time);
      co_await read_more();
    }
  }

  /// One request and its answer. False if it was the last.
  asio::awaitable<bool> converse() {
    const Limits& limits = shared_.limits;
    allow(limits.idle_time);
    if (buffer_.size() == 0) co_await read_more();
    if (unread().starts_with(Http2Refusal::preface.substr(0, 4))) {
      co_await decline_http2();
      co_return false;
    }
    Parser parser;
    parser.header_limit(limits.header_bytes);
    parser.body_limit(limits.body_bytes);
    co_await parse(parser, false, limits.header_time);
    // Before the body, since the parser adds a chunked one's trailers, which a proxy may have passed on unchecked.
    HttpRequest request = request_in(parser.get(), peer_);
    if (!parser.is_done()) {
      require_room(parser.content_length().value_or(0));
      if (to_lower(parser.get()[http::field::expect]) == "100-continue")
        co_await write("HTTP/1.1 100 Continue\r\n\r\n");
      co_await parse(parser, true, limits.body_time);
    }
    deadline_.cancel();
    set_waiting(false);

    auto message = parser.release();
    request.body = std::move(message.body());
    const auto wake = [alive = weak_from_this(), executor = socket_.get_executor()] {
      asio::post(executor, [alive] {
        if (const auto self = alive.lock()) self->news_.cancel();
      });
    };
    outbox_ = std::make_shared<Outbox>(wake, shared_.to_loop);
    shared_.dispatch(std::move(request), outbox_);
    const bool goes_on =
        co_await relay(message.keep_alive() && message.version() == 11, message.method() != http::verb::head);
    std::exchange(outbox_, nullptr)->abandon();
    reserve(0);
    co_return goes_on;
  }

  // NOLINTBEGIN(clang-analyzer-core.NullDereference): it does not see Asio set up a coroutine's frame
  asio::awaitable<Outbox::Contents> next_contents() {
    for (;;) {
      if (has_left_) throw boost::system::system_error(asio::error::eof);
      if (Outbox::Contents contents = outbox_->take(); !contents.empty()) co_return contents;
      co_await news_.async_wait(asio::as_tuple(use_awaitable));
    }
  }

  asio::awaitable<bool> relay(bool keeps_alive, bool with_body) {
    Outbox::Contents contents = co_await next_contents();
    if (contents.status == 0) throw Refusal(500, "the request got no answer: see the server's log");
    std::string out = head_of(contents, keeps_alive && !contents.is_stream);
    if (!contents.is_stream) {
      const std::string_view body = with_body ? std::string_view(*contents.pieces.at(0)) : "";
      const size_t joined = std::min(body.size(), part_size / 8);
      co_await write(out.append(body.substr(0, joined)));
      co_await write(body.substr(joined));
      co_return keeps_alive;
    }
    // A stream's client has nothing more to say but that it leaves.
    socket_.async_wait(tcp::socket::wait_read, [alive = weak_from_this()](ErrorCode) {
      if (const auto self = alive.lock()) {
        self->has_left_ = true;
        self->news_.cancel();
      }
    });
    for (;; contents = co_await next_contents()) {
      if (contents.size > 0) out += fmt::format("{:x}\r\n", contents.size);
      for (const Bytes& piece : contents.pieces) out += *piece;
      if (contents.size > 0) out += "\r\n";
      if (contents.is_finished) out += "0\r\n\r\n";
      const std::string chunk = std::exchange(out, {});
      co_await write(chunk);
      if (contents.is_finished) co_return false;
    }
  }

  // NOLINTEND(clang-analyzer-core.NullDereference)

  asio::awaitable<void> refuse(const Refusal& refusal) {
    reserve(0);
    const std::string body = to_json(Value::map({{"error", refusal.what()}, {"message", refusal.what()}}));
    const std::string answer =
        head_of({.status = refusal.status, .headers = {{"Content-Type", "application/json"}}, .size = body.size()},
                false) +
        body;
    co_await write(answer);
    // Closing with input unread would reset the connection, and the client would lose the answer.
    socket_.shutdown(tcp::socket::shutdown_send);
    allow(2s);
    while (!is_late_) co_await socket_.async_read_some(buffer_.prepare(part_size), use_awaitable);
  }

  tcp::socket socket_;
  std::shared_ptr<asio::ssl::context> context_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  Shared& shared_;
  std::string peer_;
  boost::beast::flat_buffer buffer_;
  asio::steady_timer deadline_{socket_.get_executor()};
  asio::steady_timer news_{socket_.get_executor(), std::chrono::steady_clock::time_point::max()};
  bool is_late_ = false;
  bool has_left_ = false;
  size_t reserved_ = 0;
  std::optional<std::list<Connection*>::iterator> place_;
  std::shared_ptr<Outbox> outbox_;
};

tcp::endpoint endpoint_of(const std::string& address, asio::io_context& io) {
  const size_t colon = address.rfind(':');
  const std::string port = colon == std::string::npos ? "" : address.substr(colon + 1);
  if (port.empty() || port.size() > 5 || !trim(port, "0123456789").empty() || std::stoi(port) > 65535) {
    throw Error({}, "cannot listen on {}: it must be HOST:PORT", address);
  }
  const std::string host(trim(std::string_view(address).substr(0, colon), "[]"));
  return *tcp::resolver(io).resolve(host.empty() ? "0.0.0.0" : host, port, tcp::resolver::passive).begin();
}

}  // namespace

class Listener::Server {
 public:
  Server(const std::string& address, const std::optional<net::KeyPair>& certificate, Handler handler, Limits limits) try
      : handler_(std::move(handler)),
        shared_{.limits = limits, .to_loop = net::mailbox()},
        context_(certificate ? tls_context(*certificate) : nullptr),
        acceptor_(io_, endpoint_of(address, io_)) {
    const tcp::endpoint bound = acceptor_.local_endpoint();
    const std::string host = bound.address().to_string();
    url = fmt::format("{}://{}:{}", context_ ? "https" : "http", bound.address().is_v6() ? "[" + host + "]" : host,
                      bound.port());
    shared_.dispatch = [this](HttpRequest request, std::shared_ptr<Outbox> outbox) {
      shared_.to_loop(
          [this, calls = std::weak_ptr(calls_), request = std::move(request), outbox = std::move(outbox)]() mutable {
            if (!calls.expired()) calls_->spawn(handle(std::move(request), std::move(outbox)));
          });
    };
    asio::co_spawn(io_, accept(), asio::detached);
    thread_ = std::jthread([this] { io_.run(); });
  } catch (const boost::system::system_error& error) {
    throw Error({}, "cannot listen on {}: {}", address, error.code().message());
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { io_.stop(); }

  void set_certificate(const net::KeyPair& certificate) {
    asio::post(io_, [this, context = tls_context(certificate)] { context_ = context; });
  }

  std::string url;

 private:
  net::Task<> handle(HttpRequest request, std::shared_ptr<Outbox> outbox) {
    try {
      co_await handler_(std::move(request), *outbox);
    } catch (const std::exception& error) {
      hub::log_problem("cannot answer a request: {}", error.what());
    }
    outbox->finish();
  }

  asio::awaitable<void> accept() {
    for (;;) {
      auto [error, socket] = co_await acceptor_.async_accept(asio::as_tuple(use_awaitable));
      const bool is_full = error || shared_.connections >= shared_.limits.connections;
      if (is_full && !shared_.waiting.empty()) {
        shared_.waiting.front()->evict();
      } else if (error) {
        asio::steady_timer pause(io_, 100ms);
        co_await pause.async_wait(use_awaitable);
      } else if (is_full) {
        continue;
      }
      if (error) continue;
      asio::co_spawn(io_, Connection::run(std::make_shared<Connection>(std::move(socket), context_, shared_)),
                     asio::detached);
    }
  }

  // In this order: the thread stops first, then the calls go, and then the connections that they could wake.
  Handler handler_;
  Shared shared_;
  asio::io_context io_{1};
  std::shared_ptr<asio::ssl::context> context_;
  tcp::acceptor acceptor_;
  std::shared_ptr<net::Scope> calls_ = std::make_shared<net::Scope>();
  std::jthread thread_;
};

Listener::Listener(const std::string& address, const std::optional<net::KeyPair>& certificate, Handler handler,
                   Limits limits)
    : server_(std::make_unique<Server>(address, certificate, std::move(handler), limits)) {}

Listener::~Listener() = default;

const std::string& Listener::url() const {
  return server_->url;
}

void Listener::set_certificate(const net::KeyPair& certificate) {
  server_->set_certificate(certificate);
}

}  // namespace drover::server
