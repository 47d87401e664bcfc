#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "net/coordination.hpp"
#include "value/value.hpp"

namespace drover::server::argo {

/// Whether clusters and repositories answer. Each is asked once a minute at most, and in the background, so that a
/// dead one cannot hold a list up.
class Probes {
 public:
  /// Answers a version or "", and throws what is wrong.
  using Ask = std::function<net::Task<std::string>()>;

  struct Result {
    Value state;  ///< a ConnectionState
    std::string version;
  };

  explicit Probes(size_t at_once) : turns_(at_once) {}

  /// `subject` stands for the address and the credentials.
  void start(const Digest& subject, Ask ask, bool afresh = false);
  /// Waits a few seconds at most for these to be answered.
  net::Task<> await(std::vector<Digest> subjects);
  Result result(const Digest& subject) const;

 private:
  struct Probe {
    Result result;
    net::Instant asked_at;
    bool is_running = false;
  };

  net::Task<> run(Probe& probe, Ask ask);

  std::map<Digest, Probe> probes_;
  net::Signal answered_;
  net::Semaphore turns_;
  net::Scope tasks_;
};

}  // namespace drover::server::argo
