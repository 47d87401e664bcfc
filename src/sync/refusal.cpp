#include "sync/refusal.hpp"

#include <re2/re2.h>

#include "base/text.hpp"
#include "sync/diff.hpp"

namespace drover::sync {
namespace {

/// The server reports an unknown field or a wrong type in an apply as its own failure.
constexpr std::string_view schema_mismatch = "failed to create typed patch object";

std::string field_named_by(const kube::ApiError& error) {
  for (const Value& cause : error.status["details"]["causes"].items()) {
    if (cause["field"].is_string()) return cause["field"].string();
  }
  static const RE2 path(R"(\s(\.\S+): )");
  std::string field;
  RE2::PartialMatch(error.what(), path, &field);
  return field;
}

/// Follows `spec.containers[0].env[name="A"].value` as far as it leads.
Position position_of_field(const Value& object, std::string_view field) {
  static const RE2 step(R"(\.?([^.\[]+)|\[(?:(\d{1,9})|(\w+)="?([^\]",]*)[^\]]*|([^\]]*))\])");
  const Value* node = &object;
  Position position = object.position();
  re2::StringPiece rest(field);
  std::string key, index, item_key, item_value, bracketed_key;
  while (RE2::Consume(&rest, step, &key, &index, &item_key, &item_value, &bracketed_key)) {
    const Value* child = node->find(key + bracketed_key);
    for (const Value& item : node->items()) {
      const Value& identity = item[item_key];
      const bool named = identity.is_int() ? std::to_string(identity.integer()) == item_value : identity == item_value;
      if (named || std::to_string(&item - node->items().data()) == index) child = &item;
    }
    if (child == nullptr) break;
    const Position closer = node->is_map() ? node->position_of(key + bracketed_key) : child->position();
    if (closer) position = closer;
    node = child;
  }
  return position;
}

}  // namespace

bool is_invalid_object(const kube::ApiError& error) {
  return error.code == 400 || error.code == 413 || error.code == 422 || contains(error.what(), schema_mismatch);
}

Diagnostic explain_refusal(const kube::ApiError& error, const Step& step, std::string_view cluster) {
  std::string_view reason = error.what();
  if (reason.starts_with(schema_mismatch) && contains(reason, "): ")) reason.remove_prefix(reason.find("): ") + 3);
  Diagnostic diagnostic = error_at(position_of_field(step.desired, field_named_by(error)), "{} was refused: {}",
                                   to_string(step.id), redact_text(reason, step.desired));
  if (error.not_found() && error.status["details"]["kind"] == "namespaces") {
    diagnostic.message += ". Declare it, or set the sync option CreateNamespace=true";
  }
  diagnostic.trace.push_back({.text = fmt::format("on cluster {}", cluster)});
  return diagnostic;
}

Diagnostic diagnose_cluster(const std::exception& error, std::string_view cluster) {
  Diagnostic diagnostic = diagnose(error);
  if (dynamic_cast<const kube::Unreachable*>(&error) == nullptr) {
    diagnostic.message = fmt::format("cluster {}: {}", cluster, diagnostic.message);
  }
  return diagnostic;
}

}  // namespace drover::sync
