#include "support/fixtures.hpp"

#include <ostream>

#include "base/process.hpp"
#include "base/text.hpp"
#include "object/manifest.hpp"
#include "value/yaml.hpp"

namespace drover {

void PrintTo(const Value& value, std::ostream* out) {
  *out << "\n" << to_yaml(value);
}

void PrintTo(const Diagnostic& diagnostic, std::ostream* out) {
  *out << to_string(diagnostic);
}

namespace test {
namespace {

const Source& lasting_source(std::string text) {
  static std::vector<SourcePtr> sources;
  return *sources.emplace_back(Source::make("test.yaml", std::move(text)));
}

}  // namespace

Value yaml(std::string text) {
  return parse_yaml(lasting_source(std::move(text)));
}

std::vector<Value> manifests(std::string text) {
  return parse_manifests(lasting_source(std::move(text)));
}

std::string failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& exception) {
    return to_string(diagnose(exception));
  }
  return "";
}

std::filesystem::path project_folder() {
  return DROVER_PROJECT;
}

std::filesystem::path shared_folder() {
  return project_folder().parent_path() / "shared";
}

void Folder::write(const Files& files) const {
  for (const auto& [name, content] : files) write_file(path() / name, content);
}

GitRepository::GitRepository(const Files& files) {
  git({"init", "--quiet", "--initial-branch=main"});
  commit(files);
}

std::string GitRepository::git(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"git", "-c", "user.name=test", "-c", "user.email=test@example.test"});
  const Completed done = run_command(
      {.arguments = std::move(arguments), .environment = {{"GIT_CONFIG_GLOBAL", "/dev/null"}}, .folder = path()});
  if (done.status != 0) throw std::runtime_error("git failed: " + done.errors);
  return std::string(trim(done.output));
}

std::string GitRepository::commit(const Files& files) const {
  write(files);
  git({"add", "--all"});
  git({"commit", "--quiet", "--allow-empty", "--message=Change"});
  return git({"rev-parse", "HEAD"});
}

}  // namespace test
}  // namespace drover
