#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "render/inputs.hpp"

namespace drover::render {

/// The results of stages, each good for as long as its inputs hold. Safe on any thread.
///
/// Failures are not kept: most are quick, and their messages point into the application that asked.
class Cache {
 public:
  /// What every result has. A stage derives its own from this.
  struct Result {
    Result() = default;
    Result(const Result&) = delete;
    Result& operator=(const Result&) = delete;
    virtual ~Result() = default;

    /// Works out what only a result that is kept needs, such as its size.
    virtual void measure() {}

    size_t bytes = 0;  ///< roughly, without the inputs
    Diagnostics warnings;
    Inputs inputs;
    uint64_t serial = 0;  ///< stands for this result in the keys of later stages
  };

  /// Without a bound, it neither keeps nor measures anything.
  explicit Cache(std::optional<size_t> max_bytes) : max_bytes_(max_bytes) {}

  /// Answers what `stage(Recorder&, T& result)` made for these options, and runs it if nothing holds. Callers that
  /// come together share one run. The options must tell stages apart. The result's `warnings` may hold errors.
  /// With `anew` it runs in any case, and later callers get that result.
  template <class T, class Stage>
  std::shared_ptr<const T> get(std::string_view options, const Context& context, Stage stage, bool anew = false) {
    const ResultPtr found = find_or_run(Digest::of(options), context, anew, [&](Recorder& recorder) {
      auto result = std::make_shared<T>();
      stage(recorder, *result);
      return result;
    });
    context.note(found->inputs.own_files());
    return std::static_pointer_cast<const T>(found);
  }

  CacheStatistics statistics() const;

 private:
  using ResultPtr = std::shared_ptr<const Result>;
  using Run = std::function<std::shared_ptr<Result>(Recorder&)>;
  struct Key {
    Digest options;
    Sharing sharing;
    Digest sharers;

    friend auto operator<=>(const Key&, const Key&) = default;
  };
  struct Item {
    Key key;
    ResultPtr result;
    size_t bytes;
    std::chrono::steady_clock::time_point last_use = std::chrono::steady_clock::now();
  };
  using Place = std::list<Item>::iterator;

  static Key key_for(const Digest& options, Sharing sharing, const Context& context);
  ResultPtr find_or_run(const Digest& options, const Context& context, bool anew, const Run& run);
  Sharing narrowest_sharing(const Digest& options) const;
  ResultPtr find(const Digest& options, const Context& context);
  void store(const Key& key, const std::shared_ptr<Result>& result);
  void evict(Place place);
  void evict_abandoned();

  const std::optional<size_t> max_bytes_;
  mutable std::mutex mutex_;  ///< guards all below
  std::condition_variable finished_;
  std::set<Key> running_;
  std::list<Item> items_;                     ///< the most recently used first
  std::map<Key, std::vector<Place>> places_;  ///< likewise
  CacheStatistics statistics_;
  std::chrono::steady_clock::time_point next_sweep_;
};

}  // namespace drover::render
