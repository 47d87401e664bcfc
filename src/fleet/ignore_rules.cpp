#include "fleet/ignore_rules.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "script/jq.hpp"

namespace drover::fleet {
namespace {

constexpr std::string_view compare_annotation = "argocd.argoproj.io/compare-options";

std::vector<std::string_view> compare_options(const Value& object) {
  if (!annotations_of(object).contains(compare_annotation)) return {};
  std::vector<std::string_view> options = split(annotations_of(object)[compare_annotation].text(), ',');
  for (std::string_view& option : options) option = trim(option);
  std::erase(options, "");
  return options;
}

}  // namespace

NamePattern::NamePattern(std::string_view text, Position position) : text_(text) {
  if (text == "*" || text.find_first_of("*?[{\\") == std::string_view::npos) return;
  try {
    glob_.emplace(text, Glob::Syntax::Text);
  } catch (const std::exception& problem) {
    throw Error(diagnose(problem, position));
  }
}

IgnoredFields IgnoredFields::parse(const Value& entry, Diagnostics& diagnostics) {
  IgnoredFields ignored{{entry["group"].text(), entry["group"].position()},
                        {entry["kind"].text(), entry["kind"].position()},
                        entry["namespace"].string(),
                        entry["name"].string()};
  for (const Value& pointer : entry["jsonPointers"].items()) {
    if (pointer.text().starts_with('/')) {
      ignored.json_pointers.push_back(pointer.string());
    } else {
      diagnostics.push_back(error_at(pointer.position(), "the JSON pointer \"{}\" must start with /", pointer.text()));
    }
  }
  for (const Value& expression : entry["jqPathExpressions"].items()) {
    try {
      script::check_jq_path(expression.text());
      ignored.jq_expressions.push_back(expression);
    } catch (const std::exception& problem) {
      diagnostics.push_back(error_at(expression.position(), "the jq expression is not valid: {}", problem.what()));
    }
  }
  for (const Value& manager : entry["managedFieldsManagers"].items()) ignored.managers.push_back(manager.string());
  return ignored;
}

bool IgnoredFields::applies_to(const Value& object) const {
  return group.matches(group_of(object)) && kind.matches(kind_of(object)) &&
         (ns.empty() || ns == namespace_of(object)) && (name.empty() || name == name_of(object));
}

bool has_compare_option(const Value& object, std::string_view option) {
  return std::ranges::count(compare_options(object), option) > 0;
}

Diagnostics check_compare_options(const Value& object) {
  // Drover always compares by a dry run, which webhooks take part in.
  constexpr std::array<std::string_view, 3> followed{"IgnoreExtraneous", "ServerSideDiff=true",
                                                     "IncludeMutationWebhook=true"};
  Diagnostics warnings;
  for (const std::string_view option : compare_options(object)) {
    if (std::ranges::count(followed, option) > 0) continue;
    Diagnostic& warning =
        warnings.emplace_back(warning_at("unimplemented", annotations_of(object).position_of(compare_annotation),
                                         "the compare option {} is not supported", option));
    if (option == "ServerSideDiff=false" || option == "IncludeMutationWebhook=false") {
      warning.hint = "drover always compares by a dry run on the server";
    } else if (const std::string_view near = nearest(option, followed); !near.empty()) {
      warning.hint = fmt::format("did you mean {}?", near);
    }
  }
  return warnings;
}

}  // namespace drover::fleet
