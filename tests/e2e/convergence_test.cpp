#include <algorithm>
#include <csignal>
#include <random>

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"

// Random commits, manual edits, restarts and crashes. DROVER_TEST_SEED and DROVER_TEST_STEPS choose other and longer
// runs.
namespace drover::test {
namespace {

constexpr std::array<std::string_view, 4> folders{"a", "b", "c", "d"};

unsigned setting(const char* name, unsigned usual) {
  const std::string text = environment(name);
  return text.empty() ? usual : std::stoul(text);
}

/// What Git says of one object.
struct Declared {
  std::string folder;
  int value = 0;
  bool has_extra_key = false;
  std::string uid;  ///< once it has been seen, and for as long as nothing gives a reason to make it anew
};

/// An object's name gives its kind.
kube::Resource resource_of(std::string_view name) {
  if (name.starts_with("web")) return {{"apps", "Deployment"}, "v1", "deployments"};
  return name.starts_with("key") ? kube::secrets() : kube::Resource{{"", "ConfigMap"}, "v1", "configmaps"};
}

Value data_of(std::string_view name, const Declared& declared) {
  const std::string text = fmt::format("v{}", declared.value);
  const Value value = name.starts_with("key") ? to_base64(text) : text;
  return declared.has_extra_key ? Value::map({{"extra", value}, {"key", value}}) : Value::map({{"key", value}});
}

std::string manifest_of(const std::string& name, const Declared& declared) {
  if (name.starts_with("web")) return deployment(name, 0, std::to_string(declared.value));
  const bool is_secret = name.starts_with("key");
  return fmt::format("{{apiVersion: v1, kind: {}, metadata: {{name: {}}}, {}: {{key: v{}{}}}}}\n---\n",
                     resource_of(name).type.kind, name, is_secret ? "stringData" : "data", declared.value,
                     declared.has_extra_key ? fmt::format(", extra: v{}", declared.value) : "");
}

bool is_as_declared(const Value& object, const Declared& declared) {
  const std::string_view name = name_of(object);
  const std::string_view owner = annotations_of(object)["drover.io/tracking-id"].text();
  if (!contains(owner, fmt::format("/shop-{}:", declared.folder)) || !labels_of(object).contains("drover.io/managed"))
    return false;
  if (!name.starts_with("web")) return object["data"] == data_of(name, declared);
  const Value& image = object["spec"]["template"]["spec"]["containers"].items()[0]["image"];
  return object["spec"]["replicas"] == 0 && image.text().ends_with(fmt::format(":{}", declared.value));
}

class Convergence : public FleetTest {
 protected:
  void TearDown() override {
    stop(SIGTERM);
    FleetTest::TearDown();
  }

  void take_step() {
    static constexpr std::array steps{&Convergence::add,
                                      &Convergence::add,
                                      &Convergence::change,
                                      &Convergence::change,
                                      &Convergence::remove,
                                      &Convergence::move,
                                      &Convergence::move,
                                      &Convergence::rename_folder,
                                      &Convergence::break_folder,
                                      &Convergence::edit_by_hand,
                                      &Convergence::edit_by_hand,
                                      &Convergence::delete_by_hand,
                                      &Convergence::strip_mark,
                                      &Convergence::add_stranger,
                                      &Convergence::toggle_controller,
                                      &Convergence::crash_during_sync};
    (this->*steps.at(below(steps.size())))();
  }

  /// Commits the model, and with it mends what was broken.
  void publish(std::string_view broken = "") {
    Files files;
    for (const std::string_view folder : folders) files[fmt::format("apps/{}/all.yaml", folder)];
    for (const auto& [name, declared] : git_)
      files[fmt::format("apps/{}/all.yaml", declared.folder)] += manifest_of(name, declared);
    if (!broken.empty()) files[fmt::format("apps/{}/all.yaml", broken)] += "kind: [\n";
    files["step"] = std::to_string(++counter_);
    revision_ = commit(files);
  }

  testing::AssertionResult converges() {
    publish();
    if (!running_) start();
    std::string difference;
    if (!eventually([&] { return (difference = find_difference()).empty(); }))
      return testing::AssertionFailure() << difference << ", after:\n" << story_ << log();
    for (auto& [name, declared] : git_) {
      const std::string earlier = std::exchange(declared.uid, uid_of(live(name)));
      if (!earlier.empty() && earlier != declared.uid)
        return testing::AssertionFailure() << name << " was deleted and made anew, after:\n" << story_;
    }
    for (const auto& [name, made] : strangers_) {
      if (live(name) != made) return testing::AssertionFailure() << name << " was touched, after:\n" << story_;
    }
    gone_.insert(going_.begin(), going_.end());
    going_.clear();
    unmarked_.clear();
    story_ += "converged\n";
    return testing::AssertionSuccess();
  }

  void toggle_controller() {
    if (!running_) return start();
    stop(below(2) == 0 ? SIGKILL : SIGTERM);
    if (below(2) == 0) start();
  }

  void add() {
    static constexpr std::array<std::string_view, 4> kinds{"map", "map", "key", "web"};
    std::string name = fmt::format("{}{}", kinds.at(below(kinds.size())), ++counter_);
    // What has just left Git may come back, while it is being pruned.
    if (!going_.empty() && below(3) == 0) name = going_.extract(going_.begin()).value();
    git_[name] = {any_folder(), counter_};
    note(fmt::format("add {} to {}", name, git_[name].folder));
    publish();
  }

  std::mt19937 random_{setting("DROVER_TEST_SEED", 1)};

 private:
  size_t below(size_t bound) { return random_() % bound; }
  std::string any_folder() { return std::string(folders.at(below(folders.size()))); }
  auto& any_object() { return *std::next(git_.begin(), static_cast<ptrdiff_t>(below(git_.size()))); }
  void note(const std::string& line) { story_ += line + "\n"; }
  Value live(const std::string& name) { return net::run(small.client.find(resource_of(name).path(ns, name))); }

  std::string log() const { return read_file(logs_.path() / "log"); }

  void start() {
    note("start");
    logs_.write({{"log", ""}});
    running_.emplace(command({"serve", "--poll", "50ms", "--listen", "127.0.0.1:0"}), logs_.path() / "log");
    EXPECT_TRUE(eventually([&] { return contains(log(), "serving"); })) << log();
  }

  void stop(int signal) {
    if (!running_) return;
    note(signal == SIGKILL ? "kill" : "stop");
    running_->signal(signal);
    const std::optional<int> status = running_->wait(std::chrono::seconds(90));
    EXPECT_TRUE(signal == SIGKILL ? status.has_value() : status == 0) << log();
    running_.reset();
  }

  /// Kills the controller as soon as it has written an object of a commit that also moves others.
  void crash_during_sync() {
    if (!running_) start();
    rename_folder();
    const std::string name = fmt::format("map{}", ++counter_);
    git_[name] = {any_folder(), counter_};
    note(fmt::format("add {} to {}", name, git_[name].folder));
    publish();
    // Its Application may be one whose removal is held.
    EXPECT_TRUE(eventually([&] { return live(name).is_map() || find_difference().empty(); })) << story_ << log();
    stop(SIGKILL);
  }

  /// The object may be absent just now.
  void by_hand(const std::string& verb, const std::string& name, Arguments more) {
    note(fmt::format("{} {} {}", verb, name, fmt::join(more, " ")));
    more.insert(more.begin(), {verb, "-n", ns, resource_of(name).plural, name});
    const std::string failure = failure_of([&] { small.kubectl(more); });
    if (!failure.empty()) EXPECT_THAT(failure, testing::HasSubstr("not found"));
  }

  void change() {
    auto& [name, declared] = any_object();
    declared.value = ++counter_;
    declared.has_extra_key = below(2) == 0;
    note("change " + name);
    publish();
  }

  void remove() {
    const std::string name = any_object().first;
    // Without its tracking annotation it is nobody's, and rightly stays.
    if (git_.size() < 3 || unmarked_.contains(name)) return;
    git_.erase(name);
    going_.insert(name);
    note("remove " + name);
    publish();
  }

  void move() {
    auto& [name, declared] = any_object();
    declared.folder = any_folder();
    note(fmt::format("move {} to {}", name, declared.folder));
    publish();
  }

  void rename_folder() {
    const std::string from = any_object().second.folder;
    const std::string to = any_folder();
    for (auto& [name, declared] : git_) {
      if (declared.folder == from) declared.folder = to;
    }
    note(fmt::format("rename {} to {}", from, to));
    publish();
  }

  /// An object moves into a folder that cannot be read.
  void break_folder() {
    auto& [name, declared] = any_object();
    declared.folder = any_folder();
    note(fmt::format("move {} to {}, and break that", name, declared.folder));
    publish(declared.folder);
  }

  void edit_by_hand() {
    const std::string& name = any_object().first;
    by_hand("patch", name,
            {"--type=merge", "-p",
             name.starts_with("web") ? R"({"spec": {"replicas": 1}})" : R"({"data": {"key": "aGFuZA=="}})"});
  }

  void delete_by_hand() {
    auto& [name, declared] = any_object();
    declared.uid.clear();
    by_hand("delete", name, {"--wait=false"});
  }

  void strip_mark() {
    const std::string& name = any_object().first;
    if (below(2) == 0) return by_hand("label", name, {"drover.io/managed-"});
    unmarked_.insert(name);
    by_hand("annotate", name, {"drover.io/tracking-id-"});
  }

  /// It carries a copy of a delivered object's marks, and may have the name of one that was pruned.
  void add_stranger() {
    const auto reusable = std::ranges::find_if(gone_, [](const std::string& name) { return name.starts_with("map"); });
    const std::string name =
        reusable != gone_.end() ? gone_.extract(reusable).value() : fmt::format("map{}", ++counter_);
    const auto& [model, declared] = any_object();
    note("stranger " + name);
    small.apply(
        fill(fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}, namespace: $NS, labels: "
                         "{{drover.io/managed: 'true'}}, "
                         "annotations: {{drover.io/tracking-id: '$NS/shop-{}:/ConfigMap:$NS/{}'}}}}}}",
                         name, declared.folder, model)));
    strangers_[name] = live(name);
  }

  bool is_current(const std::string& revision, std::string_view folder) const {
    return repository.git({"diff", "--name-only", revision, revision_, "--", fmt::format("apps/{}", folder)}).empty();
  }

  std::string find_difference() {
    // Folders come and go faster than a set lets them unasked.
    if (condition_of(hub.get("ApplicationSet.argoproj.io", ns, "shop"), "HeldWarning").is_map())
      drover({"approve", "shop"});
    for (const std::string_view folder : folders) {
      const bool is_wanted =
          std::ranges::any_of(git_, [&](const auto& entry) { return entry.second.folder == folder; });
      const Value stored = application(fmt::format("shop-{}", folder));
      const Value& sync = stored["status"]["sync"];
      if (is_wanted
              ? sync["status"] != "Synced" || !is_current(sync["revision"].string(), folder) || is_terminating(stored)
              : stored.is_map())
        return fmt::format("the Application of {} is {}", folder, testing::PrintToString(stored["status"]));
    }
    for (const auto& [name, declared] : git_) {
      const Value object = live(name);
      if (!is_as_declared(object, declared) || is_terminating(object))
        return fmt::format("{} is {}", name, testing::PrintToString(object));
    }
    const auto stays = std::ranges::find_if(going_, [&](const std::string& name) { return live(name).is_map(); });
    return stays == going_.end() ? "" : *stays + " is not pruned";
  }

  std::map<std::string, Declared> git_;
  std::set<std::string> going_;     ///< left Git since the cluster last converged
  std::set<std::string> gone_;      ///< before that
  std::set<std::string> unmarked_;  ///< since the cluster last converged
  std::map<std::string, Value> strangers_;
  std::string revision_;
  std::string story_;
  int counter_ = 0;
  Folder logs_;
  std::optional<Process> running_;
};

TEST_F(Convergence, TheClusterEndsAsGitSaysAndNothingElseIsTouched) {
  small.apply(fill(own_namespace()));
  for (int count = 0; count < 5; ++count) add();
  // This registers the clusters.
  serve();
  stop_serving();
  const std::string generator = R"({git: {repoURL: "$REPO", revision: main, directories: [{path: "apps/*"}]}})";
  hub.apply(fill(replace_all(app_set("shop", generator, "{{path}}", "cluster01"), "{{name}}", "{{path.basename}}")));
  ASSERT_TRUE(converges());
  for (unsigned left = setting("DROVER_TEST_STEPS", 60); left-- > 0;) {
    take_step();
    if (left == 0 || random_() % 8 == 0) ASSERT_TRUE(converges());
  }
}

}  // namespace
}  // namespace drover::test
