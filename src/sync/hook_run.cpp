#include "sync/hook_run.hpp"

#include <array>

#include "sync/json_words.hpp"

namespace drover::sync {
namespace {

constexpr std::array<std::string_view, 4> states{"starting", "running", "succeeded", "failed"};

}  // namespace

Value encode_run(const HookRun& run) {
  Value fields = Value::map({{"content", run.content.hex()},
                             {"failure", run.failure},
                             {"number", run.number},
                             {"removal", run.removal},
                             {"state", word_for(run.state, states)}});
  for (const auto& [key, hook] : run.hooks) {
    Value entry = id_to_value(hook.object);
    entry.set("declaredAs", key.second.name);
    entry.set("message", hook.message);
    entry.set("phase", to_string(key.first));
    entry.set("state", word_for(hook.state, states));
    entry.set("version", hook.version);
    fields.edit("hooks").push_back(std::move(entry));
  }
  for (const ObjectId& id : run.renewed) fields.edit("renewed").push_back(id_to_value(id));
  return fields;
}

HookRun decode_run(const Value& fields) {
  if (fields.is_null()) return {};
  HookRun run{.number = fields["number"].integer(),
              .content = Digest::from_hex(fields["content"].text()).value_or(Digest()),
              .removal = fields["removal"].boolean(),
              .state = from_word<HookRun::State>(fields["state"], states),
              .failure = fields["failure"].string()};
  for (const Value& entry : fields["hooks"].items()) {
    const ObjectId id = id_from(entry);
    run.hooks[{from_word<HookPhase>(entry["phase"], fleet::hook_phase_names),
               {id.type, id.ns, entry["declaredAs"].string()}}] = {
        id, entry["version"].string(), from_word<HookRun::State>(entry["state"], states), entry["message"].string()};
  }
  for (const Value& entry : fields["renewed"].items()) run.renewed.insert(id_from(entry));
  return run;
}

}  // namespace drover::sync
