#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/remote/transport.hpp"

namespace drover::cli::remote {
namespace {

net::Transport security_of(const Login& login) {
  const auto content = [](const std::string& file) { return file.empty() ? "" : read_file(file); };
  return {.authority = login.authority,
          .certificate = content(login.certificate_file),
          .key = content(login.key_file),
          .insecure = login.insecure};
}

class ServerTransport : public Transport {
 public:
  explicit ServerTransport(const Login& login) : url_(login.url()), http_(security_of(login)) {
    bool is_for_proxy = false;
    for (const std::string& header : login.headers) {
      const size_t colon = header.find(':');
      if (colon == std::string::npos) throw Error({}, "--header takes 'NAME: VALUE'");
      const std::string name(trim(std::string_view(header).substr(0, colon)));
      headers_.emplace_back(name, trim(std::string_view(header).substr(colon + 1)));
      is_for_proxy = is_for_proxy || to_lower(name) == "authorization";
    }
    if (login.token.empty()) return;
    // A proxy's own login takes the usual header.
    headers_.emplace_back(is_for_proxy ? "Token" : "Authorization", (is_for_proxy ? "" : "Bearer ") + login.token);
  }

  net::Task<net::Response> send(server::HttpRequest request, Receiver receive) override {
    server::Headers headers = headers_;
    headers.insert(headers.end(), request.headers.begin(), request.headers.end());
    // A refresh answers only once the repository has been fetched, and a stream need never end.
    const Duration timeout = receive ? Duration::zero() : std::chrono::minutes(10);
    return http_.send({.method = std::move(request.method),
                       .url = url_ + request.target,
                       .headers = std::move(headers),
                       .body = std::move(request.body),
                       .timeout = timeout,
                       .on_data = std::move(receive)});
  }

 private:
  std::string url_;
  server::Headers headers_;
  net::HttpClient http_;
};

}  // namespace

std::unique_ptr<Transport> server_transport(const Login& login) {
  return std::make_unique<ServerTransport>(login);
}

}  // namespace drover::cli::remote
