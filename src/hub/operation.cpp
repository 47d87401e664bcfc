#include "hub/operation.hpp"

#include <algorithm>

#include "render/renderer.hpp"

namespace drover::hub {
namespace {

/// As in Argo CD.
constexpr int default_retries = 5;

std::string_view name_of_option(const Value& option) {
  return option.text().substr(0, option.text().find('='));
}

}  // namespace

Operation Operation::automatic(const fleet::Application& application, const Value& origin, bool heals,
                               bool runs_hooks) {
  const Value& policy = application.object["spec"]["syncPolicy"];
  Value sync = Value::map({{"prune", application.prune}});
  const std::string_view key = origin.contains("revisions") ? "revisions" : "revision";
  sync.set(key, origin[key]);
  if (heals) sync.set("autoHealAttemptsCount", 1);
  Value value = Value::map({{"initiatedBy", Value::map({{"automated", true}})}, {"sync", sync}});
  // Without a limit, the worker's own back-off goes on for ever. That is harmless unless each try runs hooks.
  if (!heals && policy["retry"].is_map()) {
    value.set("retry", policy["retry"]);
  } else if (runs_hooks) {
    value.set("retry", Value::map({{"limit", default_retries}}));
  }
  return Operation(value);
}

bool Operation::selects(const ObjectId& id) const {
  return !is_selective() || std::ranges::any_of(sync()["resources"].items(), [&](const Value& resource) {
    const std::string_view ns = resource["namespace"].text();
    return id.type.is(resource["group"].text(), resource["kind"].text()) && resource["name"].text() == id.name &&
           (ns.empty() || id.ns.empty() || ns == id.ns);
  });
}

fleet::Retry Operation::retry() const {
  return attempt({}, [&](Diagnostics&) { return fleet::Retry::parse(value_["retry"]); }).value.value_or(fleet::Retry());
}

Value Operation::applied_to(Value application) const {
  application.erase("operation");
  Value& spec = application.edit("spec");
  if (!sync()["sources"].empty()) {
    spec.set("sources", sync()["sources"]);
  } else if (!sync()["source"]["repoURL"].text().empty()) {
    spec.erase("sources");
    spec.set("source", sync()["source"]);
  }
  Value added = sync()["syncOptions"];
  for (const auto& [name, strategy] : sync()["syncStrategy"].entries()) {
    if (strategy["force"].boolean()) added.push_back("Force=true");
  }
  if (added.empty()) return application;
  std::vector<Value>& options = spec.edit("syncPolicy").edit("syncOptions").edit_items();
  std::erase_if(options, [&](const Value& option) {
    return std::ranges::count(added.items(), name_of_option(option), name_of_option) > 0;
  });
  options.insert(options.end(), added.items().begin(), added.items().end());
  return application;
}

void Operation::check(const Value& application) const {
  if (!sync().is_map()) throw Error({}, "an operation needs the field sync");
  fleet::Retry::parse(value_["retry"]);
  const size_t sources = render::sources_of(applied_to(application)).size();
  if (sync()["revisions"].size() > sources)
    throw Error({}, "operation.sync.revisions has more entries than the Application has sources");
  if (sources > 1 && sync()["revisions"].empty() && !sync()["revision"].text().empty())
    throw Error({}, "the Application has several sources, so operation.sync needs revisions in place of revision");
}

bool Operation::is_for_target(const Value& application, const std::vector<std::string>& resolved) const {
  const std::vector<Value> sources = render::sources_of(application);
  if (is_selective() || !manifests().empty() || render::sources_of(applied_to(application)) != sources) return false;
  const std::vector<std::string> revisions = revisions_in(sync(), sources.size());
  for (size_t index = 0; index < sources.size(); ++index) {
    const std::string_view target = sources[index]["targetRevision"].text();
    const std::string& asked = revisions[index];
    if (!asked.empty() && asked != resolved.at(index) && asked != (target.empty() ? "HEAD" : target)) return false;
  }
  return true;
}

void add_sources(Value& map, const Value& spec) {
  const std::string_view key = spec["sources"].empty() ? "source" : "sources";
  if (spec.contains(key)) map.set(key, spec[key]);
}

Value origin_of(const Value& spec, const std::vector<std::string>& revisions) {
  const bool has_several = !spec["sources"].empty();
  Value origin = Value::map({{"revision", has_several || revisions.empty() ? "" : revisions.front()}});
  if (has_several) origin.set("revisions", to_list(revisions));
  add_sources(origin, spec);
  return origin;
}

std::vector<std::string> revisions_in(const Value& origin, size_t sources) {
  std::vector<std::string> revisions;
  for (const Value& revision : origin["revisions"].items()) revisions.push_back(revision.string());
  if (revisions.empty()) revisions.push_back(origin["revision"].string());
  revisions.resize(sources);
  return revisions;
}

}  // namespace drover::hub
