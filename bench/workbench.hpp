#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.hpp"
#include "kube/client.hpp"
#include "sandbox/sandbox.hpp"

namespace drover {

/// For a benchmark that is also a test: it has printed all its figures, and ends with status 3.
class MissedGoal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The body of a benchmark's `main`, given its arguments. A signal ends it as an exception does, so that it leaves no
/// server running.
int run_benchmark(int argc, char** argv, const std::function<void(const std::vector<std::string>&)>& benchmark);

/// An argument that is a size. Throws unless it is a whole number above zero.
int positive(const std::string& argument);

Value yaml(const std::string& text);

/// Answers the command's output. Throws if it fails.
std::string execute(const Command& command);

/// Commits all that is in a folder to the branch `main` of a repository there, and answers the commit.
std::string commit_all(const std::filesystem::path& folder);

/// Turns the loop until the condition holds. False if that takes too long.
bool await_within(Duration limit, const std::function<bool()>& condition);
/// Throws after a time that no sound run comes near.
void await(const std::function<bool()>& condition);

/// Waits until nothing has been written to a cluster for half a second.
void await_quiet(kube::Client& cluster);

kube::Resource application_resource();

/// A ServiceAccount, a ConfigMap that holds the tag, a Service and a Deployment, all named app-NUMBER.
std::string objects_of(int number, std::string_view tag);

/// Commits that many applications' objects to a new repository, each in a folder apps/app-NUMBER.
std::string commit_applications(const std::filesystem::path& repository, int count);

/// Waits until `drover serve` says in this log that it is serving.
void await_serving(const std::filesystem::path& log);

/// A temporary folder, and a sandbox that runs for as long as this lives.
class Workbench {
 public:
  Workbench(const std::filesystem::path& drover, int clusters);
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;
  ~Workbench();

  const std::filesystem::path& path() const { return folder_.path(); }
  const sandbox::Sandbox& sandbox() const { return sandbox_; }
  kube::Connection connection(std::string_view context) const;

  /// In the folder, with the sandbox's kubeconfig and none of the user's caches.
  Command command(std::vector<std::string> arguments) const;

 private:
  TemporaryFolder folder_;
  sandbox::Sandbox sandbox_{folder_.path() / "sandbox"};
};

}  // namespace drover
