#include <gmock/gmock.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "support/fixtures.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::string_view url = "https://git.example.test/fleet";

std::string map_with(std::string_view name, const std::string& value, std::string_view more = "") {
  return fmt::format("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {}, {}}}\ndata: {{key: {}}}\n---\n", name,
                     more, to_json(value));
}

/// Delivers the folder `name` to the clusters c`first` to c`last`.
std::string set_of(std::string_view name, int first, int last, std::string_view source = "") {
  std::string elements;
  for (int number = first; number <= last; ++number) elements += fmt::format("{{name: c{:04}}}, ", number);
  return fmt::format(R"(apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: {0}}}
spec:
  generators: [{{list: {{elements: [{1}]}}}}]
  template:
    metadata: {{name: "{0}-{{{{name}}}}"}}
    spec:
      project: default
      source: {{repoURL: "{2}", path: {0}, {3}}}
      destination: {{name: "{{{{name}}}}", namespace: shop}}
)",
                     name, elements, url, source.empty() ? "targetRevision: main" : source);
}

/// A clone in which a published branch is being worked on. Its remote does not exist, and neither does a kubeconfig.
class Branch : public testing::Test {
 protected:
  void start_from(const Files& files) const {
    clone.commit(files);
    clone.git({"remote", "add", "origin", std::string(url)});
    clone.git({"checkout", "-qb", "work"});
    for (const std::string branch : {"main", "work"})
      clone.git({"update-ref", "refs/remotes/origin/" + branch, "HEAD"});
  }

  Completed plan(std::vector<std::string> more = {}, const std::string& base = "origin/main") const {
    more.insert(more.begin(), {DROVER_PROGRAM, "plan", "hub", "--base", base, "--detailed-exitcode"});
    return run_command({.arguments = more, .environment = {{"KUBECONFIG", "/nowhere"}}, .folder = clone.path()});
  }

  /// Without the lines that sum it up.
  std::string details() const {
    const Completed done = plan();
    EXPECT_EQ(done.errors, "");
    return done.output.substr(std::min(done.output.find("\n\n") + 2, done.output.size()));
  }

  GitRepository clone;
};

TEST_F(Branch, SaysOnceWhatThousandsOfClustersShare) {
  start_from({{"hub/shop.yaml", set_of("shop", 1, 2941)}, {"shop/a.yaml", map_with("a", "one")}});
  EXPECT_EQ(plan().status, 0);
  clone.commit({{"hub/shop.yaml", set_of("shop", 2, 2943)}, {"shop/a.yaml", map_with("a", "two")}});
  EXPECT_THAT(plan().output, StartsWith("Plan: 2 to create, 2,940 to update, 1 to delete, on 2,943 clusters.\n"));
  EXPECT_EQ(details(), R"(Applications
  - argocd/shop-c0001 leaves c0001
  + argocd/shop-<cluster> arrives on 2 clusters: c2942, c2943

== Deletions and replacements ==

Cluster c0001
  Application argocd/shop-c0001
    - ConfigMap shop/a

== Other changes ==

2,940 clusters: c0002, c0003, c0004, c0005 and 2,936 more
  Application argocd/shop-<cluster>
    ~ ConfigMap shop/a
        ~ data.key: "one" -> "two"

2 clusters: c2942, c2943
  Application argocd/shop-<cluster>
    + ConfigMap shop/a
        + data:
            + key: two
)");
  const Completed one = plan({"-o", "json", "--cluster", "c0001"});
  EXPECT_EQ(one.status, 2) << one.errors;
  const Value json = parse_json(one.output);
  EXPECT_EQ(json["summary"], yaml("{create: 0, update: 0, delete: 1, held: 0}"));
  EXPECT_EQ(json["applications"], yaml("[{action: leave, application: argocd/shop-c0001, cluster: c0001}]"));
  EXPECT_EQ(json["base"], clone.git({"rev-parse", "origin/main"}));
}

TEST_F(Branch, CountsChangesAsTheSameThatDifferOnlyInTheClustersName) {
  const std::string chart = map_with("'{{ .Release.Name }}'", "{{ .Release.Name }} at 1");
  start_from({{"hub/shop.yaml", set_of("shop", 1, 3)},
              {"shop/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}"},
              {"shop/templates/a.yaml", chart}});
  clone.write({{"shop/templates/a.yaml", replace_all(chart, "at 1", "at 2")}});
  EXPECT_EQ(details(), R"(3 clusters: c0001, c0002, c0003
  Application argocd/shop-<cluster>
    ~ ConfigMap shop/shop-<cluster>
        ~ data.key: "shop-<cluster> at 1" -> "shop-<cluster> at 2"
)");
}

TEST_F(Branch, ShowsOnlyTheLinesOfATextThatChange) {
  start_from(
      {{"hub/shop.yaml", set_of("shop", 1, 1)}, {"shop/a.yaml", map_with("a", "a\nb\n}\nc\n}\nd\ne\nf\ng\nh\n")}});
  clone.write({{"shop/a.yaml", map_with("a", "A\nb\n}\nc\n}\nD\ne\nh\nf\ng\n")}});
  EXPECT_THAT(details(), testing::EndsWith(R"(~ data.key:
            - a
            + A
              ...
              }
            - d
            + D
              e
            + h
              ...
              g
            - h
)"));
}

TEST_F(Branch, ShowsOnlyItsOwnEffectAndLeavesPinsAndTheIndexAlone) {
  start_from({{"hub/shop.yaml", set_of("shop", 1, 1)},
              {"shop/a.yaml", map_with("a", "one")},
              {"hub/pinned.yaml", set_of("pinned", 1, 1, "targetRevision: v1")},
              {"pinned/p.yaml", map_with("p", "one")}});
  clone.git({"tag", "v1"});
  clone.git(
      {"update-ref", "refs/remotes/origin/main", clone.commit({{"shop/others.yaml", map_with("others", "one")}})});
  clone.git({"reset", "-q", "--hard", "v1"});
  clone.commit({{"shop/a.yaml", map_with("a", "two")}, {"pinned/p.yaml", map_with("p", "two")}});
  EXPECT_THAT(plan().output, StartsWith("Plan: 0 to create, 1 to update, 0 to delete, on 1 cluster."));
  EXPECT_THAT(plan({"--repo", std::string(url) + "=."}).output, StartsWith("Plan: 0 to create, 2 to update"));
  EXPECT_EQ(clone.git({"status", "--porcelain"}), "");
  EXPECT_THAT(plan({}, "nonesuch").errors, HasSubstr("this checkout has no commit nonesuch"));
  EXPECT_THAT(plan({"--out", "saved"}).errors, HasSubstr("cannot be saved"));
}

TEST_F(Branch, KnowsReplacementsHandOversProtectionsAndSecrets) {
  const std::string binding =
      "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {kind: "
      "ClusterRole, name: view}}";
  const std::string secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: swordfish}}";
  const std::string kept = map_with("kept", "one", "annotations: {argocd.argoproj.io/sync-options: Prune=false}");
  start_from({{"hub/shop.yaml", set_of("shop", 1, 1)},
              {"hub/heir.yaml", set_of("heir", 1, 1)},
              {"hub/gone.yaml", set_of("gone", 1, 1)},
              {"gone/g.yaml", map_with("g", "one")},
              {"heir/h.yaml", map_with("h", "one")},
              {"shop/b.yaml", binding},
              {"shop/s.yaml", secret},
              {"shop/m.yaml", map_with("moving", "one") + kept}});
  clone.git({"rm", "-q", "shop/m.yaml", "hub/gone.yaml"});
  clone.write({{"shop/b.yaml", replace_all(binding, "view", "edit")},
               {"shop/s.yaml", replace_all(secret, "sword", "cat")},
               {"heir/m.yaml", map_with("moving", "one")}});
  EXPECT_EQ(details(), R"x(Applications
  - argocd/gone-c0001 leaves c0001  (its objects stay)

== Deletions and replacements ==

Cluster c0001
  Application argocd/shop-c0001
    - ClusterRoleBinding b  (replaced)
        ~ roleRef.name: "view" -> "edit"  (forces replacement)

== Other changes ==

Cluster c0001
  Application argocd/heir-c0001
    ~ ConfigMap shop/moving  (handed over by Application argocd/shop-c0001)
  Application argocd/shop-c0001
    ~ Secret shop/s
        ~ data.a: "(sensitive)" -> "(sensitive, changed)"
)x");
}

TEST_F(Branch, RefusesAnObjectThatTwoApplicationsDeclare) {
  start_from({{"hub/shop.yaml", set_of("shop", 1, 1)},
              {"hub/till.yaml", set_of("till", 1, 1)},
              {"shop/a.yaml", map_with("a", "one")},
              {"till/b.yaml", map_with("b", "one")}});
  clone.write({{"till/a.yaml", map_with("a", "one")}});
  const Completed done = plan();
  EXPECT_EQ(done.status, 1);
  EXPECT_THAT(done.errors, HasSubstr(R"(ConfigMap "a" also belongs to the Application "shop-c0001")"));
}

TEST_F(Branch, DeletesNothingFromAClusterThatIsNoLongerDeclared) {
  const std::string cluster =
      "{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: c0002}}";
  start_from(
      {{"hub/shop.yaml", set_of("shop", 1, 2)}, {"hub/cluster.yaml", cluster}, {"shop/a.yaml", map_with("a", "one")}});
  clone.write({{"hub/shop.yaml", set_of("shop", 1, 1)}});
  EXPECT_THAT(plan().output, HasSubstr("1 to delete"));
  clone.git({"rm", "-q", "hub/cluster.yaml"});
  EXPECT_EQ(details(), "Applications\n  - argocd/shop-c0002 leaves c0002  (its objects stay)\n");
}

TEST_F(Branch, WhatIsBrokenDeletesNothingAndMendingItPasses) {
  start_from({{"hub/shop.yaml", set_of("shop", 1, 1)}, {"shop/a.yaml", map_with("a", "one")}});
  for (const std::string file : {"shop/a.yaml", "hub/shop.yaml"}) {
    clone.commit({{file, "oops: ["}});
    const Completed broken = plan({"-o", "markdown"});
    EXPECT_EQ(broken.status, 1);
    EXPECT_THAT(broken.output,
                AllOf(StartsWith("### Nothing could be planned"), HasSubstr(file), Not(HasSubstr("leaves"))));

    clone.git({"revert", "--no-commit", "HEAD"});
    clone.commit();
    const Completed mended = plan({}, "HEAD~");
    EXPECT_EQ(mended.status, 2) << mended.errors;
    EXPECT_THAT(mended.errors, AllOf(StartsWith("warning: at the base"), HasSubstr(": " + file + ":")));
  }
}

/// The lines that Markdown would not take for code.
std::string outside_code(const std::string& markdown) {
  std::string prose;
  std::string_view fence;
  for (const std::string_view line : split(markdown, '\n')) {
    if (fence.empty() && line.starts_with("```")) {
      fence = line.substr(0, line.find("diff"));
    } else if (fence.empty()) {
      prose.append(line) += '\n';
    } else if (trim(line).starts_with(fence)) {
      fence = {};
    }
  }
  return fence.empty() ? prose : "a block is left open";
}

TEST_F(Branch, UsersTextStaysTextInMarkdown) {
  start_from({{"hub/shop.yaml", set_of("shop", 1, 1)}, {"shop/a.yaml", map_with("a", "one")}});
  const std::string text = "```\n````\r</details>\n/merge\n@everyone <img src=x>\n\x1B[2J";
  clone.write({{"shop/a.yaml",
                map_with("a", text) + "{apiVersion: example.test/v1, kind: Note, metadata: {name: '``` *b*'}}"}});
  const std::string markdown = plan({"-o", "markdown"}).output;
  EXPECT_THAT(markdown, AllOf(HasSubstr("@everyone <img src=x>"), Not(HasSubstr("\n/merge")), Not(HasSubstr("\r")),
                              Not(HasSubstr("\x1B"))));
  EXPECT_THAT(
      outside_code(markdown),
      testing::MatchesRegex("### Plan: [^\n]*\n\nCompared with [^\n]*\n\n#### Changes\n\nCluster `c0001`\n\n\n"));
}

TEST_F(Branch, MarkdownFitsACommentAndSaysWhatItCut) {
  start_from({{"hub/shop.yaml", set_of("shop", 1, 1)}, {"shop/a.yaml", map_with("zz", "one")}});
  for (const auto& [count, notice] : {std::pair(200, "Cut to fit a comment: the fields of "),
                                      std::pair(4000, " changes, with 0 deleting or replacing; ")}) {
    std::string maps;
    for (int number = 0; number < count; ++number) maps += map_with(fmt::format("m{}", number), std::string(900, 'x'));
    clone.write({{"shop/a.yaml", maps}});
    const std::string markdown = plan({"-o", "markdown"}).output;
    EXPECT_THAT(markdown.size(), AllOf(testing::Gt(55'000), testing::Le(60'000)));
    EXPECT_THAT(markdown, HasSubstr("-   ConfigMap shop/zz\n"));
    EXPECT_THAT(outside_code(markdown), HasSubstr(notice));
  }
}

}  // namespace
}  // namespace drover::test
