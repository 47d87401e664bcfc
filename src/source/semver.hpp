#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Versions and ranges as Helm, Sprig and Argo CD read them: the dialect of Go's Masterminds/semver 3.
namespace drover::source {

struct Version {
  uint64_t major = 0;
  uint64_t minor = 0;
  uint64_t patch = 0;
  std::string prerelease;
  std::string metadata;

  /// Also takes a leading "v", leading zeros and missing parts, as in "v1.02".
  static std::optional<Version> parse(std::string_view text);
  /// Takes only what semver.org allows.
  static std::optional<Version> parse_strict(std::string_view text);

  /// Metadata does not count.
  friend std::weak_ordering operator<=>(const Version& left, const Version& right);
  friend bool operator==(const Version& left, const Version& right) { return std::is_eq(left <=> right); }
};

/// All three numbers, and no "v".
std::string to_string(const Version& version);

/// Such as ">=1.2 <2 || ~3.1", "1.x" or "1.2 - 1.4". Only an alternative that names a prerelease allows any.
class VersionRange {
 public:
  static std::optional<VersionRange> parse(std::string_view text);

  bool allows(const Version& version) const;
  /// The highest allowed among the names that are versions.
  std::optional<std::string> highest(std::span<const std::string> names) const;

 private:
  struct Bound {
    std::string operation;
    Version version;
    int numbers = 0;  ///< how many were written before a wildcard or the end

    bool allows(const Version& other) const;
  };

  static std::optional<std::vector<Bound>> parse_alternative(std::string_view text);

  std::vector<std::vector<Bound>> alternatives_;
};

/// As Helm chooses: the name itself if it is there, or else the highest in the range. "" means the latest release.
std::optional<std::string> choose_version(const std::string& wanted, std::span<const std::string> names);

}  // namespace drover::source
