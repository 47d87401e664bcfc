#include <fmt/format.h>

#include "fleet/appset/succession.hpp"
#include "fleet/clearance.hpp"
#include "fleet/expand.hpp"
#include "fleet/hub_fixtures.hpp"
#include "fleet/mock_server.hpp"
#include "fleet/project_bounds.hpp"
#include "object/sensitive.hpp"
#include "value/json.hpp"

namespace drover::fleet {
namespace {

using test::failure_of;
using test::yaml;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Time at(const std::string& text) {
  return parse_time(text + ":00Z").value();
}

TEST(Cron, FindsTheNextAndTheLatestTime) {
  // 2030-01-01 is a Tuesday. Oslo's clocks go forward on 31 March, and back on 27 October.
  const std::vector<std::array<std::string, 5>> cases{
      {"0 22 * * *", "", "2030-01-01T22:00", "2030-01-01T22:00", "2030-01-02T22:00"},
      {"*/20 9-17/4 * * ?", "", "2030-01-01T12:00", "2030-01-01T09:40", "2030-01-01T13:00"},
      {"5/30 0 * FEB,mar Sat", "", "2030-01-01T12:00", "2029-03-31T00:35", "2030-02-02T00:05"},
      {"0 0 15 * fri", "", "2030-01-12T00:00", "2030-01-11T00:00", "2030-01-15T00:00"},
      {"0 0 29 2 *", "", "2030-01-01T12:00", "2028-02-29T00:00", "2032-02-29T00:00"},
      {"0 9 * * *", "Asia/Kolkata", "2030-01-01T12:00", "2030-01-01T03:30", "2030-01-02T03:30"},
      {"CRON_TZ=Europe/Oslo 0 9 * * *", "", "2030-03-30T12:00", "2030-03-30T08:00", "2030-03-31T07:00"},
      {"30 2 * * *", "Europe/Oslo", "2030-03-30T12:00", "2030-03-30T01:30", "2030-03-31T01:00"},
      {"30 2 * * *", "Europe/Oslo", "2030-10-27T01:10", "2030-10-27T00:30", "2030-10-28T01:30"},
  };
  for (const auto& [schedule, zone, now, latest, next] : cases) {
    const Cron cron(schedule, zone);
    EXPECT_EQ(format_time(cron.latest(at(now))), latest + ":00Z") << schedule;
    EXPECT_EQ(format_time(cron.next(at(now))), next + ":00Z") << schedule;
  }
  for (const char* schedule :
       {"", "@daily", "60 * * * *", "* * * * 7", "*/0 * * * *", "5-1 * * * *", "0 0 30 2 *", "1,,2 * * * *"})
    EXPECT_NE(failure_of([&] { Cron(schedule, ""); }), "") << schedule;
  for (const char* zone : {"Mars/Olympus", "../etc/passwd"})
    EXPECT_THAT(failure_of([&] { Cron("* * * * *", zone); }), HasSubstr("is not a time zone"));
}

TEST(SyncWindows, SelectByAnyOrAllOfTheirLists) {
  const Value application = yaml("{metadata: {name: till}, spec: {destination: {name: oslo, namespace: shop}}}");
  const Cluster cluster{.name = "oslo", .server = "https://oslo.test"};
  const std::vector<std::pair<std::string, bool>> cases{
      {"applications: ['t*']", true},
      {"clusters: ['https://oslo.*']", true},
      {"applications: [other], namespaces: [shop]", true},
      {"applications: [other], namespaces: [shop], andOperator: true", false},
      {"clusters: [oslo], namespaces: [shop], andOperator: true", true},
      {"andOperator: true", false},
  };
  for (const auto& [lists, selects] : cases) {
    const SyncWindow window(yaml("{kind: deny, schedule: '* * * * *', duration: 1h, " + lists + "}"));
    EXPECT_EQ(window.selects(application, &cluster), selects) << lists;
  }
}

TEST(Clearance, SaysWhyNotAndUntilWhen) {
  using enum Trigger;
  const std::string deny = "{kind: deny, schedule: '0 11 * * *', duration: 2h";
  const std::string closed = "{kind: allow, schedule: '0 20 * * *', duration: 1h";
  const std::string open = "{kind: allow, schedule: '0 12 * * *', duration: 30m}";
  struct Case {
    std::string windows;
    Trigger trigger;
    std::string until;  ///< empty if it is granted
    std::string started;
  };
  const std::vector<Case> cases{
      {open + "," + closed + "}", Change, ""},
      {closed + "}", Heal, "2030-01-01T20:00"},
      {closed + ", manualSync: true}", Manual, ""},
      {closed + ", manualSync: true}," + closed + "}", Manual, "2030-01-01T20:00"},
      {deny + ", manualSync: true}", Change, "2030-01-01T13:00"},
      {deny + "}," + open, Change, "never"},
      {deny + "}," + closed + "}", Change, "2030-01-01T20:00"},
      {deny + "}", Removal, ""},
      {deny + ", syncOverrun: true}", Change, "", "2030-01-01T10:59"},
      {deny + ", syncOverrun: true}", Change, "2030-01-01T13:00", "2030-01-01T11:30"},
      {deny + "}", Change, "2030-01-01T13:00", "2030-01-01T10:59"},
  };
  for (const auto& [windows, trigger, until, started] : cases) {
    const Clearance clearance =
        clear_sync({.windows = windows_of(yaml("spec: {syncWindows: [" + windows + "]}"))},
                   {trigger, noon, started.empty() ? std::nullopt : std::optional(at(started))});
    EXPECT_EQ(clearance.is_granted(), until.empty()) << windows;
    const bool has_end = !until.empty() && until != "never";
    EXPECT_EQ(clearance.until, has_end ? std::optional(at(until)) : std::nullopt) << windows;
  }

  const Restraints restraints{.holds = {{"the fleet", "freeze", at("2030-01-01T15:00")}},
                              .dependencies = {"argocd/db"}};
  const auto refusal = [&](Trigger trigger, Time now) {
    return clear_sync(restraints, {trigger, now, {}, [](const std::string&) { return "is Degraded"; }}).refusal;
  };
  EXPECT_EQ(refusal(Change, noon),
            "the fleet is on hold until 2030-01-01T15:00:00Z: freeze; it depends on Application argocd/db, which is "
            "Degraded");
  EXPECT_THAT(refusal(Removal, noon), testing::EndsWith("freeze"));
  EXPECT_EQ(refusal(Manual, noon), "");
  EXPECT_EQ(refusal(Heal, at("2030-01-01T15:00")), "");
}

TEST(ProjectBounds, AProjectIsWiderUnlessItCanBeShownNotToBe) {
  const Clusters clusters(hub_of(cluster_secret("oslo", "server: 'https://oslo.test'")), "argocd");
  const std::string anywhere = "destinations: [{server: '*', namespace: '*'}]";
  const auto window = [](std::string_view kind, std::string_view more) {
    return fmt::format("syncWindows: [{{kind: {}, schedule: '0 9 * * *', duration: 1h, {}}}]", kind, more);
  };
  const auto role = [](std::string_view project, std::string_view groups, std::string_view action,
                       std::string_view more = "") {
    return fmt::format(
        "roles: [{{name: ci, groups: [{1}], policies: ['p, proj:{0}:ci, applications, {2}, {0}/*, allow'{3}]}}]",
        project, groups, action, more);
  };
  const std::string not_system = "destinations: [{server: '*', namespace: '!kube-*'}]";
  const std::vector<std::array<std::string, 3>> cases{
      {"sourceRepos: ['https://git.test/team/a.git']", "sourceRepos: ['https://git.test/team/*']", ""},
      {"sourceRepos: ['https://git.test/team/**']", "sourceRepos: ['https://git.test/team/*']", "sourceRepos"},
      {"sourceRepos: ['!https://git.test/a']", "sourceRepos: ['https://git.test/*']", "sourceRepos"},
      {"sourceRepos: ['*']", "sourceRepos: ['*', '!https://git.test/a']", "sourceRepos"},
      {"destinations: [{name: oslo, namespace: team-a-*}]",
       "destinations: [{server: 'https://oslo.test', namespace: team-*}]", ""},
      {"destinations: [{name: oslo, namespace: '{team-a,b}'}]", "destinations: [{name: oslo, namespace: '?team*'}]",
       "destinations"},
      {"destinations: [{name: oslo, namespace: team-*}]", not_system, ""},
      {"destinations: [{name: oslo, namespace: 'k*'}]", not_system, "destinations"},
      {not_system, anywhere, ""},
      {anywhere, not_system, "destinations"},
      {anywhere, anywhere + ", permitOnlyProjectScopedClusters: true", "destinations"},
      {"clusterResourceWhitelist: [{group: '', kind: Namespace}]", "", "cluster-wide kinds"},
      {"", "namespaceResourceBlacklist: [{group: '', kind: Secret}]", "namespaced kinds"},
      {"namespaceResourceWhitelist: [{group: apps, kind: '*'}]",
       "namespaceResourceBlacklist: [{group: '', kind: Secret}]", ""},
      {"", window("deny", "clusters: [a]"), "syncWindows"},
      {window("deny", "clusters: ['*'], description: all"), window("deny", "clusters: [a], manualSync: true"), ""},
      {window("deny", "clusters: [a], manualSync: true"), window("deny", "clusters: [a]"), "syncWindows"},
      {window("deny", "clusters: [a], timeZone: Europe/Oslo"), window("deny", "clusters: [a]"), "syncWindows"},
      {window("deny", "clusters: [a], namespaces: [b], andOperator: true"), window("deny", "clusters: [a]"),
       "syncWindows"},
      {window("allow", "clusters: [a]"), "", ""},
      {window("allow", "clusters: [a]"), window("allow", "clusters: [a]"), ""},
      {window("allow", "clusters: [a]}, {kind: allow, schedule: '* * * * *', duration: 1h, clusters: [a]"),
       window("allow", "clusters: [a]"), "syncWindows"},
      {window("allow",
              "clusters: [a]}, {kind: deny, schedule: '* * * * *', duration: 1h, clusters: [a], manualSync: true"),
       window("allow", "clusters: [a]"), "syncWindows"},
      {"sourceNamespaces: [team-a, '/^x$/']", "sourceNamespaces: ['team-*', '/^x$/']", ""},
      {"sourceNamespaces: ['*']", "sourceNamespaces: ['team-*']", "sourceNamespaces"},
      {"sourceNamespaces: ['/-|a/']", "sourceNamespaces: ['*a*']", "sourceNamespaces"},
      {role("a", "ops", "sync"), role("b", "ops, dev", "sync"), ""},
      {role("a", "ops, dev", "sync"), role("b", "ops", "sync"), "roles"},
      {role("a", "ops", "delete"), role("b", "ops", "sync"), "roles"},
      {role("a", "ops", "sync"), role("b", "ops", "sync", ", 'p, proj:b:ci, applications, sync, b/db, deny'"), "roles"},
      {role("a", "ops", "sync"), "", "roles"},
  };
  for (const auto& [inner, outer, rule] : cases) {
    EXPECT_EQ(wider_definition(yaml("{metadata: {name: a}, spec: {" + inner + "}}"),
                               yaml("{metadata: {name: b}, spec: {" + outer + "}}"), clusters),
              rule)
        << inner << " in " << outer;
  }
}

TEST(Succession, ASetMayGenerateWhatItsTemplatesFixedTextAllows) {
  const auto named = [](const std::string& pattern) {
    return yaml("spec: {template: {metadata: {name: '" + pattern + "'}}}");
  };
  EXPECT_TRUE(may_generate(named("till-{{name}}"), "till-oslo"));
  EXPECT_TRUE(may_generate(named("{{ if .a }}x-{{ end }}oslo"), "oslo"));
  EXPECT_FALSE(may_generate(named("till-{{name}}"), "web-oslo"));
  EXPECT_FALSE(may_generate(named("till"), "till-oslo"));
}

std::string application(const std::string& metadata, const std::string& path, const std::string& cluster = "oslo",
                        const std::string& project = "default", const std::string& url = repository_url) {
  return document(
      HubKind::Application, metadata,
      fmt::format(
          "spec: {{project: {}, source: {{repoURL: '{}', path: {}}}, destination: {{name: {}, namespace: argocd}}}}",
          project, url, path, cluster));
}

std::string project(const std::string& metadata, const std::string& repositories) {
  return document(
      HubKind::AppProject, metadata,
      fmt::format("spec: {{sourceRepos: [{}], destinations: [{{name: '*', namespace: argocd}}]}}", repositories));
}

constexpr const char* marker = "{apiVersion: v1, kind: ConfigMap, metadata: {name: marker}}\n";
constexpr const char* chart_file = "{apiVersion: v2, name: shop, version: 1.0.0}";

/// With a cluster on which every Secret has this `values.yaml`.
Expansion expand_files(test::Files files, const std::string& given, const std::string& secret = "") {
  files["base/marker.yaml"] = marker;
  const test::Folder folder(files);
  const test::Folder cache;
  source::Repositories repositories({.cache = cache.path(), .mapped = {{repository_url, folder.path()}}});
  render::Renderer renderer(repositories, {});
  const auto prepare = [&](const Target&, render::Request& request) {
    request.lookup = [&](const render::LookupQuery& query) {
      if (query.kind != "Secret" || secret.empty()) return Value::map();
      return Value::map({{"data", Value::map({{"values.yaml", to_base64(secret)}})}});
    };
  };
  return expand(hub_of(given), {}, repositories, renderer, {.now = noon, .prepare = prepare});
}

TEST(Annotations, FaultsAreReportedAtTheirLines) {
  const auto with = [](const std::string& name, const std::string& annotations, const std::string& cluster = "oslo") {
    return application(name + ", annotations: {" + annotations + "}", "base", cluster);
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {with("a", "") + with("b", "drover.io/depends-on: 'a, c'") + with("c", "drover.io/depends-on: argocd/b"),
       "2: these Applications wait for each other in a circle: b -> c -> b"},
      {with("a", "drover.io/depends-on: a"), "1: these Applications wait for each other in a circle: a -> a"},
      {with("a", "drover.io/depends-on: b") + with("b", "", "turin"),
       "1: the dependency \"b\" goes to the cluster \"turin\""},
      {with("a", "drover.io/depends-on: '[b]'"), "takes Applications' names"},
      {with("a", "drover.io/depends-on: b"), "nothing here declares the Application \"argocd/b\""},
      {with("a", "drover.io/hold: x, drover.io/hold-until: tomorrow"), "1: drover.io/hold-until must be a time"},
      {project("p, annotations: {drover.io/hold: x}", ""), "this AppProject cannot be put on hold"},
      {document(HubKind::AppProject, "p", "spec: {syncWindows: [{kind: deny, schedule: '* * * * *'}]}"),
       "1: a window needs a duration"},
      {with("a", "drover.io/values-from: '[{kind: Secret, name: a}]'"), "1: no Helm source takes the values"},
      {with("a", "drover.io/values-from: '[{kind: Secret, name: ../a}]'"), "needs the name of a Secret"},
      {document(HubKind::ApplicationSet, "s",
                "spec: {generators: [{list: {elements: [{key: approved}]}}], template: {metadata: {name: a, "
                "annotations: {'drover.io/{{key}}': a}}, spec: {project: default, destination: {}}}}"),
       "may not declare the annotation drover.io/approved"},
      {with("a", "drover.io/values-from: 'Secret/a'"), "it must be a list"},
  };
  for (const auto& [given, message] : cases)
    EXPECT_THAT(summary_of(expand_files({}, given).diagnostics), HasSubstr(message));
}

TEST(Children, TakeNoWiderProjectThanTheirParent) {
  const std::string repository = fmt::format("'{}'", repository_url);
  const std::string set = document(HubKind::ApplicationSet, "s",
                                   "spec: {generators: [], template: {metadata: {name: a}, spec: {project: '{{p}}'}}}");
  const std::vector<std::array<std::string, 3>> cases{
      {"", application("child", "base", "oslo", "team"), ""},
      {"", application("child", "base", "oslo", "twin"), ""},
      {"", application("child", "base"), "the project default has wider sourceRepos than the parent's project team"},
      {"drover.io/child-projects: 'x, def*'", application("child", "base"), ""},
      {"", set, "a project that a generator chooses may be wider"},
      {"drover.io/child-projects: own", project("own", "'*'"), "the project own has wider sourceRepos"},
      {"drover.io/child-projects: '*'", project("own", "'*'"), ""},
      {"", replace_all(project("own", repository), "spec: {", "spec: {sourceNamespaces: ['*'], "),
       "has wider sourceNamespaces"},
      {"", application("child, annotations: {drover.io/approved: a}", "base", "oslo", "team"),
       "may not declare the annotation drover.io/approved"},
  };
  for (const auto& [annotations, children, problem] : cases) {
    const Expansion expansion =
        expand_files({{"root/all.yaml", children}}, project("team, annotations: {" + annotations + "}", repository) +
                                                        project("twin", repository) +
                                                        application("root", "root", "in-cluster", "team"));
    EXPECT_THAT(summary_of(expansion.diagnostics), HasSubstr(problem));
    EXPECT_EQ(expansion.diagnostics.empty(), problem.empty()) << summary_of(expansion.diagnostics);
  }
}

TEST(Submodules, MustBeAmongTheProjectsRepositoriesAtAnyDepth) {
  const test::GitRepository inner(test::Files{{"marker.yaml", marker}});
  const test::GitRepository middle(test::Files{{"marker.yaml", marker}});
  const test::GitRepository outer(test::Files{{"own/marker.yaml", marker}});
  const auto url = [](const test::GitRepository& one) { return "file://" + one.path().string(); };
  for (const auto& [parent, child] : {std::pair(&middle, &inner), std::pair(&outer, &middle)}) {
    parent->git(
        {"-c", "protocol.file.allow=always", "submodule", "add", "../" + child->path().filename().string(), "sub"});
    parent->commit();
  }
  const auto problem = [&](const std::string& path, const std::string& allowed) {
    return summary_of(
        expand_files({}, project("team", allowed) + application("a", path, "oslo", "team", url(outer))).diagnostics);
  };
  const std::string two = fmt::format("'{}', '{}'", url(outer), url(middle));
  EXPECT_EQ(problem("own", "'" + url(outer) + "'"), "");
  EXPECT_THAT(problem("sub", "'" + url(outer) + "'"), HasSubstr("does not allow the repository " + url(middle)));
  EXPECT_EQ(problem("sub", two), "");
  EXPECT_THAT(problem("sub/sub", two), HasSubstr("of the submodule sub/sub"));
  EXPECT_EQ(problem("sub/sub", "'*'"), "");
}

TEST(HubSecrets, ReachNoGeneratorThroughLookup) {
  test::MockServer server;
  const std::string stolen =
      R"({{ dig "data" "values.yaml" "bm9uZQ==" (lookup "v1" "Secret" "argocd" "real") | b64dec }})";
  const auto plugin = [&](const std::string& token, const std::string& input) {
    return fmt::format("--- {{apiVersion: v1, kind: Secret, metadata: {{name: own}}, stringData: {{token: '{}'}}}}\n",
                       token) +
           document(HubKind::ConfigMap, "plugin",
                    fmt::format("data: {{baseUrl: '{}', token: '$own:token'}}", server.url())) +
           document(HubKind::ApplicationSet, "s",
                    "spec: {generators: [{plugin: {configMapRef: {name: plugin}, input: {parameters: {a: '" + input +
                        "'} } } }], template: {metadata: {name: a}, spec: {project: default, destination: {} } } }");
  };
  const auto sent = [&](const std::string& templates) {
    const Expansion expansion = expand_files(
        {{"root/Chart.yaml", chart_file}, {"root/templates/all.yaml", replace_all(templates, "--- ", "---\n")}},
        application("root", "root", "in-cluster"), "hunter2");
    std::string all;
    for (auto& request : server.take_requests()) all += request.headers["authorization"] + request.body;
    return all + summary_of(expansion.diagnostics);
  };
  EXPECT_THAT(sent(plugin("public", "public")), HasSubstr("Bearer public"));
  EXPECT_THAT(sent(plugin(stolen, "public")), Not(HasSubstr("hunter2")));
  EXPECT_THAT(sent(plugin("public", stolen)),
              AllOf(Not(HasSubstr("hunter2")), HasSubstr("depend on a Secret of the hub")));
}

TEST(ValuesFrom, WhateverAChartMakesOfASecretIsHidden) {
  const auto shown = [](const std::string& body) {
    const Expansion expansion = expand_files(
        {{"shop/Chart.yaml", chart_file}, {"shop/templates/all.yaml", "apiVersion: v1\nkind: ConfigMap\n" + body}},
        application("a, annotations: {drover.io/values-from: '[{kind: Secret, name: a}]'}", "shop"),
        "{word: hunter2, pin: 4711}");
    const auto& rendered = expansion.applications.front().rendered.value;
    if (!rendered) return summary_of(expansion.diagnostics);
    const Value& object = rendered->objects.front();
    return to_json(SensitiveFields(object).hide(object)["data"]);
  };
  const std::string named = "metadata: {name: a}\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {named + "data: {open: x, a: {{ .Values.word | b64enc }}, b: '{{ add1 .Values.pin }}'}",
       R"j({"a":"(sensitive)","b":"(sensitive)","open":"x"})j"},
      {named + "data: { {{ .Values.word }}: x}", R"j({"(sensitive)":"(sensitive)"})j"},
      {named + "data: {a: x}\n{{ if ne .Values.word \"hunter2\" }}{{ fail \"no\" }}{{ end }}",
       R"j({"(sensitive)":"(sensitive)"})j"},
      {named + "{{ fail (print \"not \" .Values.word) }}", "not xxxxxxxx"},
      {"metadata: {name: a-{{ .Values.word }} }", "is named after a Secret's value"},
  };
  for (const auto& [body, expected] : cases)
    EXPECT_THAT(shown(body), AllOf(HasSubstr(expected), Not(HasSubstr("hunter2"))));
}

TEST(SensitiveFields, StayHiddenInPodsAndInMessages) {
  const auto workload = [](const std::string& word) {
    return yaml("{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {containers: [{name: a, args: [" +
                word + "]}]}}}}");
  };
  Value pod = mark_sensitive(workload("hunter2"), workload("x"))["spec"]["template"];
  std::vector<Value>& containers = pod.edit("spec").edit("containers").edit_items();
  containers.insert(containers.begin(), yaml("name: sidecar"));
  const SensitiveFields sensitive(pod);
  EXPECT_EQ(sensitive.hide(pod)["spec"], yaml("containers: [{name: sidecar}, {name: a, args: [(sensitive)]}]"));
  EXPECT_EQ(sensitive.hide_in("Invalid value: \"hunter2\"", pod), "Invalid value: (sensitive)");
}

}  // namespace
}  // namespace drover::fleet
