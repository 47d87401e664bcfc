#include "render/job.hpp"

#include "value/json.hpp"

namespace drover::render {

void Objects::measure() {
  const std::string json = to_json(Value::list(items));
  digest = Digest::of(json);
  bytes += json.size() * value_expansion;
}

std::string stage_key(std::string_view stage, const Context& context, std::string_view path) {
  // Positions carry files' names, so trees that call them differently share nothing.
  // Many repositories use the same path, and would wait for each other and push each other's results out.
  return to_json(Value::list({stage, context.url, path, context.tree->display_name("")}));
}

std::string Job::key(std::string_view tool) const {
  // A render that could not ask the cluster says nothing about one that can.
  return stage_key(tool, context, folder) + (context.request.lookup ? "live" : "") +
         variables.fingerprint(source[tool]);
}

ObjectsPtr Job::objects(std::string_view key, const std::function<void(Recorder&, Objects&)>& stage) const {
  if (!context.request.traced) return cache.get<Objects>(key, context, stage);
  return Cache(std::nullopt).get<Objects>(key, context, [&](Recorder& recorder, Objects& made) {
    stage(recorder, made);
    made.measure();
  });
}

Outcome<Rendered> attempt_render(Position position, bool past_errors,
                                 const std::function<Rendered(Diagnostics&)>& stage) {
  if (!past_errors) return attempt(position, std::cref(stage));
  Diagnostics reported;
  Outcome<Rendered> outcome = attempt(position, [&](Diagnostics&) { return stage(reported); });
  outcome.diagnostics.insert(outcome.diagnostics.begin(), reported.begin(), reported.end());
  if (has_errors(reported) && outcome.value && outcome.value->objects.empty()) outcome.value.reset();
  return outcome;
}

}  // namespace drover::render
