#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace drover {

/// These throw std::system_error, which names the path.
std::string read_file(const std::filesystem::path& path);
/// Makes the parent folders, and replaces the file in one step. Only its owner can read it.
void write_file(const std::filesystem::path& path, std::string_view content);

/// An environment variable, or "" if it is not set.
std::string environment(const char* name);

/// Where drover keeps what it can fetch again.
std::filesystem::path cache_folder();

/// A new private folder, removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// An open file descriptor, closed with this object.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept { std::swap(number_, other.number_); }
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// Throws std::system_error for the current errno.
[[noreturn]] void throw_errno(const std::string& what);

}  // namespace drover
