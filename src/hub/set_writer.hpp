#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "fleet/settle.hpp"
#include "hub/store.hpp"

namespace drover::hub {

/// Makes the hub's Applications what their ApplicationSets generate, and reports in the sets' status.
class SetWriter {
 public:
  explicit SetWriter(Store& store) : store_(store) {}

  /// Goes on past failures, and then throws the first.
  net::Task<> write(const std::vector<fleet::SettledSet>& sets, const fleet::Clusters& clusters);

 private:
  struct Work;

  net::Task<> write_applications(Work& work, const std::map<std::string, Work>& all);
  net::Task<> write_application(Work& work, Value generated, const std::map<std::string, Work>& all);
  net::Task<> remove_and_report(Work& work);
  net::Task<> report(const Work& work);

  Store& store_;
  /// By Application: the spec that was sent, and what the server made of it, where those differ.
  std::map<std::string, std::pair<Value, Value>> rewritten_;
  /// By set: when its Applications were removed lately.
  std::map<std::string, std::deque<net::Instant>> removals_;
};

}  // namespace drover::hub
