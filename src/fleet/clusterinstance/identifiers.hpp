#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::fleet::site {

/// Who uses each MAC address, BMC address, host name and cluster name. No two machines may share one.
class Identifiers {
 public:
  /// Replaces what the site used before. A null spec uses nothing.
  void set(const std::string& site, const Value& spec);

  /// As much as `check` needs for this site, to take to another thread.
  Identifiers about(const std::string& site) const;

  /// Reports what the site shares with another, unless `accepted` has it: a newcomer cannot stop a running site.
  void check(const std::string& site, const Value& accepted, Diagnostics& diagnostics) const;

 private:
  struct Use {
    std::string what;  ///< "the MAC address 00:00:5e:00:53:10"
    std::string site;
    Position position;
  };

  static std::vector<Use> uses_in(const std::string& site, const Value& spec);

  std::unordered_map<std::string, std::vector<Use>> by_identifier_;
  std::map<std::string, std::vector<Use>> by_site_;
};

}  // namespace drover::fleet::site
