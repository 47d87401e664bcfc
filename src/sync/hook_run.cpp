#include "sync/hook_run.hpp"

#include <algorithm>
#include <span>

#include "value/diagnostic.hpp"

namespace drover::sync {
namespace {

constexpr std::array<std::string_view, 4> states{"starting", "running", "succeeded", "failed"};

template <class Enum>
Enum named(const Value& word, std::span<const std::string_view> words) {
  const auto found = std::ranges::find(words, word.text());
  if (found == words.end()) throw Error({}, "a record of hooks is malformed");
  return static_cast<Enum>(found - words.begin());
}

Value encode_id(const ObjectId& id) {
  return Value::map({{"group", id.type.group}, {"kind", id.type.kind}, {"name", id.name}, {"namespace", id.ns}});
}

ObjectId decode_id(const Value& fields) {
  return {{fields["group"].string(), fields["kind"].string()}, fields["namespace"].string(), fields["name"].string()};
}

}  // namespace

Value encode_run(const HookRun& run) {
  Value fields = Value::map({{"content", run.content.hex()},
                             {"failure", run.failure},
                             {"number", run.number},
                             {"removal", run.removal},
                             {"state", states.at(static_cast<size_t>(run.state))}});
  for (const auto& [key, hook] : run.hooks) {
    Value entry = encode_id(hook.object);
    entry.set("declaredAs", key.second.name);
    entry.set("message", hook.message);
    entry.set("phase", to_string(key.first));
    entry.set("state", states.at(static_cast<size_t>(hook.state)));
    entry.set("version", hook.version);
    fields.edit("hooks").push_back(std::move(entry));
  }
  for (const ObjectId& id : run.renewed) fields.edit("renewed").push_back(encode_id(id));
  return fields;
}

HookRun decode_run(const Value& fields) {
  if (fields.is_null()) return {};
  HookRun run{.number = fields["number"].integer(),
              .content = Digest::from_hex(fields["content"].text()).value_or(Digest()),
              .removal = fields["removal"].boolean(),
              .state = named<HookRun::State>(fields["state"], states),
              .failure = fields["failure"].string()};
  for (const Value& entry : fields["hooks"].items()) {
    const ObjectId id = decode_id(entry);
    run.hooks[{named<HookPhase>(entry["phase"], fleet::hook_phase_names),
               {id.type, id.ns, entry["declaredAs"].string()}}] = {
        id, entry["version"].string(), named<HookRun::State>(entry["state"], states), entry["message"].string()};
  }
  for (const Value& entry : fields["renewed"].items()) run.renewed.insert(decode_id(entry));
  return run;
}

}  // namespace drover::sync
