#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/files.hpp"
#include "support/fixtures.hpp"

namespace drover::test {
namespace {

/// Fails the test during which a sanitizer reports on any program that the tests started. Exit statuses would not do:
/// ThreadSanitizer lets a program go on, and tests kill some programs and expect others to fail.
class SanitizerReports : public testing::EmptyTestEventListener {
 public:
  void OnTestProgramStart(const testing::UnitTest&) override {
    for (const char* name : {"ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"}) {
      std::string options = fmt::format("{} log_path='{}/report'", environment(name), folder_.path().string());
      if (std::string_view(name) == "TSAN_OPTIONS")
        options += fmt::format(" suppressions='{}/tests/e2e/tsan_suppressions.txt'", project_folder().string());
      setenv(name, options.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
    }
  }
  void OnTestEnd(const testing::TestInfo&) override { fail_on_new_reports(); }
  void OnEnvironmentsTearDownEnd(const testing::UnitTest&) override { fail_on_new_reports(); }

 private:
  void fail_on_new_reports() {
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder_.path())) {
      const std::string text = read_file(file);
      size_t& shown = shown_[file];
      if (text.size() > shown) ADD_FAILURE() << "a sanitizer reported:\n" << text.substr(shown);
      shown = text.size();
    }
  }

  TemporaryFolder folder_;
  /// Each process has one file, and may outlive a test.
  std::map<std::filesystem::path, size_t> shown_;
};

const bool listening = [] {
  testing::UnitTest::GetInstance()->listeners().Append(new SanitizerReports);
  return true;
}();

}  // namespace
}  // namespace drover::test
