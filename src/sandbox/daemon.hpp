#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace drover::sandbox {

/// A background program that outlives the command that starts it. Its arguments, process id and log are files
/// named after `stem`.
class Daemon {
 public:
  explicit Daemon(std::filesystem::path stem) : stem_(std::move(stem)) {}

  /// Those defined under a folder.
  static std::vector<Daemon> all_in(const std::filesystem::path& folder);
  /// Kills them and waits until they have gone.
  static void stop(const std::vector<Daemon>& daemons);

  void define(const std::vector<std::string>& arguments) const;
  void start() const;
  bool running() const { return static_cast<bool>(open()); }

  std::filesystem::path log() const { return file(".log"); }

 private:
  std::filesystem::path file(const char* extension) const { return stem_.string() + extension; }
  Descriptor open() const;

  std::filesystem::path stem_;
};

}  // namespace drover::sandbox
