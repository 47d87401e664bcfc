#pragma once

#include <memory>
#include <string_view>

#include <openssl/err.h>

#include "value/diagnostic.hpp"

namespace drover::gotemplate {

/// Throws unless an OpenSSL call answered a pointer or a number above 0.
template <class Result>
Result ensure(Result result, std::string_view problem = "OpenSSL failed") {
  bool succeeded = false;
  if constexpr (std::is_pointer_v<Result>) {
    succeeded = result != nullptr;
  } else {
    succeeded = result > Result();
  }
  if (succeeded) return result;
  ERR_clear_error();
  throw Error({}, "{}", problem);
}

/// Takes what an OpenSSL call made, with the function that frees it.
template <class T, class Result>
std::shared_ptr<T> own(T* made, Result (*release)(T*), std::string_view problem = "OpenSSL failed") {
  return {ensure(made, problem), release};
}

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline unsigned char* room_in(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace drover::gotemplate
