#pragma once

#include <mutex>
#include <utility>

namespace drover {

/// Data shared between threads, reachable only through its lock.
template <class T>
class Guarded {
 public:
  class Access {
   public:
    Access(std::mutex& mutex, T& data) : lock_(mutex), data_(data) {}
    T* operator->() const { return &data_; }
    T& operator*() const { return data_; }

   private:
    std::scoped_lock<std::mutex> lock_;
    T& data_;
  };

  Guarded() = default;
  explicit Guarded(T data) : data_(std::move(data)) {}

  Access lock() { return {mutex_, data_}; }

 private:
  std::mutex mutex_;
  T data_{};
};

}  // namespace drover
