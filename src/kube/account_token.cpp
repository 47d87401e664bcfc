#include "kube/account_token.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::kube {

std::optional<TokenFacts> TokenFacts::of(std::string_view token) {
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 3) return std::nullopt;
  std::string encoded = replace_all(replace_all(parts[1], "-", "+"), "_", "/");
  encoded.append((4 - encoded.size() % 4) % 4, '=');
  const auto read = [&](Diagnostics&) { return parse_json(from_base64(encoded).value_or("")); };
  const Value claims = attempt({}, read).value.value_or(Value());
  const std::vector<std::string_view> subject = split(claims["sub"].text(), ':');
  if (subject.size() != 4 || subject[1] != "serviceaccount") return std::nullopt;

  const auto time_of = [&](std::string_view key) {
    return Time(std::chrono::seconds(std::clamp<int64_t>(claims[key].integer(), 0, int64_t{1} << 40)));
  };
  TokenFacts facts{{std::string(subject[2]), std::string(subject[3])}, time_of("iat")};
  if (claims.contains("exp")) facts.expires = time_of("exp");
  return facts;
}

Time TokenFacts::due(Duration renew_after) const {
  const Time by_age = issued + std::chrono::ceil<std::chrono::seconds>(renew_after);
  return expires ? std::min(by_age, issued + (*expires - issued) / 2) : by_age;
}

}  // namespace drover::kube
