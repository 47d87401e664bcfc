#include "fleet/clusterinstance/identifiers.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "fleet/clusterinstance/spec.hpp"

namespace drover::fleet::site {
namespace {

/// One machine can be reached with several drivers. Any credentials are left out too, as this is printed.
std::string machine_in(const Value& bmc_address) {
  const std::string address = without_login(bmc_address.string());
  const size_t scheme = address.find("://");
  return std::string(trim(std::string_view(address).substr(scheme == std::string::npos ? 0 : scheme + 3), "/"));
}

}  // namespace

std::vector<Identifiers::Use> Identifiers::uses_in(const std::string& site, const Value& spec) {
  std::vector<Use> uses;
  std::set<std::string> of_node;
  const auto add = [&](std::string_view noun, std::string_view text, Position position) {
    std::string what = fmt::format("the {} {}", noun, to_lower(text));
    if (!text.empty() && of_node.insert(what).second) uses.push_back({std::move(what), site, position});
  };
  add("cluster name", spec["clusterName"].text(), spec["clusterName"].position());
  for (const Value& node : spec["nodes"].items()) {
    of_node.clear();
    add("host name", node["hostName"].text(), node["hostName"].position());
    add("BMC address", machine_in(node["bmcAddress"]), node["bmcAddress"].position());
    add("MAC address", node["bootMACAddress"].text(), node["bootMACAddress"].position());
    for (const Value& interface : node["nodeNetwork"]["interfaces"].items()) {
      add("MAC address", interface["macAddress"].text(), interface["macAddress"].position());
    }
  }
  return uses;
}

void Identifiers::set(const std::string& site, const Value& spec) {
  for (const Use& use : by_site_[site]) {
    std::erase_if(by_identifier_[use.what], [&](const Use& other) { return other.site == site; });
    if (by_identifier_[use.what].empty()) by_identifier_.erase(use.what);
  }
  for (const Use& use : by_site_[site] = uses_in(site, spec)) by_identifier_[use.what].push_back(use);
  if (spec.is_null()) by_site_.erase(site);
}

Identifiers Identifiers::about(const std::string& site) const {
  Identifiers part;
  if (!by_site_.contains(site)) return part;
  for (const Use& use : part.by_site_[site] = by_site_.at(site)) {
    part.by_identifier_[use.what] = by_identifier_.at(use.what);
  }
  return part;
}

void Identifiers::check(const std::string& site, const Value& accepted, Diagnostics& diagnostics) const {
  const auto own = by_site_.find(site);
  if (own == by_site_.end()) return;
  std::multiset<std::string> granted;
  for (Use& use : uses_in(site, accepted)) granted.insert(std::move(use.what));
  for (const Use& use : own->second) {
    const std::vector<Use>& users = by_identifier_.at(use.what);
    if (users.size() == 1) continue;
    if (const auto found = granted.find(use.what); found != granted.end()) {
      granted.erase(found);
      continue;
    }
    const Use& first = users.front();
    const bool is_first = first.site == site && first.position.line == use.position.line;
    const Use& other = is_first ? users[1] : first;
    // Either of two sites may be the copy, so each gets an error. Two nodes of one site share the later one's.
    const bool is_shared = is_first && other.site == site;
    Diagnostic error =
        error_at((is_shared ? other : use).position, "{} is used twice: {}", use.what,
                 other.site == site ? "by two nodes of " + site
                                    : fmt::format("by {} and {}", first.site, is_first ? other.site : site));
    if (const Position there = (is_shared ? use : other).position) {
      error.trace.push_back({locate(there), "it is also used here"});
    }
    if (std::ranges::count(diagnostics, error) == 0) diagnostics.push_back(std::move(error));
  }
}

}  // namespace drover::fleet::site
