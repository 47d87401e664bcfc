#include <algorithm>
#include <array>
#include <csignal>
#include <deque>
#include <fstream>

#include <fmt/format.h>

#include "base/text.hpp"
#include "e2e/manifests.hpp"
#include "e2e/model.hpp"
#include "fault_proxy.hpp"
#include "sync/live_state.hpp"
#include "value/json.hpp"

// Each round brings every fault once, in an order and at moments that DROVER_TEST_SEED chooses, while Git keeps
// changing. DROVER_TEST_ROUNDS makes a longer run, and DROVER_TEST_FAULT keeps it to the faults that it names.
namespace drover::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Fault = FaultProxy::Fault;

/// A small file system in a mount namespace of its own, which needs no privileges where the kernel allows it at all.
class SmallDisk {
 public:
  SmallDisk() {
    const char* script = "mount -t tmpfs -o size=32m tmpfs \"$0\" && echo mounted && exec sleep 86400";
    holder_.emplace(Command{{"unshare", "--map-root-user", "--mount", "sh", "-c", script, path()}}, log_);
    eventually([&] { return read_file(log_) == "mounted\n" || holder_->wait(0ms); });
    if (holder_->wait(0ms)) holder_.reset();
  }

  /// Empty unless it is only a folder of the usual disk.
  std::string problem() const { return holder_ ? "" : read_file(log_); }
  fs::path path() const { return mount_point_.path(); }

  /// What must come before a command for it to see the disk.
  Arguments entrance() const {
    if (!holder_) return {};
    return {"nsenter", "--user", "--mount", "--preserve-credentials", "--target", std::to_string(holder_->id())};
  }

  void fill() const {
    for (std::ofstream file(filler(), std::ios::app); file;) file << std::string(4096, 'x') << std::flush;
  }
  void free() const { fs::remove(filler()); }

 private:
  fs::path filler() const { return fmt::format("/proc/{}/root{}/filler", holder_->id(), path().string()); }

  Folder mount_point_;
  Folder logs_;
  fs::path log_ = logs_.path() / "log";
  std::optional<Process> holder_;
};

/// The controller reaches the hub and the small cluster through proxies, and the medium one directly.
class Faults : public ModelTest {
 protected:
  struct Strike {
    std::string_view name;
    void (Faults::*run)();
  };

  static std::vector<Strike> strikes() {
    return {{"kills", &Faults::kill_at_random},
            {"cluster-restart", &Faults::restart_cluster},
            {"hub-restart", &Faults::restart_hub},
            {"expired-watches", &Faults::expire_watches},
            {"throttling", &Faults::misbehave<Fault::Throttling>},
            {"server-errors", &Faults::misbehave<Fault::ServerErrors>},
            {"lost-answers", &Faults::misbehave<Fault::LostAnswers>},
            {"black-hole", &Faults::swallow_cluster},
            {"expired-tokens", &Faults::expire_tokens},
            {"git-down", &Faults::take_git_down},
            {"force-push", &Faults::force_push},
            {"full-disk", &Faults::fill_disk},
            {"paused-replica", &Faults::pause_replica}};
  }

  void TearDown() override {
    for (Replica& replica : replicas_) replica.process->signal(SIGTERM);
    for (Replica& replica : replicas_) EXPECT_EQ(replica.process->wait(90s), 0) << read_file(replica.log);
    ModelTest::TearDown();
  }

  /// After the clusters have been registered.
  void start_behind_proxies() {
    hub_proxy.write_kubeconfig(work_.path() / "kubeconfig");
    write_cluster_secret();
    start_replica();
  }

  std::string logs() const override {
    std::string all;
    for (const Replica& replica : replicas_) {
      const std::string log = read_file(replica.log);
      all += fmt::format("{}:\n{}", replica.log.filename().string(),
                         log.substr(log.size() - std::min<size_t>(log.size(), 20'000)));
    }
    return all;
  }

  void kill_oldest() {
    note("kill");
    EXPECT_FALSE(replicas_.front().process->wait(0ms)) << "it had ended by itself" << story();
    replicas_.pop_front();
  }

  /// Two that run at once have a cache each, as two Pods do.
  void start_replica() {
    const fs::path cache = disk.path() / (!replicas_.empty() && replicas_.front().cache.filename() == "a" ? "b" : "a");
    Command serve = command({"serve", "--poll", "100ms", "--listen", "none", "--lease", "4s"});
    serve.environment["KUBECONFIG"] = work_.path() / "kubeconfig";
    serve.environment["XDG_CACHE_HOME"] = cache;
    const Arguments entrance = disk.entrance();
    serve.arguments.insert(serve.arguments.begin(), entrance.begin(), entrance.end());
    const fs::path log = work_.path() / fmt::format("replica{}.log", ++started_);
    note("start " + log.stem().string());
    replicas_.push_back({std::make_unique<Process>(serve, log), cache, log});
  }

  SmallDisk disk;
  FaultProxy hub_proxy{hub.client.connection(), seed + 1};
  FaultProxy cluster_proxy{small.client.connection(), seed};

 private:
  struct Replica {
    std::unique_ptr<Process> process;
    fs::path cache;
    fs::path log;
  };

  void write_cluster_secret() {
    hub.kubectl({"patch", "-n", ns, "secret", small.name(), "--type=merge", "-p",
                 to_json(Value::map({{"data", kube::cluster_secret(cluster_proxy.connection(), "", "")["data"]}}))});
  }

  /// So that the next step meets the controller at a random point of its work.
  void linger(size_t most_milliseconds = 300) { net::run(net::pause(Duration(below(most_milliseconds)))); }

  void commit_something() {
    static constexpr auto steps =
        std::to_array<void (Faults::*)()>({&Faults::add, &Faults::add, &Faults::change, &Faults::remove,
                                           &Faults::remove, &Faults::move, &Faults::move, &Faults::rename_folder});
    (this->*steps.at(below(steps.size())))();
    linger();
  }

  void keep_committing() {
    for (size_t left = 2 + below(3); left-- > 0;) commit_something();
  }

  void commit_until(const std::function<bool()>& has_struck) {
    keep_committing();
    for (int tries = 0; tries < 200 && !has_struck(); ++tries) {
      commit_something();
      linger(500);
    }
    EXPECT_TRUE(has_struck()) << "the controller never met the fault" << story();
  }

  /// Tells whether the controller has logged this since now.
  std::function<bool()> complaint(std::string text) const {
    return [text = std::move(text), log = replicas_.back().log, since = fs::file_size(replicas_.back().log)] {
      return contains(read_file(log).substr(since), text);
    };
  }

  /// Tells whether both proxies have struck so often since now.
  std::function<bool()> strike_by_both(size_t times = 1) const {
    return [this, on_hub = hub_proxy.strikes() + times, on_cluster = cluster_proxy.strikes() + times] {
      return hub_proxy.strikes() >= on_hub && cluster_proxy.strikes() >= on_cluster;
    };
  }

  /// Tells whether it has swallowed a request or an answer.
  std::function<bool()> open_black_hole() {
    const size_t before = cluster_proxy.strikes();
    cluster_proxy.set(Fault::BlackHole);
    return [this, before] { return cluster_proxy.strikes() > before; };
  }

  void kill_at_random() {
    for (int count = 0; count < 3; ++count) {
      // The first is at work on a commit. The later ones may still be starting, or waiting for its lease to end.
      if (count == 1) EXPECT_TRUE(follows_git(medium));
      commit_something();
      kill_oldest();
      start_replica();
      commit_something();
    }
  }

  void restart_cluster() {
    commit_something();
    const Outage outage(below(2) == 0 ? small : medium);
    keep_committing();
  }

  void restart_hub() {
    commit_something();
    const Outage outage(hub);
    keep_committing();
  }

  /// What people do to the cluster meanwhile shows only in the list that follows.
  void expire_watches() {
    const auto has_struck = strike_by_both();
    for (const auto by_hand : {&Faults::edit_by_hand, &Faults::delete_by_hand, &Faults::add_stranger}) {
      commit_something();
      hub_proxy.expire_watches();
      cluster_proxy.expire_watches();
      (this->*by_hand)();
    }
    EXPECT_TRUE(has_struck()) << story();
  }

  template <Fault fault>
  void misbehave() {
    for (FaultProxy* proxy : {&hub_proxy, &cluster_proxy}) proxy->set(fault);
    commit_until(strike_by_both(5));
    for (FaultProxy* proxy : {&hub_proxy, &cluster_proxy}) proxy->set(Fault::None);
  }

  void swallow_cluster() {
    commit_something();
    const auto has_struck = open_black_hole();
    edit_by_hand();
    commit_until(has_struck);
    EXPECT_TRUE(follows_git(medium)) << "while the other cluster is silent";
    cluster_proxy.set(Fault::None);
  }

  /// The hub's is renewed in its file, and the cluster's in its Secret.
  void expire_tokens() {
    // The cluster's comes first, as a replica that has lost its Lease asks no cluster.
    for (FaultProxy* proxy : {&cluster_proxy, &hub_proxy}) {
      const size_t before = proxy->strikes();
      proxy->expire_token();
      commit_until([&] { return proxy->strikes() > before; });
    }
    hub_proxy.write_kubeconfig(work_.path() / "kubeconfig");
    commit_something();
    write_cluster_secret();
  }

  /// It also comes back with a commit that cannot be rendered.
  void take_git_down() {
    commit_something();
    const auto has_struck = complaint("cannot fetch");
    fs::rename(repository.path() / ".git", work_.path() / "git");
    EXPECT_TRUE(eventually(has_struck)) << story();
    fs::rename(work_.path() / "git", repository.path() / ".git");
    break_folder();
    linger();
    publish();
    keep_committing();
  }

  /// The branch gets a history of its own, and the server forgets the old one.
  void force_push() {
    for (int count = 0; count < 2; ++count) {
      commit_something();
      const std::string root = repository.git({"commit-tree", "-m", "Anew", "HEAD^{tree}"});
      repository.git({"reset", "--soft", root});
      accept_revision(root);
      repository.git({"reflog", "expire", "--expire=now", "--all"});
      repository.git({"gc", "--quiet", "--prune=now"});
    }
    change();
  }

  void fill_disk() {
    if (!disk.problem().empty()) return;
    disk.fill();
    commit_until(complaint("No space left"));
    if (below(2) == 0) {
      kill_oldest();
      start_replica();
      linger();
    }
    disk.free();
  }

  /// It is stopped on its way to prune an object, which is back in Git and another replica's by the time that it wakes.
  void pause_replica() {
    const std::string name = add_map();
    ASSERT_TRUE(converges());
    const auto has_struck = open_black_hole();
    const auto put_back = withdraw(name);
    EXPECT_TRUE(follows_git(medium));
    EXPECT_TRUE(eventually(has_struck)) << story();
    note("pause");
    replicas_.front().process->signal(SIGSTOP);
    cluster_proxy.set(Fault::None);
    put_back();
    start_replica();
    keep_committing();
    EXPECT_TRUE(converges());
    note("wake");
    replicas_.front().process->signal(SIGCONT);
    linger();
    keep_committing();
    EXPECT_TRUE(converges());
    commit_something();
    kill_oldest();
  }

  Folder work_;
  std::deque<Replica> replicas_;
  int started_ = 0;
};

TEST_F(Faults, TheFleetConvergesAndNothingIsWronglyDeleted) {
  deliver_to({&small, &medium});
  start_behind_proxies();
  ASSERT_TRUE(converges());
  const std::string only = environment("DROVER_TEST_FAULT");
  for (unsigned round = 0; round < setting("DROVER_TEST_ROUNDS", 1); ++round) {
    std::vector<Strike> left = strikes();
    std::erase_if(left, [&](const Strike& strike) { return !only.empty() && !contains(only, strike.name); });
    ASSERT_FALSE(left.empty()) << "there is no fault " << only;
    while (!left.empty()) {
      std::swap(left[below(left.size())], left.back());
      const Strike strike = left.back();
      left.pop_back();
      note(fmt::format("== {}", strike.name));
      const net::Instant began = net::now();
      (this->*strike.run)();
      ASSERT_FALSE(HasFailure());
      // No commit follows the fault's end, as it could hide that the controller had given up.
      ASSERT_TRUE(converges());
      fmt::print("{}: converged after {} s\n", strike.name, (net::now() - began) / 1s);
      std::fflush(stdout);
    }
  }

  // A wrong deletion would have shown, even one that the controller made good at once.
  const std::string name = add_map();
  ASSERT_TRUE(converges());
  kube::Client as_controller(cluster_proxy.connection());
  net::run(as_controller.remove(kube::config_maps().path(ns, name), std::string(uid_of(live(small, name)))));
  EXPECT_THAT(converges().message(), testing::StartsWith(name + " was wrongly deleted"));

  if (!disk.problem().empty())
    GTEST_SKIP() << "every fault passed but the full disk, which cannot be made: " << disk.problem();
}

TEST_F(Faults, ACacheOfManySmallFetchesMakesRoomOnAFullDisk) {
  if (!disk.problem().empty()) GTEST_SKIP() << "a full disk cannot be made: " << disk.problem();
  const auto delivers = [&](const std::string& version) {
    commit({{"shop/all.yaml", config_map("a", version)}});
    return eventually([&] { return small.get("ConfigMap", ns, "a")["data"]["key"] == version; });
  };
  serve();
  stop_serving();
  hub.apply(fill(app("shop", "shop")));
  start_behind_proxies();
  // Git packs a fetch of a hundred objects or more.
  for (const std::string version : {"v1", "v2", "v3"}) {
    for (int number = 0; number < 80; ++number)
      repository.write({{fmt::format("notes/{}", number), fmt::format("{} {}", version, number)}});
    ASSERT_TRUE(delivers(version)) << logs();
  }
  disk.fill();
  EXPECT_TRUE(delivers("v4")) << logs();
}

TEST_F(Faults, ASilentClusterKeepsNoRenderOfAnotherWaiting) {
  const auto release = [&](std::string_view version) {
    commit({{"chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"},
            {"chart/templates/map.yaml", fmt::format(R"(apiVersion: v1
kind: ConfigMap
metadata: {{name: {{{{ .Release.Name }}}}}}
data: {{key: "{} {{{{ (lookup "v1" "ConfigMap" "$NS" "fact").data.key }}}} {{{{ .Capabilities.KubeVersion.Major }}}}"}})",
                                                     version)}});
  };
  const auto has = [&](Cluster& cluster, std::string_view name, std::string_view text) {
    return eventually([&] { return cluster.get("ConfigMap", ns, name)["data"]["key"] == text; });
  };
  release("first");
  serve();
  stop_serving();
  std::string applications = app("well", "chart", medium.name());
  // More than the pool has threads for one repository.
  for (unsigned number = 0; number < std::thread::hardware_concurrency() * 4 + 8; ++number)
    applications += app(fmt::format("sick{}", number), "chart", small.name());
  for (const Cluster* cluster : {&small, &medium}) {
    cluster->apply(fill(own_namespace()));
    cluster->kubectl({"apply", "-n", ns, "-f", "-"}, config_map("fact", cluster->name()));
  }
  hub.apply(fill(applications));
  cluster_proxy.set(Fault::BlackHole);
  start_behind_proxies();
  ASSERT_TRUE(has(medium, "well", "first cluster02 1")) << logs();

  cluster_proxy.set(Fault::None);
  ASSERT_TRUE(has(small, "sick0", "first cluster01 1")) << logs();
  cluster_proxy.set(Fault::BlackHole);
  for (const std::string_view version : {"second", "third"}) {
    release(version);
    ASSERT_TRUE(has(medium, "well", fmt::format("{} cluster02 1", version))) << logs();
  }
  cluster_proxy.set(Fault::None);
  EXPECT_TRUE(has(small, "sick0", "third cluster01 1")) << logs();
}

TEST_F(Faults, AnExpiredWatchCallsForAComparisonThoughItsNextListShowsNoChange) {
  kube::Client client(cluster_proxy.connection());
  sync::LiveState live(client);
  net::run(live.follow({{"", "PodTemplate"}, "v1", "podtemplates"}));
  bool is_told = false;
  live.on_connection_change = [&] { is_told = true; };
  const size_t before = cluster_proxy.strikes();
  EXPECT_TRUE(eventually([&] {
    if (cluster_proxy.strikes() == before) cluster_proxy.expire_watches();
    net::run(net::pause(10ms));
    return is_told;
  }));
}

TEST_F(Faults, AnObjectWaitsForTheApplicationThatItMovesTo) {
  const auto owner_is = [&](std::string_view object, std::string_view name) {
    return eventually([&] {
      return contains(annotations_of(small.get("ConfigMap", ns, object))["drover.io/tracking-id"].text(),
                      fmt::format("/{}:", name));
    });
  };
  const auto is_refused_twice = [&](std::string_view name, const Files& files) {
    hub_proxy.refuse_writes_of(fmt::format(R"("name":"{}","namespace":"{}")", name, ns));
    const size_t before = hub_proxy.strikes();
    commit(files);
    const bool is_refused = eventually([&] { return hub_proxy.strikes() >= before + 2; });
    hub_proxy.refuse_writes_of("");
    return is_refused;
  };
  const std::string generator = R"({git: {repoURL: "$REPO", revision: main, directories: [{path: "apps/*"}]}})";
  commit({{"apps/old/all.yaml", config_map("stays") + config_map("one") + config_map("two") + config_map("three")},
          {"children/old.yaml", app("elder", "elder")},
          {"elder/all.yaml", config_map("elder")}});
  serve();
  stop_serving();
  hub.apply(fill(app("parent", "children", "in-cluster") +
                 replace_all(app_set("set", generator, "{{path}}", "cluster01"), "{{name}}", "{{path.basename}}")));
  start_behind_proxies();
  ASSERT_TRUE(eventually([&] { return is_settled("set-old") && is_settled("parent") && is_settled("elder"); }))
      << logs();
  const size_t since = small.requests().size();

  // The hub fails to make a set's Application, and then a parent's.
  ASSERT_TRUE(
      is_refused_twice("set-new", {{"apps/old/all.yaml", config_map("stays") + config_map("two") + config_map("three")},
                                   {"apps/new/all.yaml", config_map("one")}}))
      << logs();
  ASSERT_TRUE(owner_is("one", "set-new")) << logs();
  ASSERT_TRUE(is_refused_twice("child", {{"apps/old/all.yaml", config_map("stays") + config_map("three")},
                                         {"children/new.yaml", app("child", "child")},
                                         {"child/all.yaml", config_map("two")}}))
      << logs();
  ASSERT_TRUE(owner_is("two", "child")) << logs();

  // The set is still removing an Application of that name.
  small.kubectl({"patch", "-n", ns, "configmap", "one", "--type=merge", "-p",
                 R"({"metadata": {"finalizers": ["example.test/pin"]}})"});
  fs::remove_all(repository.path() / "apps/new");
  commit({});
  ASSERT_TRUE(eventually([&] { return is_terminating(small.get("ConfigMap", ns, "one")); })) << logs();
  commit({{"apps/old/all.yaml", config_map("stays")}, {"apps/new/all.yaml", config_map("three")}});
  ASSERT_TRUE(owner_is("three", "set-new")) << logs();
  std::vector<std::string> deletions = small.writes(since);
  std::erase_if(deletions, [](const std::string& write) { return !write.starts_with("delete"); });
  EXPECT_THAT(deletions, testing::Each(testing::EndsWith("/one"))) << logs();

  // It leaves Git before its new Application has been able to take it over.
  cluster_proxy.refuse_writes_of("/set-old:/ConfigMap:");
  commit({{"apps/old/all.yaml", config_map("stays") + config_map("three")}, {"apps/new/all.yaml", ""}});
  ASSERT_NE(await_condition("set-old", "SyncError"), "") << logs();
  ASSERT_TRUE(eventually([&] { return is_terminating(application("set-new")); })) << logs();
  small.kubectl({"patch", "-n", ns, "configmap", "one", "--type=merge", "-p", R"({"metadata": {"finalizers": []}})"});
  commit({{"apps/old/all.yaml", config_map("stays")}});
  cluster_proxy.refuse_writes_of("");
  EXPECT_TRUE(eventually([&] { return !small.has("ConfigMap", ns, "three"); })) << logs();
}

TEST_F(Faults, ASetThatTheHubRefusesStallsNoOthersRollout) {
  const auto only = [](std::string_view name) {
    return app_set(name, "{list: {elements: [{name: cluster01}]}}", name);
  };
  const auto runs = [&](std::string_view version) {
    return eventually([&] { return small.get("ConfigMap", ns, "a")["data"]["key"] == version; });
  };
  commit({{"staged/all.yaml", config_map("a", "v1")}, {"refused/all.yaml", config_map("b")}});
  serve();
  stop_serving();
  hub_proxy.refuse_writes_of(fill(R"("name":"refused-cluster01","namespace":"$NS")"));
  const std::string steps = "\nspec:\n  strategy: {type: RollingSync, rollingSync: {steps: [{maxUpdate: 1}]}}\n";
  hub.apply(fill(only("refused") + replace_all(only("staged"), "\nspec:\n", steps)));
  start_behind_proxies();
  ASSERT_TRUE(runs("v1")) << logs();
  commit({{"staged/all.yaml", config_map("a", "v2")}});
  ASSERT_TRUE(runs("v2")) << logs();
  EXPECT_TRUE(application("refused-cluster01").is_null());
  hub_proxy.refuse_writes_of("");
  EXPECT_TRUE(eventually([&] { return is_settled("refused-cluster01"); })) << logs();
}

TEST_F(Faults, AnApprovalOutlivesTheController) {
  // In the Application and in the set, a finalizer keeps the first deletion from ending, and the others wait for it.
  const auto confirmed = [](std::string_view name, int wave) {
    return config_map(
        name, "one",
        fmt::format("argocd.argoproj.io/sync-options: Prune=confirm, argocd.argoproj.io/sync-wave: '{}'", wave));
  };
  const auto set_of = [&](std::string_view elements) {
    std::string set = app_set("set", fmt::format("{{list: {{elements: [{}]}}}}", elements), "{{name}}", "cluster01");
    set = replace_all(set, "}}\"}\n    spec:", "}}\", labels: {step: \"{{name}}\"}}\n    spec:");
    return fill(replace_all(set, "  generators:", R"(  strategy:
    type: RollingSync
    deletionOrder: Reverse
    rollingSync: {steps: [{matchExpressions: [{key: step, operator: In, values: [a, b]}]},
                          {matchExpressions: [{key: step, operator: In, values: [c]}]}]}
  generators:)"));
  };
  const auto pin = [&](std::string_view finalizers) {
    for (const char* name : {"first", "c"}) {
      small.kubectl({"patch", "-n", ns, "configmap", name, "--type=merge", "-p",
                     fmt::format(R"({{"metadata": {{"finalizers": [{}]}}}})", finalizers)});
    }
  };
  const auto set = [&] { return hub.get("ApplicationSet.argoproj.io", ns, "set"); };
  commit({{"shop/all.yaml", config_map("stays") + confirmed("first", 2) + confirmed("second", 1)},
          {"a/all.yaml", config_map("a")},
          {"b/all.yaml", config_map("b")},
          {"c/all.yaml", config_map("c")}});
  serve();
  hub.apply(fill(app("shop", "shop")) + set_of("{name: a}, {name: b}, {name: c}"));
  ASSERT_TRUE(eventually([&] { return is_settled("shop") && is_settled("set-c"); }));
  pin(R"("example.test/pin")");
  commit({{"shop/all.yaml", config_map("stays")}});
  hub.apply(set_of(""));
  ASSERT_NE(await_condition("shop", "HeldWarning"), "");
  ASSERT_TRUE(eventually([&] { return condition_of(set(), "HeldWarning").is_map(); }));
  ASSERT_TRUE(exits(drover({"approve", "shop", "set"}), 0));
  ASSERT_TRUE(eventually([&] {
    return is_terminating(small.get("ConfigMap", ns, "first")) && is_terminating(small.get("ConfigMap", ns, "c"));
  }));

  stop_serving();
  ASSERT_TRUE(small.has("ConfigMap", ns, "second") && small.has("ConfigMap", ns, "a"));
  pin("");
  serve();
  EXPECT_TRUE(eventually([&] {
    return !small.has("ConfigMap", ns, "second") && !small.has("ConfigMap", ns, "a") &&
           !small.has("ConfigMap", ns, "b");
  }));
  // Then it is spent.
  EXPECT_TRUE(eventually([&] {
    return !annotations_of(application("shop")).contains("drover.io/approved") &&
           !annotations_of(set()).contains("drover.io/approved") &&
           !contains(hub.kubectl({"get", "-n", ns, "configmaps"}), "drover-held-");
  }));
}

}  // namespace
}  // namespace drover::test
