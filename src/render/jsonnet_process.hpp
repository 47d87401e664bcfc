#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace drover::render {

constexpr std::chrono::seconds max_jsonnet_time{60};
constexpr size_t max_jsonnet_memory = size_t{2} << 30;

struct JsonnetFile {
  std::string path;
  std::string text;
};

struct JsonnetVariable {
  std::string name;
  std::string value;
  bool is_code = false;
  bool is_argument = false;  ///< of the top-level function; otherwise it is for std.extVar
};

struct JsonnetAnswer {
  bool failed = false;
  std::string text;  ///< JSON, or the library's report
};

/// Finds what a file in `folder` imports. What it throws becomes the import's error.
using JsonnetImporter = std::function<JsonnetFile(const std::string& folder, const std::string& name)>;

/// Evaluates in a child process, because the library has no limits of its own and aborts on some input.
/// The child asks this process for every file.
JsonnetAnswer run_jsonnet(const JsonnetFile& file, const std::vector<JsonnetVariable>& variables,
                          const JsonnetImporter& import);

}  // namespace drover::render
