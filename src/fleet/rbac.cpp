#include "fleet/rbac.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "value/excerpt.hpp"
#include "value/yaml.hpp"

namespace drover::fleet::rbac {
namespace {

constexpr std::string_view glob_marks = "*?[{\\";
constexpr size_t none = std::string_view::npos;

constexpr std::string_view all_resources[] = {"accounts", "applications", "applicationsets", "certificates",
                                              "clusters", "exec",         "extensions",      "gpgkeys",
                                              "logs",     "projects",     "repositories",    "write-repositories"};
constexpr std::string_view all_actions[] = {"action",   "create",   "delete", "get",   "invoke",
                                            "override", "rollback", "sync",   "update"};

/// As Go's CSV reader splits it, which drops the space before a field and keeps that after it.
std::vector<std::string> fields_of(std::string_view line) {
  static const RE2 field(R"re([ \t]*(?:"((?:[^"]|"")*)"|([^",]*))(,|$))re");
  std::vector<std::string> fields;
  re2::StringPiece rest(line.data(), line.size());
  for (std::string quoted, plain, end = ","; !end.empty();) {
    if (!RE2::Consume(&rest, field, &quoted, &plain, &end)) throw std::invalid_argument("a quote is out of place");
    fields.push_back(replace_all(quoted, "\"\"", "\"") + plain);
  }
  return fields;
}

std::string as_field(std::string_view text) {
  const bool is_plain = text.find_first_of(",\"") == none && text == trim(text);
  return is_plain ? std::string(text) : "\"" + replace_all(text, "\"", "\"\"") + "\"";
}

std::string as_pattern(std::string_view text, MatchMode mode) {
  const std::string_view marks = mode == MatchMode::Regex ? "\\.+*?()|[]{}^$" : "?[{\\";
  std::string pattern;
  for (const char c : text) {
    if (marks.find(c) != none) pattern += '\\';
    pattern += c;
  }
  return as_field(mode == MatchMode::Regex ? "^" + pattern + "$" : pattern);
}

/// Reads the lines of one ConfigMap or project.
struct Reader {
  MatchMode mode;
  Diagnostics& diagnostics;
  Lines lines;
  std::string fault;  ///< the first that may hide a `deny`

  /// `own_subjects` is how every subject should start.
  void read(std::string_view line, Position position, std::string_view place, std::string_view own_subjects = "") {
    line = trim(line);
    if (line.empty() || line.starts_with('#')) return;
    try {
      const std::string idle = add(line, own_subjects);
      if (!idle.empty()) diagnostics.push_back(warning_at("idle-policy", position, "{}: {}", place, idle));
    } catch (const std::invalid_argument& problem) {
      const bool only_allows = line.ends_with("allow") && !contains(to_lower(line), "deny");
      report(error_at(position, "{}: {}", place, problem.what()), !only_allows);
    }
  }

  void report(Diagnostic error, bool may_hide_deny) {
    if (may_hide_deny && fault.empty()) fault = error.message;
    diagnostics.push_back(std::move(error));
  }

  /// Answers why the line can never match, if so.
  std::string add(std::string_view line, std::string_view own_subjects) {
    const std::vector<std::string> fields = fields_of(line);
    if (std::ranges::count(fields, "") > 0) throw std::invalid_argument("a field is empty");
    if (fields[0] == "g" && fields.size() == 3) {
      lines.bindings.push_back({fields[1], fields[2]});
      return fields[1] == trim(fields[1]) ? "" : "the space before the comma is part of the name";
    }
    if (fields[0] != "p" || fields.size() != 6) {
      throw std::invalid_argument(R"(a line is "p, SUBJECT, RESOURCE, ACTION, OBJECT, EFFECT" or "g, MEMBER, ROLE")");
    }
    if (fields[5] != "allow" && fields[5] != "deny") {
      throw std::invalid_argument(fmt::format("the effect must be allow or deny, not \"{}\"", fields[5]));
    }
    lines.rules.push_back(
        {fields[1], {fields[2], mode}, {fields[3], mode}, {fields[4], mode}, fields[5] == "deny", std::string(line)});
    return why_idle(fields, own_subjects);
  }

  std::string why_idle(const std::vector<std::string>& fields, std::string_view own_subjects) const {
    if (std::ranges::any_of(fields, [](const std::string& field) { return field != trim(field); })) {
      return "the space before a comma is part of its field";
    }
    if (!fields[1].starts_with(own_subjects)) return fmt::format("the subject should start with {}", own_subjects);
    const auto unknown = [&](std::string_view what, std::string_view word, std::span<const std::string_view> known) {
      if (mode == MatchMode::Regex || word.find_first_of(glob_marks) != none || std::ranges::count(known, word) > 0) {
        return std::string();
      }
      const std::string_view near = nearest(word, known);
      return fmt::format("there is no {} \"{}\"", what, word) +
             (near.empty() ? "" : fmt::format(": did you mean {}?", near));
    };
    const std::string problem = unknown("resource", fields[2], all_resources);
    return problem.empty() ? unknown("action", split(fields[3], '/').front(), all_actions) : problem;
  }
};

void read_policy(Reader& reader, const Entry& entry) {
  const bool is_block = first_character(entry.value.position()) == '|';
  uint64_t number = 0;
  for (const std::string_view line : split(without_bom(entry.value.text()), '\n')) {
    ++number;
    const Position key = entry.key.position();
    const Position position = is_block ? Position{key.source, key.line + number, key.column + uint64_t{2}} : key;
    reader.read(line, position, fmt::format("line {} of {}", number, entry.key.text()));
  }
}

std::optional<std::vector<std::string>> parse_scopes(std::string_view text) try {
  const Value parsed = parse_yaml(*Source::make("scopes", std::string(text)));
  if (parsed.is_string()) return std::vector{parsed.string()};
  if (!parsed.is_list() || !std::ranges::all_of(parsed.items(), &Value::is_string)) return std::nullopt;
  std::vector<std::string> scopes;
  for (const Value& scope : parsed.items()) scopes.push_back(scope.string());
  return scopes;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

Pattern::Pattern(std::string_view text, MatchMode mode) {
  if (mode == MatchMode::Regex) {
    expression_ = std::make_shared<RE2>(std::string(text), RE2::Quiet);
    if (!expression_->ok()) throw std::invalid_argument(fmt::format("\"{}\" is not a regular expression", text));
    if (text == ".*") form_ = Form::Prefix;
    return;
  }
  start_ = text.substr(0, text.find_first_of(glob_marks));
  const std::string_view rest = text.substr(start_.size());
  if (rest.empty()) {
    form_ = Form::Literal;
  } else if (rest.find_first_not_of('*') == none) {
    form_ = Form::Prefix;
  } else if (text == "*/*") {
    form_ = Form::AnySlash;
  } else {
    glob_.emplace(text, Glob::Syntax::Text);
  }
}

bool Pattern::matches(std::string_view text) const {
  if (form_ == Form::Literal) return text == start_;
  if (form_ == Form::AnySlash) return contains(text, "/");
  if (!text.starts_with(start_)) return false;
  if (form_ == Form::Prefix) return true;
  return glob_ ? glob_->matches(text) : RE2::PartialMatch(text, *expression_);
}

bool Pattern::may_match_from(std::string_view start) const {
  return start.starts_with(start_) || start_.starts_with(start);
}

bool Pattern::matches_all(bool has_slash) const {
  return (form_ == Form::Prefix && start_.empty()) || (has_slash && form_ == Form::AnySlash);
}

Config parse_config(const Value& config_map, Diagnostics& diagnostics) {
  const Value& data = config_map["data"];
  const std::string_view mode = trim(data["policy.matchMode"].text());
  Config config{.mode = mode == "regex" ? MatchMode::Regex : MatchMode::Glob};
  Reader reader{config.mode, diagnostics};
  if (!mode.empty() && mode != "glob" && mode != "regex") {
    reader.report(error_at(data["policy.matchMode"].position(), "policy.matchMode must be glob or regex"), true);
  }
  if (const std::string_view text = trim(data["scopes"].text()); !text.empty()) {
    const auto scopes = parse_scopes(text);
    if (!scopes) reader.report(error_at(data["scopes"].position(), "scopes must be like '[groups, email]'"), false);
    config.scopes = scopes.value_or(std::vector<std::string>());
  }
  for (const Entry& entry : data.entries()) {
    if (entry.key.text().starts_with("policy.") && entry.key.text().ends_with(".csv")) read_policy(reader, entry);
  }
  config.fault = std::move(reader.fault);
  if (config.fault.empty()) {
    config.lines = std::move(reader.lines);
    config.default_role = trim(data["policy.default"].text());
  }
  return config;
}

Lines parse_roles(const Value& project, MatchMode mode, Diagnostics& diagnostics) {
  Reader reader{mode, diagnostics};
  const Pattern anything("*", MatchMode::Glob);
  const std::string own_subjects = role_subject(name_of(project), "");
  for (const Value& role : project["spec"]["roles"].items()) {
    const std::string subject = role_subject(name_of(project), role["name"].text());
    size_t number = 0;
    for (const Value& policy : role["policies"].items()) {
      const std::string place = fmt::format("policy {} of the role {}", ++number, role["name"].text());
      for (const std::string_view line : split(policy.text(), '\n')) {
        reader.read(line, policy.position(), place, own_subjects);
      }
    }
    if (!reader.fault.empty()) {
      reader.lines.rules.push_back({subject, anything, anything, anything, true, std::exchange(reader.fault, "")});
    }
    reader.lines.rules.push_back({subject, {"projects", MatchMode::Glob}, {"get", MatchMode::Glob}, anything});
    for (const Value& group : role["groups"].items()) {
      reader.lines.bindings.push_back({std::string(trim(group.text())), subject});
    }
  }
  return std::move(reader.lines);
}

Diagnostics check(const Value& object) {
  Diagnostics diagnostics;
  if (kind_of(object) == "ConfigMap" && name_of(object) == config_map_name) parse_config(object, diagnostics);
  if (kind_of(object) == "AppProject" && group_of(object) == "argoproj.io")
    parse_roles(object, MatchMode::Glob, diagnostics);
  return diagnostics;
}

std::string role_subject(std::string_view project, std::string_view role) {
  return fmt::format("proj:{}:{}", project, role);
}

std::string allowing_line(std::string_view subject, std::string_view resource, std::string_view action,
                          std::string_view object, MatchMode mode) {
  return fmt::format("p, {}, {}, {}, {}, allow", as_field(subject), as_pattern(resource, mode),
                     as_pattern(action, mode), as_pattern(object.empty() ? "*" : object, mode));
}

std::span<const std::string_view> resources() {
  return all_resources;
}

std::span<const std::string_view> actions() {
  return all_actions;
}

}  // namespace drover::fleet::rbac
