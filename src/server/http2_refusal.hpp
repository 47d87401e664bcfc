#pragma once

#include <string>
#include <string_view>

namespace drover::server {

/// `argocd login` and `logout` give up unless an HTTP/2 connection opens. So it does, and then each of its requests
/// is told that HTTP/1.1 is required, upon which that program turns to gRPC-Web.
class Http2Refusal {
 public:
  static constexpr std::string_view preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

  /// Takes the connection's bytes as they come, from the first on, and answers what to send back.
  std::string reply_to(std::string_view bytes);

 private:
  bool has_greeted_ = false;
  size_t to_skip_ = preface.size();
  std::string head_;  ///< of the next frame, as far as it has come
};

}  // namespace drover::server
