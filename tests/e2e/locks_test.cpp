#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view locking =
    "automated: {prune: true, selfHeal: true}, syncOptions: [CreateNamespace=true, Locked=true]";
constexpr std::string_view policy_kind = "ValidatingAdmissionPolicy.admissionregistration.k8s.io";
constexpr std::string_view binding_kind = "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io";

std::string labelled(std::string_view name, std::string_view locked, std::string_view annotations = "") {
  return replace_all(config_map(name, "one", annotations), "metadata: {",
                     fmt::format("metadata: {{labels: {{drover.io/locked: {}}}, ", locked));
}

/// The commands and kubectl share the administrator's credentials here.
class Locks : public FleetTest {
 protected:
  Locks() {
    small.kubectl({"delete", "--ignore-not-found", "validatingadmissionpolicy/drover-locks",
                   "validatingadmissionpolicy/drover-scale-locks", "validatingadmissionpolicybinding/drover-locks"});
  }

  Completed deliver(const std::string& objects, std::string_view policy = locking) {
    commit({{"shop/all.yaml", objects}});
    declare({{"app.yaml", app("shop", "shop", "cluster01", policy)}});
    return apply();
  }

  /// What kubectl says if it fails, or else "". The words are separated by spaces.
  std::string refusal_of(std::string_view command) const {
    const std::string words = fill(command);
    Arguments arguments{"-n", ns};
    for (const std::string_view word : split(words, ' ')) arguments.emplace_back(word);
    return failure_of([&] { small.kubectl(arguments); });
  }

  /// The server takes a moment to load a policy.
  bool comes_to_refuse(const std::string& command) const {
    return eventually([&] { return contains(refusal_of(command + " --dry-run=server"), "it is locked"); });
  }

  /// kubectl's own dry run of `scale` never reaches the server.
  bool comes_to_refuse_scaling() const {
    return comes_to_refuse(R"(patch deployment web --subresource=scale --type=merge -p {"spec":{"replicas":7}})");
  }

  int64_t replicas() { return small.get("Deployment.apps", ns, "web")["spec"]["replicas"].integer(); }
};

TEST_F(Locks, RefusePeopleAndNobodyElse) {
  ASSERT_TRUE(exits(deliver(config_map("settings") + deployment("web", 2) + labelled("open", "'false'") +
                            config_map("shared", "one", "drover.io/lock-allows: 'robot, oncall'")),
                    0));
  small.kubectl({"-n", ns, "create", "rolebinding", "editors", "--clusterrole=edit", "--user=developer", "--user=robot",
                 "--group=oncall", "--serviceaccount=" + ns + ":operator"});
  ASSERT_TRUE(comes_to_refuse("delete configmap settings"));
  ASSERT_TRUE(comes_to_refuse_scaling());
  EXPECT_THAT(refusal_of("delete configmap settings"),
              HasSubstr(fill("change it in Git, in the source of Application $NS/shop")));

  const std::string edit = R"(patch configmap settings -p {"data":{"key":"two"}})";
  const std::string edit_shared = replace_all(edit, "settings", "shared");
  const std::string as_operator = " --as=system:serviceaccount:$NS:operator --field-manager=operator";
  const std::string scale = R"(patch deployment web --subresource=scale --type=merge -p {"spec":{"replicas":3}})";
  const std::vector<std::string> refused{
      edit,
      "delete configmap settings --force --grace-period=0",
      "delete --raw /api/v1/namespaces/$NS/configmaps?fieldSelector=metadata.name=settings",
      "label configmap settings drover.io/locked-",
      "label configmap settings drover.io/locked=false --overwrite",
      "annotate configmap settings drover.io/lock-allows=admin --overwrite",
      "annotate configmap settings drover.io/tracking-id=other --overwrite",
      R"(patch configmap settings -p {"data":null})",
      R"(patch configmap settings -p {"immutable":true})",
      "set image deployment/web main=other",
      "rollout restart deployment/web",
      "scale deployment web --replicas=0",
      "scale deployment web --replicas=0 --as=developer",
      edit + " --as=developer --field-manager=drover",
      edit + " --as=developer --field-manager=break-glass",
      edit + as_operator,
      edit + " --as=system:serviceaccount:kube-system:admin-user --as-group=system:masters",
      "delete configmap settings --as=system:serviceaccount:kube-system:argocd-manager --as-group=system:masters",
      "delete configmap settings --as=system:serviceaccount:kube-system:admin-user --as-group=system:masters",
      "label configmap settings drover.io/locked-" + as_operator,
      "annotate configmap settings drover.io/lock-allows=developer --overwrite" + as_operator,
      edit_shared + " --as=developer",
  };
  for (const std::string& command : refused) EXPECT_THAT(refusal_of(command), HasSubstr("it is locked")) << command;

  const std::vector<std::string> allowed{
      replace_all(edit, "settings", "open"),
      "delete configmap settings --dry-run=server "
      "--as=system:serviceaccount:kube-system:ttl-after-finished-controller" +
          std::string(" --as-group=system:masters"),
      edit_shared + " --as=robot",
      replace_all(edit_shared, "two", "three") + " --as=somebody --as-group=oncall",
      R"(patch deployment web --subresource=status --type=merge -p {"status":{"collisionCount":1}})",
      R"(patch configmap settings -p {"metadata":{"finalizers":["example.test/hold"]}})" + as_operator,
      scale + as_operator,
      edit + " --as=system:serviceaccount:kube-system:some-controller --as-group=system:masters --field-manager=some",
      replace_all(edit, "two", "three") + " --field-manager=break-glass",
      "label configmap settings drover.io/locked- --field-manager=break-glass",
      "delete configmap settings --wait=false",
  };
  for (const std::string& command : allowed) EXPECT_EQ(refusal_of(command), "") << command;
}

TEST_F(Locks, LetDroverUpdatePruneAndUnlock) {
  commit({{"shop/all.yaml", config_map("settings") + deployment("web", 2)}, {"till/all.yaml", config_map("till")}});
  declare({{"app.yaml", app("shop", "shop", "cluster01", locking)},
           {"till.yaml", app("till", "till", "cluster01", locking)}});
  const size_t before = small.requests().size();
  EXPECT_THAT(plan().output, AllOf(HasSubstr("ValidatingAdmissionPolicy drover-locks"), HasSubstr("8 to create")));
  EXPECT_THAT(small.writes(before), IsEmpty());
  EXPECT_THAT(apply().output, HasSubstr("8 created"));
  ASSERT_TRUE(comes_to_refuse("delete configmap settings"));
  ASSERT_TRUE(comes_to_refuse_scaling());

  const size_t settled = small.requests().size();
  EXPECT_TRUE(exits(plan(), 0));
  const std::vector<Value> requests = small.requests();
  for (const Value& request : std::span(requests).subspan(settled)) EXPECT_NE(request["verb"], "patch");

  ASSERT_EQ(
      refusal_of(
          "annotate configmap till drover.io/lock-allows=system:authenticated --overwrite --field-manager=break-glass"),
      "");
  EXPECT_THAT(plan().output, HasSubstr("set by break-glass"));

  ASSERT_TRUE(exits(deliver(deployment("web", 4)), 0));
  EXPECT_EQ(replicas(), 4);
  EXPECT_FALSE(small.has("ConfigMap", ns, "settings"));

  ASSERT_TRUE(exits(deliver(deployment("web", 4), "syncOptions: [Prune=false]"), 0));
  EXPECT_FALSE(small.has(binding_kind, "", fill("drover-scale-locks.deployments.apps.$NS.web")));
  EXPECT_TRUE(eventually([&] { return refusal_of("scale deployment web --replicas=1").empty(); }));
  EXPECT_EQ(refusal_of("delete deployment web"), "");
  EXPECT_THAT(refusal_of("delete configmap till"), HasSubstr("it is locked"));
}

TEST_F(Locks, GuardKindsThatTheServerDeletesInItsOwnWay) {
  const std::string special = R"(
{apiVersion: v1, kind: Namespace, metadata: {name: $NS-other}}
---
{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: main, image: "web:1"}]}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gears.$NS.example.test}
spec:
  group: $NS.example.test
  scope: Cluster
  names: {kind: Gear, plural: gears}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
     subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}}
---
{apiVersion: $NS.example.test/v1, kind: Gear, metadata: {name: one}, spec: {replicas: 1}}
)";
  // A Pod needs its namespace's default account.
  ASSERT_TRUE(exits(deliver(config_map("settings")), 0));
  ASSERT_TRUE(eventually([&] { return small.has("ServiceAccount", ns, "default"); }));
  ASSERT_TRUE(exits(deliver(config_map("settings") + special), 0));
  for (const std::string command :
       {"delete namespace $NS-other", "delete pod bare", "delete crd gears.$NS.example.test",
        "delete gears.$NS.example.test one",
        R"(patch gears.$NS.example.test one --subresource=scale --type=merge -p {"spec":{"replicas":2}})"}) {
    EXPECT_TRUE(comes_to_refuse(command)) << command;
  }
  EXPECT_EQ(refusal_of(R"(patch gears.$NS.example.test one --type=merge -p {"status":{"replicas":1}})"), "");
  ASSERT_TRUE(exits(deliver(config_map("settings")), 0));
  EXPECT_FALSE(small.has("Namespace", "", ns + "-other"));
}

TEST_F(Locks, LetTheClustersControllersWork) {
  const std::string web =
      replace_all(deployment("web", 1), "metadata: {labels: {", "metadata: {labels: {drover.io/locked: 'true', ");
  ASSERT_TRUE(exits(deliver(config_map("settings")), 0));
  ASSERT_TRUE(comes_to_refuse("delete configmap settings"));
  ASSERT_TRUE(exits(deliver(config_map("settings") + web), 0));
  ASSERT_TRUE(comes_to_refuse_scaling());
  small.kubectl({"-n", ns, "autoscale", "deployment", "web", "--min=3", "--max=5"});
  EXPECT_TRUE(eventually([&] { return small.get("Deployment.apps", ns, "web")["status"]["readyReplicas"] == 3; }));
  // These have only inherited the label.
  EXPECT_EQ(refusal_of("delete pods,replicasets -l drover.io/locked=true --wait=false"), "");

  // Pruning waits for the garbage collector, and a namespace for the controller that empties it.
  ASSERT_TRUE(exits(deliver(config_map("settings")), 0));
  EXPECT_FALSE(small.has("Deployment.apps", ns, "web"));
  small.kubectl({"delete", "namespace", ns, "--wait=false"});
  EXPECT_TRUE(eventually([&] { return !small.has("ConfigMap", ns, "settings"); }));
}

TEST_F(Locks, AreInstalledAndRestoredByTheController) {
  commit({{"shop/all.yaml", labelled("settings", "'true'") + config_map("open")}});
  small.kubectl({"create", "namespace", ns});
  serve();
  hub.apply(fill(app("shop", "shop")));
  ASSERT_TRUE(comes_to_refuse("delete configmap settings"));
  EXPECT_EQ(refusal_of("annotate configmap open note=mine"), "");

  small.kubectl({"delete", "validatingadmissionpolicybinding", "drover-locks", "--wait=false"});
  EXPECT_TRUE(eventually([&] { return small.has(binding_kind, "", "drover-locks"); }));
  ASSERT_TRUE(comes_to_refuse("delete configmap settings"));

  // The controller has other credentials than the commands, which take turns with it on one cluster.
  commit({{"till/all.yaml", labelled("till", "'true'")}});
  declare({{"till.yaml", app("till", "till")}});
  EXPECT_THAT(apply().output, AllOf(HasSubstr("1 created, 0 updated"), Not(HasSubstr("drover-locks"))));
  hub.kubectl({"delete", "application", "-n", ns, "shop"});
  EXPECT_FALSE(small.has("ConfigMap", ns, "settings"));
}

TEST_F(Locks, RepairTheirPolicyButNeverDowngradeIt) {
  ASSERT_TRUE(exits(deliver(config_map("settings")), 0));
  const auto failure_policy = [&] { return small.get(policy_kind, "", "drover-locks")["spec"]["failurePolicy"]; };
  const std::string weaken = R"(patch validatingadmissionpolicy drover-locks -p {"spec":{"failurePolicy":"Ignore"}})";
  ASSERT_EQ(refusal_of(weaken), "");
  EXPECT_THAT(apply().output, HasSubstr("failurePolicy"));
  EXPECT_EQ(failure_policy(), "Fail");

  ASSERT_EQ(refusal_of(weaken), "");
  ASSERT_EQ(refusal_of("annotate validatingadmissionpolicy drover-locks drover.io/revision=10 --overwrite"), "");
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Locks, ComeWithASavedPlan) {
  commit({{"shop/all.yaml", config_map("settings") + deployment("web", 1)}, {"till/all.yaml", config_map("till")}});
  declare({{"app.yaml", app("shop", "shop", "cluster01", locking)},
           {"till.yaml", app("till", "till", "cluster01", locking)}});
  const Folder plans;
  const auto save_and_apply = [&] {
    EXPECT_TRUE(exits(drover({"plan", ".", "--out", plans.path() / "plan"}), 0));
    return drover({"apply", plans.path() / "plan", "--yes"});
  };
  ASSERT_TRUE(exits(save_and_apply(), 0));
  EXPECT_THAT(drover({"show", plans.path() / "plan"}).output, HasSubstr("ValidatingAdmissionPolicy drover-locks"));
  EXPECT_TRUE(comes_to_refuse("delete configmap settings"));
  EXPECT_TRUE(comes_to_refuse_scaling());
  EXPECT_TRUE(exits(drover({"apply", plans.path() / "plan", "--yes"}), 0));

  commit({{"shop/all.yaml", config_map("settings", "two")}});
  ASSERT_TRUE(exits(save_and_apply(), 0));
  EXPECT_EQ(small.get("ConfigMap", ns, "settings")["data"]["key"], "two");
  EXPECT_FALSE(small.has("Deployment.apps", ns, "web"));
}

TEST_F(Locks, RefuseALabelThatWouldNotLock) {
  const Completed done = deliver(labelled("settings", "'yes'"), automatic);
  EXPECT_TRUE(exits(done, 1));
  EXPECT_THAT(done.errors, AllOf(HasSubstr("all.yaml:3:"), HasSubstr(R"(must be "true" or "false")")));
  EXPECT_FALSE(small.has("ConfigMap", ns, "settings"));
}

}  // namespace
}  // namespace drover::test
