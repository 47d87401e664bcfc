#include "hub/releases.hpp"

#include "base/text.hpp"
#include "hub/metadata_edits.hpp"
#include "sync/fingerprint.hpp"
#include "value/json.hpp"

namespace drover::hub {
namespace {

constexpr int format_version = 1;

/// Pinning a source must not change what this build variable gives.
Value with_target_spelled_out(const Value& source, std::string_view target) {
  const std::string text = to_json(source);
  const std::string quoted = to_json(target);
  const std::string_view inner = std::string_view(quoted).substr(1, quoted.size() - 2);
  return parse_json(replace_all(replace_all(text, "${ARGOCD_APP_SOURCE_TARGET_REVISION}", inner),
                                "$ARGOCD_APP_SOURCE_TARGET_REVISION", inner));
}

}  // namespace

Value pinned_source(Value source, std::string_view revision) {
  if (revision.empty() || source["targetRevision"] == revision) return source;
  source = with_target_spelled_out(source, source["targetRevision"].text());
  source.set("targetRevision", revision);
  source.erase("tagPrefix");
  return source;
}

Value release_of(const sync::Delivery& delivery, std::string_view secret) {
  const fleet::Application& application = delivery.target.application;
  std::vector<Value> sources = render::sources_of(application.object);
  for (size_t index = 0; index < sources.size(); ++index)
    sources[index] = pinned_source(sources[index], delivery.rendered.revisions.at(index));
  const std::string_view cluster = delivery.target.cluster.id();
  const std::string content =
      fmt::format("release\n{}\n{}\n{}", cluster, application.destination_namespace, delivery.rendered.digest.hex());
  return Value::map({{"cluster", cluster},
                     {"content", to_hex(hmac_sha256(secret, content).substr(0, 16))},
                     {"namespace", application.destination_namespace},
                     {"sources", Value::list(std::move(sources))}});
}

Value pinned_to(Value application, const Value& release) {
  Value& spec = application.edit("spec");
  spec.erase("source");
  spec.set("sources", release["sources"]);
  spec.edit("destination").set("namespace", release["namespace"]);
  return application;
}

Releases Releases::of(const Value& application) {
  const Value& text = annotations_of(application)[release_annotation];
  if (text.is_null()) return {};
  const Value stored = attempt({}, [&](Diagnostics&) { return parse_json(text.text()); }).value.value_or(Value());
  if (stored["format"] != format_version) return {};
  return {stored["current"], stored["previous"], parse_time(stored["releasedAt"].text()).value_or(Time()),
          stored["refused"].string()};
}

void Releases::write(Edit& edit) const {
  Value stored = Value::map({{"format", format_version}, {"releasedAt", format_time(released_at)}});
  if (current.is_map()) stored.set("current", current);
  if (previous.is_map()) stored.set("previous", previous);
  if (!refused.empty()) stored.set("refused", refused);
  annotate(edit, release_annotation, current.is_map() || !refused.empty() ? Value(to_json(stored)) : Value());
}

void Releases::release(const Value& newest, Time now) {
  // A fix that follows a bad commit must not make that commit the one to go back to.
  if (previous.is_null()) previous = current;
  if (previous["cluster"] != newest["cluster"] || previous["content"] == newest["content"]) previous = {};
  current = newest;
  released_at = now;
  refused.clear();
}

void Releases::abort(const Value& newest, Time now) {
  if (previous.is_map()) {
    current = std::exchange(previous, {});
    released_at = now;
  }
  if (newest.is_map() && !has(newest)) refused = newest["content"].string();
}

}  // namespace drover::hub
