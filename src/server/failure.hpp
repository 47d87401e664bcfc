#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace drover::server {

/// gRPC's codes. Each has its HTTP status.
enum class Code : uint8_t {
  Unknown = 2,
  InvalidArgument = 3,
  DeadlineExceeded = 4,
  NotFound = 5,
  AlreadyExists = 6,
  PermissionDenied = 7,
  ResourceExhausted = 8,
  FailedPrecondition = 9,
  Aborted = 10,
  Unimplemented = 12,
  Internal = 13,
  Unavailable = 14,
  Unauthenticated = 16,
};

/// Ends a call with this code. A handler may also let an Error (InvalidArgument), a kube::ApiError (by its status)
/// or a kube::Unreachable (Unavailable) pass.
class Failure : public std::runtime_error {
 public:
  template <class... Arguments>
  Failure(Code failure_code, fmt::format_string<Arguments...> text, Arguments&&... arguments)
      : std::runtime_error(fmt::format(text, std::forward<Arguments>(arguments)...)), code(failure_code) {}

  static Failure from(const std::exception& error);
  int http_status() const;

  Code code;
};

}  // namespace drover::server
