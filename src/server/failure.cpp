#include "server/failure.hpp"

#include "kube/client.hpp"
#include "value/diagnostic.hpp"

namespace drover::server {
namespace {

Code code_of(const kube::ApiError& error) {
  switch (error.code) {
    case 400:
    case 413:
    case 422:
      return Code::InvalidArgument;
    case 403:
      return Code::PermissionDenied;
    case 404:
      return Code::NotFound;
    case 409:
      return error.status["reason"] == "AlreadyExists" ? Code::AlreadyExists : Code::Aborted;
    case 429:
      return Code::ResourceExhausted;
    default:
      return Code::Unavailable;
  }
}

}  // namespace

Failure Failure::from(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return *failure;
  if (const auto* refusal = dynamic_cast<const kube::ApiError*>(&error)) return {code_of(*refusal), "{}", error.what()};
  if (dynamic_cast<const Error*>(&error) != nullptr) return {Code::InvalidArgument, "{}", error.what()};
  const bool is_outage = dynamic_cast<const kube::Unreachable*>(&error) != nullptr ||
                         dynamic_cast<const net::NetworkError*>(&error) != nullptr;
  return {is_outage ? Code::Unavailable : Code::Unknown, "{}", error.what()};
}

int Failure::http_status() const {
  switch (code) {
    case Code::InvalidArgument:
    case Code::FailedPrecondition:
      return 400;
    case Code::Unauthenticated:
      return 401;
    case Code::PermissionDenied:
      return 403;
    case Code::NotFound:
      return 404;
    case Code::AlreadyExists:
    case Code::Aborted:
      return 409;
    case Code::ResourceExhausted:
      return 429;
    case Code::Unimplemented:
      return 501;
    case Code::Unavailable:
      return 503;
    case Code::DeadlineExceeded:
      return 504;
    case Code::Unknown:
    case Code::Internal:
      break;
  }
  return 500;
}

}  // namespace drover::server
