#pragma once

#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "value/value.hpp"

// Reading a source's options. They may come from a file that no schema has checked, so these throw Error at the line
// of a field of the wrong kind. An absent field reads as empty.
namespace drover::render {

std::string text_option(const Value& options, std::string_view key);
bool flag_option(const Value& options, std::string_view key);
/// A list whose items are all of one kind.
std::span<const Value> list_option(const Value& options, std::string_view key, Value::Kind item_kind);
/// Throws unless `options` is null, or a map with no other keys.
void require_known_options(const Value& options, std::initializer_list<std::string_view> keys);

/// A cluster's version as Argo CD hands it to tools: "1.34.3" for "v1.34.3-eks-1a2b". Empty stays empty.
std::string plain_kube_version(std::string_view version);

/// Argo CD's build environment: ARGOCD_APP_NAME and the like.
struct BuildVariables {
  std::map<std::string, std::string> values;

  /// Replaces `$NAME` and `${NAME}`, with nothing where the name is unknown, and `$$` with `$`.
  std::string substitute(std::string_view text) const;
  /// Text that differs whenever the options do, or a variable that they mention.
  std::string fingerprint(const Value& options) const;
};

}  // namespace drover::render
