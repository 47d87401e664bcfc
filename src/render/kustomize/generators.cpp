#include <simdjson.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "object/identity.hpp"
#include "render/kustomize/steps.hpp"
#include "source/path.hpp"
#include "value/json.hpp"

namespace drover::render::kustomize {
namespace {

bool is_utf8(std::string_view text) {
  return simdjson::validate_utf8(text.data(), text.size());
}

/// In lines of 70, which count towards the name's hash.
std::string wrapped_base64(std::string_view bytes) {
  constexpr size_t width = 70;
  std::string encoded = to_base64(bytes);
  if (encoded.size() < width) return encoded;
  std::string wrapped;
  for (size_t start = 0; start < encoded.size(); start += width) wrapped.append(encoded, start, width) += '\n';
  return wrapped;
}

Entry entry_at(Position position, std::string_view key, std::string_view value) {
  return {Value(key).at(position), Value(value).at(position)};
}

void read_env_file(const Layer& layer, const Value& path, bool secret, std::vector<Entry>& pairs) {
  const SourcePtr source = secret ? layer.conceal(layer.read(path)) : layer.read(path);
  size_t number = 0;
  for (std::string_view line : split(without_bom(source->text()), '\n')) {
    const Position position = source->position(++number, 1);
    if (!is_utf8(line)) throw Error(position, "this line is not UTF-8");
    if (line.ends_with('\r')) line.remove_suffix(1);
    line.remove_prefix(std::min(line.find_first_not_of(" \t\r\v\f"), line.size()));
    if (line.empty() || line.starts_with('#') || line.starts_with('=')) continue;
    const size_t equals = line.find('=');
    pairs.push_back(
        entry_at(position, line.substr(0, equals), equals == std::string_view::npos ? "" : line.substr(equals + 1)));
  }
}

Entry read_literal(const Value& literal) {
  const size_t equals = literal.text().find('=');
  if (equals == 0 || equals == std::string_view::npos) throw Error(literal.position(), "a literal must be key=value");
  std::string_view value = literal.text().substr(equals + 1);
  if (value.size() >= 2 && value.front() == value.back() && (value.front() == '"' || value.front() == '\'')) {
    value = value.substr(1, value.size() - 2);
  }
  return entry_at(literal.position(), literal.text().substr(0, equals), value);
}

Entry read_whole_file(const Layer& layer, const Value& entry, bool secret) {
  const std::vector<std::string_view> parts = split(entry.text(), '=');
  if (parts.size() > 2 || parts.front().empty() || parts.back().empty()) {
    throw Error(entry.position(), "a file must be given as path or key=path");
  }
  const SourcePtr file = layer.read(Value(parts.back()).at(entry.position()));
  // A secret's position must not lead to a line that a message could quote.
  return {Value(parts.size() == 2 ? parts[0] : source::base_name(parts[0])).at(entry.position()),
          Value(file->text()).at(secret ? entry.position() : file->position(1, 1))};
}

std::vector<Entry> read_pairs(const Layer& layer, const Value& settings, bool secret) {
  std::vector<Entry> pairs;
  for (const Value& path : settings["envs"].items()) read_env_file(layer, path, secret, pairs);
  for (const Value& literal : settings["literals"].items()) pairs.push_back(read_literal(literal));
  for (const Value& file : settings["files"].items()) pairs.push_back(read_whole_file(layer, file, secret));
  std::unordered_map<std::string_view, Position> seen;
  for (const Entry& pair : pairs) {
    const auto [earlier, added] = seen.emplace(pair.key.text(), pair.key.position());
    if (added) continue;
    // A line of a secret that spans several reads as a key, so a Secret's keys are not named either.
    Diagnostic error = error_at(pair.key.position(), "{} is given twice", secret ? "this key" : pair.key.text());
    error.trace.push_back({locate(earlier->second), "the other one is here"});
    throw Error(error);
  }
  return pairs;
}

/// Stores both maps' members under `key`, or removes it if there are none. The second map wins.
void set_union(Value& parent, std::string_view key, const Value& first, const Value& second) {
  std::vector<Entry> entries(first.entries().begin(), first.entries().end());
  entries.insert(entries.end(), second.entries().begin(), second.entries().end());
  const Position position = second.is_map() ? second.position() : first.position();
  if (entries.empty()) {
    parent.erase(key);
  } else {
    parent.set(key, Value::map(std::move(entries)).at(position));
  }
}

Resource new_resource(const Layer& layer, std::string_view kind, const Value& named_by) {
  const Position position = named_by.position();
  if (named_by["name"].text().empty()) throw Error(position, "the generated {} needs a name", kind);
  Resource resource{
      Value::map({entry_at(position, "apiVersion", "v1"), entry_at(position, "kind", kind)}).at(position)};
  Value& metadata = resource.object.edit("metadata") = Value::map().at(position);
  for (const std::string_view key : {"name", "namespace"}) {
    if (!named_by[key].text().empty()) metadata.set(*named_by.find_entry(key));
  }
  resource.identify(layer.build.kinds);
  return resource;
}

std::string hash_suffix(const Value& object) {
  const bool secret = kind_of(object) == "Secret";
  if (!secret && kind_of(object) != "ConfigMap") {
    throw Error(object.position(), "a hash suffix is supported only on a ConfigMap or a Secret");
  }
  const auto field = [&](std::string_view key) { return object[key].is_null() ? Value("") : object[key]; };
  // The name is always empty, since Kustomize looks it up under a wrong key.
  Value hashed = Value::map({{"data", field("data")}, {"kind", object["kind"]}, {"name", ""}});
  if (secret) hashed.set("type", field("type"));
  const std::string_view extra = secret ? "stringData" : "binaryData";
  if (object[extra].is_map()) hashed.set(extra, object[extra]);

  std::string suffix = to_hex(sha256(to_json(hashed))).substr(0, 10);
  for (char& digit : suffix) {
    const size_t vowel_like = std::string_view("013ae").find(digit);
    if (vowel_like != std::string_view::npos) digit = "ghkmt"[vowel_like];
  }
  return suffix;
}

}  // namespace

Resource generate_data(const Layer& layer, std::string_view kind, const Value& settings, const Value& defaults) {
  const bool secret = kind == "Secret";
  Resource resource = new_resource(layer, kind, settings);
  Value& object = resource.object;

  std::vector<Entry> data;
  std::vector<Entry> binary;
  for (Entry& pair : read_pairs(layer, settings, secret)) {
    const bool is_binary = !secret && !is_utf8(pair.value.text());
    if (secret || is_binary) pair.value = Value(wrapped_base64(pair.value.text())).at(pair.value.position());
    (is_binary ? binary : data).push_back(std::move(pair));
  }
  if (secret || !data.empty()) object.set("data", Value::map(std::move(data)).at(settings.position()));
  if (!binary.empty()) object.set("binaryData", Value::map(std::move(binary)).at(settings.position()));
  if (secret) object.set("type", settings["type"].text().empty() ? Value("Opaque") : settings["type"]);

  const Value& options = settings["options"];
  const auto is_set = [&](std::string_view key) { return options[key].boolean() || defaults[key].boolean(); };
  for (const std::string_view key : {"labels", "annotations"})
    set_union(object.edit("metadata"), key, defaults[key], options[key]);
  if (is_set("immutable")) object.set("immutable", true);
  resource.history.needs_hash = !is_set("disableNameSuffixHash");
  resource.annotations();
  return resource;
}

Resource generate_cloud_account(const Layer& layer, const Value& settings) {
  if (settings["cloud"] != "gke") throw Error(settings.position_of("cloud"), "cloud must be gke");
  Resource resource = new_resource(layer, "ServiceAccount", settings["kubernetesService"]);
  const Value& account = settings["serviceAccount"];
  resource.annotations().set(
      entry_at(account.position(), "iam.gke.io/gcp-service-account",
               fmt::format("{}@{}.iam.gserviceaccount.com", account["name"].text(), account["projectId"].text())));
  return resource;
}

void absorb(const Layer& layer, ResourceSet& set, Resource generated, const Value& behavior) {
  const bool merges = behavior == "merge";
  const bool takes_over = merges || behavior == "replace";
  if (!takes_over && behavior != "create" && !behavior.text().empty()) {
    layer.build.warnings.push_back(warning_at("unknown-behavior", behavior.position(),
                                              "behavior is not create, merge or replace, so it means create"));
  }
  const Position position = generated.object.position();
  const std::vector<size_t> found = set.find(generated.type, generated.current);
  if (found.empty() && !takes_over) return set.add(std::move(generated));
  if (found.empty()) throw Error(behavior.position(), "there is no {} to {}", to_string(generated), behavior.text());
  if (found.size() > 1) throw Error(position, "{} objects have been called {}", found.size(), to_string(generated));
  if (!takes_over)
    throw Error(position, "{} exists already, so behavior must be merge or replace", to_string(generated));

  set.edit(found[0], [&](Resource& old) {
    const auto unite = [&](Value& parent, std::string_view key, const Value& old_parent) {
      set_union(parent, key, layer.build.spellings.texts(old_parent[key], old.spelled), Value(parent[key]));
    };
    const Value& old_metadata = old.object["metadata"];
    Value& metadata = generated.object.edit("metadata");
    for (const std::string_view key : {"labels", "annotations"}) unite(metadata, key, old_metadata);
    for (const std::string_view key : {"name", "namespace"}) {
      metadata.erase(key);
      if (!scalar_text(old_metadata[key]).empty()) metadata.set(*old_metadata.find_entry(key));
    }
    if (merges) {
      for (const std::string_view key : {"data", "binaryData"}) unite(generated.object, key, old.object);
    } else {
      old.history.origin = generated.history.origin;
    }
    old.object = std::move(generated.object);
    old.history.needs_hash &= generated.history.needs_hash;
    old.annotations();
  });
}

void add_hash_suffixes(Build& build, ResourceSet& set) {
  for (const size_t index : set.all()) {
    if (!set[index].history.needs_hash) continue;
    set.edit(index, [&](Resource& resource) {
      const std::string hashed =
          resource.current.name + "-" + hash_suffix(build.spellings.rewritten(resource.object, resource.spelled));
      resource.remember_name();
      Value& name = resource.object.edit("metadata").edit("name");
      name = Value(hashed).at(name.position());
    });
  }
}

}  // namespace drover::render::kustomize
