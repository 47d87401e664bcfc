#pragma once

#include <string>
#include <string_view>

#include "hub/store.hpp"
#include "sync/desired.hpp"

// An Application in a staged set delivers what was last released to it, which an annotation on it records. A release
// is a map of its `content`, its `cluster` and `namespace`, and the `sources`, each pinned to a revision.
namespace drover::hub {

constexpr std::string_view release_annotation = "drover.io/release";

/// The source at another revision than its target. An empty one changes nothing.
Value pinned_source(Value source, std::string_view revision);
/// The content's digest is keyed with `secret`, since Secrets are among the objects.
Value release_of(const sync::Delivery& delivery, std::string_view secret);
/// The Application as it was when it rendered this release.
Value pinned_to(Value application, const Value& release);

struct Releases {
  Value current;   ///< null before the first
  Value previous;  ///< what an abort goes back to; null once the rollout is complete
  Time released_at{};
  std::string refused;  ///< the content that an abort gave up

  /// Empty if the annotation is missing or unreadable. The Application then waits for its turn like a new one.
  static Releases of(const Value& application);
  void write(Edit& edit) const;

  bool has(const Value& release) const { return release.is_map() && current["content"] == release["content"]; }
  bool refuses(const Value& release) const { return release["content"] == refused && !has(release); }

  void release(const Value& newest, Time now);
  /// `newest` is null if it cannot be rendered.
  void abort(const Value& newest, Time now);
};

}  // namespace drover::hub
