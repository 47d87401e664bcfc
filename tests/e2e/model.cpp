#include "e2e/model.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "e2e/manifests.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using Declared = ModelTest::Declared;

constexpr std::array<std::string_view, 4> folders{"a", "b", "c", "d"};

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
  if (!contains(owner, fmt::format("-{}:", declared.folder)) || !labels_of(object).contains("drover.io/managed"))
    return false;
  if (!name.starts_with("web")) return object["data"] == data_of(name, declared);
  const Value& image = object["spec"]["template"]["spec"]["containers"].items()[0]["image"];
  return object["spec"]["replicas"] == 0 && image.text().ends_with(fmt::format(":{}", declared.value));
}

}  // namespace

unsigned setting(const char* name, unsigned usual) {
  const std::string text = environment(name);
  return text.empty() ? usual : std::stoul(text);
}

void ModelTest::deliver_to(std::vector<Cluster*> clusters) {
  clusters_ = std::move(clusters);
  for (int count = 0; count < 5; ++count) add();
  serve();
  stop_serving();
  const std::string generator = R"({git: {repoURL: "$REPO", revision: main, directories: [{path: "apps/*"}]}})";
  for (const Cluster* cluster : clusters_) {
    cluster->apply(fill(own_namespace()));
    const std::string set = app_set(cluster->name(), generator, "{{path}}", cluster->name());
    hub.apply(fill(replace_all(set, "{{name}}", "{{path.basename}}")));
  }
}

std::string ModelTest::any_folder() {
  return std::string(folders.at(below(folders.size())));
}

std::pair<const std::string, Declared>& ModelTest::any_object() {
  return *std::next(git_.begin(), static_cast<ptrdiff_t>(below(git_.size())));
}

bool ModelTest::has_folder(std::string_view folder) const {
  return std::ranges::any_of(git_, [&](const auto& entry) { return entry.second.folder == folder; });
}

void ModelTest::publish(std::string_view broken) {
  Files files{{"step", std::to_string(++counter_)}};
  for (const std::string_view folder : folders) {
    std::string text;
    for (const auto& [name, declared] : git_) text += declared.folder == folder ? manifest_of(name, declared) : "";
    if (folder == broken) text += "kind: [\n";
    if (published_[folder].text == text) continue;
    published_[folder] = {text};
    // With the comment, a folder that comes back to what it was is still news to its Application.
    files[fmt::format("apps/{}/all.yaml", folder)] = text.empty() ? "" : fmt::format("# {}\n{}", counter_, text);
    if (!text.empty()) continue;
    for (const Cluster* cluster : clusters_) deletable_.insert(fmt::format("{}-{}", cluster->name(), folder));
  }
  accept_revision(commit(files));
}

void ModelTest::accept_revision(const std::string& revision) {
  for (auto& [folder, published] : published_) published.revisions.insert(revision);
}

void ModelTest::add() {
  static constexpr std::array<std::string_view, 4> kinds{"map", "map", "key", "web"};
  std::string name = fmt::format("{}{}", kinds.at(below(kinds.size())), ++counter_);
  // What has just left Git may come back, while it is being pruned.
  if (!going_.empty() && below(3) == 0) name = going_.extract(going_.begin()).value();
  git_[name] = {any_folder(), counter_};
  note(fmt::format("add {} to {}", name, git_[name].folder));
  publish();
}

std::string ModelTest::add_map() {
  std::string name = fmt::format("map{}", ++counter_);
  git_[name] = {any_folder(), counter_};
  note(fmt::format("add {} to {}", name, git_[name].folder));
  publish();
  return name;
}

void ModelTest::change() {
  auto& [name, declared] = any_object();
  declared.value = ++counter_;
  declared.has_extra_key = below(2) == 0;
  note("change " + name);
  publish();
}

std::function<void()> ModelTest::withdraw(const std::string& name) {
  const Declared declared = git_.extract(name).mapped();
  going_.insert(name);
  deletable_.insert(name);
  note("remove " + name);
  publish();
  return [this, name, declared] {
    going_.erase(name);
    git_[name] = declared;
    note("put back " + name);
    publish();
  };
}

void ModelTest::remove() {
  const std::string name = any_object().first;
  // Without its tracking annotation it is nobody's, and rightly stays.
  if (git_.size() >= 3 && !unmarked_.contains(name)) withdraw(name);
}

void ModelTest::move() {
  auto& [name, declared] = any_object();
  declared.folder = any_folder();
  note(fmt::format("move {} to {}", name, declared.folder));
  publish();
}

void ModelTest::rename_folder() {
  const std::string from = any_object().second.folder;
  const std::string to = any_folder();
  for (auto& [name, declared] : git_) {
    if (declared.folder == from) declared.folder = to;
  }
  note(fmt::format("rename {} to {}", from, to));
  publish();
}

/// An object moves into a folder that cannot be read.
void ModelTest::break_folder() {
  auto& [name, declared] = any_object();
  declared.folder = any_folder();
  note(fmt::format("move {} to {}, and break that", name, declared.folder));
  publish(declared.folder);
}

void ModelTest::edit_by_hand() {
  const std::string& name = any_object().first;
  by_hand("patch", name,
          {"--type=merge", "-p",
           name.starts_with("web") ? R"({"spec": {"replicas": 1}})" : R"({"data": {"key": "aGFuZA=="}})"});
}

void ModelTest::delete_by_hand() {
  by_hand("delete", any_object().first, {"--wait=false"});
}

void ModelTest::strip_mark() {
  const std::string& name = any_object().first;
  if (below(2) == 0) return by_hand("label", name, {"drover.io/managed-"});
  unmarked_.insert(name);
  by_hand("annotate", name, {"drover.io/tracking-id-"});
}

/// It carries a copy of a delivered object's marks, and may have the name of one that was pruned.
void ModelTest::add_stranger() {
  const auto reusable = std::ranges::find_if(gone_, [](const std::string& name) { return name.starts_with("map"); });
  const std::string name = reusable != gone_.end() ? gone_.extract(reusable).value() : fmt::format("map{}", ++counter_);
  const auto& [model, declared] = any_object();
  note("stranger " + name);
  clusters_.front()->apply(
      fill(fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}, namespace: $NS, labels: "
                       "{{drover.io/managed: 'true'}}, "
                       "annotations: {{drover.io/tracking-id: '$NS/{}-{}:/ConfigMap:$NS/{}'}}}}}}",
                       name, clusters_.front()->name(), declared.folder, model)));
  strangers_[name] = live(*clusters_.front(), name);
}

/// The object may be absent just now.
void ModelTest::by_hand(const std::string& verb, const std::string& name, Arguments more) {
  note(fmt::format("{} {} {}", verb, name, fmt::join(more, " ")));
  more.insert(more.begin(), {verb, "-n", ns, resource_of(name).plural, name});
  const std::string failure = failure_of([&] { clusters_.front()->kubectl(more); });
  if (!failure.empty()) EXPECT_THAT(failure, testing::HasSubstr("not found"));
}

Value ModelTest::live(Cluster& cluster, const std::string& name) const {
  return net::run(cluster.client.find(resource_of(name).path(ns, name)));
}

std::string ModelTest::find_difference(Cluster& cluster) {
  // Folders come and go faster than a set lets them unasked.
  if (condition_of(hub.get("ApplicationSet.argoproj.io", ns, cluster.name()), "HeldWarning").is_map())
    drover({"approve", cluster.name()});
  for (const std::string_view folder : folders) {
    const Value stored = application(fmt::format("{}-{}", cluster.name(), folder));
    const Value& sync = stored["status"]["sync"];
    if (has_folder(folder)
            ? sync["status"] != "Synced" || !published_[folder].revisions.contains(sync["revision"].string()) ||
                  is_terminating(stored)
            : stored.is_map())
      return fmt::format("the Application of {} is {}", folder, testing::PrintToString(stored["status"]));
  }
  for (const auto& [name, declared] : git_) {
    const Value object = live(cluster, name);
    if (!is_as_declared(object, declared) || is_terminating(object))
      return fmt::format("{} is {}", name, testing::PrintToString(object));
  }
  const auto stays =
      std::ranges::find_if(going_, [&](const std::string& name) { return live(cluster, name).is_map(); });
  return stays == going_.end() ? "" : *stays + " is not pruned";
}

std::string ModelTest::find_wrong_deletion(const Cluster& cluster) {
  const std::string log = read_file(shared_sandbox().audit_log(cluster.name()));
  for (const std::string_view line : split(std::string_view(log).substr(0, log.rfind('\n') + 1), '\n')) {
    if (!contains(line, R"("verb":"delete)") || !contains(line, R"("userAgent":"drover")") || !contains(line, ns))
      continue;
    const Value event = parse_json(line);
    const std::string name = event["objectRef"]["name"].string();
    const bool is_drovers_own = name.starts_with("drover-") || event["objectRef"]["resource"] == "leases";
    if (!judged_[cluster.name()].insert(event["auditID"].string()).second || is_drovers_own) continue;
    if (event["responseStatus"]["code"].integer() < 300 && !deletable_.contains(name))
      return fmt::format("{} was wrongly deleted on {}: {}", name, cluster.name(), line);
  }
  return "";
}

std::string ModelTest::story() const {
  return fmt::format("\nWith DROVER_TEST_SEED={}, after:\n{}\n{}", seed, story_, logs());
}

testing::AssertionResult ModelTest::follows_git(Cluster& cluster) {
  std::string difference;
  const auto is_as_in_git = [&] {
    difference = find_difference(cluster);
    if (difference.empty()) return true;
    net::run(net::pause(std::chrono::milliseconds(80)));
    return false;
  };
  if (eventually(is_as_in_git)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "on " << cluster.name() << ", " << difference << story();
}

testing::AssertionResult ModelTest::converges() {
  for (Cluster* cluster : clusters_) {
    if (testing::AssertionResult result = follows_git(*cluster); !result) return result;
  }
  std::vector<Cluster*> audited = clusters_;
  audited.push_back(&hub);
  for (const Cluster* cluster : audited) {
    if (const std::string wrong = find_wrong_deletion(*cluster); !wrong.empty())
      return testing::AssertionFailure() << wrong << story();
  }
  for (const auto& [name, made] : strangers_) {
    if (live(*clusters_.front(), name) != made) return testing::AssertionFailure() << name << " was touched" << story();
  }
  gone_.insert(going_.begin(), going_.end());
  going_.clear();
  deletable_.clear();
  unmarked_.clear();
  note("converged");
  return testing::AssertionSuccess();
}

}  // namespace drover::test
