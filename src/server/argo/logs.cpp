#include <algorithm>
#include <charconv>
#include <set>

#include "base/text.hpp"
#include "server/argo/rendering.hpp"
#include "server/argo/service.hpp"
#include "server/argo/tree.hpp"

namespace drover::server::argo {
namespace {

/// How much may wait for a slow client. A kubelet keeps 10 MiB of each container.
constexpr size_t most_waiting = size_t{64} << 20;

struct Line {
  std::string time;  ///< as the kubelet writes it, with nine decimals, so that text and time sort alike
  std::string pod;
  std::string text;
  bool is_error = false;
};

Message entry_of(const Line& line, bool is_last) {
  const Time time = parse_time(line.time).value_or(current_time());
  Value entry = Value::map({{"content", line.text},
                            {"last", is_last},
                            {"podName", line.pod},
                            {"timeStamp", format_time(time)},
                            {"timeStampStr", line.time.empty() ? format_time(time) : line.time}});
  set_unless_empty(entry, "failed", line.is_error);
  return entry;
}

/// Those that the query names, or that are below an object which it names.
std::vector<Value> asked_pods(const Tree& tree, const Value& query) {
  const bool names_pod = !query["podName"].text().empty();
  const auto agrees = [](const Value& wanted, const std::string& text) {
    return wanted.text().empty() || wanted == text;
  };
  std::set<size_t> chosen;
  std::vector<Value> pods;
  for (size_t index = 0; index < tree.nodes().size(); ++index) {
    const auto& [id, resource, object, health, parents, inherited] = tree.nodes()[index];
    const bool is_pod = id.type.is("", "Pod");
    const bool is_named = names_pod ? is_pod && query["podName"] == id.name
                                    : agrees(query["group"], id.type.group) && agrees(query["kind"], id.type.kind) &&
                                          agrees(query["resourceName"], id.name);
    const bool is_below = std::ranges::any_of(parents, [&](size_t parent) { return chosen.contains(parent); });
    if (object.is_null() || !((is_named && agrees(query["namespace"], id.ns)) || is_below)) continue;
    chosen.insert(index);
    if (is_pod) pods.push_back(object);
  }
  return pods;
}

std::string log_path(const Value& pod, const Value& query) {
  std::string path = kube::Resource{{"", "Pod"}, "v1", "pods"}.path_of(pod) + "/log?timestamps=true";
  // As kubectl does, where Kubernetes would refuse to choose.
  Value container = query["container"];
  if (container.text().empty()) container = annotations_of(pod)["kubectl.kubernetes.io/default-container"];
  if (container.text().empty() && !pod["spec"]["containers"].empty())
    container = pod["spec"]["containers"].items()[0]["name"];
  path += "&container=" + net::url_escape(container.text());
  for (const std::string_view flag : {"follow", "previous"}) {
    if (query[flag].boolean()) path += fmt::format("&{}=true", flag);
  }
  for (const std::string_view key : {"sinceSeconds", "tailLines"}) {
    if (query[key].integer() > 0) path += fmt::format("&{}={}", key, query[key].integer());
  }
  if (!query["sinceTime"].text().empty()) path += "&sinceTime=" + net::url_escape(query["sinceTime"].text());
  return path;
}

/// Several Pods' lines on their way to one client.
class Logs {
 public:
  explicit Logs(Call& call)
      : call_(call), filter_(call.input["filter"].text()), matches_case_(call.input["matchCase"].boolean()) {
    excludes_ = filter_.starts_with('!');
    filter_ = spelling(filter_.substr(excludes_ ? 1 : 0));
    if (const std::string_view until = call.input["untilTime"].text(); !until.empty()) {
      until_ = parse_time(until);
      if (!until_) throw Failure(Code::InvalidArgument, "untilTime must be a time as in RFC 3339");
    }
  }

  net::Task<> run(kube::Client& client, const std::vector<Value>& pods) {
    reading_ = pods.size();
    net::Scope readers;
    for (const Value& pod : pods) readers.spawn(read(client, pod));
    const bool follows = call_.input["follow"].boolean();
    for (bool is_done = false; !is_done;) {
      co_await arrived_.wait_until([&] { return reading_ == 0 || is_overrun_ || (follows && !lines_.empty()); });
      if (is_overrun_)
        throw Failure(Code::ResourceExhausted, "more than 64 MiB of logs are waiting: ask for fewer lines");
      is_done = reading_ == 0;
      std::vector<Line> lines = std::exchange(lines_, {});
      waiting_ = 0;
      std::ranges::stable_sort(lines, {}, &Line::time);
      for (const Line& line : lines) {
        if (until_ && parse_time(line.time) > until_) co_return;
        co_await call_.send(entry_of(line, false));
      }
    }
  }

 private:
  std::string spelling(std::string_view text) const { return matches_case_ ? std::string(text) : to_lower(text); }

  void add(std::string_view pod, std::string_view line) {
    const size_t space = std::min(line.find(' '), line.size());
    const std::string_view text = line.substr(std::min(space + 1, line.size()));
    if (!filter_.empty() && contains(spelling(text), filter_) == excludes_) return;
    waiting_ += line.size() + sizeof(Line);
    lines_.push_back({std::string(line.substr(0, space)), std::string(pod), std::string(text)});
  }

  net::Task<> read(kube::Client& client, Value pod) {
    std::string pending;
    try {
      co_await client.stream(log_path(pod, call_.input), [&](std::string_view data) {
        is_overrun_ = is_overrun_ || waiting_ + pending.size() > most_waiting;
        arrived_.notify();
        if (is_overrun_) return;
        for (size_t end = 0; (end = data.find('\n')) != std::string_view::npos; data.remove_prefix(end + 1)) {
          add(name_of(pod), std::exchange(pending, {}).append(data.substr(0, end)));
        }
        pending += data;
      });
      if (!pending.empty()) add(name_of(pod), pending);
    } catch (const std::exception& error) {
      // One Pod that has not started must not hide the others' lines.
      lines_.push_back({.pod = std::string(name_of(pod)),
                        .text = fmt::format("error: no logs of {}: {}", name_of(pod), error.what()),
                        .is_error = true});
    }
    --reading_;
    arrived_.notify();
  }

  Call& call_;
  std::string filter_;
  bool matches_case_;
  bool excludes_ = false;
  std::optional<Time> until_;
  std::vector<Line> lines_;
  size_t waiting_ = 0;
  bool is_overrun_ = false;
  size_t reading_ = 0;
  net::Signal arrived_;
};

net::Task<Message> pod_logs(Context& context, Call& call) {
  const Value application = context.application(call);
  call.require({"logs", "get", policy_name(application, context.mirror.ns())});
  Logs logs(call);
  Tree tree(context.mirror, target_of(context.mirror, application));
  co_await tree.read_roots(application);
  co_await tree.read_owned();

  const std::vector<Value> pods = asked_pods(tree, call.input);
  size_t most_pods = 10;
  const std::string_view limit = context.setting("server.maxPodLogsToRender");
  std::from_chars(limit.data(), limit.data() + limit.size(), most_pods);
  if (pods.size() > most_pods) {
    throw Failure(Code::InvalidArgument, "that is {} Pods, and server.maxPodLogsToRender is {}: name fewer",
                  pods.size(), most_pods);
  }
  // Its own connection, so that logs cannot crowd out the controller's requests.
  kube::Client client(tree.client().connection());
  co_await logs.run(client, pods);
  co_await call.send(entry_of({}, true));
  co_return Message();
}

}  // namespace

void add_log_routes(Service& service) {
  service
      .add("GET /api/v1/applications/{name}/logs", "PodLogs", "Read the logs of an application's Pods",
           "application.ApplicationPodLogsQuery", "application.LogEntry", pod_logs)
      .streams = true;
  service
      .add("GET /api/v1/applications/{name}/pods/{podName}/logs", "", "Read the logs of one Pod",
           "application.ApplicationPodLogsQuery", "application.LogEntry", pod_logs)
      .streams = true;
}

}  // namespace drover::server::argo
