#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/guarded.hpp"
#include "schema/type.hpp"

namespace drover::schema {

bool is_crd(const Value& object);

/// Reads CustomResourceDefinitions' schemas, each once. Safe on any thread.
class CustomKinds {
 public:
  /// Null if the definition does not serve that version. It lasts as long as this object.
  const Kind* find(const Value& crd, std::string_view version);

 private:
  struct Read {
    Value crd;  ///< keeps the address in the key from being used again
    Kind kind;
  };
  Guarded<std::map<std::pair<const void*, std::string>, Read>> read_;
};

}  // namespace drover::schema
