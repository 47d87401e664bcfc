#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/remote/app.hpp"
#include "cli/terminal.hpp"
#include "hub/rollout_steering.hpp"
#include "hub/set_monitor.hpp"
#include "kube/kubeconfig.hpp"
#include "sync/hub_reader.hpp"
#include "value/json.hpp"

namespace drover::cli {
namespace {

using namespace std::chrono_literals;

/// A staged ApplicationSet, however it is reached.
class StagedSet {
 public:
  virtual ~StagedSet() = default;

  /// As hub::describe_rollout, with its `name`, any open `request`, and how many Applications are `unlisted`.
  virtual Value read() = 0;
  virtual void steer(hub::Steering steering) = 0;
};

class StoredSet : public StagedSet {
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

  Value read() override {
    object_ = net::run(hub_.get(path_));
    Value rollout = hub::describe_rollout(object_);
    rollout.set("name", name_of(object_));
    rollout.set("request", annotations_of(object_)[hub::request_annotation]);
    rollout.set("unlisted",
                object_["status"]["resourcesCount"].integer() - std::ssize(rollout["applications"].items()));
    return rollout;
  }

  void steer(hub::Steering steering) override {
    Value patch;
    patch.edit("metadata").set("annotations", hub::steering_annotations(object_, steering));
    object_ = net::run(hub_.patch(path_, kube::Patch::Merge, patch));
  }

 private:
  kube::Client hub_;
  std::string path_;
  Value object_;
};

class ServedSet : public StagedSet {
 public:
  ServedSet(remote::Client& client, const std::string& name)
      : client_(client), path_("/api/drover/v1/rollouts/" + net::url_escape(remote::AppName(name, "").name)) {}

  Value read() override {
    Value entries = Value::list();
    for (;;) {
      Value page = client_.get(path_, Value::map({{"limit", 1000}, {"offset", entries.size()}}));
      for (const Value& entry : page["items"].items()) entries.push_back(entry);
      if (!page["items"].empty() && std::ssize(entries.items()) < page["total"].integer()) continue;
      page.set("applications", entries);
      return page;
    }
  }

  void steer(hub::Steering steering) override {
    using enum hub::Steering;
    client_.call("POST", path_ + (steering == Pause ? "/pause" : steering == Resume ? "/resume" : "/abort"));
  }

 private:
  remote::Client& client_;
  std::string path_;
};

/// Answers the set's name.
std::string await_controller(StagedSet& set) {
  const net::Instant deadline = net::now() + 2min;
  for (net::Backoff backoff(20ms, 1s);; net::run(net::pause(backoff.next()))) {
    const Value rollout = set.read();
    if (rollout["request"].text().empty()) return rollout["name"].string();
    if (net::now() > deadline)
      throw Error({}, "no controller has acted yet. The request stays on the set until one does");
  }
}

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

void show(StagedSet& set, const CommonOptions& common) {
  const Value rollout = set.read();
  if (rollout["reason"].text().empty()) throw Error({}, "no controller has reported on this rollout yet");
  if (common.format == Format::Json) {
    Value shown;
    for (const std::string_view key : {"applications", "complete", "message", "paused", "reason"})
      shown.set(key, rollout[key]);
    return print(to_json(shown, "  ") + "\n");
  }
  const std::span<const Value> entries = rollout["applications"].items();
  const bool is_pause_unsaid = rollout["paused"].boolean() && rollout["reason"] != "Paused";
  print(printable(fmt::format("{}: {}{}", rollout["name"].text(), rollout["message"].text(),
                              is_pause_unsaid ? " (paused)" : "")) +
        "\n" + (entries.empty() ? "" : format_table(entries)));
  const int64_t unlisted = rollout["unlisted"].integer();
  if (unlisted > 0 && !entries.empty()) print(fmt::format("and {} more\n", unlisted));
}

void pause(StagedSet& set, const CommonOptions& /*common*/) {
  set.steer(hub::Steering::Pause);
  print(fmt::format("Paused {}: no more Applications are released.\n", printable(set.read()["name"].text())));
}

void resume(StagedSet& set, const CommonOptions& /*common*/) {
  set.steer(hub::Steering::Resume);
  print(fmt::format("Resumed {}.\n", printable(await_controller(set))));
}

void abort(StagedSet& set, const CommonOptions& /*common*/) {
  set.steer(hub::Steering::Abort);
  print(fmt::format("Aborted {}: its Applications go back to what they had.\n", printable(await_controller(set))));
}

}  // namespace

Command rollout_command(CommonOptions& common) {
  const auto name = std::make_shared<std::string>();
  Command group{.name = "rollout", .summary = "Follow and steer the rollout of an ApplicationSet", .uses_api = true};
  const auto add = [&](const char* word, const char* summary, void (*action)(StagedSet&, const CommonOptions&)) {
    const auto run = [&common, name, action] {
      if (remote::Client client(common); client.is_remote()) {
        ServedSet set(client, *name);
        action(set, common);
      } else {
        StoredSet set(common, *name);
        action(set, common);
      }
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
