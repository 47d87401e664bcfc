#include "fleet/hub_fixtures.hpp"
#include "fleet/settle.hpp"
#include "source/servers.hpp"

namespace drover::fleet {
namespace {

using test::yaml;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* go = "goTemplate: true";

/// Its generators are on its second line, and its template on the third. `probe` becomes the source's path.
struct Draft {
  std::string generators;
  std::string name;
  std::string probe;
  std::string more;
  std::string set_name = "tills";

  std::string text() const {
    return document(HubKind::ApplicationSet, set_name,
                    fmt::format("spec: {{\n generators: [{}],\n template: {{metadata: {{name: '{}'}}, spec: {{project: "
                                "default, destination: {{}}, source: {{repoURL: x, path: '{}'}}}}}},\n {}}}",
                                generators, name, probe, more));
  }
};

std::string git(const std::string& fields) {
  return fmt::format("{{git: {{repoURL: '{}', revision: HEAD, {}}}}}", repository_url, fields);
}

std::string list(const std::string& elements) {
  return "{list: {elements: [" + elements + "]}}";
}

std::string matrix(const std::string& first, const std::string& second) {
  return "{matrix: {generators: [" + first + ", " + second + "]}}";
}

std::string decided_by(const std::string& placement, const std::string& config_map = "acm-placement") {
  return fmt::format("{{clusterDecisionResource: {{configMapRef: {}, labelSelector: {{matchLabels: {{{}: {}}}}}}}}}",
                     config_map, placement_label, placement);
}

class Sets : public testing::Test {
 protected:
  std::vector<SettledSet> settle_all(const std::string& text) {
    const HubObjects hub =
        hub_of(text + all_clusters_bound() + cluster_secret("oslo", "server: 'https://oslo.test'", "tier: gold") +
               document(HubKind::ManagedCluster, "oslo") + document(HubKind::ManagedCluster, "turin") +
               document(HubKind::Placement, "web", "spec: {}"));
    return settle(hub, Clusters(hub, "argocd"), repositories_, decide_placements(hub, noon)).sets;
  }

  SettledSet generate(const Draft& draft, const std::string& others = "") {
    return settle_all(draft.text() + others).front();
  }

  /// "name=probe" for each Application, or else the diagnostics.
  std::string outcome(const Draft& draft, const std::string& others = "") {
    return outcome_of(generate(draft, others));
  }

 private:
  test::Folder folder_{{{"apps/Cash_Desk/a.yaml", ""},
                        {"apps/scale/deep/a.yaml", ""},
                        {"apps/.hidden/a.yaml", ""},
                        {"sites/oslo/site.json", R"({"size": 1000000, "net": {"ports": [80, 443]}})"},
                        {"sites/turin/site.json", R"({"size": 2, "net": {"ports": [22, 25]}})"},
                        {"rows.yaml", "\xEF\xBB\xBF# rows\r\n- id: a\r\n- id: b\r\n"},
                        {"nested.yaml", "shops: [{id: a}, {id: b}]"},
                        {"broken.yaml", "a: b\n- c"}}};
  source::Repositories repositories_{{.mapped = {{repository_url, folder_.path()}}}};
};

TEST_F(Sets, StopWhereOnlyArgoCdsControllerLimitedThem) {
  const auto with = [&](const std::string& policy, const std::string& own) {
    return generate({list("{a: b}"), "till", "", own},
                    document(HubKind::ConfigMap, "argocd-cmd-params-cm",
                             "data: {applicationsetcontroller.policy: " + policy + "}"))
        .applications;
  };
  EXPECT_TRUE(with("sync", "").value);
  EXPECT_TRUE(with("create-only", "syncPolicy: {applicationsSync: create-only}").value);
  EXPECT_THAT(describe_errors(with("create-only", "").diagnostics),
              testing::HasSubstr("applicationsSync: create-only"));
}

TEST_F(Sets, GiveWhatArgoCdDocuments) {
  const std::string sites = git("files: [{path: 'sites/*/site.json'}]");
  const std::string gold = "{clusters: {selector: {matchLabels: {tier: gold}}}}";
  const std::vector<std::pair<Draft, std::string>> cases{
      {{list("{id: a, values: {v: x}}") + ", " + list("{id: b, values: {v: z}}"), "{{ id }}", "{{values.v}}"},
       "a=x b=z"},
      {{list(""), "{{id}}"}, ""},
      {{list("{id: a}"), "{{id}}", "{{ .Release.Name }}{{end}}"}, "a={{ .Release.Name }}{{end}}"},
      {{"{list: {elementsYaml: '[{id: a, big: 1000000}]'}}", "{{.id}}", "{{.big}}", go}, "a=1e+06"},
      {{"{clusters: {}}", "{{name}}", "{{server}}"},
       "in-cluster=https://kubernetes.default.svc oslo=https://oslo.test turin=https://turin-control-plane"},
      {{"{clusters: {selector: {matchLabels: {argocd.argoproj.io/secret-type: cluster}}}}", "{{name}}"},
       "oslo= turin="},
      {{"{clusters: {selector: {matchLabels: {tier: gold}}, values: {v: 'is-{{metadata.labels.tier}}'}}}", "{{name}}",
        "{{values.v}}"},
       "oslo=is-gold"},
      {{gold, "{{.name}}", R"({{.metadata.labels.tier}}[{{index .metadata.labels "none"}}])", go}, "oslo=gold[]"},
      {{"{clusters: {flatList: true}}", "all", "{{range .clusters}}{{.name}},{{end}}", go},
       "all=in-cluster,oslo,turin,"},
      {{"{clusters: {}, selector: {matchLabels: {server: 'https://oslo.test'}}}", "{{name}}"}, "oslo="},
      {{decided_by("web"), "{{clusterName}}", "{{server}}"},
       "oslo=https://oslo.test turin=https://turin-control-plane"},
      {{"{clusterDecisionResource: {configMapRef: acm-placement, name: web-decision-1, values: {v: x}}}", "{{.name}}",
        "{{.values.v}}", go},
       "oslo=x turin=x"},
      {{git("directories: [{path: 'apps/*'}]"), "{{path.basenameNormalized}}", "{{path}},{{path[0]}}"},
       "cash-desk=apps/Cash_Desk,apps scale=apps/scale,apps"},
      {{git("directories: [{path: '*/*'}, {path: 'apps/*', exclude: true}], pathParamPrefix: p"),
        "{{.p.path.basename}}", "{{index .p.path.segments 0}}", go},
       "oslo=sites turin=sites"},
      {{git("directories: [{path: 'none/*'}]"), "{{path}}"}, ""},
      {{sites, "{{path.basename}}", "{{size}},{{net.ports.1}},{{path.filename}}"},
       "oslo=1e+06,443,site.json turin=2,25,site.json"},
      {{git("files: [{path: sites}, {path: '**/oslo/*', exclude: true}]"), "{{.path.basename}}", "{{.size}}", go},
       "turin=2"},
      {{git("files: [{path: rows.yaml}]"), "{{id}}", "{{path}}"}, "a=. b=."},
      {{matrix(list("{a: x}, {a: z}") + ", " + list("{b: '{{a}}1'}"), list("{c: '{{b}}2'}, {c: '{{a}}3'}")), "{{c}}"},
       "x12= x3= z12= z3="},
      {{matrix(list("{id: a}, {id: b}"), gold), "{{id}}-{{name}}"}, "a-oslo= b-oslo="},
      {{matrix("{clusters: {}}", git("files: [{path: 'sites/{{name}}/site.json'}]")), "{{name}}", "{{net.ports.0}}"},
       "oslo=80 turin=22"},
      {{matrix(list("{id: a}"),
               "{clusters: {selector: {matchLabels: {tier: gold}}, values: {a: '{{.id}}', b: '{{.name}}'}}}"),
        "{{.values.a}}", "{{.values.b}}", go},
       "a=oslo"},
      {{matrix(git("files: [{path: nested.yaml}]"), "{list: {elementsYaml: '{{toJson .shops}}'}}"), "{{.id}}", "", go},
       "a= b="},
      {{matrix(list("{id: oslo}"), "{clusters: {}, selector: {matchLabels: {name: '{{id}}'}}}"), "{{name}}"}, ""},
      {{matrix(list("{m: {a: one}}"), list("{m: {a: two, b: two}}")), "{{.m.a}}", "{{.m.b}}", go}, "one=two"},
      {{"{merge: {mergeKeys: [id], generators: [" + list("{id: a, v: old}, {id: b, v: old}") + ", " +
            list("{id: b, v: new}, {id: c, v: new}") + "]}}",
        "{{id}}", "{{v}}"},
       "a=old b=new"},
      {{"{list: {elements: [{id: a}], template: {metadata: {}, spec: {project: '', destination: {}, source: "
        "{repoURL: '', path: 'own-{{id}}'}}}}}",
        "{{id}}", "shared"},
       "a=own-a"},
      {{list("{id: 'Fix/A_long..Name'}"), "{{normalize .id}}x",
        "{{slugify .id}},{{slugify 8 .id}},{{slugify 8 false .id}}", go},
       "3: Application \"fix-a-long..namex\" has an invalid name\n"},
      {{list("{id: 'Fix/A_long..Name'}"), "a", "{{slugify .id}},{{slugify 8 .id}},{{slugify 8 false .id}}", go},
       "a=fix-a-long-name,fix-a,fix-a-lo"},
      {{list("{text: 'a: [1]'}"), "a", R"({{toYaml (fromYaml .text)}},{{.none | default "d"}})", go}, "a=a:\n- 1,d"},
  };
  for (const auto& [draft, expected] : cases) EXPECT_EQ(outcome(draft), expected) << draft.generators;
}

TEST_F(Sets, AreUnknownWithTheLineAtFault) {
  const std::string one = list("{id: a}");
  const std::vector<std::pair<Draft, std::string>> cases{
      {{"{plugin: {configMapRef: {name: a}}}", "a"}, "2: there is no ConfigMap \"a\""},
      {{matrix(one, "{pullRequest: {}}"), "a"}, "2: this generator needs github, gitlab or gitea"},
      {{"{pullRequest: {bitbucket: {owner: a, repo: b}}}", "a"}, "2: bitbucket is not implemented"},
      {{one, "a", "", "strategy: {type: RollingSync}"}, "4: RollingSync needs rollingSync.steps"},
      {{one, "a", "", "ignoreApplicationDifferences: [{jqPathExpressions: ['.a | nope']}]"},
       "4: the jq expression is not valid: nope/0 is not defined"},
      {{"{clusters: null}", "a"}, "2: this entry has no generator"},
      {{list("{id: 1}"), "a"}, "2: without goTemplate, id must be a string"},
      {{"{list: {elementsYaml: '[a'}}", "a"}, "2: "},
      {{list("{id: a}, {id: a}"), "{{id}}"}, "3: the set generates the Application \"a\" twice"},
      {{one, "a", "{{di}}"}, "3: no generator gives the parameter \"di\""},
      {{one, "a", "{{.di}}", go}, "3: map has no entry for key \"di\""},
      {{one, "a", R"({{.di | default "x"}})", "goTemplate: true, goTemplateOptions: [missingkey=error]"},
       "3: map has no"},
      {{one, "a", "{{if}}", go}, "3: "},
      {{one, "a", "{{randAlpha 3}}", go}, "3: this template reads the clock or draws random values"},
      {{one, "a", "", "goTemplate: true, goTemplateOptions: [strict]"}, "4: \"strict\" is not an option"},
      {{matrix(one, list("{id: b}")), "a"}, "2: the two generators give different values for the parameter \"id\""},
      {{matrix(one, git("files: [{path: '{{di}}/*'}]")), "a"}, "2: no generator gives the parameter \"di\""},
      {{"{matrix: {generators: [" + one + "]}}", "a"}, "2: a matrix needs at least 2 generators"},
      {{"{merge: {mergeKeys: [k], generators: [{clusters: {}}, " + one + "]}}", "a"}, "2: two rows of this generator"},
      {{git("files: [{path: ../secret.yaml}]"), "a"}, "2: the path ../secret.yaml leaves the repository"},
      {{git("directories: [{path: '[a'}]"), "a"}, "2: \"[a\" is not a valid wildcard pattern"},
      {{decided_by("none"), "a"}, "2: this matches no PlacementDecision in the namespace argocd"},
      {{decided_by("web", "other"), "a"}, "2: there is no ConfigMap \"other\""},
  };
  for (const auto& [draft, expected] : cases) EXPECT_THAT(outcome(draft), StartsWith(expected)) << draft.generators;

  const SettledSet broken = generate({git("files: [{path: broken.yaml}]"), "a"});
  EXPECT_THAT(broken.applications.diagnostics.at(0).location.file, testing::EndsWith("broken.yaml"));
  EXPECT_THAT(broken.repositories, ElementsAre(repository_url));
}

TEST_F(Sets, DoNotBelieveAMisconfiguredPlacementOrABrokenSecret) {
  for (const std::string spec :
       {"numberOfClusters: -1", "decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: '1'}}"}) {
    EXPECT_THAT(outcome({decided_by("bad"), "{{name}}"}, document(HubKind::Placement, "bad", "spec: {" + spec + "}")),
                testing::ContainsRegex(
                    "^2: the Placement \"bad\" is misconfigured: .*(numberOfClusters|clustersPerDecisionGroup)"));
  }
  EXPECT_EQ(outcome({"{clusters: {}}", "{{name}}"}, cluster_secret("rome", "")),
            "2: the Secret of the cluster \"rome\" is broken\n");
}

TEST_F(Sets, KeepClustersThatAnOutageTook) {
  const SettledSet set = generate({decided_by("web"), "{{name}}"}, unreachable_cluster("rome"));
  EXPECT_THAT(names_of(set.applications.value.value()), ElementsAre("oslo", "turin"));
  EXPECT_THAT(set.kept_clusters, ElementsAre("rome"));
  const Draft by_label{"{clusters: {selector: {matchLabels: {addon: available}}}}", "{{name}}"};
  EXPECT_THAT(generate(by_label, unreachable_cluster("rome, labels: {addon: unreachable}")).kept_clusters,
              ElementsAre("rome"));
  EXPECT_THAT(generate({list("{id: a}"), "a"}, unreachable_cluster("rome")).kept_clusters, ElementsAre());
}

TEST_F(Sets, NeverSeeASecretsLastAppliedText) {
  const std::string secret = document(HubKind::Secret,
                                      fmt::format("rome, labels: {{{}: cluster, tier: tin}}, annotations: {{a: b, "
                                                  "kubectl.kubernetes.io/last-applied-configuration: token}}",
                                                  secret_type_label),
                                      "data: {server: aHR0cHM6Ly9yb21l}");
  EXPECT_EQ(outcome({"{clusters: {selector: {matchLabels: {tier: tin}}}}", "{{.name}}",
                     "{{.server}}{{toJson .metadata.annotations}}", go},
                    secret),
            R"(rome=https://rome{"a":"b"})");
}

TEST_F(Sets, PatchAllButTheProjectAndKeepPositions) {
  const Value application =
      generate({list("{id: a, auto: true}"), "{{.id}}", "gone", R"(goTemplate: true, templatePatch:
  '{metadata: {finalizers: [mine], namespace: other}, spec: {project: wide, source: {path: null},
  syncPolicy: {automated: {prune: {{.auto}} }}}}')"})
          .applications.value.value()
          .at(0);
  EXPECT_EQ(application, yaml(R"(
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: a, namespace: argocd, finalizers: [mine, resources-finalizer.argocd.argoproj.io]}
spec: {project: default, destination: {}, source: {repoURL: x}, syncPolicy: {automated: {prune: true}}})"));
  EXPECT_EQ(locate(application["metadata"]["name"].position()).line, 2);
  EXPECT_EQ(locate(application["spec"].position_of("syncPolicy")).line, 5);
}

TEST_F(Sets, LeadAValueBackToTheLineThatGaveIt) {
  const auto origin = [&](const Draft& draft) {
    const SettledSet set = generate(draft, document(HubKind::ManagedCluster, "rome,\n labels: {a/b: tin, tier: tin}"));
    const Value& source = set.applications.value.value().at(0)["spec"]["source"];
    const Location place = locate(source["path"].position());
    EXPECT_EQ(locate(source.position_of("path")).line, place.line);
    return fmt::format("{}:{}", place.file.substr(place.file.rfind('/') + 1), place.line);
  };
  const std::string tin = "{clusters: {selector: {matchLabels: {tier: tin}}}}";
  EXPECT_EQ(origin({list("{id: a}"), "a", "{{ id }}"}), "test.yaml:2");
  EXPECT_EQ(origin({list("{id: {size: 7}}"), "a", "{{- .id.size }}", go}), "test.yaml:2");
  EXPECT_EQ(origin({list("{id: a}"), "a", "{{id}}/{{id}}"}), "test.yaml:3");
  EXPECT_EQ(origin({list("{id: a}"), "a", "{{.id | upper}}", go}), "test.yaml:3");
  EXPECT_EQ(origin({git("files: [{path: rows.yaml}]"), "{{id}}", "{{id}}"}), "rows.yaml:2");
  EXPECT_EQ(origin({git("files: [{path: 'sites/oslo/*'}]"), "a", "{{size}}"}), "site.json:1");
  EXPECT_EQ(origin({git("directories: [{path: apps/scale}]"), "a", "{{path}}"}), "test.yaml:3");
  EXPECT_EQ(origin({tin, "a", "{{metadata.labels.tier}}"}), "test.yaml:6");
  EXPECT_EQ(origin({tin, "a", R"({{index .metadata.labels "a/b"}})", go}), "test.yaml:6");
}

TEST_F(Sets, PatchesReplaceListsAndKeepEmptyMaps) {
  const std::string patch = R"(templatePatch: '{kind: Secret, spec: {syncPolicy: {automated: {}, syncOptions: [A=b]},
  source: {$patch: replace, repoURL: z}}}')";
  const Value application = generate({list("{id: a}"), "a", "old", patch}).applications.value.value().at(0);
  EXPECT_EQ(kind_of(application), "Application");
  EXPECT_EQ(application["spec"], yaml("{project: default, destination: {}, source: {repoURL: z}, "
                                      "syncPolicy: {automated: {}, syncOptions: [A=b]}}"));
}

TEST_F(Sets, PassOtherEnginesTagsInHelmValuesWithAWarning) {
  const auto [applications, diagnostics] =
      generate({list("{id: a}, {id: b}"), "{{id}}", "",
                R"(templatePatch: '{spec: {source: {helm: {values: "legend: {{pod}}"}}}}')"})
          .applications;
  EXPECT_EQ(applications.value().at(0)["spec"]["source"]["helm"]["values"], "legend: {{pod}}");
  EXPECT_EQ(summary_of(diagnostics),
            "4: no generator gives the parameter \"pod\", so its braces are left as they are\n");
}

TEST_F(Sets, GiveTheirSyncPolicyAsData) {
  const SettledSet set = generate(
      {list("{id: a}"), "a", "", "syncPolicy: {applicationsSync: create-update, preserveResourcesOnDeletion: true}"});
  EXPECT_TRUE(set.policy.may_update && !set.policy.may_delete && set.policy.preserve_resources);
  EXPECT_FALSE(set.applications.value.value().at(0)["metadata"].contains("finalizers"));
}

TEST_F(Sets, LeaveASharedNameToItsOwner) {
  const auto known = [&](const std::string& text) {
    Strings names;
    for (const SettledSet& set : settle_all(text)) {
      if (set.applications.value) names.emplace_back(name_of(set.set));
    }
    return names;
  };
  const auto set = [](const std::string& name, const std::string& generators) {
    return Draft{.generators = generators, .name = "{{id}}", .set_name = name}.text();
  };
  const std::string stored = document(HubKind::Application, "a, ownerReferences: [{kind: ApplicationSet, name: old}]");
  const std::string newcomer = set("new", list("{id: a}"));
  EXPECT_THAT(known(newcomer + set("old", list("{id: a}"))), ElementsAre());
  EXPECT_THAT(known(newcomer + set("old", list("{id: a}")) + stored), ElementsAre("old"));
  EXPECT_THAT(known(newcomer + set("old", decided_by("none")) + stored), ElementsAre());
  EXPECT_THAT(known(newcomer + set("old", list("{id: b}")) + stored), ElementsAre("new", "old"));
}

TEST_F(Sets, ReadGitWithTheirProjectsSecretUnlessAParameterChoosesTheProject) {
  const test::WebServer server("Bearer t0ken");
  const test::GitRepository repository(test::Files{{"apps/a/a.yaml", ""}});
  const std::string url = server.publish(repository, "shop.git");
  const test::Folder cache;
  source::Repositories repositories({.cache = cache.path()});
  repositories.set_credentials(
      {test::WebServer::trust({&server}),
       test::repository_secret({{"url", url}, {"bearerToken", "t0ken"}, {"project", "shop"}})});
  const auto in_project = [&](const std::string& project) {
    const Draft draft{replace_all(git("directories: [{path: 'apps/*'}]"), repository_url, url), "{{path.basename}}"};
    const HubObjects hub = hub_of(replace_all(draft.text(), "project: default", "project: " + project));
    return outcome_of(generate_sets(hub, Clusters(), {}, repositories, {}).at(0));
  };
  EXPECT_EQ(in_project("shop"), "a=");
  EXPECT_THAT(in_project("other"), HasSubstr("cannot fetch"));
  EXPECT_THAT(in_project("'{{path}}'"), HasSubstr("cannot fetch"));
}

TEST_F(Sets, RefuseAnEndlessMatrix) {
  std::string elements;
  for (int i = 0; i < 500; ++i) elements += "{}, ";
  EXPECT_THAT(outcome({matrix(list(elements), list(elements)), "a"}), HasSubstr("more than 200000 rows"));
}

}  // namespace
}  // namespace drover::fleet
