#include "fleet/clusterinstance/spec.hpp"
#include "fleet/clusterinstance/status.hpp"
#include "fleet/expand.hpp"
#include "fleet/hub_fixtures.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"
#include "value/yaml.hpp"

namespace drover::fleet::site {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Expansion expand_hub(const HubObjects& given, const ExpandOptions& options = {.now = noon},
                     const fs::path& repository = "/") {
  source::Repositories repositories({.mapped = {{repository_url, repository}}});
  render::Renderer renderer(repositories, {});
  return expand(given, {}, repositories, renderer, options);
}

/// Expands examples/sites, after replacing a piece of one of its files.
Expansion expand_example(const std::string& file = "", const std::string& from = "", const std::string& to = "") {
  const test::Folder copy;
  fs::copy(test::project_folder() / "examples/sites", copy.path() / "sites", fs::copy_options::recursive);
  if (!file.empty()) {
    const std::string text = read_file(copy.path() / "sites/harbor" / file);
    EXPECT_THAT(text, HasSubstr(from));
    copy.write({{"sites/harbor/" + file, replace_all(text, from, to)}});
  }
  const std::string spec = fmt::format(
      "spec: {{project: default, source: {{repoURL: '{}', path: sites}}, destination: {{name: in-cluster}}}}",
      repository_url);
  return expand_hub(hub_of(document(HubKind::Application, "sites", spec)), {.now = noon}, copy.path());
}

std::string case_text(const std::string& path) {
  return read_file(cases_folder() / path);
}

/// A hub on which each pass does at once what the site's course says, and finalizers hold nothing up.
struct Hub {
  Site pass(const std::string& files, Time now = noon) {
    const auto ask = [this](const Questions& questions) {
      Answers answers;
      for (const ObjectId& id : questions) {
        Value& answer = answers[id] = objects.contains(id) ? objects.at(id) : Value();
        for (const auto& [other, object] : objects) {
          if (id.name.empty() && other.type == id.type && labels_of(object).contains(preserve_label)) {
            answer.push_back(object);
          }
          if (id == Record::id_for_all() && other.ns == id.ns) answer.push_back(object);
        }
      }
      return answers;
    };
    Site site = expand_hub(hub_of(files), {.now = now, .ask_hub = ask}).sites.at(0);
    if (!site.course) return site;
    for (const Value& object : site.course->objects) objects[ObjectId::of(object)] = object;
    for (const Value& object : site.course->restored) objects.try_emplace(ObjectId::of(object), object);
    for (const auto& [id, hold] : site.course->doomed) objects.erase(id);
    objects[Record::id_for(site.instance)] = site.course->record.to_secret(site.instance);
    return site;
  }

  Value& only(std::string_view kind, std::string_view name = "") {
    return std::ranges::find_if(
               objects,
               [&](const auto& entry) { return entry.first.type.kind == kind && entry.first.name.starts_with(name); })
        ->second;
  }
  void install(const std::string& files) {
    pass(files);
    only("ClusterDeployment").edit("spec").set("installed", true);
  }
  std::vector<Value> installers_objects() const {
    std::vector<Value> found;
    for (auto [id, object] : objects) {
      if (id.type.kind == "ClusterDeployment") object.edit("spec").erase("installed");
      if (!id.type.group.empty()) found.push_back(object);
    }
    return found;
  }

  std::map<ObjectId, Value> objects;
};

/// The files, with their last object changed by a JSON patch.
std::string patched(const std::string& files, const std::string& patch) {
  std::vector<Value> objects = test::manifests(files);
  objects.back() = json_patch(objects.back(), test::yaml(patch));
  return to_yaml_stream(objects);
}

TEST(Sites, GiveTheRecordedObjectsInOrder) {
  size_t cases = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(cases_folder() / "sites")) {
    const fs::path& folder = entry.path();
    if (!exists(folder / "expected.yaml")) continue;
    const Expansion expansion = expand_hub(hub_of(read_file(folder / "input.yaml")));
    EXPECT_FALSE(has_errors(expansion.diagnostics)) << summary_of(expansion.diagnostics);
    EXPECT_EQ(rendered_objects(expansion.sites), test::manifests(read_file(folder / "expected.yaml"))) << folder;
    ++cases;
  }
  EXPECT_EQ(cases, 12);
}

TEST(Sites, RefuseTheRecordedFaults) {
  for (const auto& [name, error] : std::map<std::string, std::string>{
           {"missing-bmc-secret", "64: the BMC Secret crake/bmc-1 is not among the inputs"},
           {"no-networks", "33: the site has no networks"},
           {"single-node-two-masters", "61: a cluster of type SNO needs exactly one control-plane node"},
           {"template-field", "38: template Facts: can't evaluate field SiteName"}}) {
    const Expansion expansion = expand_hub(hub_of(case_text("sites/invalid-" + name + "/input.yaml")));
    EXPECT_THAT(summary_of(expansion.diagnostics), testing::StartsWith(error));
    EXPECT_FALSE(expansion.sites.at(0).course);
  }
}

TEST(Sites, TheExampleIsCleanAndItsFieldsLeadToTheirLines) {
  const Expansion expansion = expand_example();
  EXPECT_THAT(expansion.diagnostics, IsEmpty());
  EXPECT_EQ(expansion.clusters.named("harbor")->labels["environment"], "production");
  const Value host = rendered_objects(expansion.sites).back();
  EXPECT_THAT(locate(host["spec"]["bootMACAddress"].position()).excerpt, HasSubstr("bootMACAddress"));
  EXPECT_THAT(locate(host["spec"]["online"].position()).excerpt, HasSubstr("hostName: main."));
}

TEST(Sites, NameTheLineOfEachFault) {
  struct Fault {
    std::string file, from, to, message;
  };
  const std::string manifest = "extra-manifest/50-serial-console.yaml";
  for (const Fault& fault : std::vector<Fault>{
           {"site.yaml", "release-4.19", "release-4.91", "site.yaml:10:27: the image set release-4.91 is not among"},
           {"site.yaml", "pull-secret", "pull", "site.yaml:11:25: the pull Secret harbor/pull is not among"},
           {"site.yaml", "extra-manifests", "more", "site.yaml:15:31: the extra-manifest ConfigMap harbor/more is"},
           {"kustomization.yaml", "Hash: true", "Hash: false", "has a hash suffix: extra-manifests-"},
           {manifest, "  - console", "\t- console", "50-serial-console.yaml:9:1: the extra manifest 50-serial"},
           {manifest, "kind: MachineConfig", "", "50-serial-console.yaml:1:1: the extra manifest 50-serial"},
           {"site.yaml", "clusterType: SNO", "installConfigOverrides: '{\"fips\": }'",
            "site.yaml:8:3: installConfigOverrides is not valid JSON"},
           {"site.yaml", "clusterType: SNO", "installConfigOverrides: '{\"networking\": 1}'",
            "site.yaml:8:3: networking in installConfigOverrides must be an object"},
           {"site.yaml", "role: worker", "role: worker\n    installerArgs: '{}'", "installerArgs must be a list"},
           {"site.yaml", "role: worker", "role: master", "site.yaml:21:3: a cluster of type SNO needs exactly one"},
           {"site.yaml", "role: worker", "role: arbiter", "needs the clusterType HighlyAvailableArbiter"},
           {"site.yaml", "5E:00:53:11", "5e:00:53:10",
            "site.yaml:42:21: the MAC address 00:00:5e:00:53:10 is used twice"},
           {"site.yaml", "redfish-virtualmedia://198.51.100.11", "redfish://198.51.100.10",
            "site.yaml:40:17: the BMC address 198.51.100.10/redfish/v1/systems/1 is used twice"},
           {"site.yaml", "crane.harbor", "main.harbor",
            "site.yaml:38:15: the host name main.harbor.example.com is used"},
           {"site.yaml", "ip: 192.0.2.10", "ip: 192.0.3.10",
            "site.yaml:35:48: 192.0.3.10 is outside the machine network"},
           {"site.yaml", "clusterType: SNO", "apiVIPs: ['2001:db8::5']", "site.yaml:8:13: 2001:db8::5 is outside"},
           {"site.yaml", "172.30.0.0/16", "172.30.0.0/33", "site.yaml:13:27: \"172.30.0.0/33\" is not a network"},
           {"site.yaml", "53:11", "53", "site.yaml:42:21: \"00:00:5E:00:53\" is not a MAC address"},
           {"site.yaml", "redfish-virtualmedia://198.51.100.11/redfish/v1/Systems/1", "''",
            "this BMC address is empty"},
           {"site.yaml", "ai-node", "ai-cluster", "site.yaml:27:27: ai-cluster-templates-v1 belongs in the cluster's"},
           {"site.yaml", "ai-node", "ibi-node",
            "site.yaml:27:27: ibi-node-templates-v1 and ai-cluster-templates-v1 are"},
           {"site.yaml", "baseDomain", "domain", "site.yaml:9:3: ClusterInstance \"harbor\" has no field spec.domain"},
       }) {
    const Expansion expansion = expand_example(fault.file, fault.from, fault.to);
    std::string text = describe_errors(expansion.diagnostics);
    for (const Diagnostic& one : expansion.diagnostics) {
      for (const Note& note : one.trace) text += "\n" + note.text;
    }
    EXPECT_THAT(text, HasSubstr(fault.message));
    EXPECT_FALSE(expansion.sites.at(0).course) << fault.message;
  }
}

TEST(Sites, WarnOfWhatWouldHaveNoEffect) {
  for (const auto& [file, from, to, warning] : std::vector<std::array<std::string, 4>>{
           {"site.yaml", "ManagedCluster:", "ManagedClusters:", "18: ManagedClusters matches none"},
           {"site.yaml", "role: worker",
            "role: worker\n    pruneManifests: [{apiVersion: metal3.io/v1, kind: BareMetalHost}]",
            "40: BareMetalHost in metal3.io/v1 matches none"},
           {"site.yaml", "clusterName: harbor", "clusterName: quay", "7: the site's objects go to the namespace quay"},
           {"secrets.yaml", "password:", "pass:", "25: the BMC Secret harbor/bmc-main needs the keys"}}) {
    const Expansion expansion = expand_example(file, from, to);
    EXPECT_THAT(summary_of(expansion.diagnostics), HasSubstr(warning));
    EXPECT_TRUE(expansion.sites.at(0).course) << warning;
  }
}

TEST(Sites, ReadLabelsAndOverridesAsTheOperatorGetsThem) {
  const Expansion expansion =
      expand_example("site.yaml", "role: master",
                     "nodeLabels: {a: true, b: null}\n    installerArgs: |\n      [\n        \"-n\"\n      ]");
  EXPECT_THAT(summary_of(expansion.diagnostics), HasSubstr("this label is read as text"));
  const Value annotations = annotations_of(rendered_objects(expansion.sites).back());
  EXPECT_EQ(annotations["bmac.agent-install.openshift.io.node-label.a"], "true");
  EXPECT_FALSE(annotations.contains("bmac.agent-install.openshift.io.node-label.b"));
  EXPECT_EQ(annotations["bmac.agent-install.openshift.io/installer-args"], "[ \"-n\" ] ");
}

TEST(Sites, KeepOverridesHoweverTheyAreSpaced) {
  for (const auto& [given, sent] : std::map<std::string, std::string>{
           {R"( {"fips":true})", R"({"networking":{"networkType":"OVNKubernetes"},"fips":true})"},
           {"{ }", R"({"networking":{"networkType":"OVNKubernetes"}})"},
           {R"({"networking":null})", R"({"networking":{"networkType":"OVNKubernetes"}})"}}) {
    const Expansion expansion =
        expand_example("site.yaml", "clusterType: SNO", "clusterType: SNO\n  installConfigOverrides: '" + given + "'");
    EXPECT_THAT(expansion.diagnostics, IsEmpty());
    const Value install = rendered_objects(expansion.sites).at(0);
    EXPECT_EQ(annotations_of(install)["agent-install.openshift.io/install-config-overrides"], sent);
  }
}

TEST(Sites, SayWhereAConfigMapIsInstead) {
  const std::string files = replace_all(case_text("sites/ai-extra-manifests/input.yaml"),
                                        "name: base\n  namespace: merlin", "name: base\n  namespace: shared");
  const Diagnostics errors = expand_hub(hub_of(files)).diagnostics;
  ASSERT_EQ(errors.size(), 1);
  EXPECT_EQ(errors[0].trace.back().text, "this one is in the namespace shared");
}

TEST(Sites, NeverShowCredentialsInAnAddress) {
  for (const auto& [from, to] : std::map<std::string, std::string>{
           {"://198", "://root:hunter/2@198"}, {"Systems/1", "Systems/1?user=root&password=a@hunter2"}}) {
    const Expansion expansion = expand_example("site.yaml", from, to);
    EXPECT_THAT(summary_of(expansion.diagnostics), HasSubstr("24: this BMC address holds credentials"));
    for (const Diagnostic& one : expansion.diagnostics) EXPECT_EQ(one.location.excerpt, "");
    EXPECT_THAT(to_yaml_stream(expansion.hub_objects) + to_yaml_stream(rendered_objects(expansion.sites)),
                testing::Not(HasSubstr("hunter")));
  }
}

TEST(Sites, ShareRemarksAndClashesAcrossTheFleet) {
  const std::string first = to_yaml(test::manifests(case_text("sites/ai-single-node-full/input.yaml")).back());
  const std::string second = replace_all(replace_all(first, "ibis", "tern"), "100.10", "100.11");
  const Expansion expansion = expand_hub(hub_of(first + "---\n" + second));
  const std::string clash = "the MAC address 00:00:5e:00:53:10 is used twice: by ibis/ibis and tern/tern";
  Strings messages;
  for (const Diagnostic& one : expansion.diagnostics) messages.push_back(one.message);
  EXPECT_THAT(messages, ElementsAre(clash, clash, "not checked: the image set release-4.19 is not among the inputs",
                                    "not checked: the pull Secret ibis/pull-secret and 1 more are not among the inputs",
                                    "not checked: the BMC Secret ibis/bmc-0 and 1 more are not among the inputs"));
  EXPECT_FALSE(expansion.sites.at(0).course || expansion.sites.at(1).course);

  Hub hub;
  const std::string running = case_text("sites/ai-single-node-full/input.yaml");
  hub.pass(running);
  EXPECT_TRUE(hub.pass(running + "---\n" + second).course);
  EXPECT_THAT(summary_of(hub.pass(second).diagnostics), HasSubstr(clash));
}

TEST(Sites, CheckSeesTheSecretOfANodeWhoseEntryIsGone) {
  const std::string files =
      patched(case_text("site-updates/spec-changes/input.yaml"), "[{op: remove, path: /spec/nodes/1}]");
  EXPECT_THAT(summary_of(expand_hub(hub_of(files)).diagnostics), HasSubstr("no node uses the BMC Secret hobby/bmc-1"));
  for (const std::string_view kept :
       {"apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, spec: {encryptedData: {username: a, password: b}}",
        "apiVersion: external-secrets.io/v1, kind: ExternalSecret, spec: {data: [{secretKey: username}, {secretKey: "
        "password}]}"}) {
    const std::string secret = fmt::format("---\n{{metadata: {{name: bmc-2, namespace: hobby}}, {}}}\n", kept);
    EXPECT_THAT(summary_of(expand_hub(hub_of(files + secret)).diagnostics), HasSubstr("the BMC Secret hobby/bmc-2"));
  }
}

TEST(Sites, TemplatesSeeGoStructs) {
  const auto print = [](const std::string& action) {
    const Value text =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: {{ " + action + " | toJson }} }}";
    const std::string files = document(HubKind::ConfigMap, "ai-node-templates-v1, namespace: open-cluster-management",
                                       "data: {Host: " + to_json(text) + "}") +
                              "---\n" + case_text("sites/ai-single-node-full/input.yaml");
    const Expansion expansion = expand_hub(hub_of(files));
    return has_errors(expansion.diagnostics) ? expansion.diagnostics[0].message
                                             : to_json(rendered_objects(expansion.sites).at(0)["data"]["a"]);
  };
  EXPECT_EQ(print(".Spec.CPUPartitioning"), "\"None\"");
  EXPECT_EQ(print(".Spec.Proxy"), "null");
  EXPECT_EQ(print("len .Spec.ApiVIPs"), "0");
  EXPECT_EQ(print("(index .Spec.DiskEncryption.Tang 0).URL"), "\"http://tang.example.com:7500\"");
  EXPECT_EQ(print("index .SpecialVars.CurrentNode.NodeLabels \"absent\""), "\"\"");
  EXPECT_THAT(print(".SpecialVars.CurrentNode.RootDeviceHints"), HasSubstr("\"rotational\":false"));
  EXPECT_THAT(print(".SpecialVars.CurrentNode.NodeNetwork.NetConfig"), HasSubstr("\"mtu\":9000"));
  EXPECT_THAT(print("now"), HasSubstr("reads the clock"));
}

TEST(Sites, AProjectLimitsWhatTemplatesAdd) {
  const std::string project = document(
      HubKind::AppProject, "sites",
      "spec: {sourceRepos: ['*'], destinations: [{name: '*', namespace: '*'}], clusterResourceWhitelist: [{group: '*', "
      "kind: ClusterImageSet}], namespaceResourceBlacklist: [{group: '', kind: ServiceAccount}]}");
  const std::string spec =
      fmt::format("spec: {{project: sites, source: {{repoURL: '{}', path: .}}, destination: {{name: in-cluster}}}}",
                  repository_url);
  const test::Folder repository({{"site.yaml", case_text("sites/custom-templates/input.yaml")}});
  const Expansion expansion =
      expand_hub(hub_of(project + document(HubKind::Application, "sites", spec)), {.now = noon}, repository.path());
  EXPECT_THAT(describe_errors(expansion.diagnostics), HasSubstr("ServiceAccount"));
  EXPECT_FALSE(expansion.sites.at(0).course);
}

TEST(Sites, AProjectKeepsThemOutOfOtherNamespaces) {
  const std::string hub =
      document(HubKind::AppProject, "sites",
               "spec: {sourceRepos: ['*'], destinations: [{name: '*', namespace: hobby}], clusterResourceWhitelist: "
               "[{group: '*', kind: ClusterImageSet}]}") +
      document(HubKind::Application, "sites",
               fmt::format("spec: {{project: sites, source: {{repoURL: '{}', path: .}}, destination: {{name: "
                           "in-cluster, namespace: hobby}}}}",
                           repository_url));
  for (const auto& [patch, is_allowed] : std::map<std::string, bool>{
           {"[]", true},
           {"[{op: add, path: /spec/clusterName, value: theirs}]", false},
           {"[{op: add, path: /spec/nodes/1/hostRef, value: {name: a, namespace: theirs}}]", false}}) {
    const test::Folder repository({{"site.yaml", patched(case_text("site-updates/spec-changes/input.yaml"), patch)}});
    const Expansion expansion = expand_hub(hub_of(hub), {.now = noon}, repository.path());
    EXPECT_EQ(expansion.sites.at(0).course.has_value(), is_allowed) << patch;
    EXPECT_EQ(contains(describe_errors(expansion.diagnostics), "theirs"), !is_allowed) << patch;
  }
}

TEST(Sites, DoNotShareTemplatesOfOneNameFromTwoNamespaces) {
  Surroundings surroundings;
  UserTemplates templates;
  for (const std::string ns : {"ibis", "tern"}) {
    const Value text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + ns + "}}";
    surroundings.add_input(
        test::yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: own}, data: {A: " + to_json(text) + "}}"), ns);
    const Value& config_map = surroundings.inputs.at({{"", "ConfigMap"}, ns, "own"});
    std::vector<std::shared_ptr<const void>> sources;
    Diagnostics diagnostics;
    EXPECT_EQ(name_of(templates.render(config_map, config_map["data"].entries()[0], {}, sources, diagnostics)), ns);
  }
}

TEST(SiteUpdates, FollowTheNewClusterDeploymentOfAHeldSite) {
  const std::string held = patched(case_text("site-updates/spec-changes/input.yaml"),
                                   "[{op: add, path: /spec/holdInstallation, value: true}]");
  const std::string renamed = patched(held, "[{op: add, path: /spec/clusterName, value: tern}]");
  Hub hub;
  hub.pass(held);
  hub.pass(renamed);
  EXPECT_EQ(name_of(hub.pass(renamed).deployment), "tern");
}

TEST(SiteUpdates, LeaveTheRecordedObjects) {
  for (const std::string name : {"prune-worker-host", "remove-worker-and-label", "suppress-existing"}) {
    const auto expected = [&](const std::string& file) {
      return testing::UnorderedElementsAreArray(
          test::manifests(case_text(fmt::format("site-updates/{}{}", name, file))));
    };
    const std::string files = case_text("site-updates/" + name + "/input.yaml");
    Hub hub;
    hub.install(files);
    EXPECT_THAT(hub.installers_objects(), expected("/expected.yaml"));
    std::vector<Value> updated = test::manifests(files);
    updated.back() = test::manifests(case_text("site-updates/" + name + "/update.yaml")).back();
    EXPECT_TRUE(hub.pass(to_yaml_stream(updated)).course);
    EXPECT_THAT(hub.installers_objects(), expected("/expected-after-update.yaml")) << name;
  }
}

TEST(SiteUpdates, AreRefusedAsRecorded) {
  const Value base = test::manifests(case_text("site-updates/spec-changes/input.yaml")).back();
  const std::map<std::string_view, Stage> stages{{"Unknown", Stage::NotStarted},
                                                 {"InProgress", Stage::Installing},
                                                 {"InProgressHeld", Stage::Installing},
                                                 {"Failed", Stage::Failed},
                                                 {"Completed", Stage::Installed}};
  const Value changes = test::yaml(case_text("site-updates/spec-changes/expected.yaml"));
  ASSERT_EQ(changes.size(), 25);
  for (const Value& change : changes.items()) {
    for (const auto& [state, verdict] : change["result"].entries()) {
      Value before = base;
      if (state == "InProgressHeld") before.edit("spec").set("holdInstallation", true);
      const Value after = json_patch(before, change["patch"]);
      const Value spec = normal_spec(after["spec"]);
      Diagnostics errors = refusals(normal_spec(before["spec"]), spec, stages.at(state.text()));
      // The new machine network leaves a node outside, which the operator does not check.
      if (change["name"] != "machine-network") check_spec(after, spec, errors);
      EXPECT_EQ(verdict, has_errors(errors) ? "refused" : "accepted") << change["name"].text() << " " << state.text();
    }
  }
}

class InstalledSite : public testing::Test {
 protected:
  InstalledSite() { hub.install(files); }

  std::string next(const std::string& changed, Time now = noon) {
    const Site site = hub.pass(changed, now);
    return site.course ? site.course->unfinished() : summary_of(site.diagnostics);
  }

  const std::string files = case_text("site-updates/spec-changes/input.yaml");
  const std::string without_entry = patched(files, "[{op: remove, path: /spec/nodes/1}]");
  const std::string removal =
      patched(without_entry,
              "[{op: add, path: /metadata/annotations, value: {drover.io/remove-nodes: worker-1.hobby.example.com}}]");
  Hub hub;
};

TEST_F(InstalledSite, RemovesAWorkerStepByStep) {
  const size_t before = hub.objects.size();
  EXPECT_THAT(summary_of(hub.pass(without_entry).diagnostics),
              HasSubstr("left behind: InfraEnv hobby/worker-1.hobby.example.com, BareMetalHost hobby/worker-1."));
  EXPECT_THAT(next(removal), HasSubstr("annotating its host"));
  Value host = hub.only("BareMetalHost", "worker");
  EXPECT_EQ(annotations_of(host)[removal_annotation], "true");

  host.edit("metadata")
      .set("managedFields",
           test::yaml(fmt::format("[{{time: '{}', fieldsV1: {{f:metadata: {{f:annotations: {{f:{}: {{}}}}}}}}}}]",
                                  format_time(noon), removal_annotation)));
  const ObjectId id = ObjectId::of(host);
  hub.objects[id] = host;
  EXPECT_THAT(next(removal), HasSubstr("waiting for the installer"));
  hub.objects[id] = host;
  EXPECT_THAT(next(removal, noon + 1min), HasSubstr("deleting its host"));
  host.edit("metadata").set("finalizers", Value::list({"bmac.agent-install.openshift.io/deprovision"}));
  hub.objects[id] = host;
  EXPECT_THAT(next(removal), HasSubstr("deleting its host"));
  host.edit("metadata").set("deletionTimestamp", format_time(noon));
  hub.objects[id] = host;
  EXPECT_THAT(next(removal), HasSubstr("while its host deprovisions"));
  EXPECT_EQ(hub.objects.size(), before - 1);
  EXPECT_THAT(next(removal), HasSubstr("other objects are being deleted"));
  EXPECT_EQ(next(removal), "");
  EXPECT_EQ(hub.objects.size(), before - 2);
}

TEST_F(InstalledSite, PruningWhatTheClusterNeedsIsHeld) {
  const Site site = hub.pass(patched(
      files,
      "[{op: add, path: /spec/pruneManifests, value: [{apiVersion: metal3.io/v1alpha1, kind: BareMetalHost}]}]"));
  Strings holds;
  for (const auto& [id, hold] : site.course->doomed) holds.push_back(hold);
  EXPECT_THAT(holds, ElementsAre("the cluster cannot run without it", ""));
}

TEST_F(InstalledSite, IsReinstalledWithItsPreservedData) {
  const auto request = [&](const std::string& generation) {
    return patched(files,
                   "[{op: add, path: /spec/nodes/0/bmcAddress, value: 'redfish://198.51.100.99/1'}, {op: add, "
                   "path: /spec/reinstall, value: {preservationMode: ClusterIdentity, generation: " +
                       generation + "}}]");
  };
  EXPECT_THAT(next(request("second")), HasSubstr("has the label siteconfig.open-cluster-management.io/preserve"));
  const Value identity = test::yaml(fmt::format(
      "{{apiVersion: v1, kind: Secret, metadata: {{name: id, namespace: hobby, labels: {{{}: cluster-identity}}}}}}",
      preserve_label));
  hub.objects[ObjectId::of(identity)] = identity;
  EXPECT_THAT(next(request("second")), HasSubstr("deleting the installers' objects"));
  EXPECT_THAT(names_of(hub.installers_objects()), ElementsAre("hobby"));
  hub.objects.erase(ObjectId::of(identity));
  EXPECT_THAT(next(request("third")), HasSubstr("cannot change while the site is being reinstalled"));
  EXPECT_THAT(next(request("second")), HasSubstr("restoring"));
  EXPECT_EQ(hub.objects[ObjectId::of(identity)], identity);

  const Value status = status_of(hub.pass(request("second")), {.state = Progress::State::Done}, "Held", noon);
  EXPECT_EQ(hub.only("BareMetalHost", "master")["spec"]["bmc"]["address"], "redfish://198.51.100.99/1");
  EXPECT_EQ(status["reinstall"]["observedGeneration"], "second");
  hub.install(request("second"));
  next(patched(request("second"), "[{op: remove, path: /spec/reinstall}]"));
  EXPECT_THAT(next(request("second")), HasSubstr("a generation that was used before"));
}

TEST_F(InstalledSite, KeepsWhatIsSuppressedThroughAReinstall) {
  const std::string request = patched(files,
                                      "[{op: add, path: /spec/reinstall, value: {generation: b}}, {op: add, path: "
                                      "/spec/suppressedManifests, value: [BareMetalHost]}]");
  hub.pass(request);
  EXPECT_THAT(next(request), HasSubstr("restoring"));
  EXPECT_THAT(names_of(hub.installers_objects()),
              ElementsAre("hobby", "master-0.hobby.example.com", "worker-1.hobby.example.com"));
}

TEST_F(InstalledSite, IsLeftAloneWhilePaused) {
  const std::string pause =
      fmt::format("[{{op: add, path: /metadata/annotations, value: {{{}: ''}}}}]", paused_annotation);
  EXPECT_THAT(next(patched(without_entry, pause)), HasSubstr("is paused"));
}

TEST_F(InstalledSite, ForgetsAReinstallThatIsTakenBack) {
  const Progress done{.state = Progress::State::Done};
  Hub unapproved = hub;
  const Site asked = unapproved.pass(patched(files, "[{op: add, path: /spec/reinstall, value: {generation: b}}]"));
  Site site = hub.pass(files);
  site.instance.set("status", status_of(asked, done, "Held", noon));
  EXPECT_EQ(site.instance["status"]["reinstall"]["inProgressGeneration"], "b");
  EXPECT_FALSE(status_of(site, done, "Held", noon).contains("reinstall"));
}

TEST_F(InstalledSite, HasAStatusThatSettles) {
  Site site = hub.pass(files);
  const Progress done{.state = Progress::State::Done};
  site.instance.set("status", status_of(site, done, "Held", noon));
  EXPECT_EQ(condition_of(site.instance, "Provisioned")["reason"], "Completed");
  EXPECT_EQ(status_of(site, done, "Held", noon + 1h), site.instance["status"]);
}

TEST_F(InstalledSite, ChangesAreJudgedBetweenTwoCommitsToo) {
  const auto judge = [&](const std::string& changed) {
    return summary_of(judge_change(expand_hub(hub_of(files)).sites.at(0), expand_hub(hub_of(changed)).sites.at(0)));
  };
  EXPECT_EQ(judge(files), "");
  EXPECT_EQ(judge(removal), "");
  EXPECT_THAT(judge(without_entry), HasSubstr("left behind"));
  EXPECT_THAT(judge(replace_all(files, "baseDomain: example.com", "baseDomain: example.org")),
              HasSubstr("baseDomain cannot change once the site is installed"));

  const std::string unrendered = replace_all(files, "ai-cluster-templates-v1", "only-on-the-hub");
  const auto site_of = [](const std::string& text) { return expand_hub(hub_of(text)).sites.at(0); };
  EXPECT_THAT(summary_of(judge_change(site_of(unrendered), site_of(replace_all(unrendered, "53:11", "53:12")))),
              HasSubstr("bootMACAddress cannot change without a reinstall"));

  // An error at the base excuses what mends it, and nothing else.
  const auto errors_after = [&](const std::string& patch, const std::string& changed) {
    return describe_errors(judge_change(site_of(patched(files, patch)), site_of(changed)));
  };
  const std::string no_secret = "[{op: add, path: /spec/nodes/1/bmcCredentialsName/name, value: typo}]";
  EXPECT_EQ(errors_after(no_secret, files), "");
  EXPECT_EQ(errors_after("[{op: add, path: /spec/nodes/1/role, value: master}]", files), "");
  EXPECT_THAT(errors_after(no_secret, replace_all(files, "baseDomain: example.com", "baseDomain: example.org")),
              HasSubstr("baseDomain cannot change"));
}

TEST(Sites, KeepToTheSpecThatTheOperatorAccepted) {
  const std::string files = case_text("site-updates/spec-changes/input.yaml");
  std::vector<Value> objects =
      test::manifests(replace_all(files, "baseDomain: example.com", "baseDomain: example.org"));
  objects.back()
      .edit("metadata")
      .edit("annotations")
      .set("clusterinstance.siteconfig.open-cluster-management.io/last-observed-spec",
           to_json(test::manifests(files).back()["spec"]));
  EXPECT_THAT(summary_of(Hub().pass(to_yaml_stream(objects)).diagnostics), HasSubstr("baseDomain cannot change"));
}

TEST(Sites, ThoseOfTheTelcoReferenceExpand) {
  const std::string folder = environment("TELCO_REFERENCE");
  if (folder.empty()) GTEST_SKIP() << "TELCO_REFERENCE names no checkout of openshift-kni/telco-reference";
  for (const std::string file :
       {"telco-core/install/example-standard-clusterinstance.yaml",
        "telco-ran/install/clusterinstance/example-sno.yaml", "telco-ran/install/clusterinstance/example-3node.yaml",
        "telco-ran/install/clusterinstance/example-standard.yaml"}) {
    EXPECT_TRUE(expand_hub(hub_of(read_file(fs::path(folder) / file))).sites.at(0).course) << file;
  }
}

}  // namespace
}  // namespace drover::fleet::site
