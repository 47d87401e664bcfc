#include "object/quantity.hpp"

#include <charconv>
#include <cmath>

namespace drover {

std::optional<double> parse_quantity(const Value& quantity) {
  if (quantity.is_number()) return quantity.number();
  std::string_view text = quantity.text();
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  if (problem != std::errc() || !std::isfinite(number)) return std::nullopt;

  const std::string_view suffix(end, text.end());
  if (suffix.empty()) return number;
  const bool binary = suffix.size() == 2 && suffix[1] == 'i';
  if (!binary && suffix.size() != 1) return std::nullopt;
  const size_t index = std::string_view(binary ? "KMGTPE" : "kMGTPE").find(suffix[0]);
  if (index != std::string_view::npos) return number * std::pow(binary ? 1024 : 1000, index + 1);
  const size_t fraction = std::string_view("mun").find(suffix[0]);
  if (binary || fraction == std::string_view::npos) return std::nullopt;
  return number * std::pow(1000, -static_cast<double>(fraction + 1));
}

}  // namespace drover
