#include "sync/health.hpp"

#include <gmock/gmock.h>

#include "support/fixtures.hpp"
#include "sync/health_causes.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

using test::yaml;
using testing::HasSubstr;

std::string status_of(const std::optional<Health>& health) {
  return std::string(health ? to_string(health->status) : "none");
}

TEST(Health, FollowsArgoCdAndTheConventions) {
  const Value cases = yaml(R"(
apps/v1 Deployment:
- [Progressing, {metadata: {generation: 2}, status: {observedGeneration: 1}}]
- [Suspended, {spec: {paused: true}}]
- [Degraded, {status: {conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}}]
- [Progressing, {status: {replicas: 2, updatedReplicas: 1, availableReplicas: 2}}]
- [Healthy, {status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}}]
apps/v1 StatefulSet:
- [Healthy, {spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {readyReplicas: 3, updatedReplicas: 1}}]
apps/v1 DaemonSet: [[Progressing, {status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2}}]]
batch/v1 Job: [[Degraded, {status: {conditions: [{type: Failed, status: 'True'}]}}]]
batch/v1 CronJob:
- [Healthy, {status: {lastScheduleTime: '2'}}]
- [Degraded, {status: {lastScheduleTime: '2', lastSuccessfulTime: '1'}}]
v1 Pod:
- [Degraded, {spec: {restartPolicy: Always}, status: {containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]}}]
- [Progressing, {spec: {restartPolicy: Never}, status: {phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]}}]
- [Healthy, {metadata: {annotations: {argocd.argoproj.io/ignore-restart-policy: 'true'}},
             status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}}]
v1 PersistentVolumeClaim: [[Progressing, {status: {phase: Pending}}]]
v1 Service: [[Healthy, {spec: {type: ClusterIP}}]]
v1 ConfigMap: [[Progressing, {metadata: {deletionTimestamp: now}}], [none, {}]]
v1 Node: [[none, {status: {conditions: [{type: Ready, status: 'False'}]}}]]
autoscaling/v2 HorizontalPodAutoscaler: [[Degraded, {status: {conditions: [{reason: FailedGetScale}]}}]]
policy/v1 PodDisruptionBudget: [[Healthy, {status: {conditions: [{status: 'False', reason: InsufficientPods}]}}]]
shop.test/v1 Shelf:
- [none, {status: {conditions: [{type: Stocked, status: 'False'}]}}]
- [Healthy, {status: {conditions: [{type: Ready, status: 'True'}]}}]
- [Progressing, {metadata: {generation: 2}, status: {observedGeneration: 1}}]
- [Progressing, {metadata: {generation: 2}, status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}}]
- [Progressing, {status: {conditions: [{type: Ready, status: 'False', reason: Filling}]}}]
- [Degraded, {status: {conditions: [{type: Ready, status: 'False', reason: FillFailed}]}}]
- [Degraded, {status: {conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'False', reason: ReconcileError}]}}]
- [Degraded, {status: {conditions: [{type: Stalled, status: 'True'}]}}]
cert-manager.io/v1 Certificate: [[Progressing, {}]]
route.openshift.io/v1 Route:
- [Progressing, {}]
- [Healthy, {status: {ingress: [{conditions: [{type: Admitted, status: 'True'}]}]}}]
- [Degraded, {status: {ingress: [{conditions: [{type: Admitted, status: 'False'}]}]}}]
operators.coreos.com/v1alpha1 Subscription:
- [Progressing, {status: {state: UpgradePending, conditions: [{type: InstallPlanPending, status: 'True', reason: RequiresApproval}]}}]
- [Healthy, {spec: {installPlanApproval: Manual}, status: {installedCSV: a, state: UpgradePending,
             conditions: [{type: InstallPlanPending, status: 'True', reason: RequiresApproval}]}}]
- [Degraded, {status: {conditions: [{type: ResolutionFailed, status: 'True'}]}}]
metal3.io/v1alpha1 BareMetalHost:
- [Progressing, {status: {provisioning: {state: inspecting}}}]
- [Healthy, {status: {provisioning: {state: provisioned}}}]
- [Degraded, {status: {operationalStatus: error}}]
hive.openshift.io/v1 ClusterDeployment: [[Progressing, {}], [Healthy, {spec: {installed: true}}]]
extensions.hive.openshift.io/v1beta1 AgentClusterInstall: [[Degraded, {status: {conditions: [{type: Failed, status: 'True'}]}}]]
siteconfig.open-cluster-management.io/v1alpha1 ClusterInstance:
- [Progressing, {status: {conditions: [{type: Provisioned, status: 'False', reason: InProgress}]}}]
- [Degraded, {status: {conditions: [{type: RenderedTemplates, status: 'False', reason: Failed}]}}]
- [Healthy, {status: {conditions: [{type: Provisioned, status: 'True'}]}}]
argoproj.io/v1alpha1 Workflow: [[Progressing, {}], [Degraded, {status: {phase: Error}}]]
argoproj.io/v1alpha1 Application:
- [Progressing, {}]
- [Healthy, {spec: {source: {path: a, directory: {recurse: false}}}, status: {health: {status: Healthy}, sync: {comparedTo: {source: {path: a}}}}}]
- [Progressing, {spec: {source: {path: b}}, status: {health: {status: Healthy}, sync: {comparedTo: {source: {path: a}}}}}]
- [Progressing, {status: {health: {status: Healthy}, operationState: {phase: Running}}}]
- [Degraded, {status: {health: {status: Missing}, sync: {status: OutOfSync}, operationState: {phase: Failed}}}]
)");
  for (const auto& [type, examples] : cases.entries()) {
    for (const Value& example : examples.items()) {
      Value object = example.items()[1];
      object.set("apiVersion", type.text().substr(0, type.text().find(' ')));
      object.set("kind", type.text().substr(type.text().find(' ') + 1));
      EXPECT_EQ(status_of(health_of(object)), example.items()[0].text()) << testing::PrintToString(object);
    }
  }
  const Value root =
      yaml("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: cd, name: root}}");
  EXPECT_EQ(status_of(health_of(with_tracking(root, "cd/root"))), "none");
}

TEST(Health, AScriptDecidesWithinItsLimits) {
  const Value object = yaml("{apiVersion: v1, kind: Secret, data: {key: aHVudGVyMg==}, spec: {sizes: [1, 2]}}");
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {R"(return {status = "Degraded", message = string.format("%d sizes", #obj.spec.sizes)})", "Degraded", "2 sizes"},
      {R"(local os = require("os") print(1) return {status = os.time() > 0 and "Healthy"})", "Healthy", ""},
      {R"(return {status = "Healthy", message = obj.data.key})", "Healthy", "(sensitive)"},
      {R"(return {status = (io or debug or package or loadstring or dofile or os.execute or os.getenv) or "Healthy"})",
       "Healthy", ""},
      {R"(for _ in ipairs({1}) do goto continue ::continue:: end return {status = "Missing", message = table.getn({1}) .. ""})",
       "Missing", "1"},
      {"return nil", "none", ""},
      {R"(return {status = "Fine"})", "Unknown", "\"Fine\" is no status"},
      {"\nreturn obj.status.phase", "Unknown",
       "the health check for Secret failed: line 2: attempt to index field 'status'"},
      {"while true do pcall(function() while true do end end) end", "Unknown", "it ran for more than 200 ms"},
      {R"(return string.rep("a", 4000):find(".-.-.-.-b"))", "Unknown", "it ran for more than 200 ms"},
      {R"(local s = "x" while true do s = s .. s .. s .. s .. s .. s .. s .. s end)", "Unknown", "more than"},
      {"if then", "Unknown", "line 1: unexpected symbol"},
  };
  for (const auto& [script, status, message] : cases) {
    const auto health =
        health_of(object, fleet::Settings(Value::map({{"resource.customizations.health.Secret", script}})));
    EXPECT_EQ(status_of(health), status) << script;
    EXPECT_THAT(health.value_or(Health()).message, HasSubstr(message)) << script;
  }
}

TEST(Health, ACauseReadsTheSameEverywhere) {
  const Value cases = yaml(R"(
"image not found: r.test/web:2":
  status: {containerStatuses: [{image: "r.test/web:2", state: {waiting: {reason: ImagePullBackOff}}}]}
  events: [{reason: Failed, message: 'Failed to pull image "r.test/web:2": rpc error: code = NotFound'}]
"no access to image: r.test/web:2":
  status: {initContainerStatuses: [{image: "r.test/web:2", state: {waiting: {reason: ErrImagePull, message: 401 Unauthorized}}}]}
"container main runs out of memory":
  status: {containerStatuses: [{name: main, lastState: {terminated: {reason: OOMKilled, exitCode: 137}}}]}
"container main exits with code 3":
  status: {containerStatuses: [{name: main, state: {terminated: {exitCode: 3, message: the password is wrong}}}]}
"no node fits: Insufficient cpu, Insufficient memory":
  status:
    conditions:
    - {type: PodScheduled, reason: Unschedulable,
       message: "0/5 nodes are available: 2 Insufficient memory, 3 Insufficient cpu. preemption: 0/5 nodes are available."}
"readiness probe fails":
  status: {phase: Running}
  events: [{reason: Unhealthy, message: 'Readiness probe failed: Get "http://10.1.2.3:80/": EOF'}]
'cannot mount a volume: secret "tls" not found':
  status: {phase: Pending}
  events: [{reason: FailedMount, message: 'MountVolume.SetUp failed for volume "tls" : secret "tls" not found'}]
"": {status: {phase: Pending, containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]}}
)");
  for (const auto& [cause, pod] : cases.entries()) EXPECT_EQ(cause_in_pod(pod, pod["events"].items()), cause.text());

  const std::vector<std::string> names{"web-oslo", "oslo"};
  EXPECT_EQ(generalize(R"(pods "web-oslo-5d8-x" is forbidden: exceeded quota: small, requested: pods=1, used: pods=4)",
                       names),
            "Pods are refused: exceeded quota: small");
  EXPECT_EQ(generalize("\"web-oslo\" cannot reach 10.0.0.7:443\nsince 2027-01-02T10:00:00Z", names),
            "\"<name>\" cannot reach <address> since <time>");
  EXPECT_EQ(generalize("1 of 3 Pods are ready", names), "not all Pods are ready");
}

}  // namespace
}  // namespace drover::sync
