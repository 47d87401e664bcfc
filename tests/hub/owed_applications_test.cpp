#include "hub/owed_applications.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/fixtures.hpp"
#include "sync/tracking.hpp"

namespace drover::hub {
namespace {

using test::yaml;
using Made = OwedApplications::Made;

struct Child {
  std::string name;
  std::string path = "here";
  std::string cluster = "in-cluster";
  std::string ns = "shop";
  int wave = 0;
  std::string parent = "root";

  Value manifest() const {
    const Value declared = yaml(fmt::format(R"({{apiVersion: argoproj.io/v1alpha1, kind: Application,
      metadata: {{name: {}, namespace: argocd, annotations: {{argocd.argoproj.io/sync-wave: "{}"}}}},
      spec: {{source: {{path: {}}}, destination: {{name: {}, namespace: {}}}}}}})",
                                            name, wave, path, cluster, ns));
    return name == "root" ? declared : sync::with_tracking(declared, "argocd/" + parent);
  }
};

class Owed : public testing::Test {
 protected:
  Owed() { hub.put(Child{"root"}.manifest()); }

  OwedApplications::Note note(const std::vector<Child>& children, Made made = Made::Automatically) {
    std::vector<Value> wanted(children.size());
    std::ranges::transform(children, wanted.begin(), &Child::manifest);
    return owed.note(Child{"root"}.manifest(), wanted, hub, fleet::Clusters(), made);
  }
  std::string held(const OwedApplications& known, const Child& pruner = {"old"}, bool is_removal = false) const {
    sync::ApplicationPlan plan{.key = "argocd/" + pruner.name, .removal = is_removal};
    for (const ObjectId& id : {ObjectId{{"", "ConfigMap"}, "shop", "near"},
                               {{"", "ConfigMap"}, "other", "far"},
                               {{"", "Namespace"}, "", "shop"},
                               {{"", "Namespace"}, "", "other"},
                               {{"storage.k8s.io", "StorageClass"}, "", "wide"}})
      plan.steps.push_back({.action = sync::Action::Delete, .id = id});
    plan.steps.push_back({.action = sync::Action::Update, .id = {{"", "ConfigMap"}, "shop", "changed"}});
    const std::string cluster = pruner.cluster == "in-cluster" ? std::string(fleet::hub_name) : pruner.cluster;
    spare_for(known.all(), pruner.manifest(), cluster, hub, plan);
    std::string names;
    for (const sync::Step& step : plan.steps) names += step.hold.empty() ? "" : step.id.name + " ";
    return names;
  }

  fleet::HubObjects hub;
  OwedApplications owed;
  const Child elsewhere{.name = "old", .cluster = "another"};
};

TEST_F(Owed, HoldOnlyWhatCouldMoveToThemWhileTheNoteIsKept) {
  OwedApplications::Note kept = note({{"new"}});
  EXPECT_EQ(held(owed), "near far shop other wide ");
  EXPECT_EQ(held(owed, elsewhere), "");

  Value stored = Child{.name = "new", .path = "earlier"}.manifest();
  hub.put(stored);
  kept = note({{"new"}});
  EXPECT_EQ(held(owed), "near shop wide ");
  stored.set("status", yaml("{resources: [{namespace: other}]}"));
  hub.put(stored);
  kept = note({{"new"}});
  EXPECT_EQ(held(owed), "near far shop other wide ");
  kept.reset();
  EXPECT_EQ(held(owed), "");
}

TEST_F(Owed, AreThoseThatTheHubLacksOrHasWithOtherSources) {
  hub.put(Child{"child"}.manifest());
  EXPECT_EQ(note({{"child"}, {.name = "astray", .cluster = "unregistered"}}), nullptr);
  EXPECT_NE(note({{.name = "child", .path = "there"}}), nullptr);
}

TEST_F(Owed, HoldNothingForWhichTheyThemselvesWait) {
  Value going = Child{"again"}.manifest();
  going.edit("metadata").set("deletionTimestamp", "2030-01-01T00:00:00Z");
  hub.put(going);
  OwedApplications::Note kept = note({{.name = "again", .wave = 1}});
  EXPECT_EQ(held(owed, {"root"}), "");
  EXPECT_EQ(held(owed, {.name = "earlier", .wave = 0}), "");
  EXPECT_EQ(held(owed, {.name = "beside", .wave = 1}), "near shop wide ");
  EXPECT_EQ(held(owed, {.name = "again", .wave = 1}, true), "");
  kept = note({{.name = "new", .wave = 1}, {.name = "again", .wave = 1}});
  EXPECT_EQ(held(owed, {.name = "again", .wave = 1}, true), "near far shop other wide ");
}

TEST_F(Owed, ByHandAreOnlyNewOnesInTheirOwnNamespace) {
  hub.put(Child{.name = "pinned", .path = "earlier"}.manifest());
  EXPECT_EQ(note({{"pinned"}}, Made::ByHand), nullptr);
  const OwedApplications::Note kept = note({{"new"}}, Made::ByHand);
  EXPECT_EQ(held(owed), "near shop wide ");
  EXPECT_EQ(held(owed, elsewhere), "");
}

TEST_F(Owed, ThatAreUnknownHoldPruningBelowTheirMakerAndKeepWhatWasKnown) {
  const Child stranger{.name = "stranger", .parent = "another"};
  hub.put(Child{"middle"}.manifest());
  OwedApplications::Note kept = owed.note_unknown(Child{"root"}.manifest(), nullptr);
  OwedApplications follower;
  const auto heard = follower.note_summary(owed.summary());
  for (const OwedApplications* known : {&owed, &follower}) {
    EXPECT_EQ(held(*known, elsewhere), "near far shop other wide ");
    EXPECT_EQ(held(*known, {.name = "grandchild", .wave = -1, .parent = "middle"}), "near far shop other wide ");
    EXPECT_EQ(held(*known, {"old"}, true), "");
    EXPECT_EQ(held(*known, {"root"}), "");
    EXPECT_EQ(held(*known, stranger), "");
  }
  kept = owed.note_unknown(Child{"root"}.manifest(), note({{"new"}}, Made::ByHand));
  EXPECT_EQ(held(owed, stranger), "near shop wide ");
}

TEST_F(Owed, ThatAreUnknownAndTooManyReachAFollowerAsOwedEverywhere) {
  std::vector<OwedApplications::Note> kept(101);
  for (size_t number = 0; number < kept.size(); ++number)
    kept[number] = owed.note_unknown(Child{fmt::format("parent{}", number)}.manifest(), nullptr);
  OwedApplications follower;
  const auto heard = follower.note_summary(owed.summary());
  EXPECT_EQ(heard.size(), 1);
  EXPECT_EQ(held(follower, {.name = "child", .parent = "parent0"}), "near far shop other wide ");
}

TEST_F(Owed, ReachAFollowerAsTheyAreOrIfInManyPlacesAsOwedEverywhere) {
  OwedApplications follower;
  EXPECT_TRUE(follower.note_summary(owed.summary()).empty());
  hub.put(Child{.name = "new", .path = "earlier"}.manifest());
  std::vector<Child> children(500, {"new"});
  for (int number = 1; number < 100; ++number) children.push_back({.name = "new", .ns = fmt::format("n{}", number)});
  OwedApplications::Note kept = note(children);
  std::vector<OwedApplications::Note> heard = follower.note_summary(owed.summary());
  EXPECT_EQ(held(follower), "near shop wide ");
  EXPECT_EQ(held(follower, elsewhere), "");

  children.push_back({.name = "new", .ns = "one-more"});
  kept = note(children);
  heard = follower.note_summary(owed.summary());
  EXPECT_EQ(heard.at(0)->places.size(), 1);
  EXPECT_EQ(held(follower, elsewhere), "near far shop other wide ");
  EXPECT_EQ(held(follower, {.name = "earlier", .wave = -1}), "");
}

}  // namespace
}  // namespace drover::hub
