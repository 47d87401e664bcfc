#include "gotemplate/datum.hpp"

#include <algorithm>
#include <array>

#include "gotemplate/run.hpp"

namespace drover::gotemplate {
namespace {

struct Names {
  std::string_view type;
  std::string_view kind;
};

constexpr auto names = std::to_array<Names>({
    {"<nil>", "invalid"},
    {"<nil>", "invalid"},
    {"bool", "bool"},
    {"int", "int"},
    {"int64", "int64"},
    {"time.Month", "int"},
    {"time.Weekday", "int"},
    {"uint8", "uint8"},
    {"uint64", "uint64"},
    {"float64", "float64"},
    {"string", "string"},
    {"[]uint8", "slice"},
    {"[]interface {}", "slice"},
    {"[]string", "slice"},
    {"[]int", "slice"},
    {"[][]interface {}", "slice"},
    {"[]string", "slice"},
    {"map[string]interface {}", "map"},
    {"map[string]interface {}", "map"},
    {"map[string]string", "map"},
    {"struct", "struct"},
});
static_assert(names.size() == static_cast<size_t>(Type::Struct) + 1 && sizeof(Datum) == 16);

/// Most keys differ in their first byte, which spares the call to memcmp.
bool before(std::string_view left, std::string_view right) {
  if (left.empty() || right.empty() || left[0] == right[0]) return left < right;
  return static_cast<unsigned char>(left[0]) < static_cast<unsigned char>(right[0]);
}

}  // namespace

void Arena::grow(size_t size) {
  const size_t block = size + std::clamp<size_t>(total_, 512, size_t{64} << 10);
  total_ += block;
  if (total_ > max_memory) {
    throw Error({}, "the template needs more than {} MiB of memory", max_memory >> 20);
  }
  next_ = blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(block)).get();
  left_ = block;
}

std::string_view Datum::type_name() const {
  return named_type() != nullptr ? named_type()->name : names.at(static_cast<size_t>(type_)).type;
}

std::string_view Datum::kind_name() const {
  return type_name().starts_with('*') ? "ptr" : names.at(static_cast<size_t>(type_)).kind;
}

const Function* Class::method(std::string_view wanted) const {
  const auto found = std::ranges::find(methods, wanted, &Function::name);
  return found == methods.end() ? nullptr : &*found;
}

void Dict::load() {
  is_loaded_ = true;
  const std::span<const Entry> entries = origin_->entries();
  reserve(entries.size());
  for (const Entry& entry : entries) members_[size_++] = {entry.key.text(), run_->view(entry.value)};
}

void Dict::reserve(size_t capacity) {
  if (capacity <= capacity_) return;
  auto* larger = run_->arena().allocate<Member>(capacity);
  std::uninitialized_copy_n(members_, size_, larger);
  members_ = larger;
  capacity_ = static_cast<uint32_t>(capacity);
}

const Datum* Dict::find(std::string_view key) {
  constexpr size_t small = 16;
  if (reads_ != nullptr && reads_->keys.size() < Reads::most) reads_->keys.emplace_back(origin_, key);
  const std::span<const Member> all = loaded();
  const auto found = all.size() <= small ? std::ranges::find(all, key, &Member::key)
                                         : std::ranges::lower_bound(all, key, before, &Member::key);
  return found != all.end() && (all.size() <= small || found->key == key) ? &found->value : nullptr;
}

Datum Dict::get(std::string_view key) {
  const Datum* found = find(key);
  return found == nullptr ? Datum::nil() : *found;
}

void Dict::set(std::string_view key, Datum value) {
  const std::span<const Member> all = loaded();
  const size_t index = std::ranges::lower_bound(all, key, before, &Member::key) - all.begin();
  if (index == size_ || members_[index].key != key) {
    if (size_ == capacity_) reserve(std::max<size_t>(4, size_t{2} * size_));
    run_->spend((size_ - index) / 64);
    std::copy_backward(members_ + index, members_ + size_, members_ + size_ + 1);
    ++size_;
  }
  members_[index] = {key, value};
}

void Dict::erase(std::string_view key) {
  const std::span<const Member> all = loaded();
  const size_t index = std::ranges::lower_bound(all, key, before, &Member::key) - all.begin();
  if (index == size_ || members_[index].key != key) return;
  run_->spend((size_ - index) / 64);
  std::copy(members_ + index + 1, members_ + size_, members_ + index);
  --size_;
}

}  // namespace drover::gotemplate
