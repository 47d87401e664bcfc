// Most applications stand still, and fill the list. The rest follow a repository of their own, and are rolled out.
#include <list>
#include <map>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "kube/watch.hpp"
#include "object/secret.hpp"
#include "table.hpp"
#include "timing.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"
#include "workbench.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int page_size = 50;
constexpr int rounds = 5;

/// One client of the watch stream, with a connection of its own.
struct Watcher {
  explicit Watcher(const net::Transport& transport) : http(transport) {}

  net::HttpClient http;
  size_t events = 0;
  net::Instant last_event;
  net::Scope reading;
};

class Bench {
 public:
  Bench(fs::path drover, int count, int streams)
      : drover_(std::move(drover)), count_(count), rolling_(std::min(250, count / 2)), streams_(streams) {}

  void run() {
    kube::Client hub(work_.connection("hub"));
    commit("standing", 1);
    const std::string first = commit("rolling", rolling_);

    const fs::path log = work_.path() / "serve.log";
    const Process server(work_.command({drover_, "serve", "--poll", "100ms", "--listen", "127.0.0.1:0"}), log);
    await_serving(log);
    log_in(hub, read_file(log));
    const Value cluster = parse_yaml(*Source::make("", read_file(work_.sandbox().cluster_secrets())));
    net::run(hub.create(kube::secrets().path("argocd"), cluster));

    const kube::Watch watch(hub, application_resource(), {},
                            {[this](const Value& one) { notice(one); }, [](const ObjectId&) {}});
    std::vector<int> numbers(count_);
    std::iota(numbers.begin(), numbers.end(), 0);
    net::run(net::for_each(numbers, [&](int number) { return create(hub, number); }));
    await([&] { return std::ssize(compared_) == count_ && std::ssize(synced_[first]) == rolling_; });

    table::head({table::number(count_) + " applications, medians", "Time", "Beside it", "Ratio", "Goal"});
    measure_pages();
    measure_rollouts();
  }

 private:
  /// Changes each of the repository's folders, and answers the commit.
  std::string commit(const std::string& repository, int folders) {
    ++version_;
    for (int number = 0; number < folders; ++number) {
      write_file(work_.path() / repository / std::to_string(number) / "a.yaml",
                 fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}-{}}}, data: {{v: '{}'}}}}",
                             repository, number, version_));
    }
    return commit_all(work_.path() / repository);
  }

  net::Task<> create(kube::Client& hub, int number) const {
    const bool rolls = number < rolling_;
    const std::string name = fmt::format("app-{:05}", number);
    const Value source = Value::map({{"path", std::to_string(rolls ? number : 0)},
                                     {"repoURL", (work_.path() / (rolls ? "rolling" : "standing")).string()}});
    Value spec =
        Value::map({{"destination", Value::map({{"name", "cluster01"}, {"namespace", rolls ? "default" : name}})},
                    {"project", "default"},
                    {"source", source}});
    if (rolls) spec.edit("syncPolicy").set("automated", Value::map());
    const kube::Resource applications = application_resource();
    co_await hub.create(applications.path("argocd"), Value::map({{"apiVersion", applications.api_version()},
                                                                 {"kind", "Application"},
                                                                 {"metadata", Value::map({{"name", name}})},
                                                                 {"spec", spec}}));
  }

  void notice(const Value& application) {
    const Value& sync = application["status"]["sync"];
    if (sync.is_map()) compared_.emplace(name_of(application));
    if (sync["status"] == "Synced") synced_[sync["revision"].string()].emplace(name_of(application));
  }

  void log_in(kube::Client& hub, const std::string& log) {
    const size_t start = log.find("https://", log.find("listening at"));
    url_ = log.substr(start, log.find('\n', start) - start);
    const auto field = [&](const char* secret, const char* key) {
      return secret_field(net::run(hub.get(kube::secrets().path("argocd", secret))), key);
    };
    transport_.authority = field("drover-server-tls", "tls.crt");
    const Value login =
        Value::map({{"username", "admin"}, {"password", field("argocd-initial-admin-secret", "password")}});
    net::HttpClient http(transport_);
    const net::Response answer = net::run(http.send({.method = "POST",
                                                     .url = url_ + "/api/v1/session",
                                                     .headers = {{"Content-Type", "application/json"}},
                                                     .body = to_json(login)}));
    token_ = parse_json(answer.body)["token"].text();
  }

  net::Request get(const std::string& path) const {
    return {.url = url_ + path, .headers = {{"Authorization", "Bearer " + token_}}, .timeout = 30min};
  }

  /// They take turns on one connection, and each page starts somewhere else.
  void measure_pages() const {
    net::HttpClient http(transport_);
    std::vector<double> probes;
    std::vector<double> pages;
    size_t bytes = 0;
    const auto time = [&](const net::Request& request) {
      return seconds_for([&] {
        const net::Response response = net::run(http.send(request));
        if (!response.ok()) throw std::runtime_error(response.body);
        bytes = response.body.size();
      });
    };
    for (int round = 0; round < 2001; ++round) {
      probes.push_back(time({.url = url_ + "/healthz"}));
      const int after = round * page_size % std::max(count_ - page_size, 1);
      pages.push_back(time(get(fmt::format("/api/v1/applications?limit={}&continue=app-{:05}", page_size, after))));
    }
    const double page = median(pages);
    const double probe = median(probes);
    table::row({fmt::format("A page of {}, {} KiB", page_size, bytes >> 10), table::duration(page),
                "`/healthz`: " + table::duration(probe), table::ratio(page, probe),
                table::goal("under 5x", page < 5 * probe)});
  }

  std::list<Watcher> open_streams() const {
    net::HttpClient http(transport_);
    const Value page = parse_json(net::run(http.send(get("/api/v1/applications?limit=1"))).body);
    std::list<Watcher> watchers;
    for (int number = 0; number < streams_; ++number) {
      Watcher& watcher = watchers.emplace_back(transport_);
      net::Request request =
          get("/api/v1/stream/applications?resourceVersion=" + page["metadata"]["resourceVersion"].string());
      request.on_data = [&watcher](std::string_view data) {
        const size_t before = watcher.events;
        for (size_t end = 0; (end = data.find('\n', end)) != std::string_view::npos; ++end) ++watcher.events;
        if (watcher.events > before) watcher.last_event = net::now();
      };
      watcher.reading.spawn(net::discard(watcher.http.send(std::move(request))));
    }
    net::run(net::pause(2s));
    return watchers;
  }

  double roll_out() {
    const std::string id = commit("rolling", rolling_);
    return seconds_for([&] { await([&] { return std::ssize(synced_[id]) == rolling_; }); });
  }

  void measure_rollouts() {
    std::vector<double> alone;
    std::vector<double> watched;
    std::vector<double> lags;
    for (int round = 0; round < rounds; ++round) {
      net::run(net::pause(1s));
      alone.push_back(roll_out());
      const std::list<Watcher> watchers = open_streams();
      watched.push_back(roll_out());
      const net::Instant done = net::now();
      const auto last_event = [&] { return std::ranges::max_element(watchers, {}, &Watcher::last_event)->last_event; };
      while (net::now() < std::max(done, last_event()) + 1s) net::run(net::pause(100ms));
      for (const Watcher& watcher : watchers) {
        if (std::cmp_less(watcher.events, rolling_)) throw std::runtime_error("a stream has missed a change");
      }
      lags.push_back(std::chrono::duration<double>(last_event() - done).count());
    }
    const double slowed = median(watched);
    const double usual = median(alone);
    table::row({fmt::format("A commit is Synced in {} applications, with {} streams", rolling_, streams_),
                table::duration(slowed), "without: " + table::duration(usual), table::ratio(slowed, usual),
                table::goal("under 1.1x", slowed < 1.1 * usual)});
    table::row(
        {"After that, until the last stream has it all", table::duration(std::max(0.0, median(lags))), "", "", ""});
  }

  fs::path drover_;
  int count_;
  int rolling_;
  int streams_;
  int version_ = 0;
  Workbench work_{drover_, 1};
  std::string url_;
  std::string token_;
  net::Transport transport_;
  std::set<std::string> compared_;
  std::map<std::string, std::set<std::string>> synced_;  ///< by commit
};

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3) throw std::invalid_argument("usage: api_bench DROVER APPLICATIONS STREAMS");
  Bench(arguments[0], positive(arguments[1]), positive(arguments[2])).run();
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_benchmark(argc, argv, drover::run);
}
