#include "source/semver.hpp"

#include <fmt/format.h>

#include "gotemplate/functions/tables.hpp"
#include "gotemplate/memo.hpp"
#include "gotemplate/run.hpp"

namespace drover::gotemplate {
namespace {

using source::Version;
using source::VersionRange;

Version parse_version(Datum text) {
  const auto version = Version::parse(text.text());
  if (!version) throw Error({}, "invalid semantic version \"{}\"", text.text());
  return *version;
}

Datum make_version(Run& run, Datum text);

Version version_of(Datum object) {
  if (object.type_name() != "*semver.Version") throw Error({}, "expected a version; got {}", object.type_name());
  return parse_version(object.dict().get("original"));
}

template <uint64_t Version::* Part>
Datum number(Run& /*run*/, Arguments in) {
  return Datum::integer(static_cast<int64_t>(version_of(in[0]).*Part), Type::Uint64);
}

template <uint64_t Version::* Part>
Datum increment(Run& run, Arguments in) {
  Version version = version_of(in[0]);
  if (Part != &Version::patch || version.prerelease.empty()) ++(version.*Part);
  if (Part != &Version::patch) version.patch = 0;
  if (Part == &Version::major) version.minor = 0;
  const bool prefixed = in[0].dict().get("original").text().starts_with('v');
  return make_version(
      run, run.string(fmt::format("{}{}.{}.{}", prefixed ? "v" : "", version.major, version.minor, version.patch)));
}

template <class Comparison>
Datum compare(Run& /*run*/, Arguments in) {
  return Comparison()(version_of(in[0]), version_of(in[1]));
}

Datum canonical(Run& run, Datum object) {
  return run.string(to_string(version_of(object)));
}

constexpr Function methods[] = {
    {"Major", "", number<&Version::major>},
    {"Minor", "", number<&Version::minor>},
    {"Patch", "", number<&Version::patch>},
    {"IncMajor", "", increment<&Version::major>},
    {"IncMinor", "", increment<&Version::minor>},
    {"IncPatch", "", increment<&Version::patch>},
    {"Prerelease", "", [](Run& run, Arguments in) { return run.string(version_of(in[0]).prerelease); }},
    {"Metadata", "", [](Run& run, Arguments in) { return run.string(version_of(in[0]).metadata); }},
    {"Original", "", [](Run&, Arguments in) { return in[0].dict().get("original"); }},
    {"String", "", [](Run& run, Arguments in) { return canonical(run, in[0]); }},
    {"Equal", "a", compare<std::equal_to<>>},
    {"LessThan", "a", compare<std::less<>>},
    {"LessThanEqual", "a", compare<std::less_equal<>>},
    {"GreaterThan", "a", compare<std::greater<>>},
    {"GreaterThanEqual", "a", compare<std::greater_equal<>>},
    {"Compare", "a",
     [](Run&, Arguments in) {
       const auto order = version_of(in[0]) <=> version_of(in[1]);
       return Datum::integer(std::is_lt(order) ? -1 : std::is_gt(order) ? 1 : 0);
     }},
};

constexpr Class version_class{.name = "*semver.Version", .methods = methods, .marshal = canonical};

Datum make_version(Run& run, Datum text) {
  parse_version(text);
  return run.new_struct(version_class, {{"original", text}});
}

Datum satisfies(Run& run, Arguments in) {
  thread_local Memo<VersionRange> memo(64 << 10);
  run.spend(32);
  const auto range = memo.get(in[0].text(), [&] {
    const auto parsed = VersionRange::parse(in[0].text());
    if (!parsed) throw Error({}, "improper constraint \"{}\"", in[0].text());
    return std::make_shared<const VersionRange>(*parsed);
  });
  return range->allows(parse_version(in[1]));
}

constexpr Function table[] = {
    {"semver", "s", [](Run& run, Arguments in) { return make_version(run, in[0]); }},
    {"semverCompare", "ss", satisfies},
};

}  // namespace

std::span<const Function> semver_functions() {
  return table;
}

}  // namespace drover::gotemplate
