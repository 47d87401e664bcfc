#include "base/files.hpp"

#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace drover {

void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string read_file(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts{};
  if (!file || fstat(file.get(), &facts) != 0) throw_errno("cannot read " + path.string());
  std::string content(facts.st_size + 1, '\0');
  size_t filled = 0;
  while (const ssize_t count = read(file.get(), &content[filled], content.size() - filled)) {
    if (count < 0) throw_errno("cannot read " + path.string());
    filled += count;
    if (filled == content.size()) content.resize(filled * 2);
  }
  content.resize(filled);
  return content;
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path());
  std::string draft = (path.parent_path() / ".draft-XXXXXX").string();
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) throw_errno("cannot write " + path.string());
  for (ssize_t count = 0; !content.empty() && count >= 0;) {
    count = write(file.get(), content.data(), content.size());
    if (count > 0) content.remove_prefix(count);
  }
  if (content.empty() && rename(draft.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  unlink(draft.c_str());
  throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): drover never changes its environment
  return value == nullptr ? "" : value;
}

std::filesystem::path cache_folder() {
  const std::filesystem::path chosen = environment("XDG_CACHE_HOME");
  return (chosen.empty() ? std::filesystem::path(environment("HOME")) / ".cache" : chosen) / "drover";
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = (std::filesystem::temp_directory_path() / "drover-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw_errno("cannot make " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace drover
