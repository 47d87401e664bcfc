#include "fleet/settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <optional>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/clusters.hpp"
#include "fleet/settings_keys.hpp"
#include "render/options.hpp"
#include "script/lua.hpp"
#include "value/embedded.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::fleet {
namespace {

constexpr std::string_view customizations_key = "resource.customizations";

bool any_matches(const std::vector<NamePattern>& patterns, std::string_view name) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const NamePattern& one) { return one.matches(name); });
}

/// An entry of `resource.inclusions` or `resource.exclusions`. An empty list stands for all.
struct Filter {
  std::vector<NamePattern> groups;
  std::vector<NamePattern> kinds;
  std::vector<NamePattern> servers;

  bool covers(const GroupKind& type, std::string_view server) const {
    return any_matches(groups, type.group) && any_matches(kinds, type.kind) && any_matches(servers, server);
  }
};

/// For "group/Kind", or "Kind" in the core group.
Filter filter_for(std::string_view kinds, Position position) {
  const std::vector<std::string_view> parts = split(kinds, '/');
  if (parts.size() > 2 || parts.back().empty()) throw Error(position, "\"{}\" does not name a group and a kind", kinds);
  return {{{parts.size() == 2 ? parts.front() : "", position}}, {{parts.back(), position}}};
}

}  // namespace

struct Settings::Parsed {
  std::vector<Filter> inclusions;
  std::vector<Filter> exclusions;
  std::vector<IgnoredFields> ignored;
  std::vector<HealthCheck> health_checks;
  std::vector<std::pair<Filter, Diagnostic>> obstacles;
  Diagnostics diagnostics;
  std::vector<SourcePtr> sources;
};

class Settings::Parser {
 public:
  explicit Parser(const Value& data) : data_(data) {}

  Parsed run() && {
    // In the order of the keys, so that a customization's own key comes after the combined one, and replaces it.
    for (const Entry& entry : data_.entries()) guard({}, entry.key.position(), [&] { read(entry.key.text()); });
    for (const auto& entry : customizations_) {
      const Position position = entry.second.holder.position_of(entry.second.member);
      const std::string& kinds = entry.first.first;
      guard({}, position, [&] { customize(kinds, filter_for(kinds, position), entry.first.second, entry.second); });
    }
    std::ranges::stable_sort(parsed_.health_checks, std::greater(),
                             [](const HealthCheck& check) { return check.kinds.text().size(); });
    return std::move(parsed_);
  }

 private:
  /// Where its text is.
  struct Customization {
    Value holder;
    std::string member;
  };

  void obstruct(const Filter& covered, const Diagnostic& error) {
    parsed_.obstacles.emplace_back(covered, error);
    parsed_.diagnostics.push_back(error);
  }

  template <class Work>
  void guard(const Filter& covered, Position position, Work work) try {
    work();
  } catch (const std::exception& problem) {
    obstruct(covered, diagnose(problem, position));
  }

  const Source& source_of(const Value& holder, std::string_view member) {
    render::text_option(holder, member);
    return *parsed_.sources.emplace_back(embedded_source(fmt::format("{}[{}]", settings_name, member), holder, member));
  }

  /// Null, or else of that kind.
  Value document(const Value& holder, std::string_view member, Value::Kind kind) {
    Diagnostics repeated;
    Value parsed = parse_yaml(source_of(holder, member), {.repeated_keys = &repeated});
    append(parsed_.diagnostics, repeated);
    if (parsed.is_null() || parsed.kind() == kind) return parsed;
    throw Error(parsed.position(), "{} must be {}, not {}", member, describe(kind), describe(parsed.kind()));
  }

  void read(std::string_view key) {
    if (key == "resource.inclusions" || key == "resource.exclusions") {
      read_filters(key, key == "resource.inclusions" ? parsed_.inclusions : parsed_.exclusions);
    } else if (key == "resource.compareoptions") {
      read_compare_options(document(data_, key, Value::Kind::Map));
    } else if (key == customizations_key) {
      read_combined(document(data_, key, Value::Kind::Map));
    } else if (key.starts_with(fmt::format("{}.", customizations_key))) {
      read_separate(key);
    } else if (key == "cluster.inClusterEnabled") {
      if (data_[key] != "false") return;
      parsed_.obstacles.emplace_back(Filter{.servers = {{hub_server, {}}}},
                                     error_at(data_.position_of(key), "{} forbids Applications on the hub", key));
    } else if (const std::optional<Diagnostic> remark = judge_other_setting(data_, key)) {
      remark->severity == Severity::Error ? obstruct({}, *remark) : parsed_.diagnostics.push_back(*remark);
    }
  }

  void read_filters(std::string_view key, std::vector<Filter>& filters) {
    const Value entries = document(data_, key, Value::Kind::List);
    for (const Value& entry : entries.items()) {
      if (entry.is_null()) throw Error(entry.position(), "an entry of {} is empty", key);
      render::require_known_options(entry, {"apiGroups", "kinds", "clusters"});
      Filter& filter = filters.emplace_back();
      for (const auto& [name, patterns] : {std::pair("apiGroups", &filter.groups), std::pair("kinds", &filter.kinds),
                                           std::pair("clusters", &filter.servers)}) {
        for (const Value& pattern : render::list_option(entry, name, Value::Kind::String)) {
          // Argo CD takes no other wildcard in a kind, and a kind of that name does not exist.
          const bool is_literal = patterns == &filter.kinds;
          patterns->push_back(is_literal ? NamePattern(pattern.string().c_str())
                                         : NamePattern(pattern.text(), pattern.position()));
        }
      }
    }
  }

  /// None of them can change what is written.
  void read_compare_options(const Value& options) {
    for (const auto& [key, value] : options.entries()) {
      if (key == "ignoreAggregatedRoles" || key == "ignoreDifferencesOnResourceUpdates") continue;
      if (key == "ignoreResourceStatusField" && value == "all") continue;
      parsed_.diagnostics.push_back(warning_at(
          "unimplemented", key.position(), "the compare option {}: {} is not supported", key.text(), to_json(value)));
    }
  }

  void read_combined(const Value& by_kind) {
    for (const auto& [kinds, aspects] : by_kind.entries()) {
      guard(filter_for(kinds.text(), kinds.position()), kinds.position(), [&] {
        render::require_known_options(aspects, {"health.lua", "health.lua.useOpenLibs", "actions", "ignoreDifferences",
                                                "ignoreResourceUpdates", "knownTypeFields"});
      });
      for (const auto& [member, text] : aspects.entries()) {
        customizations_[{kinds.string(), member == "health.lua" ? "health" : member.string()}] = {aspects,
                                                                                                  member.string()};
      }
    }
  }

  void read_separate(std::string_view key) {
    constexpr std::array<std::string_view, 6> aspects{
        "health", "useOpenLibs", "actions", "ignoreDifferences", "knownTypeFields", "ignoreResourceUpdates"};
    const std::string_view rest = key.substr(customizations_key.size() + 1);
    const std::string_view aspect = rest.substr(0, rest.find('.'));
    if (aspect == rest || std::ranges::count(aspects, aspect) == 0) {
      Diagnostic error = error_at(data_.position_of(key), "there is no setting {}", key);
      const std::string_view near = nearest(aspect, aspects);
      error.hint = fmt::format("the form is {}.{}.GROUP_KIND", customizations_key, near.empty() ? "ASPECT" : near);
      throw Error(error);
    }
    const std::string_view kinds = rest.substr(aspect.size() + 1);
    customizations_[{kinds == "all" ? "*/*" : replace_all(kinds, "_", "/"), std::string(aspect)}] = {data_,
                                                                                                     std::string(key)};
  }

  /// `ignoreResourceUpdates` and `useOpenLibs` ask for what drover does anyway.
  void customize(const std::string& kinds, const Filter& covered, std::string_view aspect, const Customization& where) {
    const Position position = where.holder.position_of(where.member);
    if (aspect == "health") {
      add_health_check({kinds, position}, where);
    } else if (aspect == "actions") {
      parsed_.diagnostics.push_back(
          warning_at("unimplemented", position, "the actions for {} are not supported", kinds));
    } else if (aspect == "ignoreDifferences" || aspect == "knownTypeFields") {
      guard(covered, position, [&] {
        IgnoredFields ignored = aspect == "knownTypeFields" ? typed_fields(where) : ignored_fields(covered, where);
        ignored.group = covered.groups.front();
        ignored.kind = covered.kinds.front();
        parsed_.ignored.push_back(std::move(ignored));
      });
    }
  }

  IgnoredFields ignored_fields(const Filter& covered, const Customization& where) {
    const Value entry = document(where.holder, where.member, Value::Kind::Map);
    render::require_known_options(entry, {"jsonPointers", "jqPathExpressions", "managedFieldsManagers"});
    for (const Entry& list : entry.entries()) render::list_option(entry, list.key.text(), Value::Kind::String);
    Diagnostics errors;
    IgnoredFields ignored = IgnoredFields::parse(entry, errors);
    for (const Diagnostic& error : errors) obstruct(covered, error);
    return ignored;
  }

  IgnoredFields typed_fields(const Customization& where) {
    const Value& given = where.holder[where.member];
    const Value entries = given.is_list() ? given : document(where.holder, where.member, Value::Kind::List);
    IgnoredFields ignored;
    for (const Value& entry : entries.items()) {
      render::require_known_options(entry, {"field", "type"});
      ignored.typed_fields.push_back(render::text_option(entry, "field"));
      if (ignored.typed_fields.back().empty()) throw Error(entry.position(), "a known type needs a field");
    }
    return ignored;
  }

  /// A broken one makes its kinds' health unknown, which holds waves up and writes nothing.
  void add_health_check(NamePattern kinds, const Customization& where) {
    const Source& source = source_of(where.holder, where.member);
    if (trim(source.text()).empty()) return;
    HealthCheck& check = parsed_.health_checks.emplace_back(HealthCheck{std::move(kinds), source.text()});
    try {
      script::check_lua(check.script);
    } catch (const std::exception& problem) {
      check.problem = problem.what();
      std::string_view message = check.problem;
      size_t line = 1;
      if (message.starts_with("line ")) {
        std::from_chars(message.begin() + 5, message.end(), line);
        message.remove_prefix(std::min(message.find(": ") + 2, message.size()));
      }
      parsed_.diagnostics.push_back(
          error_at(source.position(line, 1), "the health check for {} is not valid: {}", check.kinds.text(), message));
    }
  }

  const Value& data_;
  std::map<std::pair<std::string, std::string>, Customization> customizations_;  ///< by kinds and aspect
  Parsed parsed_;
};

Settings::Settings(const Value& data) : parsed_(std::make_shared<const Parsed>(Parser(data).run())) {}

Settings Settings::in(const HubObjects& hub, std::string_view hub_namespace) {
  const Value* map = hub.find(HubKind::ConfigMap, hub_namespace, settings_name);
  return Settings(map == nullptr ? Value() : (*map)["data"]);
}

const Diagnostics& Settings::diagnostics() const {
  return parsed_->diagnostics;
}

const Diagnostic* Settings::obstacle(const GroupKind& type, std::string_view server) const {
  for (const auto& [filter, error] : parsed_->obstacles) {
    if (filter.covers(type, server)) return &error;
  }
  return nullptr;
}

bool Settings::excludes(const GroupKind& type, std::string_view server) const {
  const auto covers = [&](const Filter& filter) { return filter.covers(type, server); };
  const auto limits_cluster = [&](const Filter& filter) { return any_matches(filter.servers, server); };
  return std::ranges::any_of(parsed_->exclusions, covers) ||
         (std::ranges::any_of(parsed_->inclusions, limits_cluster) &&
          std::ranges::none_of(parsed_->inclusions, covers));
}

const std::vector<IgnoredFields>& Settings::ignored() const {
  return parsed_->ignored;
}

const Settings::HealthCheck* Settings::health_check(const GroupKind& type) const {
  if (parsed_->health_checks.empty()) return nullptr;
  const std::string name = type.group.empty() ? type.kind : fmt::format("{}/{}", type.group, type.kind);
  const HealthCheck* best = nullptr;
  for (const HealthCheck& check : parsed_->health_checks) {
    if (check.kinds.text() == name || (best == nullptr && check.kinds.matches(name))) best = &check;
  }
  return best;
}

Value Settings::health_data() const {
  Value by_kind;
  for (const HealthCheck& check : parsed_->health_checks)
    by_kind.edit(check.kinds.text()).set("health.lua", check.script);
  return by_kind.is_null() ? Value() : Value::map({{customizations_key, to_yaml(by_kind)}});
}

}  // namespace drover::fleet
