#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "fleet/clusterinstance/surroundings.hpp"
#include "value/diagnostic.hpp"

namespace drover::fleet::site {

/// An object that a site needs and does not make.
struct Reference {
  enum class Use : uint8_t { ImageSet, PullSecret, Credentials, Templates, ExtraManifests, Certificates };

  Use use;
  ObjectId id;
  Position position;
  bool is_needed = true;  ///< not so the Secret of a pruned host, which Metal3 deletes with it
};

/// `spec` is that of a ClusterInstance in the namespace `ns`.
std::vector<Reference> references_of(const Value& spec, std::string_view ns);

/// The text under one of a ConfigMap's keys, whose positions lead back to where it was written.
SourcePtr embedded_source(const Entry& entry);

/// Checks the references of many sites, and reads each distinct text once. The surroundings must outlive it.
class ReferenceChecker {
 public:
  explicit ReferenceChecker(const Surroundings& surroundings);

  void check(const Value& instance, const std::vector<Reference>& references, Lookup& lookup, Diagnostics& diagnostics);
  /// One warning for each use of which some object could be neither found nor called missing.
  Diagnostics not_checked() const;

 private:
  struct Unchecked {
    Reference first;
    std::set<ObjectId> objects;
  };

  void report_missing(const Reference& reference, Diagnostics& diagnostics);
  void check_extra_manifests(const Value& config_map, Diagnostics& diagnostics);
  void check_unused_credentials(const Value& instance, const std::vector<Reference>& references,
                                Diagnostics& diagnostics) const;

  const Surroundings& surroundings_;
  std::multimap<std::string_view, const ObjectId*> strays_;  ///< by name: ConfigMaps in a namespace that has no site
  std::set<std::string, std::less<>> sound_manifests_;
  std::map<Reference::Use, Unchecked> unchecked_;
};

}  // namespace drover::fleet::site
