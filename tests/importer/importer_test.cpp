#include <gmock/gmock.h>

#include "importer/authorship.hpp"
#include "importer/defaults.hpp"
#include "importer/folder.hpp"
#include "importer/terraform_state.hpp"
#include "support/fixtures.hpp"
#include "sync/takeover.hpp"
#include "value/json.hpp"

namespace drover::importer {
namespace {

namespace fs = std::filesystem;
using test::failure_of;
using test::yaml;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TerraformState state_of(const std::string& document) {
  return parse_terraform_state("\xEF\xBB\xBF" + to_json(yaml(document)) + "\r\n", "state.json");
}

TEST(TerraformState, ListsManagedObjectsOfEveryModule) {
  const std::string values = R"({root_module: {
    resources: [
      {address: a, mode: managed, type: kubernetes_daemonset, values: {metadata: [{name: a, namespace: shop, uid: u}]}},
      {address: old, mode: managed, type: kubernetes_role, deposed_key: k, values: {metadata: [{name: old}]}},
      {address: read, mode: data, type: kubernetes_secret_v1, values: {metadata: [{name: read}]}},
      {address: bucket, mode: managed, type: aws_s3_bucket},
      {address: part, mode: managed, type: kubernetes_config_map_v1_data, values: {metadata: [{name: part}]}},
      {address: chart, mode: managed, type: helm_release},
      {address: novel, mode: managed, type: kubernetes_novelty_v1}],
    child_modules: [{child_modules: [{resources: [
      {address: b, mode: managed, type: kubernetes_horizontal_pod_autoscaler_v2beta2, values: {metadata: [{name: b}]}},
      {address: c, mode: managed, type: kubernetes_manifest,
       values: {manifest: null, object: {apiVersion: user.openshift.io/v1, kind: Group, metadata: {name: c}}}}]}]}]}})";
  for (const std::string& document :
       {"{format_version: '1.0', values: " + values + "}",
        "{format_version: '1.2', planned_values: {}, prior_state: {values: " + values + "}}"}) {
    const TerraformState state = state_of(document);
    std::vector<std::string> found;
    found.reserve(state.entries.size());
    for (const StateEntry& entry : state.entries) found.push_back(entry.id.type.group + " " + to_string(entry.id));
    for (const LeftOut& one : state.left_out) found.push_back("not " + one.what);
    EXPECT_THAT(found, ElementsAre("apps DaemonSet shop/a", "autoscaling HorizontalPodAutoscaler b",
                                   "user.openshift.io Group c", "not part", "not chart", "not novel"));
  }
}

TEST(TerraformState, RefusesOtherFilesWithoutQuotingThem) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"format_version": "1.0", "password": "opensesame)", "JSON"},
      {"", "JSON"},
      {R"({"version": 4, "resources": [], "password": "opensesame"})", "not what `terraform show -json` prints"},
      {R"({"format_version": "2.0"})", "later Terraform"},
      {R"({"format_version": "1.0", "values": {"root_module": {"resources": [
          {"address": "kubernetes_secret.a", "mode": "managed", "type": "kubernetes_secret"}]}}})",
       "kubernetes_secret.a names no object"},
  };
  for (const auto& one : cases) {
    EXPECT_THAT(failure_of([&] { parse_terraform_state(one.first, "state.json"); }),
                AllOf(HasSubstr("state.json"), HasSubstr(one.second), Not(HasSubstr("opensesame"))));
  }
}

Value with_managers(const std::string& object, const std::string& entries) {
  Value result = yaml(object);
  result.edit("metadata").set("managedFields", yaml(entries));
  for (Value& entry : result.edit("metadata").edit("managedFields").edit_items()) entry.set("apiVersion", "v1");
  return result;
}

TEST(Authorship, KeepsWhatPeopleWroteAndNothingThatControllersAdded) {
  const Authorship authorship(with_managers(R"({apiVersion: v1, kind: Thing,
    metadata: {name: a, uid: u, finalizers: [mine, theirs], annotations: {theirs: x}},
    spec: {replicas: 7, image: patched, assigned: 1, empty: {filled: x}, hooks: [{name: b, ca: x, url: u}, {name: c}]},
    status: {}})",
                                            R"(
- {manager: kubectl-create, fieldsV1: {'f:metadata': {'f:finalizers': {.: {}, 'v:"mine"': {}}},
    'f:spec': {'f:empty': {}, 'f:hooks': {'k:{"name":"b"}': {'f:url': {}}}}}}
- {manager: k9s, fieldsV1: {'f:spec': {'f:image': {}}}}
- {manager: keda, subresource: scale, fieldsV1: {'f:spec': {'f:replicas': {}}}}
- {manager: cainjector, fieldsV1: {'f:metadata': {'f:finalizers': {'v:"theirs"': {}}, 'f:annotations': {'f:theirs': {}}},
    'f:spec': {'f:empty': {'f:filled': {}}, 'f:hooks': {'k:{"name":"b"}': {'f:ca': {}}, 'k:{"name":"c"}': {}}}}}
)"));
  EXPECT_FALSE(authorship.is_controller_made());
  EXPECT_THAT(authorship.authors(), ElementsAre("k9s", "kubectl-create"));
  EXPECT_EQ(authorship.authored(), yaml(R"({apiVersion: v1, kind: Thing, metadata: {name: a, finalizers: [mine]},
    spec: {image: patched, empty: {}, hooks: [{name: b, url: u}]}})"));
}

TEST(Authorship, KnowsWhatAControllerMade) {
  const std::vector<std::pair<std::string, bool>> cases{
      {"[{manager: kube-controller-manager}, {manager: kubectl-label}]", true},
      {"[{manager: prometheus-operator}]", true},
      {"[{manager: argocd-controller}]", false},
      {"[{manager: prometheus-operator}, {manager: helm}]", false},
      {"[{manager: kubelet, subresource: status}]", false},
      {"[{manager: openshift.io/image-registry-pull-secrets_service-account-controller}]", false},
      {"[]", false},
  };
  for (const auto& [entries, made] : cases) {
    EXPECT_EQ(Authorship(with_managers("{apiVersion: v1, kind: ServiceAccount}", entries)).is_controller_made(), made)
        << entries;
  }
}

TEST(Authorship, FindsValuesThatWereSentAsStringData) {
  const Value secret = with_managers("{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: YQ==, b: Yg==}}",
                                     "[{manager: kubectl, fieldsV1: {'f:stringData': {'f:a': {}}}}]");
  EXPECT_EQ(Authorship(secret).authored()["data"], yaml("{a: YQ==}"));
}

TEST(Defaults, KeepAPullPolicyThatTheImageDoesNotImply) {
  const std::vector<std::pair<std::string, std::string>> implied{
      {"web", "Always"},         {"web:latest", "Always"},           {"host:5000/web", "Always"},
      {"web:1", "IfNotPresent"}, {"web@sha256:abc", "IfNotPresent"}, {"web:latest@sha256:abc", "Always"}};
  for (const auto& [image, expected] : implied) {
    for (const std::string policy : {"Always", "IfNotPresent"}) {
      const Value pod = without_defaults(yaml(
          fmt::format("{{apiVersion: v1, kind: Pod, spec: {{containers: [{{image: '{}', imagePullPolicy: {}}}]}}}}",
                      image, policy)));
      EXPECT_EQ(pod["spec"]["containers"].items()[0].contains("imagePullPolicy"), policy != expected) << image;
    }
  }
}

TEST(Defaults, DropAnAddressThatNobodyIsKnownToHaveChosen) {
  const auto cleaned = [](const std::string& spec) {
    return without_defaults(
        without_assigned_fields(yaml("{apiVersion: v1, kind: Service, spec: " + spec + "}")))["spec"];
  };
  EXPECT_EQ(cleaned("{clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], ipFamilies: [IPv4], ports: [{port: 1}]}"),
            yaml("{ports: [{port: 1}]}"));
  EXPECT_EQ(cleaned("{clusterIP: None, clusterIPs: [None]}"), yaml("{clusterIP: None}"));
}

TEST(Defaults, FollowACustomKindsSchema) {
  const Value schema = yaml(R"(properties:
  whole: {default: {}, properties: {a: {default: 1}}}
  other: {default: {a: 2}, properties: {a: {default: 1}}}
  list: {items: {properties: {a: {default: 1}}}}
  map: {additionalProperties: {default: {a: 1}, properties: {a: {default: 1}}}}
)");
  EXPECT_EQ(
      without_schema_defaults(yaml("{whole: {a: 1}, other: {a: 1}, list: [{a: 1}, {a: 2}], map: {k: {a: 1}}}"), schema),
      yaml("{other: {}, list: [{}, {a: 2}], map: {k: {}}}"));
}

TEST(Takeover, RetiresOnlyToolsThatShareAField) {
  const Value object = with_managers("{metadata: {annotations: {drover.io/takes-over: 'other, script'}}}", R"(
- {manager: drover, operation: Apply, fieldsV1: {'f:data': {'f:a': {}}}}
- {manager: HashiCorp, fieldsV1: {'f:data': {.: {}, 'f:a': {}, 'f:b': {}}}}
- {manager: script, fieldsV1: {'f:data': {'f:a': {}}}}
- {manager: Terraform, fieldsV1: {'f:data': {'f:c': {}}}}
- {manager: some-operator, fieldsV1: {'f:data': {'f:a': {}}}}
)");
  EXPECT_THAT(sync::predecessors_of(object), ElementsAre("HashiCorp", "script"));
}

TEST(Folder, GivesEachObjectASafeNameOfItsOwn) {
  EXPECT_EQ(file_name_of({{"apps", "Deployment"}, "shop", "web"}), "shop_deployment_web.yaml");
  EXPECT_EQ(file_name_of({{"user.openshift.io", "Group"}, "", "ops"}), "group.user.openshift.io_ops.yaml");
  std::set<std::string> names;
  for (const std::string& name : {std::string("a-b"), std::string("a:b"), std::string("A-b"), std::string("../a"),
                                  std::string(253, 'a'), std::string(252, 'a')}) {
    const std::string file = file_name_of({{"rbac.authorization.k8s.io", "Role"}, "shop", name});
    EXPECT_THAT(file, testing::MatchesRegex("shop_role_[a-z0-9._-]{1,200}"));
    EXPECT_TRUE(names.insert(file).second) << name;
  }
}

TEST(Folder, WritesNothingIfAFileWouldBeOverwritten) {
  const test::Folder folder({{"secret_b.yaml", "# mine\n"}, {"notes.txt", "mine"}});
  const std::vector<Value> objects = test::manifests(
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: "
      "b}}");
  EXPECT_THAT(failure_of([&] { write_manifests(folder.path(), objects, false); }),
              HasSubstr("1 file would be overwritten"));
  EXPECT_FALSE(fs::exists(folder.path() / "configmap_a.yaml"));
  EXPECT_EQ(read_file(folder.path() / "secret_b.yaml"), "# mine\n");

  write_manifests(folder.path(), objects, true);
  EXPECT_EQ(yaml(read_file(folder.path() / "secret_b.yaml")), objects[1]);
  EXPECT_EQ(fs::status(folder.path() / "secret_b.yaml").permissions() & fs::perms::others_read, fs::perms::none);
  EXPECT_EQ(read_file(folder.path() / "notes.txt"), "mine");
  EXPECT_THAT(failure_of([&] { write_manifests(folder.path(), objects, false); }), IsEmpty());
}

}  // namespace
}  // namespace drover::importer
