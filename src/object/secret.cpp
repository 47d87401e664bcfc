#include "object/secret.hpp"

#include "base/text.hpp"
#include "object/identity.hpp"
#include "value/diagnostic.hpp"

namespace drover {

bool is_secret(const Value& object) {
  return kind_of(object) == "Secret" && group_of(object).empty();
}

std::string secret_field(const Value& secret, std::string_view key) {
  const bool plain = secret["stringData"].contains(key);
  const Value& value = secret[plain ? "stringData" : "data"][key];
  if (!value.is_string() && !value.is_null()) {
    throw Error(value.position(), "{} in Secret {} must be a string, not {}: quote it", key, name_of(secret),
                describe(value.kind()));
  }
  if (plain) return value.string();
  if (auto decoded = from_base64(value.text())) return *decoded;
  throw Error(value.position(), "data.{} in Secret {} is not base64", key, name_of(secret));
}

Value with_data_only(Value secret) {
  const Value original = secret;
  for (const std::string_view section : {"data", "stringData"}) {
    const Value& values = original[section];
    if (!values.is_map() && !values.is_null()) throw Error(values.position(), "{} must be a map", section);
    for (const auto& [key, value] : values.entries()) {
      secret.edit("data").set({key, Value(to_base64(secret_field(original, key.text()))).at(value.position())});
    }
  }
  secret.erase("stringData");
  return secret;
}

}  // namespace drover
