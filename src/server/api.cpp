#include "server/api.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "hub/log.hpp"
#include "net/coordination.hpp"
#include "server/encoding.hpp"
#include "source/url.hpp"
#include "value/patch.hpp"

namespace drover::server {
namespace {

using namespace std::chrono_literals;

/// Adds the headers that the handler has not set itself.
Headers with_defaults(Headers headers, const Headers& own) {
  headers.insert(headers.end(), {{"Cache-Control", "no-store"},
                                 {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"},
                                 {"X-Content-Type-Options", "nosniff"}});
  std::erase_if(headers, [&](const auto& header) {
    return std::ranges::count(own, header.first, &Headers::value_type::first) > 0;
  });
  headers.insert(headers.end(), own.begin(), own.end());
  return headers;
}

void check_login(const access::Caller& caller) {
  if (caller.is_anonymous()) {
    throw Failure(Code::Unauthenticated, "{}",
                  caller.why_anonymous.empty() ? "no session information: log in first" : caller.why_anonymous);
  }
  if (!caller.rights->is_current()) throw Failure(Code::Unauthenticated, "the login has expired or was revoked");
}

void check_right(const access::Caller& caller, const Permission& permission) {
  if (!caller.may(permission)) throw Failure(Code::PermissionDenied, "{}", caller.rights->refusal(permission));
}

/// Beside a path's variables, these say what a call is about. None of them is a credential.
constexpr std::string_view naming_fields =
    "application.metadata.name applicationSet.metadata.name applicationset.metadata.name cascade cluster.name "
    "cluster.server creds.url dryRun id id.value kind name namespace project project.metadata.name prune repo "
    "repo.repo resourceName revision role server url";

/// A client's text, for the log.
std::string loggable(std::string_view text) {
  constexpr size_t longest = 1000;
  // People also paste passwords into URLs without escaping their slashes.
  static const RE2 password(R"(://[^/\s]*:\S*@)");
  std::string result = source::without_credentials(text);
  RE2::GlobalReplace(&result, password, "://");
  return result.substr(0, longest);
}

/// One request's way from its bytes to its answer.
class Exchange {
 public:
  Exchange(const HttpRequest& request, Responder& responder)
      : responder_(responder), encoding_(Encoding::of(request)), call_{request} {}

  net::Task<> run(const Router& router, const Api::Identify& identify, bool audits) {
    std::optional<Failure> failure;
    Encoding::Answer answer;
    try {
      route_ = &encoding_->find_route(router);
      call_.caller = co_await identify(call_.request);
      admit();
      if (route_->streams) {
        co_await stream();
      } else {
        answer = encoding_->answer(co_await route_->handle(call_));
        answer.status = call_.status;
      }
    } catch (const std::exception& error) {
      failure = Failure(Failure::from(error).code, "{}", source::without_credentials(error.what()));
    }
    if (audits && is_audited()) audit(router, failure);
    if (failure ? is_open_ : route_->streams) co_return co_await end_stream(failure);
    if (failure) answer = encoding_->refusal(*failure);
    responder_.answer(answer.status, with_defaults(std::move(answer.headers), call_.headers), std::move(answer.body));
  }

 private:
  /// The one way to a handler.
  void admit() {
    const Guard& guard = route_->guard;
    if (!guard.is_public) check_login(call_.caller);
    call_.input = encoding_->read_input();
    if (guard.is_public) return;
    if (!guard.needs) throw Failure(Code::PermissionDenied, "permission denied: {} has no guard", route_->http);
    for (const Permission& permission : guard.needs(call_.input)) call_.require(permission);
  }

  /// A stream outlasts changes to the login and to the policy.
  void check_standing() const {
    if (route_->guard.is_public) return;
    check_login(call_.caller);
    for (const Permission& permission : call_.required) check_right(call_.caller, permission);
  }

  bool is_audited() const { return route_ != nullptr && !route_->http.starts_with("GET ") && !route_->only_reads; }

  /// Also of a call that was refused before its input was read.
  Value known_input() const try {
    constexpr size_t most_bytes = 64 << 10;
    return call_.input.is_map() || call_.request.body.size() > most_bytes ? call_.input : encoding_->read_input();
  } catch (const std::exception&) {
    return {};
  }

  Value subject(const Router& router) const {
    Value names = Value::map();
    const std::string_view target = call_.request.target;
    const Router::Match match = router.find(call_.request.method, target.substr(0, target.find('?')));
    for (const auto& [name, text] : match.variables) names.set(name, loggable(text));
    const Value input = known_input();
    for (const std::string_view path : split(naming_fields, ' ')) {
      const Value* field = &input;
      for (const std::string_view key : split(path, '.')) field = &(*field)[key];
      const bool is_plain = !field->text().empty() || field->is_int() || field->is_bool();
      if (is_plain) names.set(path, loggable(scalar_text(*field)));
    }
    return names;
  }

  void audit(const Router& router, const std::optional<Failure>& failure) const {
    std::vector<std::string> permissions;
    permissions.reserve(call_.required.size());
    for (const auto& [resource, action, object] : call_.required)
      permissions.push_back(loggable(fmt::format("{} {} {}", action, resource, object)));
    const Value about = subject(router);
    std::string call = route_->http;
    for (const auto& [name, text] : about.entries()) {
      const std::string variable = fmt::format("{{{}}}", name.text());
      call = contains(route_->http, variable) ? replace_all(call, variable, text.text())
                                              : fmt::format("{} {}={}", call, name.text(), text.text());
    }
    if (!permissions.empty()) call += fmt::format(" ({})", fmt::join(permissions, ", "));
    const access::Caller& caller = call_.caller;
    const std::string outcome = failure ? loggable(failure->what()) : "accepted";
    hub::write_log(failure.has_value(),
                   fmt::format("audit: {} at {}: {}: {}", caller.name.empty() ? "somebody" : caller.name,
                               call_.request.peer, call, outcome),
                   Value::map({{"about", about},
                               {"audit", true},
                               {"groups", to_list(caller.groups)},
                               {"outcome", outcome},
                               {"peer", call_.request.peer},
                               {"permissions", to_list(permissions)},
                               {"route", route_->http},
                               {"user", caller.name}}));
  }

  net::Task<> stream() {
    call_.send = [this](Message message) { return send(std::move(message)); };
    net::Scope tasks;
    tasks.spawn(end_with(net::discard(route_->handle(call_))));
    tasks.spawn(end_with(keep_alive()));
    co_await ended_.wait_until([this] { return ending_.has_value(); });
    if (*ending_) std::rethrow_exception(*ending_);
  }

  net::Task<> end_with(net::Task<> task) {
    std::exception_ptr failure;
    try {
      co_await task;
    } catch (...) {
      failure = std::current_exception();
    }
    if (!ending_) ending_ = failure;
    ended_.notify();
  }

  /// Also finds out that the client has left, or that the login has ended, while nothing is sent.
  net::Task<> keep_alive() {
    for (Duration delay = 500ms;; delay = 5s) {
      co_await net::pause(delay);
      check_standing();
      co_await write({encoding_->heartbeat()});
    }
  }

  net::Task<> send(Message message) {
    check_standing();
    co_await write(encoding_->stream_item(message));
  }

  /// The headers wait for the first piece, so that an early failure has a status of its own.
  net::Task<> write(std::vector<Bytes> pieces) {
    const net::Semaphore::Permit turn = co_await writing_.acquire();
    if (!std::exchange(is_open_, true)) responder_.open(with_defaults(encoding_->stream_headers(), call_.headers));
    is_torn_ = true;
    for (Bytes& piece : pieces) co_await responder_.send(std::move(piece));
    is_torn_ = false;
  }

  net::Task<> end_stream(std::optional<Failure> failure) {
    if (is_torn_) co_return;
    net::Task<> last = write({encoding_->stream_end(failure)});
    co_await end_with(std::move(last));
  }

  Responder& responder_;
  std::unique_ptr<Encoding> encoding_;
  Call call_;
  const Route* route_ = nullptr;

  bool is_open_ = false;
  bool is_torn_ = false;  ///< a message is partly sent
  net::Semaphore writing_{1};
  std::optional<std::exception_ptr> ending_;
  net::Signal ended_;
};

}  // namespace

void Call::require(const Permission& permission) const {
  check_login(caller);
  required.push_back(permission);
  check_right(caller, permission);
}

struct Api::Table : Router {
  using Router::Router;
};

Api::Api(Routes routes, Identify identify)
    : table_(std::make_unique<Table>(std::move(routes))), identify_(std::move(identify)) {}

Api::~Api() = default;

net::Task<> Api::serve(HttpRequest request, Responder& responder) {
  co_await Exchange(request, responder).run(*table_, identify_, audits);
}

}  // namespace drover::server
