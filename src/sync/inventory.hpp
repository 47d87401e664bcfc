#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/client.hpp"
#include "sync/fingerprint.hpp"
#include "sync/hook_run.hpp"

namespace drover::sync {

/// What becomes of an application's objects when it goes. From least to most careful.
enum class OnRemoval : uint8_t { Delete, Confirm, Keep };

/// What one application has, or may have, on a cluster. Nothing is pruned that is not listed here.
struct Record {
  struct Item {
    std::string version;  ///< the one last applied; no part of the object's identity
    Fingerprint fingerprint;
    std::string
        hook;  ///< for what a hook has left, which goes only with the application: the name that plans know it by

    friend bool operator==(const Item&, const Item&) = default;
  };

  std::vector<std::string> lineage;
  OnRemoval on_removal = OnRemoval::Delete;
  std::map<ObjectId, Item> objects;
  int64_t rollout_step = 0;  ///< from 1, or 0 for none. Its set cannot tell any more once it has to go
  std::string stamp;  ///< of the last plan that wrote. It tells a state from an equal one that was left and returned to

  HookRun run;                       ///< the latest
  std::vector<Value> removal_hooks;  ///< whole, since their source may be gone by the time that they are needed
  Value namespace_metadata;          ///< `managedNamespaceMetadata`, as last applied

  friend bool operator==(const Record&, const Record&) = default;
};

using Records = std::map<std::string, Record, std::less<>>;

Value encode_record(const Record& record);
/// Throws Error if it is malformed.
Record decode_record(const Value& fields);

/// The stored form: gzipped JSON with a format version.
std::string encode_records(const Records& records);
/// Throws Error if it is damaged or from a later release.
Records decode_records(std::string_view bytes);

/// A cluster's records by application, kept on that cluster in a few Secrets: digests of other Secrets are among
/// them. Saves that come together share one write, and those of other processes are never overwritten.
class Inventory {
 public:
  static constexpr std::string_view home = "kube-system";
  static constexpr size_t shard_count = 16;

  explicit Inventory(kube::Client& client) : client_(client) {}

  /// Reads it, the first time.
  net::Task<> load();
  /// Reads it again. True if another process has changed it.
  net::Task<bool> reload();
  /// Null for none. It lasts until the next wait.
  const Record* find(std::string_view application) const;
  /// A copy; empty for none.
  Record record_of(std::string_view application) const;
  Records all() const;

  /// Ends once it is stored. No record removes the application's.
  net::Task<> save(std::string application, std::optional<Record> record);

 private:
  struct Shard {
    Records stored;
    std::string version;  ///< the Secret's resourceVersion; empty while there is none
    std::map<std::string, std::optional<Record>> pending;
    net::Batcher writes;

    void adopt(const Value& secret);
  };

  net::Task<std::vector<Value>> list_shards();
  net::Task<> read_all();
  net::Task<> write(size_t index);

  kube::Client& client_;
  std::string home_{home};
  std::array<Shard, shard_count> shards_;
  bool loaded_ = false;
  net::Batcher loads_;
};

}  // namespace drover::sync
