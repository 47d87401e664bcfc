#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "hub/rollout_steering.hpp"
#include "hub/set_monitor.hpp"
#include "kube/kubeconfig.hpp"
#include "sync/hub_reader.hpp"
#include "value/json.hpp"

namespace drover::cli {
namespace {

using namespace std::chrono_literals;

/// A staged ApplicationSet on the hub.
class StoredSet {
 public:
  StoredSet(const CommonOptions& common, std::string name)
      : hub_(kube::Kubeconfig::load(common.kubeconfig).connection(common.context)) {
    const std::string& ns = common.hub_namespace;
    if (name.starts_with(ns + "/")) name.erase(0, ns.size() + 1);
    kube::Discovery discovery(hub_);
    if (const auto collection = net::run(sync::find_collection(discovery, fleet::HubKind::ApplicationSet, ns))) {
      path_ = collection->resource.path(ns, name);
      object_ = net::run(hub_.find(path_));
    }
    if (kind_of(object_) != "ApplicationSet") throw Error({}, "the namespace {} has no ApplicationSet {}", ns, name);
    hub::require_rollout(object_);
  }

  const Value& object() const { return object_; }

  void steer(hub::Steering steering) {
    Value patch;
    patch.edit("metadata").set("annotations", hub::steering_annotations(object_, steering));
    object_ = net::run(hub_.patch(path_, kube::Patch::Merge, patch));
  }

  void await_controller() {
    const net::Instant deadline = net::now() + 2min;
    for (net::Backoff backoff(20ms, 1s); annotations_of(object_).contains(hub::request_annotation);) {
      if (net::now() > deadline)
        throw Error({}, "no controller has acted yet. The request stays on the set until one does");
      net::run(net::pause(backoff.next()));
      object_ = net::run(hub_.get(path_));
    }
  }

 private:
  kube::Client hub_;
  std::string path_;
  Value object_;
};

std::string format_table(std::span<const Value> entries) {
  size_t width = std::string_view("APPLICATION").size();
  for (const Value& entry : entries) width = std::max(width, entry["application"].text().size());
  const auto line = [&](std::string_view step, std::string_view name, std::string_view status, std::string_view text) {
    return printable(fmt::format("{:<6}{:<{}}  {:<13}{}", step, name, width, status, text)) + "\n";
  };
  std::string table = "\n" + line("STEP", "APPLICATION", "STATUS", "MESSAGE");
  for (const Value& entry : entries) {
    table += line(entry["step"] == "-1" ? "none" : entry["step"].text(), entry["application"].text(),
                  entry["status"].text(), entry["message"].text());
  }
  return table;
}

void show(StoredSet& set, const CommonOptions& common) {
  const Value rollout = hub::describe_rollout(set.object());
  if (rollout["reason"].is_null()) throw Error({}, "no controller has reported on this rollout yet");
  if (common.format == Format::Json) return print(to_json(rollout, "  ") + "\n");
  const std::span<const Value> entries = rollout["applications"].items();
  const bool is_pause_unsaid = rollout["paused"].boolean() && rollout["reason"] != "Paused";
  print(printable(fmt::format("{}: {}{}", name_of(set.object()), rollout["message"].text(),
                              is_pause_unsaid ? " (paused)" : "")) +
        "\n" + (entries.empty() ? "" : format_table(entries)));
  const int64_t unlisted = set.object()["status"]["resourcesCount"].integer() - std::ssize(entries);
  if (unlisted > 0 && !entries.empty()) print(fmt::format("and {} more\n", unlisted));
}

void pause(StoredSet& set, const CommonOptions& /*common*/) {
  set.steer(hub::Steering::Pause);
  print(fmt::format("Paused {}: no more Applications are released.\n", name_of(set.object())));
}

void resume(StoredSet& set, const CommonOptions& /*common*/) {
  set.steer(hub::Steering::Resume);
  set.await_controller();
  print(fmt::format("Resumed {}.\n", name_of(set.object())));
}

void abort(StoredSet& set, const CommonOptions& /*common*/) {
  set.steer(hub::Steering::Abort);
  set.await_controller();
  print(fmt::format("Aborted {}: its Applications go back to what they had.\n", name_of(set.object())));
}

}  // namespace

Command rollout_command(CommonOptions& common) {
  const auto name = std::make_shared<std::string>();
  Command group{"rollout", "Follow and steer the rollout of an ApplicationSet"};
  const auto add = [&](const char* word, const char* summary, void (*action)(StoredSet&, const CommonOptions&)) {
    const auto run = [&common, name, action] {
      StoredSet set(common, *name);
      action(set, common);
      return 0;
    };
    const Flag argument{.names = "NAME", .target = name.get(), .help = "An ApplicationSet", .required = true};
    group.subcommands.push_back({word, summary, {argument}, run, {Format::Text}});
  };
  add("status", "Show the step that it is at, and each Application", show);
  group.subcommands.back().formats.push_back(Format::Json);
  add("pause", "Release no more Applications", pause);
  add("resume", "Go on after a pause, or try again after an abort", resume);
  add("abort", "Give up the new content, and take it back where it was released", abort);
  return group;
}

}  // namespace drover::cli
