#include "server/argo/hub_objects.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "hub/approval.hpp"
#include "hub/metadata_edits.hpp"
#include "hub/releases.hpp"
#include "object/manifest.hpp"
#include "object/redaction.hpp"
#include "server/argo/service.hpp"
#include "source/url.hpp"
#include "value/json.hpp"

namespace drover::server::argo {
namespace {

/// The keys that lead to a value, without the lists between them.
using Keys = std::vector<std::string_view>;
using Rewrite = std::function<Value(const Value& text, const Keys& place)>;

/// Annotations count, since some hold a copy of the spec. A chart's values are the user's own text.
Value rewrite_urls(const Value& node, const Rewrite& rewrite, Keys& place, bool holds_urls) {
  if (node.is_string()) return holds_urls ? rewrite(node, place) : node;
  Value result = node;
  for (size_t index = 0; index < node.items().size(); ++index) {
    Value item = rewrite_urls(node.items()[index], rewrite, place, holds_urls);
    if (item != node.items()[index]) result.edit_items()[index] = std::move(item);
  }
  for (const auto& [key, value] : node.entries()) {
    if (key == "helm") continue;
    const bool names_urls = key == "repoURL" || key == "url" || key == "sourceRepos" || key == "annotations";
    place.push_back(key == "sources" ? "source" : key.text());
    Value member = rewrite_urls(value, rewrite, place, holds_urls || names_urls);
    place.pop_back();
    if (member != value) result.set(key.text(), std::move(member));
  }
  return result;
}

Value rewrite_urls(const Value& object, const Rewrite& rewrite) {
  Keys place;
  return rewrite_urls(object, rewrite, place, false);
}

Value concealed(const Value& text) {
  return contains(text.text(), "@") ? Value(source::without_credentials(text.text())) : text;
}

/// A sync from somebody's own files carries them, Secrets and all.
void hide_manifests(Value& operation) {
  for (Value& text : operation.edit("sync").edit("manifests").edit_items()) {
    const auto hide = [&](Diagnostics&) {
      std::vector<Value> objects = parse_manifests(*Source::make("", text.string()));
      for (Value& object : objects) object = redacted(object);
      return objects.size() == 1 ? to_json(objects.front()) : to_yaml_stream(objects);
    };
    text = attempt({}, hide).value.value_or("");
  }
}

/// A JSON patch whose test fails is refused with no cause.
bool lost_a_race(const kube::ApiError& error) {
  return error.conflict() || (error.code == 422 && error.status["details"]["causes"].empty());
}

}  // namespace

Value as_shown(Value object) {
  if (object["metadata"].contains("managedFields")) object.edit("metadata").erase("managedFields");
  const auto has_manifests = [](const Value& holder) { return !holder["operation"]["sync"]["manifests"].empty(); };
  if (has_manifests(object)) hide_manifests(object.edit("operation"));
  if (has_manifests(object["status"]["operationState"]))
    hide_manifests(object.edit("status").edit("operationState").edit("operation"));
  return rewrite_urls(object, [](const Value& text, const Keys&) { return concealed(text); });
}

Value redacted(Value object, const Value& other) {
  // Argo CD's masks. Its clients decode them as base64.
  object = redact(std::move(object), other, {"++++++++", "++++++++++++"});
  return group_of(object) == "argoproj.io" ? as_shown(std::move(object)) : object;
}

Value declared_in(const Value& given, fleet::HubKind kind, const std::string& hub_namespace) {
  const fleet::HubType& type = fleet::type_of(kind);
  if (name_of(given).empty()) throw Failure(Code::InvalidArgument, "the {} needs metadata.name", type.kind);
  if (!namespace_of(given).empty() && namespace_of(given) != hub_namespace) {
    throw Failure(Code::InvalidArgument, "the {} {} is in the namespace {}, and drover serves only {}", type.kind,
                  name_of(given), namespace_of(given), hub_namespace);
  }
  Value metadata = Value::map({{"name", name_of(given)}, {"namespace", hub_namespace}});
  for (const std::string_view key : {"labels", "annotations", "finalizers"}) {
    set_unless_empty(metadata, key, given["metadata"][key]);
  }
  // They say what a rollout has let through and what a set has removed, so only the controller writes them.
  for (const std::string_view key : {hub::release_annotation, fleet::removals_annotation}) {
    if (metadata["annotations"].contains(key)) metadata.edit("annotations").erase(key);
  }
  return Value::map({{"apiVersion", fmt::format("{}/{}", type.group, type.version)},
                     {"kind", type.kind},
                     {"metadata", metadata},
                     {"spec", given["spec"].is_null() ? Value::map() : given["spec"]}});
}

void refuse_approval(const Value& wanted, const Value& stored) {
  const Value approval = annotations_of(wanted)[hub::approval_annotation];
  if (!approval.is_null() && approval != annotations_of(stored)[hub::approval_annotation]) {
    throw Failure(Code::InvalidArgument,
                  "this call cannot set {}, since approving takes the right to delete: use /api/drover/v1/approvals",
                  hub::approval_annotation);
  }
}

Value replacing(const Value& stored, Value wanted) {
  refuse_approval(wanted, stored);
  // A set's template could put a URL anywhere, and so show its credentials.
  if (kind_of(stored) == "ApplicationSet") return wanted;
  // Only where they were. From another field they could reach a manifest, which the user may read.
  std::map<std::pair<std::string, std::string>, Value> originals;
  const auto key_of = [](const Value& text, const Keys& place) {
    return std::pair(fmt::to_string(fmt::join(place, "\n")), text.string());
  };
  rewrite_urls(stored, [&](const Value& text, const Keys& place) {
    return originals.try_emplace(key_of(concealed(text), place), text), text;
  });
  wanted = rewrite_urls(wanted, [&](const Value& text, const Keys& place) {
    const auto original = originals.find(key_of(text, place));
    return original == originals.end() ? text : original->second;
  });
  if (const Value* release = annotations_of(stored).find(hub::release_annotation)) {
    wanted.edit("metadata").edit("annotations").set(hub::release_annotation, *release);
  }
  return wanted;
}

Value merged_into(const Value& stored, Value wanted) {
  for (const std::string_view section : {"labels", "annotations"}) {
    for (const Entry& entry : stored["metadata"][section].entries()) {
      if (!wanted["metadata"][section].contains(entry.key.text())) wanted.edit("metadata").edit(section).set(entry);
    }
  }
  return replacing(stored, std::move(wanted));
}

bool declare_the_same(const Value& one, const Value& other) {
  return one["spec"] == other["spec"] &&
         std::ranges::all_of(std::array{"labels", "annotations", "finalizers"}, [&](std::string_view key) {
           const Value& part = one["metadata"][key];
           return part.empty() ? other["metadata"][key].empty() : part == other["metadata"][key];
         });
}

void require_upsert(const Call& call, std::string_view what) {
  if (call.input["upsert"].boolean()) return;
  // Scripts look for these words.
  throw Failure(Code::InvalidArgument, "existing {} spec is different, use upsert flag to force update", what);
}

net::Task<Value> edit(hub::Mirror& mirror, Value seen, std::function<void(hub::Edit&)> change) {
  constexpr int most_tries = 6;
  net::Backoff backoff(Duration(20), Duration(500));
  for (int tries = 0; tries < most_tries; ++tries) {
    const Value* stored = mirror.objects().find(*fleet::hub_kind(seen), namespace_of(seen), name_of(seen));
    if (stored == nullptr || uid_of(*stored) != uid_of(seen) || (*stored)["spec"] != seen["spec"]) break;
    hub::Edit changes(*stored);
    changes.require("/spec", seen["spec"]);
    change(changes);
    try {
      co_return co_await mirror.store.edit(std::move(changes));
    } catch (const kube::ApiError& error) {
      if (!lost_a_race(error)) throw;
    }
    co_await net::pause(backoff.next());
  }
  throw Failure(Code::Aborted, "somebody else has just changed the {} {}: try again", kind_of(seen), name_of(seen));
}

net::Task<Value> overwrite(hub::Mirror& mirror, Value seen, Value wanted) {
  co_return co_await edit(mirror, seen, [&](hub::Edit& changes) {
    const Value stored = changes.object();
    // What others have written since `seen` stays.
    for (const std::string_view section : {"labels", "annotations"}) {
      Value result = stored["metadata"][section];
      const Value& before = seen["metadata"][section];
      const Value& after = wanted["metadata"][section];
      for (const Entry& entry : before.entries()) {
        if (!after.contains(entry.key.text())) result.erase(entry.key.text());
      }
      for (const Entry& entry : after.entries()) {
        if (before[entry.key.text()] != entry.value) result.set(entry);
      }
      hub::set_metadata(changes, section, result);
    }
    if (seen["metadata"]["finalizers"] != wanted["metadata"]["finalizers"]) {
      changes.set("/metadata/finalizers", stored["metadata"]["finalizers"], wanted["metadata"]["finalizers"]);
    }
    changes.set("/spec", stored["spec"], wanted["spec"]);
  });
}

void require_valid(const Diagnostics& diagnostics, const Value& object) {
  if (!has_errors(diagnostics)) return;
  throw Failure(Code::InvalidArgument, "{} spec for {} is invalid: {}",
                kind_of(object) == "AppProject" ? "project" : to_lower(kind_of(object)), name_of(object),
                source::without_credentials(describe_errors(diagnostics)));
}

net::Task<Message> events_of(kube::Client& client, Value object) {
  std::vector<Value> events;
  if (!uid_of(object).empty()) {
    const kube::Resource resource{{"", "Event"}, "v1", "events"};
    const Value found =
        co_await client.get(fmt::format("{}?fieldSelector={}", resource.path(namespace_of(object)),
                                        net::url_escape(fmt::format("involvedObject.uid={}", uid_of(object)))));
    for (const Value& event : found["items"].items()) events.push_back(as_shown(event));
  }
  std::ranges::stable_sort(events, {},
                           [](const Value& event) { return event["metadata"]["creationTimestamp"].text(); });
  co_return items(std::move(events));
}

}  // namespace drover::server::argo
