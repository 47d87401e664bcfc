// Which differences count: settings, ignored fields, others' additions, and fights.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "script/jq.hpp"
#include "support/fixtures.hpp"
#include "sync/drift_memory.hpp"
#include "sync/field_sets.hpp"
#include "sync/tracking.hpp"
#include "sync/yielded_fields.hpp"

namespace drover::sync {
namespace {

using namespace std::chrono_literals;
using fleet::Settings;
using test::failure_of;
using test::yaml;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const GroupKind deployment{"apps", "Deployment"};
const GroupKind secret{"", "Secret"};

TEST(Settings, ABrokenOneNamesItsLineAndStopsWhatItMightHaveCovered) {
  struct Case {
    std::string data;
    std::string message;
    std::string stops;
  };
  const Case cases[] = {
      {"resource.exclusions: |\n  - kinds: [A]\n  - kind: [Secret]", "3:5: unknown field \"kind\"", "both"},
      {"resource.inclusions: |\n  kinds: [A]", "2:3: resource.inclusions must be a list, not a map", "both"},
      {"resource.exclusions: |\n  - apiGroups: ['[a']", "2:17: ", "both"},
      {"resource.exclusions: [{kinds: [A]}]", "1:22: ", "both"},
      {"resource.exclusion: '[]'", "1:1: there is no setting resource.exclusion", "both"},
      {"resource.customizations.ignoreDiferences.Secret: ''", "1:1: there is no setting", "both"},
      {"application.sync.impersonation.enabled: 'true'", "1:1: the setting application.sync.imp", "both"},
      {"resource.customizations.ignoreDifferences.apps_Deployment: |\n  jsonPointers:\n  - spec",
       "3:5: the JSON pointer \"spec\" must start with /", "Deployment"},
      {"resource.customizations: |\n  Secret:\n    ignoreDifferences: |\n      jqPathExpressions: ['.data[']",
       "4:27: the jq expression is not valid: syntax error", "Secret"},
      {"resource.customizations.health.Secret: |\n  hs = {}\n  if then",
       "3:3: the health check for Secret is not valid: unexpected symbol near 'then'", "neither"},
      {"resource.customizations.actions.Secret: x", "1:1: the actions for Secret are not supported", "neither"},
      {"resource.compareoptions: 'ignoreResourceStatusField: none'", "ignoreResourceStatusField: \"none\" is",
       "neither"},
      {"kustomize.buildOptions: --enable-helm --helm-kube-version=1.20", "--helm-kube-version in kustomize.", "both"},
      {"kustomize.buildOptions: --load-restrictor LoadRestrictionsNone", "--load-restrictor in kustomize.", "neither"},
      {"ui.bannercontent: Hello", "1:1: the setting ui.bannercontent is not supported", "neither"},
  };
  for (const auto& [data, message, stops] : cases) {
    const Settings settings(yaml(data));
    ASSERT_EQ(settings.diagnostics().size(), 1) << data;
    EXPECT_THAT(to_string(settings.diagnostics().front()), HasSubstr(message)) << data;
    EXPECT_EQ(settings.obstacle(deployment, "s") != nullptr, stops == "both" || stops == "Deployment") << data;
    EXPECT_EQ(settings.obstacle(secret, "s") != nullptr, stops == "both" || stops == "Secret") << data;
  }
  const Settings agreed(yaml(R"({url: "https://cd.example.test", exec.enabled: "false", helm.enable: "true",
      cluster.inClusterEnabled: "false", resource.customizations.ignoreResourceUpdates.all: "jsonPointers: [/status]"})"));
  EXPECT_THAT(agreed.diagnostics(), IsEmpty());
  EXPECT_NE(agreed.obstacle(secret, "https://kubernetes.default.svc"), nullptr);
  EXPECT_EQ(agreed.obstacle(secret, "https://oslo"), nullptr);
}

TEST(Settings, ExclusionsWinAndInclusionsBindOnlyTheirClusters) {
  const Settings settings(yaml(R"(
resource.exclusions: "[{apiGroups: ['*.example.test']}, {apiGroups: [''], kinds: [Secret], clusters: ['https://oslo*']}]"
resource.inclusions: "[{apiGroups: [''], kinds: ['*'], clusters: ['https://oslo.test', 'https://rome.test']}]")"));
  EXPECT_TRUE(settings.excludes({"shop.example.test", "Shelf"}, "https://bern.test"));
  EXPECT_TRUE(settings.excludes(secret, "https://oslo.test"));
  EXPECT_FALSE(settings.excludes(secret, "https://rome.test"));
  EXPECT_TRUE(settings.excludes(deployment, "https://rome.test"));
  EXPECT_FALSE(settings.excludes(deployment, "https://bern.test"));
}

TEST(Settings, TheClosestHealthCheckCountsAlsoInASavedPlan) {
  const Settings given(yaml(R"(
resource.customizations: |
  '*/*': {health.lua: a = 1}
  'app*/*': {health.lua: a = 2}
  apps/Deployment: {health.lua: a = 3}
resource.customizations.health.apps_Deployment: a = 4)"));
  for (const Settings& settings : {given, Settings(given.health_data())}) {
    EXPECT_EQ(settings.health_check(deployment)->script, "a = 4");
    EXPECT_EQ(settings.health_check({"apps", "DaemonSet"})->script, "a = 2");
    EXPECT_EQ(settings.health_check({"batch", "Job"})->script, "a = 1");
    EXPECT_EQ(settings.health_check(secret), nullptr);
  }
}

TEST(Jq, NamesPathsWithinItsLimitsAndSeesNothingElse) {
  const Value document = yaml("{l: [{name: a}, {name: bb}], m: {PATH: 1}}");
  EXPECT_EQ(script::jq_paths(R"(.l[] | select(.name | test("^b+$")) # a comment)", document), yaml("[[l, 1]]"));
  EXPECT_EQ(script::jq_paths(".none[]", document), yaml("[]"));
  EXPECT_EQ(script::jq_paths(".m[$ENV, env | keys[]]", document), yaml("[]"));
  EXPECT_THAT(failure_of([] { script::check_jq_path(R"(import "a" as a; .)"); }), HasSubstr("syntax error"));
  EXPECT_THAT(failure_of([&] { script::jq_paths("until(false; .)", document); }), HasSubstr("more than"));
  EXPECT_EQ(script::jq_paths(".m.x", document), yaml("[[m, x]]"));
}

/// What is sent for an object that has this `spec` in Git, and that one on the cluster.
Value sent(const std::string& rules, const std::string& declared, const std::string& live,
           const std::string& managers) {
  const std::string head = "{apiVersion: a/v1, kind: A, metadata: {managedFields: [";
  const Value desired = yaml("{apiVersion: a/v1, kind: A, spec: " + declared + "}");
  const Value found = yaml(head + managers + "]}, spec: " + live + "}");
  const std::string aspect = rules.starts_with('[') ? "knownTypeFields" : "ignoreDifferences";
  const Settings settings(Value::map({{"resource.customizations." + aspect + ".a_A", rules}}));
  EXPECT_THAT(settings.diagnostics(), IsEmpty());
  return yield_fields(desired, found, IgnoreRules({}, settings, desired).pointers(desired, found))["spec"];
}

std::string entry(const std::string& manager, const std::string& fields) {
  return fmt::format("{{manager: {}, operation: Apply, fieldsV1: {{f:spec: {}}}}},", manager, fields);
}

TEST(IgnoredFields, StayAsTheClusterHasThem) {
  struct Case {
    const char* about;
    std::string rules, declared, live, managers, expected;
  };
  const std::string item_b = R"({f:l: {'k:{"name":"b"}': {f:v: {}}}})";
  const Case cases[] = {
      {"left out where another manager keeps it, else sent as it is", "jsonPointers: [/spec/a, /spec/b, /spec/c]",
       "{a: 1, b: 1, c: 1}", "{a: 2, b: 2}", entry("drover", "{f:b: {}}") + entry("x", "{f:a: {}}"), "{b: 2}"},
      {"it leaves Git", "jsonPointers: [/spec/a, /spec/b, /none/such]", "{}", "{a: 2, b: 2}",
       entry("drover", "{f:b: {}}"), "{b: 2}"},
      {"an item has moved", R"(jqPathExpressions: ['.spec.l[] | select(.name == "b").v'])",
       "{l: [{name: b, v: 1}, {name: c, v: 1}]}", "{l: [{name: a, v: 3}, {name: b, v: 2}]}", entry("drover", item_b),
       "{l: [{name: b, v: 2}, {name: c, v: 1}]}"},
      {"another item has come to the index", "jsonPointers: [/spec/l/0/v]", "{l: [{name: c, v: 1}, {name: b, v: 1}]}",
       "{l: [{name: b, v: 2}]}", entry("drover", item_b), "{l: [{name: c, v: 1}, {name: b, v: 2}]}"},
      {"an item is new", "jqPathExpressions: ['.spec.l[].v']", "{l: [{name: b, v: 1}, {name: c, v: 1}]}",
       "{l: [{name: b, v: 2}]}", entry("x", item_b), "{l: [{name: b}, {name: c, v: 1}]}"},
      {"the list is one whole", "jqPathExpressions: ['.spec.l[] | select(.theirs)', '.spec.l[0].ca']",
       "{l: [{a: 1}, {theirs: 1}, {b: 2}]}", "{l: [{a: 1, ca: x}, {b: 1}, {theirs: 2}]}", entry("x", "{f:l: {}}"),
       "{l: [{a: 1, ca: x}, {b: 2}, {theirs: 2}]}"},
      {"selected in Git only", "jqPathExpressions: ['.spec.a | select(. == 1)']", "{a: 1}", "{a: 2}", "", "{a: 1}"},
      {"by manager", "managedFieldsManagers: [x]", "{a: 1, l: [{name: b, v: 1}], r: {cpu: 1}}",
       "{a: 2, l: [{name: b, v: 2}], r: {}}", entry("y", "{f:a: {}}") + entry("x", item_b) + entry("x", "{f:r: {}}"),
       "{a: 1, l: [{name: b}], r: {cpu: 1}}"},
      {"another spelling", "[{field: spec.l, type: core/v1/Container}]",
       "{l: [{name: a, tag: '1.0', limits: {cpu: 1000m, memory: 1Gi}}]}",
       "{l: [{name: a, tag: '1', limits: {cpu: '1', memory: 2Gi}}]}", "",
       "{l: [{name: a, tag: '1.0', limits: {cpu: '1', memory: 1Gi}}]}"},
  };
  for (const Case& one : cases)
    EXPECT_EQ(sent(one.rules, one.declared, one.live, one.managers), yaml(one.expected)) << one.about;
}

TEST(IgnoredFields, NeverTakeAnObjectsMarks) {
  const Value desired = with_tracking(yaml("{apiVersion: v1, kind: A, metadata: {name: a}}"), "argocd/shop");
  const Value result =
      yield_fields(desired, yaml("metadata: {name: a, uid: u, annotations: {theirs: x}}"), {"/metadata"});
  EXPECT_EQ(owner_of(result), "argocd/shop");
  EXPECT_EQ(without_tracking(result)["metadata"], yaml("{name: a, annotations: {theirs: x}}"));
}

TEST(Additions, AreWhatOthersPutBesideDroversFields) {
  const Value live = yaml(R"(
metadata:
  labels: {team: blue}
  managedFields:
  - {manager: drover, operation: Apply, fieldsV1: {f:spec: {f:l: {'k:{"name":"a"}': {.: {}, f:name: {}}}}}}
  - manager: kubectl-edit
    fieldsV1:
      f:metadata: {f:labels: {f:team: {}}}
      f:spec:
        f:annotations: {.: {}, f:kubectl.kubernetes.io/restartedAt: {}}
        f:l: {'k:{"name":"a"}': {f:command: {}}, 'k:{"name":"b"}': {.: {}, f:name: {}}}
        f:replicas: {}
  - {manager: kube-controller-manager, fieldsV1: {f:spec: {f:volumeName: {}}}}
spec: {annotations: {kubectl.kubernetes.io/restartedAt: now}, l: [{name: a, command: [sh]}, {name: b}], replicas: 2, volumeName: v})");
  std::vector<std::string> found;
  for (const Addition& addition : additions_in(live)) found.push_back(describe_field(live, addition.path));
  EXPECT_THAT(found, ElementsAre("spec.l[name=a].command", "spec.l[name=b]"));
}

TEST(Fights, BringEverLongerTrucesWithAControllerAndNoneWithAPerson) {
  const ObjectId id{deployment, "shop", "web"};
  const Digest git = Digest::of("one");
  const std::vector<ChangedField> tuned{{"spec.a", {.other = "tuner"}}};
  const std::vector<ChangedField> by_hand{{"spec.b", {.other = "kubectl-edit"}}};
  const net::Instant start = net::now();
  Fights fights;
  for (int round = 0; round < 3; ++round) {
    EXPECT_FALSE(fights.backs_off(id, git, tuned, start));
    fights.note_heal(id, git, {tuned[0], by_hand[0]}, start);
  }
  EXPECT_TRUE(fights.backs_off(id, git, tuned, start + 59s));
  EXPECT_FALSE(fights.backs_off(id, git, {tuned[0], by_hand[0]}, start));
  EXPECT_FALSE(fights.backs_off(id, Digest::of("two"), tuned, start));
  EXPECT_FALSE(fights.backs_off(id, git, tuned, start + 1min));
  fights.note_heal(id, git, tuned, start + 1min);
  EXPECT_TRUE(fights.backs_off(id, git, tuned, start + 2min + 59s));
  fights.note_heal(id, git, tuned, start + 1h);
  EXPECT_FALSE(fights.backs_off(id, git, tuned, start + 1h));
}

}  // namespace
}  // namespace drover::sync
