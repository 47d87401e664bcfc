#include "value/patch.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/text.hpp"
#include "support/fixtures.hpp"

namespace drover {
namespace {

using test::failure_of;
using test::yaml;
using testing::HasSubstr;

int below(int limit) {
  return *rc::gen::resize(100, rc::gen::inRange(0, limit));
}

std::string any_key() {
  return *rc::gen::resize(100, rc::gen::element<std::string>("a", "b", "0", "", "-", "a/b", "~", "~1"));
}

/// Few keys and values, so that two trees overlap. No nulls, which a merge patch cannot store.
Value any_value(int depth) {
  const int kind = below(depth == 0 ? 2 : 5);
  if (kind < 2) return kind == 0 ? Value(below(3)) : Value(any_key());
  Value container = kind == 2 ? Value::list() : Value::map();
  for (int i = below(4); i > 0; --i) {
    kind == 2 ? container.push_back(any_value(depth - 1)) : container.set(any_key(), any_value(depth - 1));
  }
  return container;
}

Value any_map() {
  return Value::map({{any_key(), any_value(3)}, {any_key(), any_value(3)}});
}

Value merge_difference(const Value& from, const Value& to) {
  if (!from.is_map() || !to.is_map()) return to;
  Value patch = Value::map();
  for (const Entry& entry : from.entries()) patch.set(entry.key.text(), {});
  for (const auto& [key, value] : to.entries()) patch.set(key.text(), merge_difference(from[key.text()], value));
  return patch;
}

void list_pointers(const Value& value, const std::string& pointer, std::vector<std::string>& pointers) {
  if (!pointer.empty()) pointers.push_back(pointer);
  for (size_t i = 0; i < value.items().size(); ++i)
    list_pointers(value.items()[i], fmt::format("{}/{}", pointer, i), pointers);
  for (const auto& [key, member] : value.entries()) {
    list_pointers(member, pointer + "/" + replace_all(replace_all(key.text(), "~", "~0"), "/", "~1"), pointers);
  }
}

Value operation(std::string_view name, std::string_view path, const Value& value = {}) {
  return Value::map({{"op", name}, {"path", path}, {"value", value}});
}

TEST(MergePatch, ADifferenceLeadsToItsGoalAndStaysThere) {
  EXPECT_TRUE(rc::check([] {
    const Value from = any_map();
    const Value to = any_map();
    const Value patch = merge_difference(from, to);
    RC_ASSERT(merge_patch(from, patch) == to);
    RC_ASSERT(merge_patch(to, patch) == to);
  }));
}

TEST(JsonPatch, EachOperationIsUndoneByItsOpposite) {
  EXPECT_TRUE(rc::check([] {
    const Value document = any_map();
    std::vector<std::string> pointers;
    list_pointers(document, "", pointers);
    const std::string pointer = *rc::gen::resize(100, rc::gen::elementOf(pointers));
    const Value old = *find_pointer(document, pointer);
    const Value other = any_value(1);

    const Value replaced = json_patch(document, Value::list({operation("replace", pointer, other)}));
    RC_ASSERT(*find_pointer(replaced, pointer) == other);
    RC_ASSERT(*find_pointer(document, pointer) == old);
    RC_ASSERT(json_patch(replaced, Value::list({operation("test", pointer, other),
                                                operation("replace", pointer, old)})) == document);
    const Value removed = json_patch(document, Value::list({operation("remove", pointer)}));
    RC_ASSERT(removed != document);
    RC_ASSERT(json_patch(removed, Value::list({operation("add", pointer, old)})) == document);
  }));
}

TEST(JsonPatch, SaysWhichOperationDoesNotFit) {
  const std::vector<std::pair<std::string, std::string_view>> cases{
      {"[{op: add, path: /list/3}]", "test.yaml:1:18: cannot add /list/3: the list has 2 items"},
      {"[{op: add, path: /a/b}]", "cannot add /a/b: a does not exist"},
      {"[{op: add, path: /list/0/b}]", "cannot add /list/0/b: 0 is an integer"},
      {"[{op: remove, path: list}]", "a path starts with a slash"},
      {"[{op: copy, path: /a}]", "this operation needs a from"},
      {"[{op: test, path: /list/0, value: 2}]", "the test of /list/0 fails"},
      {"[{op: swap}]", "op must be add, remove, replace, move, copy or test"},
      {"{op: add}", "a JSON patch is a list of operations"},
  };
  for (const auto& [patch, message] : cases) {
    EXPECT_THAT(failure_of([&, text = patch] { json_patch(yaml("list: [1, 2]"), yaml(text)); }), HasSubstr(message));
  }
}

TEST(JsonPatch, RefusesToDoubleADocumentWithoutEnd) {
  const Value doubling = Value::list(std::vector(60, yaml("{op: copy, from: /list, path: /list/-}")));
  EXPECT_THAT(failure_of([&] { json_patch(yaml("list: [1]"), doubling); }), HasSubstr("larger than 16 MiB"));
}

TEST(StrategicMerge, WithoutRulesIsAMergePatchWhereKindsAgree) {
  EXPECT_TRUE(rc::check([] {
    const Value target = any_map();
    const Value patch = merge_difference(target, any_map());
    Value merged;
    const std::string failure = failure_of([&] { merged = strategic_merge(target, patch, {}); });
    RC_PRE(!contains(failure, "cannot merge"));
    RC_ASSERT(merged == merge_patch(target, patch));
  }));
}

TEST(StrategicMerge, MergesAKeyedListAsItWouldAMapWithThePatchFirst) {
  const MergeRule items{.merges_items = true, .keys = {"name"}};
  const MergeRule root{.members = {{"items", &items}}};
  const MergeOptions options{.rule_for = [&](const Value&) { return &root; }};
  EXPECT_TRUE(rc::check([&] {
    // Each side is made twice: with a list, and with a map by name.
    const auto make = [](bool deletes) {
      std::pair<Value, Value> made{yaml("{apiVersion: v1, kind: Thing, items: []}"), Value::map()};
      for (int i = below(5); i > 0; --i) {
        const std::string name = std::to_string(below(5));
        if (made.second.contains(name)) continue;
        const bool deleted = deletes && below(3) == 0;
        const Value item =
            Value::map({{"name", name}, deleted ? Entry{"$patch", "delete"} : Entry{any_key(), below(3)}});
        made.first.edit("items").push_back(item);
        made.second.set(name, deleted ? Value() : item);
      }
      return made;
    };
    const auto [target, target_by_name] = make(false);
    const auto [patch, patch_by_name] = make(true);

    Value expected_by_name = merge_patch(target_by_name, patch_by_name);
    Value expected = Value::list();
    for (const Value& side : {patch, target}) {
      for (const Value& item : side["items"].items()) {
        if (const Value* found = expected_by_name.find(item["name"].text())) expected.push_back(*found);
        expected_by_name.erase(item["name"].text());
      }
    }
    const Value merged = strategic_merge(target, patch, options);
    RC_ASSERT(merged["items"] == expected);
    RC_ASSERT(strategic_merge(merged, patch, options) == merged);
  }));
}

}  // namespace
}  // namespace drover
