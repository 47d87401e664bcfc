#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "render/renderer.hpp"

// What an Application puts on the hub decides which servers a command asks, and with what. The files may be anybody's,
// so nothing that a chart has read from one of the hub's Secrets may have a say in that.
namespace drover::fleet {

/// Whether a command interprets the object, in place of storing it.
bool is_interpreted(const Value& object);

using RenderRequest = std::function<Outcome<render::Rendered>(const render::Request&)>;

struct HubRender {
  /// Its hub objects, other than Secrets and ConfigMaps, owe nothing to a live Secret.
  Outcome<render::Rendered> rendered;
  /// Set if the chart read a Secret: the objects that it gives where it finds none, without its own Secrets.
  std::optional<std::vector<Value>> blind;
};

/// It is an error if a Secret makes a difference to the hub objects. What follows from the answer does not show that.
HubRender render_for_interpretation(const render::Request& request, const RenderRequest& render);

}  // namespace drover::fleet
