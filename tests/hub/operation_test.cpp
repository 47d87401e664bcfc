// The decisions about operations and hooks that need no cluster.
#include <gmock/gmock.h>

#include "hub/operation_state.hpp"
#include "support/fixtures.hpp"
#include "sync/hook_plan.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using fleet::HookPhase;
using test::failure_of;
using test::yaml;
using testing::HasSubstr;

Value annotated(const std::string& annotations) {
  return yaml("{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {" + annotations + "}}}");
}

TEST(Hooks, AreReadFromArgoCdsAnnotationsOrElseHelms) {
  struct Case {
    std::string annotations;
    std::vector<HookPhase> phases;
    bool is_skipped = false;
    int wave = 0;
  };
  const std::vector<Case> cases{
      {"", {}},
      {"helm.sh/hook: crd-install", {}},
      {"argocd.argoproj.io/hook: 'PostSync, PreSync'", {HookPhase::PreSync, HookPhase::PostSync}},
      {"helm.sh/hook: 'pre-install,pre-upgrade,test', helm.sh/hook-weight: '-5'", {HookPhase::PreSync}, false, -5},
      {"helm.sh/hook: post-delete, helm.sh/hook-weight: heavy", {HookPhase::PostDelete}},
      {"helm.sh/hook: pre-install, argocd.argoproj.io/hook: Sync", {HookPhase::Sync}},
      {"helm.sh/hook: pre-install, argocd.argoproj.io/hook: Skip", {}, true},
      {"helm.sh/hook: pre-rollback, helm.sh/hook-weight: '1', argocd.argoproj.io/sync-wave: '2'", {}, true, 2}};
  for (const Case& one : cases) {
    const Value object = annotated(one.annotations);
    EXPECT_EQ(fleet::hook_phases_of(object), one.phases) << one.annotations;
    EXPECT_EQ(fleet::is_never_applied(object), one.is_skipped) << one.annotations;
    EXPECT_EQ(fleet::wave_of(object), one.wave) << one.annotations;
  }
  EXPECT_EQ(fleet::hook_cleanup_of(annotated("")), fleet::HookCleanup{.before_creation = true});
  EXPECT_EQ(fleet::hook_cleanup_of(annotated("helm.sh/hook-delete-policy: hook-failed")),
            fleet::HookCleanup{.on_failure = true});
  EXPECT_THAT(failure_of([] { fleet::require_syncable(yaml("metadata: {generateName: a-}")); }),
              HasSubstr("only a hook"));
}

TEST(Hooks, BeginARunOrGoOnWithOne) {
  using State = sync::HookRun::State;
  using Hooks = sync::PlanOptions::Hooks;
  struct Case {
    State stored;
    bool is_same_content;
    Hooks hooks;
    bool goes_on;
    int64_t number;
    bool is_due;
  };
  const std::vector<Case> cases{{State::Running, true, Hooks::OnChange, false, 1, true},
                                {State::Running, true, Hooks::Always, false, 1, true},
                                {State::Running, false, Hooks::OnChange, true, 2, true},
                                {State::Succeeded, false, Hooks::UntilTheySucceed, false, 2, false},
                                {State::Succeeded, true, Hooks::Always, false, 2, true},
                                {State::Succeeded, true, Hooks::Always, true, 1, true},
                                {State::Failed, true, Hooks::OnChange, false, 2, false},
                                {State::Failed, false, Hooks::OnChange, false, 2, true},
                                {State::Failed, true, Hooks::UntilTheySucceed, false, 2, true}};
  for (const Case& one : cases) {
    const sync::Schedule schedule =
        sync::schedule_run({.number = 1, .content = Digest::of("a"), .state = one.stored},
                           Digest::of(one.is_same_content ? "a" : "b"), {.hooks = one.hooks, .goes_on = one.goes_on});
    EXPECT_EQ(std::pair(schedule.run.number, schedule.is_due), std::pair(one.number, one.is_due))
        << &one - cases.data();
  }
}

TEST(Hooks, AreKeptWholeInTheInventory) {
  const ObjectId id{{"batch", "Job"}, "shop", "a-1"};
  const sync::Record record{.objects = {{id, {.version = "v1", .hook = "a-*"}}},
                            .run = {.number = 3,
                                    .content = Digest::of("a"),
                                    .state = sync::HookRun::State::Running,
                                    .failure = "why",
                                    .hooks = {{{HookPhase::SyncFail, {id.type, "shop", "a-*"}},
                                               {id, "v1", sync::HookRun::State::Failed, "no"}}},
                                    .renewed = {id}},
                            .removal_hooks = {annotated("helm.sh/hook: pre-delete")},
                            .namespace_metadata = yaml("labels: {a: b}")};
  EXPECT_EQ(sync::decode_record(sync::encode_record(record)), record);
}

TEST(Operation, IsRetriedWithBackOffAndThenGivenUp) {
  const Operation operation(
      yaml("{sync: {}, initiatedBy: {automated: true}, retry: {limit: 3, backoff: {duration: '10', factor: 3, "
           "maxDuration: 1m}}}"));
  OperationState state({});
  Time now;
  for (const auto delay : {10s, 30s, 60s}) {
    state = state.after(
        {.operation = operation, .goes_on = state.is_running(), .phase = Attempt::Phase::Failed, .message = "no"}, now);
    ASSERT_TRUE(state.awaits_retry());
    EXPECT_EQ(state.retry_time(), now += delay);
    EXPECT_EQ(state.failure(), "no");
  }
  state = state.after({.operation = operation, .goes_on = true, .phase = Attempt::Phase::Failed, .message = "no"}, now);
  EXPECT_EQ(state.value()["message"], "no (retried 3 times).");
  EXPECT_EQ(state.started(), Time());
  EXPECT_TRUE(state.has_given_up());
  EXPECT_EQ(fleet::Retry::parse(yaml("limit: -1")).delay_before(100'000), 3min);
  EXPECT_THAT(failure_of([] { fleet::Retry::parse(yaml("backoff: {duration: soon}")); }), HasSubstr("not a duration"));
}

TEST(Operation, NamesTheTargetOnlyByItsOwnNameOrItsCommit) {
  const Value application = yaml(
      "spec: {source: {repoURL: r, targetRevision: stable}, syncPolicy: {syncOptions: [Prune=false, Locked=true]}}");
  const std::vector<std::pair<std::string, bool>> cases{{"", true},
                                                        {"revision: stable", true},
                                                        {"revision: abc", true},
                                                        {"revisions: [abc]", true},
                                                        {"revision: HEAD", false},
                                                        {"source: {repoURL: other}", false},
                                                        {"resources: [{kind: A, name: a}]", false}};
  for (const auto& [fields, expected] : cases)
    EXPECT_EQ(Operation(yaml("sync: {" + fields + "}")).is_for_target(application, {"abc"}), expected) << fields;
  const Operation forced(yaml("sync: {syncOptions: [Prune=true], syncStrategy: {hook: {force: true}}}"));
  EXPECT_EQ(forced.applied_to(application)["spec"]["syncPolicy"]["syncOptions"],
            yaml("[Locked=true, Prune=true, Force=true]"));
}

}  // namespace
}  // namespace drover::hub
