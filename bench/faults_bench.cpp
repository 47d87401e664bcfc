// How much longer a commit takes to reach a healthy cluster while another one, with the same applications, is sick.
#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "kube/watch.hpp"
#include "served_fleet.hpp"
#include "table.hpp"
#include "timing.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using Fault = FaultProxy::Fault;

constexpr double most_slowdown = 0.10;

struct Condition {
  const char* name;
  Fault fault;
};
constexpr auto conditions = std::to_array<Condition>({{"is well", Fault::None},
                                                      {"is black-holed", Fault::BlackHole},
                                                      {"answers half of the requests with 429", Fault::Throttling},
                                                      {"is down", Fault::Down}});

/// The versions that a cluster's ConfigMaps hold.
class Arrivals {
 public:
  explicit Arrivals(kube::Connection connection)
      : client_(std::move(connection)),
        watch_(client_, ServedFleet::config_maps, {.ns = "default", .labels = "drover.io/managed"},
               {[this](const Value& map) { tags_[std::string(name_of(map))] = map["data"]["tag"].text(); },
                [](const ObjectId&) {}}) {}

  int64_t count(int version) const {
    const std::string tag = std::to_string(version);
    return std::ranges::count_if(tags_, [&](const auto& entry) { return entry.second == tag; });
  }

 private:
  std::map<std::string, std::string> tags_;
  kube::Client client_;
  kube::Watch watch_;
};

class Bench {
 public:
  /// The wait for the next poll is part of each time, so it must be short beside the rest.
  Bench(const std::filesystem::path& drover, int applications) : fleet_(drover, "10ms"), applications_(applications) {
    commit();
    fleet_.register_cluster("sick", fleet_.cluster_proxy.connection());
    fleet_.register_cluster("well", fleet_.bench.connection("cluster02"));
    for (int number = 0; number < applications_; ++number) {
      for (const char* cluster : {"sick", "well"})
        fleet_.add_application(fmt::format("{}-{}", cluster, number), fleet_.repository(), folder_of(number), cluster);
    }
    await_rest();
  }

  /// From the commit to its last arrival on the healthy cluster.
  double measure(Fault fault) {
    fleet_.cluster_proxy.set(fault);
    commit();
    const double seconds = seconds_for([&] {
      if (!await_within(1min, [&] { return well_.count(version_) == applications_; }))
        throw std::runtime_error("a commit did not reach the healthy cluster in a minute");
    });
    fleet_.cluster_proxy.set(Fault::None);
    await_rest();
    return seconds;
  }

 private:
  static std::string folder_of(int number) { return fmt::format("app{}", number); }

  /// Every other application is a chart that asks its cluster.
  void commit() {
    ++version_;
    for (int number = 0; number < applications_; ++number) {
      if (number % 2 == 0) {
        fleet_.write_chart(folder_of(number), version_);
      } else {
        write_file(fleet_.repository() / folder_of(number) / "all.yaml", objects_of(number, std::to_string(version_)));
      }
    }
    commit_all(fleet_.repository());
  }

  void await_rest() {
    fleet_.await("both clusters to have the commit",
                 [&] { return sick_.count(version_) == applications_ && well_.count(version_) == applications_; });
    await_quiet(fleet_.hub);
  }

  ServedFleet fleet_;
  int applications_;
  int version_ = 0;
  Arrivals sick_{fleet_.bench.connection("cluster01")};
  Arrivals well_{fleet_.bench.connection("cluster02")};
};

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3) throw std::invalid_argument("usage: faults_bench DROVER APPLICATIONS ROUNDS");
  const int applications = positive(arguments[1]);
  Bench bench(arguments[0], applications);
  std::array<std::vector<double>, conditions.size()> samples;
  for (int round = 0; round < positive(arguments[2]); ++round) {
    for (size_t turn = 0; turn < conditions.size(); ++turn) {
      const size_t index = (round + turn) % conditions.size();
      samples.at(index).push_back(bench.measure(conditions.at(index).fault));
    }
  }

  table::head({"The other cluster", fmt::format("A commit reaches {} applications of the healthy one in", applications),
               "Slower by", "Goal"});
  const double usual = median(samples[0]);
  table::row({conditions[0].name, table::duration(usual), "", ""});
  bool is_met = true;
  for (size_t index = 1; index < conditions.size(); ++index) {
    const double slowdown = median(samples.at(index)) / usual - 1;
    is_met = is_met && slowdown < most_slowdown;
    table::row({conditions.at(index).name, table::duration(median(samples.at(index))),
                fmt::format("{:.0f}%", slowdown * 100), table::goal("under 10%", slowdown < most_slowdown)});
  }
  if (!is_met) throw MissedGoal("a sick cluster slows a healthy one");
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_benchmark(argc, argv, drover::run);
}
