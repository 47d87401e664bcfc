#include "schema/text_rules.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/selector.hpp"

namespace drover::schema {
namespace {

bool is_lower_case_letter(char c) {
  return c >= 'a' && c <= 'z';
}

bool is_dns_label(std::string_view text) {
  return text.size() <= 63 && !contains(text, ".") && is_dns_subdomain(text);
}

bool is_port_name(std::string_view text) {
  return text.size() <= 15 && is_dns_label(text) && !contains(text, "--") &&
         std::ranges::any_of(text, is_lower_case_letter);
}

bool is_path_segment(std::string_view text) {
  return text != "." && text != ".." && text.find_first_of("/%") == std::string_view::npos;
}

bool is_file_name(std::string_view text) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
  return !text.empty() && text.size() <= 253 && text != "." && !text.starts_with("..") &&
         std::ranges::all_of(text, allowed);
}

bool is_resource_name(std::string_view text) {
  return text == "cpu" || text == "memory" || text == "ephemeral-storage" || text.starts_with("hugepages-") ||
         contains(text, "/");
}

TextRule subdomain(size_t longest) {
  return {
      [longest](std::string_view text) { return text.size() <= longest && is_dns_subdomain(text); },
      fmt::format("use up to {} lower-case letters, digits, '-' and '.', with a letter or digit at each end", longest)};
}

TextRule or_empty(const TextRule& rule) {
  return {[accepts = rule.accepts](std::string_view text) { return text.empty() || accepts(text); }, rule.advice};
}

std::map<std::string_view, TextRulePtr> all_rules() {
  const TextRule label{is_dns_label,
                       "use up to 63 lower-case letters, digits and '-', with a letter or digit at each end"};
  const TextRule label_value{is_label_value,
                             "use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"};
  const std::string key_advice = label_value.advice + ", after an optional domain and '/'";
  const std::pair<std::string_view, TextRule> rules[] = {
      {"dns-subdomain", subdomain(253)},
      {"job-name", subdomain(63)},
      {"cron-job-name", subdomain(52)},
      {"dns-label", label},
      {"namespace-name", or_empty(label)},
      {"service-port-name", or_empty(label)},
      {"service-name",
       {[](std::string_view text) { return is_dns_label(text) && is_lower_case_letter(text[0]); },
        "use up to 63 lower-case letters, digits and '-', from a letter to a letter or digit"}},
      {"port-name", or_empty({is_port_name, "use up to 15 lower-case letters, digits and single '-', with a letter"})},
      {"path-segment", {is_path_segment, "use no '/' and no '%'"}},
      {"file-name", {is_file_name, "use up to 253 letters, digits, '-', '_' and '.'"}},
      {"resource-name", {is_resource_name, "use cpu, memory, ephemeral-storage, hugepages-SIZE or DOMAIN/NAME"}},
      {"label-value", label_value},
      {"label-key", {is_label_key, key_advice}},
      {"annotation-key", {[](std::string_view text) { return is_label_key(to_lower(text)); }, key_advice}},
  };
  std::map<std::string_view, TextRulePtr> by_name;
  for (const auto& [name, rule] : rules) by_name[name] = std::make_shared<const TextRule>(rule);
  return by_name;
}

}  // namespace

TextRulePtr text_rule(std::string_view name) {
  static const std::map<std::string_view, TextRulePtr> rules = all_rules();
  const auto found = rules.find(name);
  return found == rules.end() ? nullptr : found->second;
}

}  // namespace drover::schema
