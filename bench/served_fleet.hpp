#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "fault_proxy.hpp"
#include "workbench.hpp"

namespace drover {

/// `drover serve` on a sandbox of two clusters. It reaches the hub and the first cluster through proxies.
class ServedFleet {
 public:
  ServedFleet(const std::filesystem::path& drover, const std::string& poll);

  std::filesystem::path repository(std::string_view name = "repository") const { return bench.path() / name; }
  /// Writes a chart whose ConfigMap holds `version`, and what the chart asks of its cluster.
  void write_chart(const std::string& folder, int version) const;

  void register_cluster(const std::string& name, kube::Connection connection);
  /// One that syncs, heals and prunes by itself, and takes its objects along when it goes.
  void add_application(std::string_view name, const std::filesystem::path& repository, std::string_view path,
                       std::string_view cluster);
  /// Deletes the object of the hub at this path, if it is there.
  void remove(const std::string& path);

  std::string log() const { return read_file(bench.path() / "serve.log"); }
  pid_t controller() const { return controller_->id(); }
  /// Waits, and throws with the end of the controller's log if that takes too long.
  void await(std::string_view what, const std::function<bool()>& condition);

  static inline const kube::Resource applications{{"argoproj.io", "Application"}, "v1alpha1", "applications"};
  static inline const kube::Resource config_maps{{"", "ConfigMap"}, "v1", "configmaps"};

  Workbench bench;
  kube::Client hub{bench.connection("hub")};
  FaultProxy hub_proxy{bench.connection("hub"), 1};
  FaultProxy cluster_proxy{bench.connection("cluster01"), 2};

 private:
  std::optional<Process> controller_;
};

}  // namespace drover
