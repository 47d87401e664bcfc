#include <csignal>

#include "base/gzip.hpp"
#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

const std::string second_wave = "argocd.argoproj.io/sync-wave: '1'";
/// Nothing in the sandbox gives it an address, so it holds a later wave up.
const std::string door =
    "{apiVersion: v1, kind: Service, metadata: {name: door}, spec: {type: LoadBalancer, ports: [{port: 80}]}}";

class SavedPlan : public FleetTest {
 protected:
  SavedPlan() {
    declare({{"clusters.yaml", read_file(shared_sandbox().managed_clusters())},
             {"set.yaml", bound_cluster_set()},
             {"app.yaml", app("shop", "shop")}});
  }

  Command with_key(Arguments arguments) const {
    Command run = command(std::move(arguments));
    run.environment["XDG_CONFIG_HOME"] = home.path() / config_folder;
    run.environment["DROVER_PLAN_KEY"] = key;
    return run;
  }
  Completed run(Arguments arguments) const { return run_command(with_key(std::move(arguments))); }

  testing::AssertionResult deliver(const Files& files) const {
    commit(files);
    return exits(apply(), 0);
  }
  Completed save(const Files& files) const {
    commit(files);
    return run({"plan", ".", "--out", file});
  }
  Completed apply_saved(Arguments more = {}) const {
    more.insert(more.begin(), {"apply", file, "--yes"});
    return run(std::move(more));
  }

  /// The errors of an apply that must fail, and write nothing.
  std::string refusal(Arguments more = {}) const {
    const size_t before = small.requests().size();
    const Completed done = apply_saved(std::move(more));
    EXPECT_TRUE(exits(done, 1));
    EXPECT_THAT(small.writes(before), IsEmpty());
    return done.errors;
  }

  /// Leaves an apply of the saved plan waiting for the door, before its second wave.
  void start_applying() {
    applying.emplace(with_key({"apply", file, "--yes"}), home.path() / "log");
    ASSERT_TRUE(eventually([&] { return small.has("Service", ns, "door"); }));
  }
  void open_door() {
    kubectl({"patch", "service/door", "--subresource=status", "-p",
             R"({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}})"});
  }
  Completed finish_applying() {
    const int status = applying->wait(90s).value_or(-1);
    return {status, "", read_file(home.path() / "log")};
  }

  void kubectl(Arguments arguments, std::string input = {}) const {
    arguments.insert(arguments.end(), {"-n", ns});
    small.kubectl(std::move(arguments), std::move(input));
  }
  Value data_of(std::string_view name) { return small.get("ConfigMap", ns, name)["data"]["key"]; }
  int64_t replicas(std::string_view name) {
    return small.get("Deployment.apps", ns, name)["spec"]["replicas"].integer();
  }
  bool is_locked() { return small.has("Lease.coordination.k8s.io", "kube-system", "drover-apply"); }

  Folder home;
  std::string config_folder = "config";
  std::optional<std::string> key;
  std::string file = home.path() / "saved.plan";
  std::optional<Process> applying;
};

TEST_F(SavedPlan, IsShownAndThenAppliedToOneClusterAtATime) {
  declare({{"app.yaml", placed("all", "")}});
  const Completed saved = save({{"all/a.yaml", config_map("a")}});
  EXPECT_EQ(saved.output, fill(R"(Plan: 6 to create, 0 to update, 0 to delete, on 3 clusters.

Applications
  + $NS/all-<cluster> arrives on 3 clusters: cluster01, cluster02, cluster03

3 clusters: cluster01, cluster02, cluster03
  Application $NS/all-<cluster>
    + ConfigMap $NS/a
        + data:
            + key: one
    + Namespace $NS  (for CreateNamespace)
)"));
  EXPECT_EQ(run({"show", file}).output, saved.output);
  EXPECT_EQ(run({"show", file, "-o", "json"}).output, run({"plan", ".", "-o", "json"}).output);
  EXPECT_THAT(run({"show", file, "-o", "markdown", "--cluster", "cluster02"}).output,
              AllOf(StartsWith("### Plan: 2 to create"), HasSubstr("Cluster `cluster02`")));

  commit({{"all/a.yaml", config_map("a", "unreviewed")}});
  EXPECT_TRUE(exits(run({"apply", file}), 1)) << "it asks first";
  EXPECT_THAT(refusal({"--cluster", "cluster9"}), HasSubstr("not made for a cluster cluster9"));
  ASSERT_TRUE(exits(apply_saved({"--cluster", "cluster01"}), 0));
  EXPECT_EQ(data_of("a"), "one");
  EXPECT_FALSE(medium.has("Namespace", "", ns));
  EXPECT_FALSE(is_locked());

  const size_t before = small.requests().size();
  EXPECT_THAT(apply_saved().output, AllOf(HasSubstr("Applied: 4 created"), HasSubstr("Skipped 2 changes")));
  EXPECT_THAT(small.writes(before), IsEmpty());
  commit({{"all/a.yaml", config_map("a")}});
  EXPECT_TRUE(exits(plan(), 0));

  ASSERT_TRUE(exits(save({}), 0));
  const size_t after = small.requests().size();
  EXPECT_TRUE(exits(apply_saved(), 0));
  EXPECT_EQ(small.requests().size(), after);
}

TEST_F(SavedPlan, NamesTheObjectFieldAndManagerThatMadeItStale) {
  const auto before = [](const std::string& n) {
    return config_map("a" + n) + config_map("old" + n) + deployment("web" + n, 0);
  };
  const auto after = [](const std::string& n) {
    return replace_all(config_map("a" + n, "two"), "{key:", "{more: x, key:") + config_map("new" + n) +
           deployment("web" + n, 0, "2");
  };
  const std::pair<Arguments, std::string> cases[] = {
      {{"patch", "cm/a#", "-p", R"({"data": {"key": "x"}})"},
       "ConfigMap $NS/a#: data.key was changed by kubectl-patch"},
      {{"patch", "cm/a#", "--field-manager=eve", "-p", R"({"data": {"more": "y"}})"},
       "a#: data.more was changed by eve"},
      {{"patch", "cm/a#", "-p", R"({"data": {"key": null}})"}, "a#: data.key was removed"},
      {{"set", "image", "deploy/web#", "main=other"},
       "web#: spec.template.spec.containers[name=main].image was changed by kubectl-set"},
      {{"scale", "deploy/web#", "--replicas=1"}, "web#: spec.replicas was changed by kubectl"},
      {{"delete", "cm/a#"}, "a#: it was deleted"},
      {{"create", "cm", "new#"}, "new#: it was created by"},
      {{"create", "cm", "new#", "--from-literal=key=one"}, "new#: it was created by kubectl-create"},
      {{"patch", "cm/old#", "-p", R"({"data": {"key": "x"}})"}, "old#: data.key was changed by kubectl-patch"},
      {{"annotate", "cm/old#", "argocd.argoproj.io/sync-options=Prune=false"},
       R"(old#: metadata.annotations["argocd.argoproj.io/sync-options"] was changed by kubectl-annotate)"},
  };
  for (int round = 0; auto [change, reason] : cases) {
    const std::string n = std::to_string(++round);
    ASSERT_TRUE(deliver({{"shop/all.yaml", before(n)}}));
    ASSERT_TRUE(exits(save({{"shop/all.yaml", after(n)}}), 0));
    for (std::string& word : change) word = replace_all(word, "#", n);
    kubectl(change);
    EXPECT_THAT(refusal(),
                AllOf(HasSubstr("stale on cluster cluster01"), HasSubstr(fill(replace_all(reason, "#", n)))));
  }
}

TEST_F(SavedPlan, IsStaleOnceAnObjectIsAnotherOrAnotherRevisionIsApplied) {
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}, {"shop/b.yaml", config_map("b")}}));
  ASSERT_TRUE(exits(save({{"shop/a.yaml", config_map("a", "two")}}), 0));
  kubectl({"replace", "--force", "-f", "-"}, config_map("a"));
  EXPECT_THAT(refusal(), HasSubstr("a: it was deleted and made anew by kubectl-replace"));

  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}}));
  ASSERT_TRUE(exits(save({{"shop/a.yaml", config_map("a", "two")}}), 0));
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}, {"shop/b.yaml", config_map("b", "newer")}}));
  EXPECT_THAT(refusal(), HasSubstr("b: another run of drover has applied another revision of it"));

  ASSERT_TRUE(exits(save({{"shop/c.yaml", config_map("c")}}), 0));
  small.kubectl({"delete", "namespace", ns, "--wait=false"});
  EXPECT_THAT(refusal(), HasSubstr("c: its namespace was deleted"));
}

TEST_F(SavedPlan, IsStaleOnceItHasBeenRolledBack) {
  const Files good{{"shop/a.yaml", config_map("a")}};
  ASSERT_TRUE(deliver(good));
  for (const std::string& bad : {config_map("a", "two"), config_map("a") + config_map("new")}) {
    ASSERT_TRUE(exits(save({{"shop/a.yaml", bad}}), 0));
    ASSERT_TRUE(exits(apply_saved(), 0));
    ASSERT_TRUE(deliver(good));
    EXPECT_THAT(refusal(), HasSubstr(fill("another run of drover has changed Application $NS/shop since")));
  }
}

TEST_F(SavedPlan, IsStaleOnceADeletionWouldTakeMoreAlong) {
  const std::string elsewhere = "{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS, namespace: default}}";
  ASSERT_TRUE(deliver({{"shop/a.yaml", own_namespace() + config_map("a")}, {"shop/b.yaml", elsewhere}}));
  kubectl({"create", "cm", "seen"});
  ASSERT_TRUE(exits(save({{"shop/a.yaml", ""}}), 0));
  const Value changes = parse_json(run({"show", file, "-o", "json"}).output)["changes"];
  EXPECT_EQ(changes.items().back()["takesAlong"], Value::list({fill("ConfigMap $NS/seen")}));

  kubectl({"create", "cm", "unseen"});
  EXPECT_THAT(refusal({"--approve"}), HasSubstr(fill("would now also take along ConfigMap $NS/unseen")));
  kubectl({"delete", "cm", "unseen"});
  EXPECT_THAT(apply_saved().errors, HasSubstr("1 change held"));
  EXPECT_TRUE(exits(apply_saved({"--approve"}), 0));
  EXPECT_FALSE(small.has("Namespace", "", ns));
}

TEST_F(SavedPlan, OutlastsStatusAutoscalersIgnoredFieldsAndOthersFields) {
  const std::string ignore = "  ignoreDifferences: [{kind: ConfigMap, name: tuned, jsonPointers: [/data/key]}]\n";
  declare({{"app.yaml", replace_all(app("shop", "shop"), "  project:", ignore + "  project:")}});
  const auto at = [](const std::string& tag) {
    return deployment("scaled", 1, tag) + autoscaler("scaled", 1) + deployment("late", 1, tag) +
           config_map("a", "v" + tag) + config_map("tuned", "git", "tag: v" + tag) + config_map("untouched");
  };
  ASSERT_TRUE(deliver({{"shop/all.yaml", at("1")}, {"shop/old.yaml", config_map("old") + config_map("gone")}}));
  ASSERT_TRUE(exits(save({{"shop/all.yaml", at("2")}, {"shop/old.yaml", ""}}), 0));

  kubectl({"scale", "deploy/scaled", "--replicas=3"});
  kubectl({"apply", "-f", "-"}, autoscaler("late", 2));
  ASSERT_TRUE(eventually([&] { return small.get("Deployment.apps", ns, "late")["status"]["availableReplicas"] == 2; }));
  kubectl({"set", "env", "deploy/late", "THEIRS=1"});
  kubectl({"label", "cm", "--all", "team=blue"});
  kubectl({"patch", "cm/a", "-p", R"({"data": {"theirs": "x"}})"});
  kubectl({"patch", "cm/tuned", "cm/untouched", "-p", R"({"data": {"key": "by hand"}})"});
  kubectl({"delete", "cm/gone"});

  ASSERT_TRUE(exits(apply_saved(), 0));
  EXPECT_EQ(replicas("scaled"), 3);
  EXPECT_EQ(replicas("late"), 2);
  EXPECT_THAT(to_json(small.get("Deployment.apps", ns, "late")), AllOf(HasSubstr("late:2"), HasSubstr("THEIRS")));
  EXPECT_EQ(small.get("ConfigMap", ns, "a")["data"], yaml("{key: v2, theirs: x}"));
  EXPECT_EQ(data_of("tuned"), "by hand");
  EXPECT_EQ(annotations_of(small.get("ConfigMap", ns, "tuned"))["tag"], "v2");
  EXPECT_EQ(data_of("untouched"), "by hand");
  EXPECT_FALSE(small.has("ConfigMap", ns, "old"));
}

TEST_F(SavedPlan, ExcludesOtherAppliesAndIsTakenUpAgainAfterAKill) {
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}, {"shop/old.yaml", config_map("old")}}));
  ASSERT_TRUE(exits(save({{"shop/a.yaml", config_map("a", "two") + config_map("late", "one", second_wave)},
                          {"shop/old.yaml", ""},
                          {"shop/door.yaml", door}}),
                    0));
  start_applying();
  EXPECT_THAT(apply_saved().errors,
              HasSubstr(fmt::format("another apply is at work there: process {}", applying->id())));
  EXPECT_THAT(apply().errors, HasSubstr("another apply is at work there"));

  applying->signal(SIGKILL);
  EXPECT_TRUE(exits(finish_applying(), 128 + SIGKILL));
  EXPECT_TRUE(is_locked());
  EXPECT_FALSE(small.has("ConfigMap", ns, "late"));
  open_door();
  const Completed again = apply_saved();
  ASSERT_TRUE(exits(again, 0));
  EXPECT_THAT(again.output, HasSubstr("Applied: 1 created, 0 updated, 1 deleted."));
  EXPECT_FALSE(is_locked());
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(SavedPlan, StopsWhenItLosesItsLockAndReleasesItWhenInterrupted) {
  ASSERT_TRUE(exits(save({{"shop/late.yaml", config_map("late", "one", second_wave)}, {"shop/door.yaml", door}}), 0));
  start_applying();
  small.kubectl({"delete", "-n", "kube-system", "lease/drover-apply"});
  EXPECT_THAT(finish_applying().errors, HasSubstr("was lost, so this one has stopped"));

  start_applying();
  ASSERT_TRUE(eventually([&] { return is_locked(); }));
  applying->signal(SIGTERM);
  EXPECT_THAT(finish_applying().errors, HasSubstr("interrupted"));
  EXPECT_TRUE(eventually([&] { return !is_locked(); }));
}

TEST_F(SavedPlan, ChecksEachObjectAgainAsItIsWritten) {
  const auto late = [](std::string_view name, std::string_view value) { return config_map(name, value, second_wave); };
  ASSERT_TRUE(deliver({{"shop/a.yaml", late("labelled", "one") + late("edited", "one") + late("deleted", "one")}}));
  ASSERT_TRUE(exits(save({{"shop/a.yaml", late("labelled", "two") + late("edited", "two") + late("deleted", "two") +
                                              late("made", "two")},
                          {"shop/door.yaml", door}}),
                    0));
  start_applying();
  kubectl({"label", "cm/labelled", "team=blue"});
  kubectl({"patch", "cm/edited", "-p", R"({"data": {"key": "by hand"}})"});
  kubectl({"delete", "cm/deleted"});
  kubectl({"create", "cm", "made", "--from-literal=key=theirs"});
  open_door();
  EXPECT_THAT(finish_applying().errors,
              AllOf(HasSubstr("edited: data.key was changed by kubectl-patch"), HasSubstr("deleted: it was deleted"),
                    HasSubstr("made: it was created by")));
  EXPECT_EQ(data_of("labelled"), "two");
  EXPECT_EQ(data_of("edited"), "by hand");
  EXPECT_EQ(data_of("made"), "theirs");
  EXPECT_FALSE(small.has("ConfigMap", ns, "deleted"));
}

TEST_F(SavedPlan, BringsADefinitionANamespaceAndWhatIsInThem) {
  const std::string definition = R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: racks.$NS.example.test}
spec:
  group: $NS.example.test
  scope: Namespaced
  names: {kind: Rack, plural: racks}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
)";
  const std::string account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, annotations: {" +
                              second_wave + "}}, automountServiceAccountToken: false}";
  declare({{"base.yaml", app("base", "base", "cluster01", "")}});
  ASSERT_TRUE(
      exits(save({{"base/crd.yaml", definition},
                  {"base/ns.yaml", own_namespace() + deployment("web", 1)},
                  {"base/account.yaml", account},
                  {"shop/rack.yaml", "{apiVersion: $NS.example.test/v1, kind: Rack, metadata: {name: front}}"}}),
            0));
  ASSERT_TRUE(exits(apply_saved(), 0));
  EXPECT_TRUE(small.has(fill("Rack.$NS.example.test"), ns, "front"));
  EXPECT_EQ(small.get("ServiceAccount", ns, "default")["automountServiceAccountToken"], false);
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(SavedPlan, ReplacesAnObjectOnlyOnceThatIsApproved) {
  const std::string web = deployment("web", 0);
  const std::string set = replace_all(deployment("db", 0), "kind: Deployment", "kind: StatefulSet");
  ASSERT_TRUE(deliver({{"shop/web.yaml", web}, {"shop/db.yaml", set}, {"shop/a.yaml", config_map("a")}}));
  const Value before = small.get("Deployment.apps", ns, "web");

  const std::string moved = replace_all(web, "app: web", "app: shop");
  EXPECT_THAT(save({{"shop/web.yaml", replace_all(moved, "replicas: 0", "replicas: -1")}}).errors,
              HasSubstr("was refused"))
      << "it is invalid, and not only immutable";
  const Completed saved =
      save({{"shop/web.yaml", moved},
            {"shop/a.yaml", config_map("a", "two")},
            {"shop/db.yaml", replace_all(set, "replicas: 0", "replicas: 0\n  minReadySeconds: 1\n  serviceName: db")}});
  EXPECT_THAT(saved.output,
              AllOf(HasSubstr(R"(~ spec.selector.matchLabels.app: "web" -> "shop"  (forces replacement))"),
                    HasSubstr("serviceName: \"\" -> \"db\"  (forces replacement)"), HasSubstr("minReadySeconds: 1\n"),
                    testing::ContainsRegex("Deletions and replacements.*Deployment.*Other changes.*ConfigMap")));
  EXPECT_TRUE(exits(apply_saved(), 1));
  EXPECT_EQ(uid_of(small.get("Deployment.apps", ns, "web")), uid_of(before));
  EXPECT_THAT(apply_saved({"--approve"}).output, HasSubstr("0 deleted, 2 replaced."));
  EXPECT_EQ(small.get("Deployment.apps", ns, "web")["spec"]["selector"], yaml("{matchLabels: {app: shop}}"));
  EXPECT_TRUE(exits(apply_saved({"--approve"}), 0));
  EXPECT_TRUE(exits(plan(), 0));

  commit({{"shop/web.yaml", web}});
  EXPECT_THAT(apply({"--approve"}).output, HasSubstr("1 replaced."));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(SavedPlan, TheControllerHoldsAReplacementToo) {
  commit({{"shop/web.yaml", deployment("web", 0)}});
  serve();
  hub.apply(fill(app("shop", "shop")));
  ASSERT_TRUE(eventually([&] { return is_settled("shop"); }));
  commit({{"shop/web.yaml", replace_all(deployment("web", 0), "app: web", "app: shop")}});
  ASSERT_TRUE(eventually([&] { return contains(to_json(application("shop")["status"]), "replacing Deployment"); }));
  const auto selected = [&] {
    return small.get("Deployment.apps", ns, "web")["spec"]["selector"]["matchLabels"]["app"];
  };
  EXPECT_EQ(selected(), "web");
  ASSERT_TRUE(exits(drover({"approve", "shop"}), 0));
  EXPECT_TRUE(eventually([&] { return selected() == "shop" && is_settled("shop"); }));
}

TEST_F(SavedPlan, KeepsSecretsFromWhoeverLacksTheKey) {
  const std::string head = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n";
  ASSERT_TRUE(deliver({{"shop/s.yaml", head + "stringData: {a: swordfish}"}}));
  ASSERT_TRUE(exits(save({{"shop/s.yaml", head + "stringData: {a: opensesame}"}}), 0));
  const std::string bytes = read_file(file);
  std::string readable = bytes;
  for (size_t at = 0; (at = bytes.find("\x1F\x8B\x08", at)) != std::string::npos; ++at) {
    readable += gunzip(bytes.substr(at), 1 << 20).value_or("");
  }
  EXPECT_THAT(readable, AllOf(HasSubstr("(sensitive, changed)"), Not(HasSubstr("Digest"))));
  for (const std::string value : {"swordfish", "opensesame"}) {
    EXPECT_THAT(readable, Not(testing::AnyOf(HasSubstr(value), HasSubstr(to_base64(value)))));
  }
  const std::filesystem::path key_file = home.path() / "config/drover/plan.key";
  EXPECT_EQ(std::filesystem::status(key_file).permissions(),
            std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);

  config_folder = "elsewhere";
  EXPECT_TRUE(exits(run({"show", file}), 0));
  EXPECT_THAT(refusal(), HasSubstr("is encrypted, and there is no key"));
  key = "wrong";
  EXPECT_THAT(refusal(), HasSubstr("was saved with another key"));
  key = read_file(key_file);
  ASSERT_TRUE(exits(apply_saved(), 0));
  EXPECT_EQ(small.get("Secret", ns, "login")["data"]["a"], to_base64("opensesame"));
}

TEST_F(SavedPlan, IsRefusedIfDamagedNewerUnsignedOrForAnotherCluster) {
  ASSERT_TRUE(exits(save({{"shop/a.yaml", config_map("a")}}), 0));
  const std::string good = read_file(file);
  std::string flipped = good;
  flipped[good.size() - 20] ^= 1;
  const std::pair<std::string, std::string> cases[] = {
      {flipped, "is damaged"},
      {good.substr(0, good.size() - 1), "is damaged"},
      {good + "\n", "is damaged"},
      {good.substr(0, 5), "is damaged"},
      {"", "is damaged"},
      {"drover-plan 3" + good.substr(good.find('\n')), "has format 3, and this drover reads 2"}};
  for (const auto& [bytes, reason] : cases) {
    write_file(file, bytes);
    EXPECT_THAT(refusal(), HasSubstr(reason));
    EXPECT_THAT(run({"show", file}).errors, HasSubstr(reason));
  }
  write_file(file, good);
  key = "a key that the plan was not saved with";
  EXPECT_THAT(refusal(), HasSubstr("was saved without the key"));
  key.reset();

  Value config = yaml(read_file(shared_sandbox().kubeconfig()));
  for (Value& context : config.edit("contexts").edit_items()) {
    context.set("name", context["name"] == "cluster02" ? "cluster01" : "not-" + context["name"].string());
  }
  home.write({{"swapped", to_json(config)}});
  const size_t before = medium.requests().size();
  EXPECT_THAT(refusal({"--kubeconfig", home.path() / "swapped"}), HasSubstr("the plan was made for another cluster"));
  EXPECT_THAT(medium.writes(before), IsEmpty());
}

TEST_F(SavedPlan, FailsForAnUnreachableClusterAndNeverLooksEmptyThere) {
  declare({{"app.yaml", placed("all", "")}});
  {
    const Outage outage(medium);
    const Completed saved = save({{"all/a.yaml", config_map("a")}});
    EXPECT_TRUE(exits(saved, 1));
    EXPECT_THAT(saved.output, HasSubstr("Planning failed on cluster02"));
  }
  const Completed shown = run({"show", file, "--cluster", "cluster02", "-o", "markdown"});
  EXPECT_TRUE(exits(shown, 1));
  EXPECT_THAT(shown.output, AllOf(HasSubstr("cluster02 is unreachable"), Not(HasSubstr("No changes"))));
  EXPECT_THAT(refusal({"--cluster", "cluster02"}),
              HasSubstr("when the plan was made: cluster cluster02 is unreachable"));
  EXPECT_TRUE(exits(apply_saved({"--cluster", "cluster01"}), 0));
  EXPECT_EQ(data_of("a"), "one");
}

TEST_F(SavedPlan, FailsOnlyTheClustersOfWhatCannotBeRendered) {
  declare({{"broken.yaml", app("two", "broken", "cluster02") + app("three", "broken", "cluster03")}});
  const Completed saved = save({{"shop/a.yaml", config_map("a")}, {"broken/a.yaml", "oops: ["}});
  EXPECT_TRUE(exits(saved, 1));
  EXPECT_THAT(saved.output, HasSubstr("Planning failed on 2 clusters: cluster02, cluster03"));
  const Value shown = parse_json(run({"show", file, "-o", "json"}).output);
  EXPECT_EQ(shown["failedClusters"], yaml("[cluster02, cluster03]"));
  EXPECT_EQ(shown["diagnostics"].size(), 1);
  EXPECT_THAT(refusal({"--cluster", "cluster03"}), HasSubstr("broken/a.yaml"));
  EXPECT_TRUE(exits(apply_saved({"--cluster", "cluster01"}), 0));

  declare({{"broken.yaml", app("parent", "broken", "in-cluster")}});
  EXPECT_TRUE(exits(save({}), 1));
  EXPECT_THAT(refusal({"--cluster", "cluster02"}), HasSubstr("broken/a.yaml"));
}

TEST_F(SavedPlan, OverwritesOnlyAPlanAndPutsNoKeyBesideIt) {
  commit({{"shop/s.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: login}}"}});
  EXPECT_THAT(run({"plan", ".", "--out", "app.yaml"}).errors, HasSubstr("app.yaml exists, and is not a saved plan"));
  EXPECT_THAT(run({"plan", "mistyped", "--out", file}).errors, HasSubstr("mistyped does not exist"));
  EXPECT_FALSE(std::filesystem::exists(file));
  Command homeless = with_key({"plan", ".", "--out", file});
  homeless.environment["HOME"] = homeless.environment["XDG_CONFIG_HOME"] = std::nullopt;
  EXPECT_THAT(run_command(homeless).errors, HasSubstr("set DROVER_PLAN_KEY"));
  EXPECT_FALSE(exists(hub_files.path() / ".config"));
}

TEST_F(SavedPlan, AsksBeforeItLetsGoOfAnApplicationsObjects) {
  const auto set_of = [](std::string_view elements) {
    return replace_all(app_set("shop", fmt::format("{{list: {{elements: [{}]}}}}", elements), "shop"),
                       "  generators:", "  syncPolicy: {preserveResourcesOnDeletion: true}\n  generators:");
  };
  declare({{"app.yaml", set_of("{name: cluster01}")}});
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}}));
  declare({{"app.yaml", set_of("")}});
  EXPECT_THAT(save({}).output, HasSubstr("its objects stay"));
  EXPECT_THAT(run({"apply", file}).errors, HasSubstr("nothing was changed"));
  EXPECT_TRUE(exits(plan(), 2));
  EXPECT_TRUE(exits(apply_saved(), 0));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(SavedPlan, DeletesASecretWithTheHostThatNeedsIt) {
  ASSERT_TRUE(deliver({{"shop/crd.yaml", R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: baremetalhosts.metal3.io}
spec:
  group: metal3.io
  scope: Namespaced
  names: {kind: BareMetalHost, plural: baremetalhosts}
  versions:
  - {name: v1alpha1, served: true, storage: true,
     schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
)"},
                       {"shop/a.yaml", config_map("a")},
                       {"shop/host.yaml", R"(
{apiVersion: metal3.io/v1alpha1, kind: BareMetalHost, metadata: {name: host}, spec: {bmc: {credentialsName: bmc}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: bmc}, stringData: {username: root}}
)"}}));
  ASSERT_TRUE(exits(save({{"shop/host.yaml", ""}}), 0));
  EXPECT_TRUE(exits(apply_saved(), 0));
  EXPECT_FALSE(small.has("Secret", ns, "bmc"));
  EXPECT_TRUE(deliver({{"shop/crd.yaml", ""}}));
}

TEST_F(SavedPlan, StoresTheRandomKeyThatItsChartsDrewFrom) {
  hub.kubectl({"delete", "-n", "kube-system", "secret/drover-random-key", "--ignore-not-found"});
  ASSERT_TRUE(exits(save({{"shop/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}"},
                          {"shop/templates/a.yaml", config_map("a", "'{{ randAlpha 20 }}'")}}),
                    0));
  EXPECT_THAT(refusal({"--context", "cluster01"}), HasSubstr("leads to another cluster"));
  ASSERT_TRUE(exits(apply_saved(), 0));
  EXPECT_TRUE(exits(plan(), 0));
}

}  // namespace
}  // namespace drover::test
