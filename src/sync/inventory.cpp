#include "sync/inventory.hpp"

#include <algorithm>

#include "base/gzip.hpp"
#include "base/text.hpp"
#include "object/secret.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

constexpr int format_version = 1;
constexpr std::string_view inventory_label = "drover.io/inventory";
constexpr std::string_view data_key = "records.json.gz";
constexpr std::array<std::string_view, 3> removal_words{"delete", "confirm", "keep"};
constexpr size_t max_secret_bytes = size_t{1} << 20;
constexpr size_t max_unpacked_bytes = size_t{64} << 20;

/// Part of the stored format.
size_t shard_of(std::string_view application) {
  return static_cast<unsigned char>(Digest::of(application).bytes[0]) % Inventory::shard_count;
}

std::string shard_name(size_t index) {
  return fmt::format("drover-inventory-{:x}", index);
}

Digest to_digest(const Value& hex) {
  if (const auto digest = Digest::from_hex(hex.text())) return *digest;
  throw Error({}, "a digest is malformed");
}

Value encode_each(const Records& records) {
  Value applications = Value::map();
  for (const auto& [key, record] : records) applications.set(key, encode_record(record));
  return applications;
}

std::string pack(Value applications) {
  return gzip(to_json(Value::map({{"applications", std::move(applications)}, {"format", format_version}})));
}

}  // namespace

Value encode_record(const Record& record) {
  Value objects = Value::list();
  Value leftovers = Value::list();
  for (const auto& [id, item] : record.objects) {
    if (!item.hook.empty()) {
      leftovers.push_back(Value::list({id.type.group, id.type.kind, id.ns, id.name, item.version, item.hook}));
      continue;
    }
    objects.push_back(Value::list({id.type.group, id.type.kind, id.ns, id.name, item.version,
                                   item.fingerprint.desired.hex(), item.fingerprint.live.hex()}));
  }
  Value fields = Value::map({{"lineage", to_list(record.lineage)},
                             {"objects", objects},
                             {"onRemoval", removal_words.at(static_cast<size_t>(record.on_removal))}});
  if (record.rollout_step > 0) fields.set("rolloutStep", record.rollout_step);
  if (!record.stamp.empty()) fields.set("stamp", record.stamp);
  if (!leftovers.empty()) fields.set("hookObjects", leftovers);
  if (record.run.number > 0) fields.set("run", encode_run(record.run));
  if (!record.removal_hooks.empty()) fields.set("removalHooks", Value::list(record.removal_hooks));
  if (record.namespace_metadata.is_map()) fields.set("namespaceMetadata", record.namespace_metadata);
  return fields;
}

Record decode_record(const Value& fields) {
  Record record{.rollout_step = fields["rolloutStep"].integer(),
                .stamp = fields["stamp"].string(),
                .run = decode_run(fields["run"]),
                .namespace_metadata = fields["namespaceMetadata"]};
  for (const Value& hook : fields["removalHooks"].items()) record.removal_hooks.push_back(hook);
  for (const Value& owner : fields["lineage"].items()) record.lineage.push_back(owner.string());
  const auto* const word = std::ranges::find(removal_words, fields["onRemoval"].text());
  if (word == removal_words.end()) throw Error({}, "a record is malformed");
  record.on_removal = static_cast<OnRemoval>(word - removal_words.begin());
  for (const bool of_hooks : {false, true}) {
    for (const Value& row : fields[of_hooks ? "hookObjects" : "objects"].items()) {
      const auto cells = row.items();
      if (cells.size() != (of_hooks ? 6 : 7)) throw Error({}, "a row of a record is malformed");
      Record::Item& item =
          record.objects[{{cells[0].string(), cells[1].string()}, cells[2].string(), cells[3].string()}];
      item.version = cells[4].text();
      of_hooks ? void(item.hook = cells[5].text())
               : void(item.fingerprint = {to_digest(cells[5]), to_digest(cells[6])});
    }
  }
  return record;
}

std::string encode_records(const Records& records) {
  return pack(encode_each(records));
}

Records decode_records(std::string_view bytes) {
  const std::optional<std::string> text = gunzip(bytes, max_unpacked_bytes);
  if (!text) throw Error({}, "it is damaged");
  const Value stored = parse_json(*text);
  if (stored["format"] != format_version) {
    throw Error({}, "it has format {}, and this drover reads {}", to_json(stored["format"]), format_version);
  }
  Records records;
  for (const auto& [key, fields] : stored["applications"].entries()) records[key.string()] = decode_record(fields);
  return records;
}

void Inventory::Shard::adopt(const Value& secret) {
  try {
    stored = secret.is_null() ? Records() : decode_records(secret_field(secret, data_key));
  } catch (const std::exception& error) {
    throw Error({}, "cannot read the inventory in {}: {}", to_string(ObjectId::of(secret)), error.what());
  }
  version = secret["metadata"]["resourceVersion"].text();
}

net::Task<std::vector<Value>> Inventory::list_shards() {
  const std::vector<std::string>& namespaces = client_.connection().namespaces;
  try {
    co_return co_await client_.list(kube::secrets(), {.ns = home_, .labels = std::string(inventory_label)});
  } catch (const kube::ApiError& error) {
    if (error.code != 403 || namespaces.empty()) throw;
  }
  // With rights in some namespaces only, it stays in the one of those where it was first written.
  std::vector<Value> secrets = co_await client_.list(kube::secrets(), {.labels = std::string(inventory_label)});
  home_ = secrets.empty() ? namespaces.front() : namespace_of(secrets.front());
  std::erase_if(secrets, [this](const Value& secret) { return namespace_of(secret) != home_; });
  co_return secrets;
}

net::Task<> Inventory::read_all() {
  if (loaded_) co_return;
  co_await reload();
}

net::Task<bool> Inventory::reload() {
  const std::vector<Value> secrets = co_await list_shards();
  bool changed = false;
  for (size_t index = 0; index < shard_count; ++index) {
    const auto found = std::ranges::find(secrets, shard_name(index), name_of);
    const Value secret = found == secrets.end() ? Value() : *found;
    if (secret["metadata"]["resourceVersion"].text() == shards_[index].version) continue;
    shards_[index].adopt(secret);
    changed = true;
  }
  loaded_ = true;
  co_return changed;
}

net::Task<> Inventory::load() {
  if (!loaded_) co_await loads_.run([this] { return read_all(); });
}

const Record* Inventory::find(std::string_view application) const {
  const Records& records = shards_[shard_of(application)].stored;
  const auto found = records.find(application);
  return found == records.end() ? nullptr : &found->second;
}

Record Inventory::record_of(std::string_view application) const {
  const Record* record = find(application);
  return record == nullptr ? Record() : *record;
}

Records Inventory::all() const {
  Records records;
  for (const Shard& shard : shards_) records.insert(shard.stored.begin(), shard.stored.end());
  return records;
}

net::Task<> Inventory::save(std::string application, std::optional<Record> record) {
  co_await load();
  const Record* stored = find(application);
  const size_t index = shard_of(application);
  if ((stored == nullptr ? !record : *stored == record) && !shards_[index].pending.contains(application)) co_return;
  shards_[index].pending[application] = std::move(record);
  co_await shards_[index].writes.run([this, index] { return write(index); });
}

net::Task<> Inventory::write(size_t index) {
  constexpr int most_tries = 20;
  Shard& shard = shards_[index];
  const std::string name = shard_name(index);
  // A copy, so that another caller can repeat the write if this one is cancelled.
  const auto changes = shard.pending;
  const auto settle = [&] {
    for (const auto& [application, record] : changes) {
      if (shard.pending[application] == record) shard.pending.erase(application);
    }
  };
  for (int tries = 1;; ++tries) {
    Value applications = encode_each(shard.stored);
    for (const auto& [application, record] : changes)
      record ? applications.set(application, encode_record(*record)) : void(applications.erase(application));
    const std::string packed = pack(std::move(applications));
    if (packed.size() > max_secret_bytes) {
      settle();
      throw Error({}, "the inventory in Secret {}/{} would pass 1 MiB: split its largest application", home_, name);
    }
    const Value metadata = Value::map(
        {{"labels", Value::map({{inventory_label, "true"}})}, {"name", name}, {"resourceVersion", shard.version}});
    const Value secret = Value::map({{"apiVersion", "v1"},
                                     {"data", Value::map({{data_key, to_base64(packed)}})},
                                     {"kind", "Secret"},
                                     {"metadata", metadata},
                                     {"type", inventory_label}});
    const std::string version = shard.version;
    try {
      const Value written =
          co_await (shard.version.empty() ? client_.create(kube::secrets().path(home_), secret)
                                          : client_.replace(kube::secrets().path(home_, name), secret));
      // A reload may have brought another version meanwhile.
      if (shard.version != version) shard.adopt(written);
      shard.version = written["metadata"]["resourceVersion"].text();
      for (const auto& [application, record] : changes)
        record ? void(shard.stored[application] = *record) : void(shard.stored.erase(application));
      co_return settle();
    } catch (const kube::ApiError& error) {
      if (tries == most_tries || (!error.conflict() && !error.not_found())) {
        throw Error({}, "cannot write the inventory: {}", error.what());
      }
    }
    const Value current = co_await client_.find(kube::secrets().path(home_, name));
    // If somebody deleted it, what this process knows is the best that is left.
    current.is_null() ? shard.version.clear() : shard.adopt(current);
  }
}

}  // namespace drover::sync
