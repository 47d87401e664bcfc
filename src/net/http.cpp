#include "net/http.hpp"

#include <unordered_map>

#include <curl/curl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/text.hpp"
#include "net/coordination.hpp"

namespace drover::net {
namespace {

template <class T, auto release>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { release(pointer); })>;

using StringList = Owned<curl_slist, curl_slist_free_all>;

void append(StringList& list, const std::string& text) {
  list.reset(curl_slist_append(list.release(), text.c_str()));
}

constexpr size_t large_buffer = size_t{64} << 10;

/// A fleet's watches and small writes are many, so they keep curl's usual buffer.
size_t buffer_size_for(const Request& request) {
  const bool is_small_write = !request.body.empty() && request.body.size() < CURL_MAX_WRITE_SIZE / 4;
  return request.on_data || is_small_write ? CURL_MAX_WRITE_SIZE : large_buffer;
}

/// One request on its way.
class Transfer {
 public:
  Transfer(CURLM* pool, Callback on_activity, const Transport& transport, const Request& request)
      : pool_(pool),
        on_activity_(std::move(on_activity)),
        max_bytes_(request.max_response_bytes),
        deadline_(request.timeout == Duration::zero() ? Instant::max() : now() + request.timeout) {
    describe(request);
    secure(transport, request.url);
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_PRIVATE, this);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_WRITEFUNCTION, &receive_body);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_HEADERFUNCTION, &receive_header);
    set(CURLOPT_BUFFERSIZE, static_cast<long>(buffer_size_for(request)));
    set(CURLOPT_UPLOAD_BUFFERSIZE, static_cast<long>(std::min(request.body.size(), large_buffer)));
    set(CURLOPT_PREREQDATA, this);
    set(CURLOPT_PREREQFUNCTION, &check_deadline);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_PIPEWAIT, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 10L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, 20L);
    set(CURLOPT_TCP_KEEPINTVL, 10L);
    set(CURLOPT_SOCKOPTFUNCTION, &limit_silence);
    curl_multi_add_handle(pool_, handle_.get());
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    curl_multi_remove_handle(pool_, handle_.get());
    on_activity_();
  }

  void finish(CURLcode code) {
    result = code;
    progress.notify();
  }

  NetworkError failure() const {
    if (result == CURLE_WRITE_ERROR) return {fmt::format("the response is larger than {} bytes", max_bytes_), false};
    if (result == CURLE_ABORTED_BY_CALLBACK) return {"the request's time ran out before it was sent", false};
    const bool cut_off = result == CURLE_SEND_ERROR || result == CURLE_RECV_ERROR || result == CURLE_GOT_NOTHING ||
                         result == CURLE_HTTP2 || result == CURLE_HTTP2_STREAM || result == CURLE_PARTIAL_FILE ||
                         (result == CURLE_OPERATION_TIMEDOUT && response.status != 0);
    return {error_[0] != '\0' ? error_.data() : curl_easy_strerror(*result), cut_off};
  }

  Response response;
  std::optional<CURLcode> result;
  Signal progress;

 private:
  template <class T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  void set_pem(CURLoption option, const std::string& pem) {
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  }

  void describe(const Request& request) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_USERAGENT, "drover");
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
    set(CURLOPT_FOLLOWLOCATION, request.follow_redirects ? 1L : 0L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
    if (request.method != "GET") set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (!request.body.empty()) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.data());
      append(headers_, "Expect:");
    }
    for (const auto& [name, value] : request.headers) {
      const std::string line = fmt::format("{}: {}", name, value);
      if (line.find_first_of("\r\n") != std::string::npos) {
        throw std::invalid_argument(fmt::format("the header {} holds a line break", trim(name)));
      }
      append(headers_, line);
    }
  }

  void secure(const Transport& transport, const std::string& url) {
    set_pem(CURLOPT_CAINFO_BLOB, transport.authority);
    set_pem(CURLOPT_SSLCERT_BLOB, transport.certificate);
    set_pem(CURLOPT_SSLKEY_BLOB, transport.key);
    if (!transport.authority.empty() || transport.insecure) {
      set(CURLOPT_CAINFO, nullptr);
      set(CURLOPT_CAPATH, nullptr);
    }
    set(CURLOPT_SSL_VERIFYPEER, transport.insecure ? 0L : 1L);
    set(CURLOPT_SSL_VERIFYHOST, transport.insecure ? 0L : 2L);
    if (!transport.proxy.empty()) {
      set(CURLOPT_PROXY, transport.proxy.c_str());
      set(CURLOPT_NOPROXY, "");
    }
    if (transport.server_name.empty()) return;

    // curl verifies the URL's host, so the name goes there and the real host becomes the address to connect to.
    const Owned<CURLU, curl_url_cleanup> parsed(curl_url());
    const auto part = [&](CURLUPart which) {
      char* text = nullptr;
      curl_url_get(parsed.get(), which, &text, 0);
      return std::string(text == nullptr ? "" : Owned<char, curl_free>(text).get());
    };
    curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_PATH_AS_IS);
    append(route_, fmt::format("::{}:", part(CURLUPART_HOST)));
    curl_url_set(parsed.get(), CURLUPART_HOST, transport.server_name.c_str(), 0);
    set(CURLOPT_CONNECT_TO, route_.get());
    set(CURLOPT_URL, part(CURLUPART_URL).c_str());
  }

  /// Without this, a connection to a host that vanished is reused for a quarter of an hour.
  static int limit_silence(void*, curl_socket_t socket, curlsocktype) {
    const unsigned milliseconds = 45'000;
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof(milliseconds));
    return CURL_SOCKOPT_OK;
  }

  /// curl's own clock starts only with its work, so it would send a request that a paused process made long ago.
  static int check_deadline(Transfer* transfer, char*, char*, int, int) {
    return now() < transfer->deadline_ ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
  }

  static size_t receive_header(char* bytes, size_t, size_t size, Transfer* transfer) {
    transfer->on_activity_();
    const std::string_view line(bytes, size);
    if (line.starts_with("HTTP/")) {
      long status = 0;
      curl_easy_getinfo(transfer->handle_.get(), CURLINFO_RESPONSE_CODE, &status);
      transfer->response = {.status = static_cast<int>(status)};
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      transfer->response.headers[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    return size;
  }

  static size_t receive_body(char* bytes, size_t, size_t size, Transfer* transfer) {
    if (transfer->response.body.size() + size > transfer->max_bytes_) return CURL_WRITEFUNC_ERROR;
    transfer->response.body.append(bytes, size);
    transfer->progress.notify();
    transfer->on_activity_();
    return size;
  }

  CURLM* pool_;
  Callback on_activity_;
  size_t max_bytes_;
  Instant deadline_;
  StringList headers_;
  StringList route_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  Owned<CURL, curl_easy_cleanup> handle_{curl_easy_init()};
};

}  // namespace

/// Joins curl's multi interface to the event loop.
class HttpClient::Pool {
 public:
  Pool() {
    [[maybe_unused]] static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
    handle_.reset(curl_multi_init());
    curl_multi_setopt(get(), CURLMOPT_SOCKETFUNCTION, &watch_socket);
    curl_multi_setopt(get(), CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(get(), CURLMOPT_TIMERFUNCTION, &set_timer);
    curl_multi_setopt(get(), CURLMOPT_TIMERDATA, this);
  }

  CURLM* get() const { return handle_.get(); }

  /// libcurl 7.88 can leave HTTP/2 frames in its own buffer, with no socket event or timer to wake their streams.
  /// So it is asked to read again after any activity, until that brings none.
  /// Each read also visits every stream of the connection, so with many under way it lets their answers gather first.
  void read_again_soon() {
    if (second_look_) return;
    if (is_busy()) {
      for (auto& [socket, watch] : sockets_) {
        if (watch.wanted == CURL_POLL_IN) watch.subscription.reset();
      }
    }
    second_look_ = after(is_busy() ? gathering : Duration::zero(), [this] {
      second_look_.reset();
      std::vector<curl_socket_t> open;
      open.reserve(sockets_.size());
      for (const auto& [socket, watch] : sockets_) open.push_back(socket);
      for (const curl_socket_t socket : open) proceed(socket, CURL_CSELECT_IN);
      if (second_look_ && is_busy()) return;
      for (auto& [socket, watch] : sockets_) {
        if (!watch.subscription) subscribe(socket, watch);
      }
    });
  }

  /// Shared by the requests under way, but for streams, so that it counts them.
  const std::shared_ptr<void> awaited = std::make_shared<bool>();

 private:
  static constexpr Duration gathering{3};

  struct Watch {
    int wanted = 0;
    Subscription subscription;
  };

  bool is_busy() const { return awaited.use_count() > 16; }

  void subscribe(curl_socket_t socket, Watch& watch) {
    watch.subscription =
        on_ready(socket, (watch.wanted & CURL_POLL_IN) != 0, (watch.wanted & CURL_POLL_OUT) != 0,
                 [this, socket](bool writable) { proceed(socket, writable ? CURL_CSELECT_OUT : CURL_CSELECT_IN); });
  }

  static int watch_socket(CURL*, curl_socket_t socket, int wanted, Pool* pool, void*) {
    pool->sockets_.erase(socket);
    if (wanted != CURL_POLL_REMOVE) pool->subscribe(socket, pool->sockets_[socket] = {wanted});
    return 0;
  }

  static int set_timer(CURLM*, long milliseconds, Pool* pool) {
    pool->timer_ =
        milliseconds < 0 ? nullptr : after(Duration(milliseconds), [pool] { pool->proceed(CURL_SOCKET_TIMEOUT, 0); });
    return 0;
  }

  void proceed(curl_socket_t socket, int events) const {
    int count = 0;
    curl_multi_socket_action(get(), socket, events, &count);
    while (const CURLMsg* message = curl_multi_info_read(get(), &count)) {
      Transfer* transfer = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
      transfer->finish(message->data.result);
    }
  }

  std::unordered_map<curl_socket_t, Watch> sockets_;
  Subscription timer_;
  Subscription second_look_;
  Owned<CURLM, curl_multi_cleanup> handle_;  // last, since closing it still calls back
};

HttpClient::HttpClient(Transport transport) : transport_(std::move(transport)), pool_(std::make_unique<Pool>()) {}

HttpClient::~HttpClient() = default;

void HttpClient::set_client_certificate(std::string certificate, std::string key) {
  transport_.certificate = std::move(certificate);
  transport_.key = std::move(key);
}

Task<Response> HttpClient::send(Request request) {
  Transfer transfer(pool_->get(), [this] { pool_->read_again_soon(); }, transport_, request);
  const std::shared_ptr<void> counted = request.on_data ? nullptr : pool_->awaited;
  Scope nudges;
  Backoff patience(Duration(100), std::chrono::seconds(10));
  while (!transfer.result) {
    // libcurl 7.88 overlooks the end of an HTTP/2 stream whose last frame overflowed its buffer, until more bytes
    // arrive on the connection. A body that falls silent therefore gets a harmless request to bring some.
    const size_t received = transfer.response.body.size();
    const bool may_be_stuck = received >= buffer_size_for(request) && !request.on_data;
    co_await transfer.progress.wait(may_be_stuck ? std::optional(now() + patience.next()) : std::nullopt);
    if (transfer.result || transfer.response.body.size() > received) {
      patience.reset();
    } else if (may_be_stuck) {
      nudges.spawn(discard(send({.method = "OPTIONS", .url = request.url, .headers = request.headers})));
    }
    if (request.on_data && transfer.response.ok()) request.on_data(std::exchange(transfer.response.body, {}));
  }
  // A server may hang up on a client that it has refused, and the refusal says more than the break does.
  if (transfer.result != CURLE_OK && transfer.response.status < 400) throw transfer.failure();
  co_return std::move(transfer.response);
}

std::string url_escape(std::string_view text) {
  if (text.empty()) return {};
  return Owned<char, curl_free>(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size()))).get();
}

}  // namespace drover::net
