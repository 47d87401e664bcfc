#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "check/objects.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "object/manifest.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Check : public FleetTest {};

/// One document with one line changed.
struct Mutant {
  std::string text;
  int line;
  std::string change;
};

class Mutator {
 public:
  explicit Mutator(std::string_view file) {
    documents_.emplace_back();
    for (const std::string_view line : split(trim(file), '\n')) {
      if (line == "---") {
        documents_.emplace_back();
        continue;
      }
      places_.emplace_back(documents_.size() - 1, documents_.back().size());
      documents_.back().emplace_back(line);
    }
  }

  std::optional<Mutant> next() {
    static const RE2 field(R"(( *(?:- )?)([\w./-]+):(?: (.*))?)");
    const auto [document, index] = places_[pick(places_.size())];
    std::vector<std::string> lines = documents_[document];
    std::string start;
    std::string key;
    std::string value;
    // Without these there is no object to send.
    if (!RE2::FullMatch(lines[index], field, &start, &key, &value) || index < 4) return std::nullopt;
    const size_t how = pick(3);
    if (how == 0) {
      lines[index] = fmt::format("{}{}: {}", start, misspelt(key), value);
    } else if (how == 1) {
      reindent(lines, index);
    } else {
      const std::array<std::string_view, 6> others{"on", "4711", "1.5", "'7'", "[a]", "{a: b}"};
      if (value.empty()) return std::nullopt;
      lines[index] = fmt::format("{}{}: {}", start, key, others.at(pick(others.size())));
    }
    return Mutant{fmt::format("{}\n", fmt::join(lines, "\n")), static_cast<int>(index) + 1, lines[index]};
  }

 private:
  size_t pick(size_t count) { return random_() % count; }

  std::string misspelt(std::string key) {
    const size_t how = pick(3);
    if (how == 0) return key.erase(pick(key.size()), 1);
    return how == 1 ? key + "s" : key.insert(pick(key.size()), 1, 'e');
  }

  /// Moves the field with all that it holds.
  void reindent(std::vector<std::string>& lines, size_t index) {
    const size_t depth = lines[index].find_first_not_of(" -");
    const bool inwards = depth < 2 || lines[index].starts_with("- ") || pick(2) == 0;
    for (size_t i = index; i == index || (i < lines.size() && lines[i].find_first_not_of(" -") > depth); ++i) {
      lines[i] = inwards ? "  " + lines[i] : lines[i].substr(2);
    }
  }

  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  std::vector<std::vector<std::string>> documents_;
  std::vector<std::pair<size_t, size_t>> places_;
};

bool is_refused(Cluster& cluster, const std::string& ns, const Value& object) {
  const auto resource = net::run(cluster.discovery.find(GroupKind::of(object), std::string(version_of(object))));
  try {
    net::run(cluster.client.apply(resource->path(ns, name_of(object)), object, true));
    return false;
  } catch (const kube::ApiError&) {
    return true;
  }
}

// Text that is no longer YAML is left out, as it says nothing about the schemas.
TEST_F(Check, FindsWhatTheApiServerRefusesAtItsLineAndNothingElse) {
  small.apply(fill(own_namespace()));
  const std::string valid = read_file(project_folder() / "tests/e2e/valid/objects.yaml");
  for (const Value& object : manifests(valid)) ASSERT_FALSE(is_refused(small, ns, object)) << kind_of(object);

  Mutator mutator(valid);
  schema::CustomKinds custom_kinds;
  size_t refused = 0;
  std::vector<std::string> missed;
  std::set<std::string> tried;
  while (tried.size() < 600) {
    const std::optional<Mutant> mutant = mutator.next();
    if (!mutant) continue;
    const SourcePtr source = Source::make("mutant.yaml", mutant->text);
    const auto objects = attempt({}, [&](Diagnostics&) { return parse_manifests(*source); });
    if (!objects.value || !tried.insert(mutant->text).second) continue;
    const Diagnostics found = check::inspect_objects(*objects.value, {}, custom_kinds).in_version([] { return ""; });
    if (!is_refused(small, ns, objects.value->front())) {
      EXPECT_EQ(describe_errors(found), "") << mutant->text;
      continue;
    }
    ++refused;
    const auto is_on_the_line = [&](const Diagnostic& one) { return one.location.line == mutant->line; };
    if (std::ranges::none_of(found, is_on_the_line))
      missed.push_back(mutant->change + "  => " + describe_errors(found));
  }
  RecordProperty("refused", std::to_string(refused));
  RecordProperty("missed", fmt::format("{}: {}", missed.size(), fmt::join(missed, "\n")));
  EXPECT_GT(refused, 400);
  EXPECT_LE(missed.size() * 20, refused) << fmt::format("{}", fmt::join(missed, "\n"));
}

TEST_F(Check, AnErrorStopsOnlyItsApplicationAndPrunesNothing) {
  commit({{"shop/all.yaml", config_map("kept") + config_map("old")}, {"other/all.yaml", config_map("other")}});
  declare({{"apps.yaml", app("shop", "shop") + app("other", "other")}});
  ASSERT_TRUE(exits(apply(), 0));

  commit({{"shop/all.yaml", config_map("kept", "two") + config_map("new", "on")},
          {"other/all.yaml", config_map("other", "two")}});
  EXPECT_THAT(plan().errors, HasSubstr("shop/all.yaml:9:13: error: ConfigMap \"new\" needs a string at data.key"));
  EXPECT_TRUE(exits(apply(), 1));
  EXPECT_EQ(small.get("ConfigMap", ns, "kept")["data"]["key"], "one");
  EXPECT_TRUE(small.has("ConfigMap", ns, "old"));
  EXPECT_EQ(small.get("ConfigMap", ns, "other")["data"]["key"], "two");
}

TEST_F(Check, AnErrorInAParentLeavesItsChildrenAsTheyAre) {
  commit(
      {{"one/a.yaml", config_map("one")}, {"two/a.yaml", config_map("two")}, {"parent/all.yaml", app("child", "one")}});
  declare({{"apps.yaml", app("parent", "parent", "in-cluster")}});
  ASSERT_TRUE(exits(apply(), 0));
  commit({{"parent/all.yaml", app("child", "two") + config_map("wrong", "1")}});
  EXPECT_TRUE(exits(apply(), 1));
  EXPECT_TRUE(small.has("ConfigMap", ns, "one"));
  EXPECT_FALSE(small.has("ConfigMap", ns, "two"));
}

TEST_F(Check, TheControllerGivesTheLineInAConditionAndAnEvent) {
  commit(
      {{"shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"},
       {"shop/values.yaml", "data:\n  fine: a\n  debug: on\n"},
       {"shop/templates/all.yaml", config_map("first") + "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: second}\n"
                                                         "data: {{- toYaml .Values.data | nindent 2 }}\n"}});
  serve();
  hub.apply(fill(app("shop", "shop")));
  const auto names_the_line = AllOf(HasSubstr("shop/values.yaml:3:10"), HasSubstr("needs a string at data.debug"));
  EXPECT_THAT(await_condition("shop", "ComparisonError"), names_the_line);
  const Arguments events{"get", "events", "-n", ns, "--field-selector", "involvedObject.name=shop,type=Warning"};
  EXPECT_TRUE(eventually([&] { return testing::Value(hub.kubectl(events), names_the_line); }));
  EXPECT_FALSE(small.has("ConfigMap", ns, "first"));

  commit({{"shop/values.yaml", "data: {debug: 'on'}"}});
  EXPECT_TRUE(eventually([&] { return is_synced("shop") && small.has("ConfigMap", ns, "second"); }));
}

TEST_F(Check, ReadsSchemasFromTheClusterWhenAsked) {
  small.apply(fill(R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tills.$NS.example.test}
spec:
  group: $NS.example.test
  scope: Namespaced
  names: {kind: Till, plural: tills}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {drawers: {type: integer}}}}}})"));
  small.kubectl({"wait", "--for=condition=Established", fill("crd/tills.$NS.example.test")});
  commit({{"shop/till.yaml", "{apiVersion: $NS.example.test/v1, kind: Till, metadata: {name: a}, spec: {drawer: 1}}"}});
  declare({{"apps.yaml", app("shop", "shop")}});

  const Completed offline = drover({"check", "."});
  EXPECT_TRUE(exits(offline, 0));
  EXPECT_THAT(offline.output, HasSubstr("No schema for Till"));
  const size_t before = small.requests().size();
  const Completed live = drover({"check", ".", "--live"});
  EXPECT_TRUE(exits(live, 1));
  EXPECT_THAT(live.output, AllOf(HasSubstr("has no field spec.drawer"), HasSubstr("did you mean drawers?"),
                                 Not(HasSubstr("No schema"))));
  EXPECT_THAT(small.writes(before), testing::IsEmpty());
}

}  // namespace
}  // namespace drover::test
