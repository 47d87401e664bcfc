#include "object/secret.hpp"

#include "base/text.hpp"
#include "object/identity.hpp"
#include "value/diagnostic.hpp"

namespace drover {

std::string secret_field(const Value& secret, std::string_view key) {
  if (const Value* plain = secret["stringData"].find(key)) return plain->string();
  std::optional<std::string> decoded = from_base64(secret["data"][key].text());
  if (!decoded) throw Error(secret["data"].position_of(key), "{} of the Secret {} is not base64", key, name_of(secret));
  return std::move(*decoded);
}

}  // namespace drover
