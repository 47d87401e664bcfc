#pragma once

#include <utility>

#include "server/failure.hpp"
#include "source/url.hpp"
#include "value/diagnostic.hpp"

namespace drover::server {

/// Throws Failure with the errors of one that is unknown.
template <class T>
T known(Outcome<T> outcome) {
  if (outcome.value) return std::move(*outcome.value);
  throw Failure(Code::FailedPrecondition, "{}", source::without_credentials(describe_errors(outcome.diagnostics)));
}

}  // namespace drover::server
