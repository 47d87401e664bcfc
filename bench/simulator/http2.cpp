#include "http2.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "base/files.hpp"
#include "net/loop.hpp"

namespace drover::simulator {
namespace {

template <class T, auto release>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { release(pointer); })>;

std::string_view text_of(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

nghttp2_nv header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) { return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data())); };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(int socket, SSL_CTX* context, const Http2Server::Handler& handler, net::Callback on_end)
      : socket_(socket), tls_(SSL_new(context)), handler_(handler), on_end_(std::move(on_end)) {
    const int yes = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    SSL_set_fd(tls_.get(), socket);
    SSL_set_accept_state(tls_.get());
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, &on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, &on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, &on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, &on_close);
    nghttp2_session* session = nullptr;
    nghttp2_option* options = nullptr;
    nghttp2_option_new(&options);
    // libcurl 7.88 resets streams that have ended, which kube-apiserver does not hold against it.
    nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
    nghttp2_session_server_new2(&session, callbacks, this, options);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    session_.reset(session);
    // kube-apiserver's limit.
    const nghttp2_settings_entry streams{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 100};
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &streams, 1);
    watch(false);
  }

 private:
  struct Exchange : Stream {
    Exchange(Connection& owner, int32_t stream_id) : connection(owner), id(stream_id) {}

    void begin(int status) override {
      const std::string code = std::to_string(status);
      const std::array headers{header(":status", code), header("content-type", "application/json")};
      const nghttp2_data_provider provider{.source = {.ptr = this}, .read_callback = &provide};
      nghttp2_submit_response(connection.session_.get(), id, headers.data(), headers.size(), &provider);
      connection.flush_soon();
    }

    void send(std::string_view bytes, bool is_last) override {
      if (std::exchange(is_ended, is_ended || is_last)) return;
      unsent += bytes;
      nghttp2_session_resume_data(connection.session_.get(), id);
      connection.flush_soon();
    }

    void reset() override {
      nghttp2_submit_rst_stream(connection.session_.get(), NGHTTP2_FLAG_NONE, id, NGHTTP2_INTERNAL_ERROR);
      connection.flush_soon();
    }

    static ssize_t provide(nghttp2_session*, int32_t, uint8_t* out, size_t room, uint32_t* flags,
                           nghttp2_data_source* source, void*) {
      Exchange& self = *static_cast<Exchange*>(source->ptr);
      const size_t size = std::min(room, self.unsent.size() - self.offset);
      std::ranges::copy(std::string_view(self.unsent).substr(self.offset, size), out);
      self.offset += size;
      if (self.offset == self.unsent.size()) {
        self.unsent.clear();
        self.offset = 0;
        if (self.is_ended) *flags |= NGHTTP2_DATA_FLAG_EOF;
      }
      if (size == 0 && !self.is_ended) return NGHTTP2_ERR_DEFERRED;
      return static_cast<ssize_t>(size);
    }

    Connection& connection;
    int32_t id;
    Request request;
    std::string unsent;
    size_t offset = 0;
    bool is_ended = false;
  };

  static const std::shared_ptr<Exchange>& exchange(void* connection, int32_t id) {
    Connection& self = *static_cast<Connection*>(connection);
    std::shared_ptr<Exchange>& slot = self.exchanges_[id];
    if (!slot) slot = std::make_shared<Exchange>(self, id);
    return slot;
  }

  static int on_header(nghttp2_session*, const nghttp2_frame* frame, const uint8_t* name, size_t name_size,
                       const uint8_t* value, size_t size, uint8_t, void* self) {
    Request& request = exchange(self, frame->hd.stream_id)->request;
    const std::string_view key = text_of(name, name_size);
    if (key == ":method") request.method = text_of(value, size);
    if (key == ":path") request.target = text_of(value, size);
    if (key == "content-type") request.content_type = text_of(value, size);
    if (key == "accept") request.accept = text_of(value, size);
    if (key == "authorization") request.authorization = text_of(value, size);
    return 0;
  }

  static int on_data(nghttp2_session*, uint8_t, int32_t id, const uint8_t* bytes, size_t size, void* self) {
    exchange(self, id)->request.body += text_of(bytes, size);
    return 0;
  }

  static int on_frame(nghttp2_session*, const nghttp2_frame* frame, void* self) {
    if (frame->hd.type > NGHTTP2_HEADERS || (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0) return 0;
    const std::shared_ptr<Exchange> whole = exchange(self, frame->hd.stream_id);
    static_cast<Connection*>(self)->handler_(std::exchange(whole->request, {}), whole);
    return 0;
  }

  static int on_close(nghttp2_session*, int32_t id, uint32_t, void* self) {
    static_cast<Connection*>(self)->exchanges_.erase(id);
    return 0;
  }

  void watch(bool for_writing) {
    watch_.reset();
    is_blocked_ = for_writing;
    watch_ = net::on_ready(socket_.get(), true, for_writing, [this](bool) { proceed(); });
  }

  void flush_soon() {
    if (std::exchange(will_flush_, true)) return;
    net::defer([alive = weak_from_this()] {
      if (const auto self = alive.lock()) self->flush();
    });
  }

  void proceed() {
    std::array<uint8_t, 16 << 10> bytes;
    int size = 0;
    // Another connection's failure would count as this one's.
    ERR_clear_error();
    while ((size = SSL_read(tls_.get(), bytes.data(), bytes.size())) > 0) {
      if (nghttp2_session_mem_recv(session_.get(), bytes.data(), size) < 0) return std::exchange(on_end_, nullptr)();
    }
    const int reason = SSL_get_error(tls_.get(), size);
    if (reason != SSL_ERROR_WANT_READ && reason != SSL_ERROR_WANT_WRITE) return std::exchange(on_end_, nullptr)();
    if (SSL_is_init_finished(tls_.get()) == 1) flush();
  }

  void flush() {
    will_flush_ = false;
    const uint8_t* bytes = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_.get(), &bytes)) > 0;)
      unsent_ += text_of(bytes, size);
    size_t sent = 0;
    for (size_t size = 0;
         sent < unsent_.size() && SSL_write_ex(tls_.get(), unsent_.data() + sent, unsent_.size() - sent, &size) == 1;)
      sent += size;
    unsent_.erase(0, sent);
    if (is_blocked_ == unsent_.empty()) watch(!is_blocked_);
  }

  Descriptor socket_;
  Owned<SSL, SSL_free> tls_;
  const Http2Server::Handler& handler_;
  net::Callback on_end_;
  std::map<int32_t, std::shared_ptr<Exchange>> exchanges_;
  Owned<nghttp2_session, nghttp2_session_del> session_;
  std::string unsent_;
  bool is_blocked_ = false;
  bool will_flush_ = false;
  net::Subscription watch_;
};

}  // namespace

struct Http2Server::State {
  Handler handler;
  Owned<SSL_CTX, SSL_CTX_free> context{SSL_CTX_new(TLS_server_method())};
  Descriptor listener{socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  std::map<int, std::shared_ptr<Connection>> connections;
  net::Subscription accepting;

  void accept_all() {
    for (int client = 0; (client = accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
      connections[client] =
          std::make_shared<Connection>(client, context.get(), handler, [this, client] { connections.erase(client); });
    }
  }
};

Http2Server::Http2Server(const net::KeyPair& certificate, Handler handler) : state_(std::make_unique<State>()) {
  state_->handler = std::move(handler);
  SSL_CTX* context = state_->context.get();
  const std::string pem = certificate.certificate + certificate.key;
  const Owned<BIO, BIO_free> memory(BIO_new_mem_buf(pem.c_str(), -1));
  SSL_CTX_use_certificate(context,
                          Owned<X509, X509_free>(PEM_read_bio_X509(memory.get(), nullptr, nullptr, nullptr)).get());
  SSL_CTX_use_PrivateKey(
      context, Owned<EVP_PKEY, EVP_PKEY_free>(PEM_read_bio_PrivateKey(memory.get(), nullptr, nullptr, nullptr)).get());
  SSL_CTX_set_mode(context,
                   SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  const auto choose_http2 = [](SSL*, const unsigned char** out, unsigned char* size, const unsigned char* offered,
                               unsigned offered_size, void*) {
    return nghttp2_select_next_protocol(const_cast<unsigned char**>(out), size, offered, offered_size) == 1
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_ALERT_FATAL;
  };
  SSL_CTX_set_alpn_select_cb(context, choose_http2, nullptr);

  const int listener = state_->listener.get();
  auto* address = reinterpret_cast<sockaddr*>(&state_->address);
  socklen_t size = sizeof state_->address;
  if (bind(listener, address, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, address, &size) != 0) {
    throw std::runtime_error("the simulator cannot listen on loopback");
  }
  state_->accepting = net::on_ready(listener, true, false, [this](bool) { state_->accept_all(); });
}

Http2Server::~Http2Server() = default;

int Http2Server::port() const {
  return ntohs(state_->address.sin_port);
}

}  // namespace drover::simulator
