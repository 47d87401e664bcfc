#include "object/redaction.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"

namespace drover {
namespace {

/// Any other annotation of a Secret may be as secret as its data: OpenShift keeps a token in one.
bool is_public_annotation(std::string_view key) {
  constexpr std::array<std::string_view, 6> prefixes{
      "argocd.argoproj.io/", "cert-manager.io/", "drover.io/", "helm.sh/", "kubernetes.io/", "meta.helm.sh/"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return key.starts_with(prefix); });
}

}  // namespace

Value redact(Value object, const Value& other, Masks masks) {
  const SensitiveFields sensitive(object, other);
  object = sensitive.hide(std::move(object), other);
  if (!is_secret(object)) return object;
  const auto hide = [&](Value& values, const Value& others, const auto& is_sensitive) {
    for (auto& [key, value] : values.edit_entries()) {
      const Value* counterpart = others.find(key.text());
      if (is_sensitive(key.text(), value))
        value = counterpart == nullptr || *counterpart == value ? masks.same : masks.changed;
    }
  };
  for (const std::string_view section : {"data", "stringData"}) {
    if (object.contains(section))
      hide(object.edit(section), other[section], [](std::string_view, const Value&) { return true; });
  }
  // A cluster's annotations are for generators and people to read.
  const bool is_cluster = labels_of(object)["argocd.argoproj.io/secret-type"] == "cluster";
  const auto is_sensitive = [&](std::string_view key, const Value& value) {
    // kubectl, kapp and others keep a JSON copy of the whole object in one.
    return contains(value.text(), "{") || (!is_cluster && !is_public_annotation(key));
  };
  if (!annotations_of(object).empty())
    hide(object.edit("metadata").edit("annotations"), annotations_of(other), is_sensitive);
  return object;
}

}  // namespace drover
