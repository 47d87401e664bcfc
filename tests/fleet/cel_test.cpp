#include <fmt/format.h>

#include "fleet/hub_fixtures.hpp"
#include "fleet/placement/cel/expression.hpp"

namespace drover::fleet::placement::cel {
namespace {

using testing::HasSubstr;

/// "true", "false", "fault: ..." or "refused: ...".
std::string outcome_of(std::string_view text) {
  static const Value inputs = test::yaml(read_file(cases_folder() / "cel/inputs.yaml"));
  try {
    const Verdict verdict = Expression(text).evaluate(inputs["cluster"], inputs["scores"]);
    return verdict.fault.empty() ? fmt::format("{}", verdict.holds) : "fault: " + verdict.fault;
  } catch (const Error& error) {
    return "refused: " + error.diagnostic.message;
  }
}

std::string repeated(std::string_view text, int count) {
  return fmt::format("{}", fmt::join(std::vector(count, text), ""));
}

TEST(Cel, GivesEachExpressionItsOutcome) {
  const std::string table = read_file(cases_folder() / "cel/outcomes.txt");
  for (const std::string_view line : split(trim(table), '\n')) {
    const size_t space = line.find(' ');
    EXPECT_THAT(outcome_of(line.substr(space + 1)), testing::StartsWith(std::string(line.substr(0, space)))) << line;
  }
}

TEST(Cel, NamesWhatIsWrongOrNotImplemented) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"cluster.metadata.name == 'a'", "at character 1: there is no variable cluster; the cluster is managedCluster"},
      {"true && size(1) > 0", "at character 9: there is no size(int)"},
      {"'a'.startWith('a')", "there is no method startWith"},
      {"semver('1.0.0') < semver('2.0.0')", "there is no semver < semver"},
      {"has(managedCluster['spec'])", "has takes a field"},
      {"'a'.matches('(')", "the regular expression is not valid"},
      {R"('a'.matches('\d'))", "this is not an escape sequence"},
      {"timestamp('2030-01-01T00:00:00Z') > timestamp(0)", "timestamp is not implemented"},
      {"isURL('a')", "isURL is not implemented"},
      {"cidr('10.0.0.0/8').containsIP('10.0.0.1')", "cidr is not implemented"},
      {"'%d'.format([1]) == '1'", "format is not implemented"},
      {"1u == 1u", "the type uint is not implemented"},
      {"b'a' == b'a'", "the type bytes is not implemented"},
      {"{1: 2}[1] == 2", "a key that is not a string is not implemented"},
      {"managedCluster.?spec.optMap(s, true).hasValue()", "optMap is not implemented"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(outcome_of(text), HasSubstr(message));
}

TEST(Cel, RefusesWhatIsPastALimit) {
  const std::string too_costly = "takes more than 100000 steps on the cluster oslo";
  const std::vector<std::pair<std::string, std::string>> cases{
      {repeated("false || ", 1000) + "true", "true"},
      {repeated("false || ", 2000) + "true", "longer than 10000 bytes"},
      {repeated("(", 4000), "nested more than 100 deep"},
      {repeated("!", 4000) + "true", "nested more than 100 deep"},
      {"managedCluster" + repeated(".a", 4000), "nested more than 100 deep"},
      {"1" + repeated("+1", 4000), "nested more than 100 deep"},
      {repeated("[1, 2, 3, 4].all(x, ", 20) + "true" + repeated(")", 20), too_costly},
      {"['a']" + repeated(".map(x, x + x)", 60) + " == []", too_costly},
      {"[1]" + repeated(".map(x, [x, x])", 60) + " == []", too_costly},
      {"['ab']" + repeated(".map(x, x.replace('', x))", 10) + " == []", too_costly},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(outcome_of(text), HasSubstr(message)) << text.substr(0, 60);
}

}  // namespace
}  // namespace drover::fleet::placement::cel
