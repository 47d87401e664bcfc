#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace drover::gotemplate {

/// Memory that is handed out piece by piece and freed all at once. Throws Error past `max_memory`.
class Arena {
 public:
  /// Not initialised.
  template <class T>
  T* allocate(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignment);
    const size_t size = (count * sizeof(T) + alignment - 1) & ~(alignment - 1);
    if (size >= left_) grow(size);
    left_ -= size;
    return reinterpret_cast<T*>(std::exchange(next_, next_ + size));
  }

  template <class T>
  T* make(const T& value) {
    return new (allocate<T>(1)) T(value);
  }

  template <class T>
  std::span<T> copy(std::span<const T> items) {
    T* first = allocate<T>(items.size());
    std::uninitialized_copy(items.begin(), items.end(), first);
    return {first, items.size()};
  }

  std::string_view copy(std::string_view text) { return {copy<char>(text).data(), text.size()}; }

  size_t bytes() const { return total_; }

 private:
  static constexpr size_t alignment = 8;

  void grow(size_t size);

  std::vector<std::unique_ptr<char[]>> blocks_;
  char* next_ = nullptr;
  size_t left_ = 0;
  size_t total_ = 0;
};

}  // namespace drover::gotemplate
