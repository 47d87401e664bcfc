#include "render/cache.hpp"

#include <algorithm>

#include "value/json.hpp"

namespace drover::render {
namespace {

/// Results for the same options differ by branch or by commit. Each costs a comparison when none of them holds.
constexpr size_t max_variants = 32;
constexpr size_t item_overhead = 1024;
constexpr std::chrono::seconds longest_idle{60};

}  // namespace

Cache::Key Cache::key_for(const Digest& options, Sharing sharing, const Context& context) {
  if (sharing == Sharing::Everyone) return {options, sharing};
  const Capabilities cluster = context.capabilities();
  const std::string_view identity = sharing == Sharing::SameApplication ? std::string_view(context.identity) : "";
  return {options, sharing, digest_of(Value::list({cluster.kube_version, cluster.api_versions, identity}))};
}

Cache::ResultPtr Cache::find_or_run(const Digest& options, const Context& context, bool anew, const Run& run) {
  if (ResultPtr known = anew ? nullptr : find(options, context)) return known;

  // Only those wait for each other who, going by earlier results, will be able to share.
  const Key turn = key_for(options, narrowest_sharing(options), context);
  {
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return running_.insert(turn).second; });
  }
  const auto leave = [this](const Key* key) {
    const std::scoped_lock lock(mutex_);
    running_.erase(*key);
    finished_.notify_all();
  };
  const std::unique_ptr<const Key, decltype(leave)> turn_holder(&turn, leave);
  if (ResultPtr known = anew ? nullptr : find(options, context)) return known;

  Recorder recorder(context);
  const std::shared_ptr<Result> result = run(recorder);
  result->inputs = std::move(recorder).finish();
  if (max_bytes_ && !has_errors(result->warnings)) store(key_for(options, result->inputs.sharing(), context), result);
  return result;
}

Sharing Cache::narrowest_sharing(const Digest& options) const {
  const std::scoped_lock lock(mutex_);
  for (const Sharing sharing : {Sharing::SameApplication, Sharing::SameCapabilities}) {
    const auto next = places_.lower_bound({options, sharing});
    if (next != places_.end() && next->first.options == options && next->first.sharing == sharing) return sharing;
  }
  return Sharing::Everyone;
}

Cache::ResultPtr Cache::find(const Digest& options, const Context& context) {
  const Sharing narrowest = narrowest_sharing(options);
  for (const Sharing sharing : {Sharing::SameApplication, Sharing::SameCapabilities, Sharing::Everyone}) {
    if (sharing > narrowest) continue;
    const Key key = key_for(options, sharing, context);
    std::unique_lock lock(mutex_);
    if (!places_.contains(key)) continue;
    std::vector<ResultPtr> candidates;
    for (const Place place : places_[key]) candidates.push_back(place->result);
    lock.unlock();

    const auto held =
        std::ranges::find_if(candidates, [&](const ResultPtr& one) { return one->inputs.hold_in(context); });
    if (held == candidates.end()) continue;
    lock.lock();
    ++statistics_.hits;
    if (const auto slot = places_.find(key); slot != places_.end()) {
      std::vector<Place>& places = slot->second;
      std::ranges::stable_partition(places, [&](Place place) { return place->result == *held; });
      items_.splice(items_.begin(), items_, places.front());
      places.front()->last_use = std::chrono::steady_clock::now();
    }
    return *held;
  }
  return nullptr;
}

void Cache::store(const Key& key, const std::shared_ptr<Result>& result) {
  result->measure();
  const size_t bytes = result->bytes + result->inputs.bytes() + item_overhead;
  const std::scoped_lock lock(mutex_);
  result->serial = ++statistics_.runs;
  if (bytes > *max_bytes_) return;
  statistics_.bytes += bytes;
  items_.push_front({key, result, bytes});
  std::vector<Place>& places = places_[key];
  places.insert(places.begin(), items_.begin());
  // It still counts until its turn comes, since the results of later stages keep it in memory.
  if (places.size() > max_variants) places.pop_back();
  evict_abandoned();
  while (statistics_.bytes > *max_bytes_) evict(std::prev(items_.end()));
}

/// Without this, the results of past commits would fill the cache to its bound, however small the fleet.
void Cache::evict_abandoned() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_sweep_) return;
  next_sweep_ = now + longest_idle / 4;
  for (auto next = items_.begin(); next != items_.end();) {
    const auto place = next++;
    if (place->result.use_count() == 1 && now - place->last_use > longest_idle) evict(place);
  }
}

void Cache::evict(Place place) {
  if (const auto slot = places_.find(place->key); slot != places_.end()) {
    std::erase(slot->second, place);
    if (slot->second.empty()) places_.erase(slot);
  }
  statistics_.bytes -= place->bytes;
  items_.erase(place);
}

CacheStatistics Cache::statistics() const {
  const std::scoped_lock lock(mutex_);
  return statistics_;
}

}  // namespace drover::render
