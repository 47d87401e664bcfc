#include "render/job.hpp"

#include "value/json.hpp"

namespace drover::render {

void Objects::set(std::vector<Value> objects) {
  // A tree of values takes about this many times the memory of its JSON.
  constexpr size_t expansion = 4;
  items = std::move(objects);
  const std::string json = to_json(Value::list(items));
  digest = Digest::of(json);
  bytes += json.size() * expansion;
}

std::string Job::key(std::string_view tool) const {
  return to_json(Value::list({tool, folder, context.tree->display_name("")})) + variables.fingerprint(source[tool]);
}

}  // namespace drover::render
