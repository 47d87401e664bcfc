#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/process.hpp"
#include "kube/discovery.hpp"
#include "sandbox/sandbox.hpp"
#include "support/fixtures.hpp"

namespace drover::test {

using Arguments = std::vector<std::string>;

std::filesystem::path drover_program();

/// Waits until the condition holds. It gives up only after a time that no passing run comes near.
bool eventually(const std::function<bool()>& condition);

/// One API server of the sandbox. Changes go through the real kubectl, as a person's would.
class Cluster {
 public:
  explicit Cluster(const std::string& context);

  const std::string& name() const { return client.connection().name; }

  /// Null if it, or its kind, does not exist. `type` is "Kind" or "Kind.group".
  Value get(std::string_view type, std::string_view ns, std::string_view name);
  bool has(std::string_view type, std::string_view ns, std::string_view name) { return !get(type, ns, name).is_null(); }
  /// Throws if it fails.
  std::string kubectl(Arguments arguments, std::string input = {}) const;
  /// The text of a kubeconfig with nothing but a token of this service account.
  std::string account_kubeconfig(const std::string& ns, const std::string& account) const;
  void apply(std::string manifests) const { kubectl({"apply", "-f", "-"}, std::move(manifests)); }

  /// The requests that drover has made so far, as audit events.
  std::vector<Value> requests() const;
  /// Those that wrote, as "verb path", from the `since`th request on.
  std::vector<std::string> writes(size_t since) const;

  kube::Client client;
  kube::Discovery discovery{client};
};

/// The sandbox that all tests share: a hub and three clusters, each larger than the one before.
const sandbox::Sandbox& shared_sandbox();

/// Gives a test a namespace of its own, as hub namespace and on the clusters, and a Git repository.
class FleetTest : public testing::Test {
 protected:
  FleetTest();
  void TearDown() override;

  /// Fills in $NS and $REPO.
  std::string fill(std::string_view text) const;
  std::string commit(const Files& files) const;

  /// Drover with the sandbox's kubeconfig, in the folder of the hub's files.
  Command command(Arguments arguments) const;
  Completed drover(Arguments arguments, std::string input = {}) const;
  /// Writes the hub's files, and plans or applies them.
  void declare(const Files& files) const;
  Completed plan() const { return drover({"plan", ".", "--detailed-exitcode"}); }
  Completed apply(const Arguments& more = {}) const;

  /// Starts the controller and waits until it serves. The first time, it also registers the clusters.
  void serve(const Arguments& more = {});
  void stop_serving();
  std::string controller_log() const;

  Value application(std::string_view name) { return hub.get("Application.argoproj.io", ns, name); }
  bool is_synced(std::string_view name) { return application(name)["status"]["sync"]["status"] == "Synced"; }
  bool is_settled(std::string_view name);
  /// The message of the Application's condition, once it has one.
  std::string await_condition(std::string_view name, std::string_view type);

  std::string ns;
  GitRepository repository;
  Folder hub_files;
  Cluster hub{"hub"};
  Cluster small{"cluster01"};
  Cluster medium{"cluster02"};
  Cluster large{"cluster03"};

 private:
  Folder scratch_;
  std::optional<Process> controller_;
  bool registered_ = false;
};

/// Stops a cluster's API server and controllers for as long as it lives.
class Outage {
 public:
  explicit Outage(const Cluster& cluster);
  Outage(const Outage&) = delete;
  Outage& operator=(const Outage&) = delete;
  ~Outage();

 private:
  std::string cluster_;
};

/// Shows the command's output when it ends otherwise.
testing::AssertionResult exits(const Completed& done, int status);

}  // namespace drover::test
