#include "value/value.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "support/fixtures.hpp"
#include "value/json.hpp"
#include "value/sharing.hpp"
#include "value/yaml.hpp"

namespace drover {
namespace {

using test::failure_of;
using test::yaml;
using testing::HasSubstr;

TEST(Value, EditsLeaveCopiesAlone) {
  const Value original = yaml("{a: {b: [1, 2]}, c: {d: a string that is not short}}");
  Value copy = original;
  copy.edit("a").edit("b").push_back(3);
  EXPECT_EQ(to_json(original), R"({"a":{"b":[1,2]},"c":{"d":"a string that is not short"}})");
  EXPECT_EQ(copy["a"]["b"], yaml("[1, 2, 3]"));
  EXPECT_EQ(copy["c"].identity(), original["c"].identity());
}

TEST(Value, EqualityAndDigestsIgnoreOrderAndPositions) {
  EXPECT_EQ(yaml("{a: 1, b: 2.0}"), yaml("\n\nb: 2\na: 1"));
  EXPECT_EQ(digest_of(yaml("{a: 1, b: 2.0}")), digest_of(yaml("\n\nb: 2\na: 1")));
  EXPECT_NE(yaml("a: 1"), yaml("a: '1'"));
  EXPECT_NE(yaml("{a: null}"), yaml("{}"));
}

TEST(Position, LeadsToItsLineUntilTheSourceIsFreed) {
  SourcePtr source = Source::make("a.yaml", "\xEF\xBB\xBFtop:\r\n  inner: 4\r\n");
  const Value value = parse_yaml(*source);
  EXPECT_EQ(locate(value["top"]["inner"].position()), (Location{"a.yaml", 2, 10, "  inner: 4"}));
  source.reset();
  EXPECT_EQ(locate(value["top"]["inner"].position()), Location{});
}

TEST(Position, QuotesNothingFromAFileWithASecret) {
  const Value secret = yaml("kind: Secret\ndata:\n  a: aHVudGVyMg==\n");
  EXPECT_EQ(locate(secret["data"]["a"].position()), (Location{"test.yaml", 3, 6, ""}));
}

TEST(Yaml, TypesScalarsAsGoDoes) {
  EXPECT_EQ(to_json(yaml("[0440, 0x1F, 0o17, 0b11, 1_000, 089, 1e3, .5, +1, yes, Off, ~, 1.2.3, 2001-12-14, 1:30, -]")),
            R"([288,31,15,3,1000,89,1000,0.5,1,true,false,null,"1.2.3","2001-12-14","1:30","-"])");
  EXPECT_EQ(to_json(yaml("{1: a, on: b, c: !!str 4, d: !!binary aGk=}")), R"({"1":"a","c":"4","d":"hi","true":"b"})");
  EXPECT_EQ(to_json(parse_yaml(*Source::make("", "[yes, true]"), {.dialect = YamlDialect::Kustomize})),
            R"(["yes",true])");
}

TEST(Yaml, MergesAnchors) {
  EXPECT_EQ(yaml("a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nc: {<<: [*a, *b], q: 3}")["c"], yaml("{p: 1, q: 3, r: 2}"));
}

TEST(Yaml, WarnsOfRepeatedKeys) {
  Diagnostics warnings;
  const SourcePtr source = Source::make("a.yaml", "a: 1\nb: 2\na: 3\n");
  EXPECT_EQ(parse_yaml(*source, {.repeated_keys = &warnings}), yaml("{a: 3, b: 2}"));
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_EQ(to_string(warnings[0]), "a.yaml:3:1: a repeats line 1, whose value is lost");
}

TEST(Yaml, NamesTheLineOfASyntaxError) {
  EXPECT_THAT(failure_of([] { yaml("a: 1\nb: 2\n  c: 3\n"); }), HasSubstr("test.yaml:3:4: invalid YAML"));
  EXPECT_THAT(failure_of([] { yaml("a: 1\nb: 'open\nc: 3\n"); }), HasSubstr("test.yaml:2:4: invalid YAML"));
  EXPECT_THAT(failure_of([] { yaml("a: 1\nb: \xFF\n"); }), HasSubstr("test.yaml:2:4: invalid YAML"));
  EXPECT_THAT(failure_of([] { yaml("a: {{name}}"); }), HasSubstr("test.yaml:1:5: invalid YAML"));
}

TEST(Yaml, RefusesDeepNestingAndAliasBombs) {
  EXPECT_THAT(failure_of([] { yaml(std::string(100000, '[')); }), HasSubstr("nested more than 400"));
  std::string wide = "a0: &a0 [x, x]\n";
  std::string deep = "a0: &a0 [x]\n";
  for (int i = 1; i < 500; ++i) {
    wide += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    deep += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(failure_of([&] { yaml(wide); }), HasSubstr("aliases expand to more than 64 MiB"));
  EXPECT_THAT(failure_of([&] { yaml(deep); }), HasSubstr("nested more than 400"));
}

TEST(Json, WritesWhatGoWrites) {
  EXPECT_EQ(to_json(Value::list({"<é>\n\x01\xFF", 1e21, 1e-7, 1e6})),
            R"(["\u003cé\u003e\n\u0001\ufffd",1e+21,1e-7,1000000])");
  EXPECT_EQ(to_json(yaml("{a: [1], b: {}}"), "  "), "{\n  \"a\": [\n    1\n  ],\n  \"b\": {}\n}");
}

std::string any_text() {
  const auto piece = rc::gen::element<std::string>("a", "yes", "0", "1e3", "0x", ".", " ", "\n", "\t", ":", "#", "-",
                                                   "---", "~", "\"", "'", "\\", "é", "😀", "<<", "{", "*", "\r", "_");
  return fmt::to_string(fmt::join(*rc::gen::resize(4, rc::gen::container<std::vector<std::string>>(piece)), ""));
}

Value any_value(int depth) {
  Value container;
  switch (*rc::gen::resize(100, rc::gen::inRange(0, depth == 0 ? 5 : 9))) {
    case 0:
      return {};
    case 1:
      return *rc::gen::arbitrary<bool>();
    case 2:
      return *rc::gen::arbitrary<int64_t>();
    case 3:
      return *rc::gen::arbitrary<int>() / 64.0;
    case 4:
      return any_text();
    case 5:
      for (int i = 0; i < 3; ++i) container.push_back(any_value(depth - 1));
      return container;
    default:
      for (int i = 0; i < 3; ++i) container.set(any_text(), any_value(depth - 1));
      return container;
  }
}

TEST(RoundTrip, AnyValueSurvivesYamlAndJson) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<Value> values{any_value(3), any_value(2)};
    RC_ASSERT(parse_yaml_documents(*Source::make("", to_yaml_stream(values))) == values);
    RC_ASSERT(parse_json(to_json(values[0])) == values[0]);
  }));
}

TEST(Sharing, KeepsTheValueAndTakesEqualPartsFromTheModel) {
  const Value model =
      parse_json(R"({"same": {"list": [1, "a string too long to be inline"]}, "other": [{"a": 1}, 2]})");
  const std::string text = R"({"new":1,"other":[{"a":1},3,4],"same":{"list":[1,"a string too long to be inline"]}})";
  const Value shared = sharing_with(model, parse_json(text));
  EXPECT_EQ(to_json(shared), text);
  EXPECT_EQ(shared["same"].identity(), model["same"].identity());
  EXPECT_EQ(shared["other"].items()[0].identity(), model["other"].items()[0].identity());
  EXPECT_TRUE(rc::check([] {
    const Value value = any_value(3);
    RC_ASSERT(to_json(sharing_with(any_value(3), value)) == to_json(value));
  }));
}

TEST(Json, RefusesTheTextOfAnAbsentField) {
  EXPECT_THAT(test::failure_of([] { parse_json(Value().text()); }), testing::HasSubstr("invalid JSON"));
}

}  // namespace
}  // namespace drover
