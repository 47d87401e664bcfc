#include "server/encoding.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "server/protobuf.hpp"
#include "source/url.hpp"
#include "value/json.hpp"

namespace drover::server {
namespace {

constexpr std::string_view grpc_web = "application/grpc-web";
/// What is decoded for somebody who has not logged in.
constexpr size_t largest_public_input = 64 << 10;

Bytes bytes(std::string text) {
  return std::make_shared<const std::string>(std::move(text));
}

bool is_deeper(const Value& value, int depth) {
  if (depth < 0) return true;
  return std::ranges::any_of(value.items(), [&](const Value& item) { return is_deeper(item, depth - 1); }) ||
         std::ranges::any_of(value.entries(), [&](const Entry& entry) { return is_deeper(entry.value, depth - 1); });
}

Value within_depth(Value input) {
  if (is_deeper(input, deepest_request))
    throw Failure(Code::InvalidArgument, "the request is nested more than {} deep", deepest_request);
  return input;
}

void check_size(const HttpRequest& request, const Route& route) {
  if (route.guard.is_public && request.body.size() > largest_public_input) {
    throw Failure(Code::InvalidArgument, "this request may have at most {} KiB", largest_public_input >> 10);
  }
}

/// Skipping `dryrun` or `cascde` would do just what the caller meant to prevent.
void refuse_misspelling(std::string_view name, const MessageType& type) {
  if (type.find(name) != nullptr) return;
  std::vector<std::string_view> known;
  known.reserve(type.fields.size());
  for (const Field& field : type.fields) known.push_back(field.name);
  const std::string_view near = nearest(name, known);
  if (!near.empty()) throw Failure(Code::InvalidArgument, "there is no field {}: did you mean {}?", name, near);
}

class Rest : public Encoding {
 public:
  explicit Rest(const HttpRequest& request)
      : request_(request), as_events_(contains(request.header("accept"), "text/event-stream")) {}

  const Route& find_route(const Router& router) override {
    const std::string_view path = std::string_view(request_.target).substr(0, request_.target.find('?'));
    match_ = router.find(request_.method, path);
    if (match_.route != nullptr) return *match_.route;
    throw Failure(match_.has_other_methods ? Code::Unimplemented : Code::NotFound,
                  "there is no {} {}; see /api/openapi.json", request_.method, path);
  }

  Value read_input() const override {
    const Route& route = *match_.route;
    const MessageType& type = message_type(route.takes);
    Value input = read_body();
    check_types(input, type);
    if (const size_t mark = request_.target.find('?'); mark != std::string::npos)
      read_query(input, std::string_view(request_.target).substr(mark + 1));
    // Last, so that the path names what the call is about.
    for (const auto& [name, text] : match_.variables) {
      if (!set_from_text(input, type, name, text)) input.set(name, text);
    }
    return input;
  }

  Answer answer(const Message& message) const override {
    return {200, {{"Content-Type", message.content_type()}}, message.body()};
  }

  Answer refusal(const Failure& failure) const override {
    const bool is_wrong_method = match_.route == nullptr && match_.has_other_methods;
    const Value body =
        Value::map({{"code", static_cast<int>(failure.code)}, {"error", failure.what()}, {"message", failure.what()}});
    return {
        is_wrong_method ? 405 : failure.http_status(), {{"Content-Type", "application/json"}}, bytes(to_json(body))};
  }

  Headers stream_headers() const override {
    return {{"Content-Type", as_events_ ? "text/event-stream" : "application/json"}};
  }

  std::vector<Bytes> stream_item(const Message& message) const override { return {before_, message.body(), after_}; }

  Bytes heartbeat() const override { return bytes(as_events_ ? ":\n\n" : ""); }

  Bytes stream_end(const std::optional<Failure>& failure) const override {
    if (!failure) return bytes("");
    const Value error = Value::map({{"grpc_code", static_cast<int>(failure->code)},
                                    {"http_code", failure->http_status()},
                                    {"message", failure->what()}});
    return bytes(fmt::format(R"({}{{"error":{}{})", as_events_ ? "data: " : "", to_json(error), *after_));
  }

 private:
  Value read_body() const {
    const Route& route = *match_.route;
    if (route.body.empty() || request_.body.empty()) return Value::map();
    check_size(request_, route);
    // A form on another site cannot send this type.
    if (!to_lower(request_.header("content-type")).starts_with("application/json")) {
      throw Failure(Code::InvalidArgument, "the body needs the header Content-Type: application/json");
    }
    Value body = within_depth(parse_json(without_bom(request_.body)));
    if (route.body != "*") return Value::map({{route.body, std::move(body)}});
    if (!body.is_map()) throw Failure(Code::InvalidArgument, "the body must be a JSON object");
    for (const Entry& entry : body.entries()) refuse_misspelling(entry.key.text(), message_type(route.takes));
    return body;
  }

  void read_query(Value& input, std::string_view query) const {
    const Route& route = *match_.route;
    const auto decode = [](std::string_view text) { return source::percent_decode(replace_all(text, "+", " ")); };
    for (const std::string_view pair : split(query, '&')) {
      const std::string name = decode(pair.substr(0, pair.find('=')));
      const std::string text = contains(pair, "=") ? decode(pair.substr(pair.find('=') + 1)) : "";
      if (!route.http.starts_with("GET "))
        refuse_misspelling(name.substr(0, name.find('.')), message_type(route.takes));
      // Argo CD's clients send what any of its versions takes, and count on the rest being skipped.
      if (!set_from_text(input, message_type(route.takes), name, text) && !name.empty() &&
          contains(route.http, " /api/drover/")) {
        throw Failure(Code::InvalidArgument, "{} takes no parameter {}", route.http, name);
      }
    }
  }

  const HttpRequest& request_;
  bool as_events_;
  Bytes before_ = bytes(as_events_ ? R"(data: {"result":)" : R"({"result":)");
  Bytes after_ = bytes(as_events_ ? "}\n\n" : "}\n");
  Router::Match match_;
};

class GrpcWeb : public Encoding {
 public:
  explicit GrpcWeb(const HttpRequest& request) : request_(request) {}

  const Route& find_route(const Router& router) override {
    route_ = router.find_rpc(request_.target);
    if (route_ == nullptr) throw Failure(Code::Unimplemented, "drover does not have {}", request_.target);
    return *route_;
  }

  Value read_input() const override {
    check_size(request_, *route_);
    const std::string_view body = request_.body;
    if (body.size() < head_size || !body.starts_with(head(0, body.size() - head_size))) {
      throw Failure(Code::InvalidArgument, "the request must be one gRPC-Web frame, binary and not compressed");
    }
    return within_depth(from_protobuf(body.substr(head_size), message_type(route_->takes)));
  }

  Answer answer(const Message& message) const override {
    const Bytes encoded = message.protobuf(route_->answers);
    return {200, stream_headers(), bytes(head(0, encoded->size()) + *encoded + *stream_end({}))};
  }

  Answer refusal(const Failure& failure) const override {
    Headers headers = stream_headers();
    headers.emplace_back("Grpc-Status", std::to_string(static_cast<int>(failure.code)));
    // Argo CD's client shows the header as it is, so only what a header cannot hold is escaped.
    headers.emplace_back("Grpc-Message", escape(failure.what()));
    return {200, std::move(headers), bytes("")};
  }

  Headers stream_headers() const override { return {{"Content-Type", fmt::format("{}+proto", grpc_web)}}; }

  std::vector<Bytes> stream_item(const Message& message) const override {
    const Bytes encoded = message.protobuf(route_->answers);
    return {bytes(head(0, encoded->size())), encoded};
  }

  Bytes heartbeat() const override { return bytes(""); }

  Bytes stream_end(const std::optional<Failure>& failure) const override {
    const std::string trailers = failure ? fmt::format("grpc-status: {}\r\ngrpc-message: {}\r\n",
                                                       static_cast<int>(failure->code), escape(failure->what()))
                                         : "grpc-status: 0\r\n";
    return bytes(head(0x80, trailers.size()) + trailers);
  }

 private:
  static constexpr size_t head_size = 5;

  static std::string head(int flags, size_t size) {
    return {static_cast<char>(flags), static_cast<char>(size >> 24), static_cast<char>(size >> 16),
            static_cast<char>(size >> 8), static_cast<char>(size)};
  }

  static std::string escape(std::string_view message) {
    constexpr size_t longest = 4000;
    std::string out;
    for (const unsigned char byte : message.substr(0, longest)) {
      out += byte < ' ' || byte > '~' || byte == '%' ? fmt::format("%{:02X}", byte)
                                                     : std::string(1, static_cast<char>(byte));
    }
    return out;
  }

  const HttpRequest& request_;
  const Route* route_ = nullptr;
};

}  // namespace

std::unique_ptr<Encoding> Encoding::of(const HttpRequest& request) {
  if (request.method == "POST" && request.header("content-type").starts_with(grpc_web))
    return std::make_unique<GrpcWeb>(request);
  return std::make_unique<Rest>(request);
}

}  // namespace drover::server
