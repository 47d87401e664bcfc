#include <algorithm>
#include <unordered_set>

#include "gotemplate/functions/tables.hpp"
#include "gotemplate/run.hpp"

namespace drover::gotemplate {
namespace {

Arguments items_of(Datum list) {
  if (!list.is_list()) throw Error({}, "expected a list; got {}", list.type_name());
  return list.items();
}

/// Items that nothing will change, as `sortAlpha` may those of a []string.
Arguments lasting_items(Run& run, Datum list) {
  return items_of(list.type() == Type::Strings ? run.list(list.items()) : list);
}

Datum nil_list() {
  return Datum::view(Arguments());
}

bool holds(Run& run, Arguments items, Datum wanted) {
  run.spend(items.size() / 4);
  return std::ranges::any_of(items, [&](Datum item) { return deep_equal(run, item, wanted); });
}

template <class Keep>
Datum filter(Run& run, Datum list, Keep keep) {
  const std::span<Datum> room = run.new_list(items_of(list).size());
  size_t count = 0;
  for (const Datum item : list.items()) {
    if (keep(item, room.first(count))) room[count++] = item;
  }
  return Datum::view(room.first(count));
}

Datum unique(Run& run, Arguments in) {
  std::unordered_set<std::string_view> texts;
  return filter(run, in[0], [&](Datum item, Arguments kept) {
    if (!item.is_string()) return !holds(run, kept, item);
    run.spend(item.text().size() / 32);
    return texts.insert(item.text()).second;
  });
}

Datum append(Run& run, Arguments in) {
  items_of(in[0]);
  return run.append(in[0], in[1]);
}

Datum prepend(Run& run, Arguments in) {
  const std::span<Datum> longer = run.new_list(items_of(in[0]).size() + 1);
  longer[0] = in[1];
  std::ranges::copy(in[0].items(), longer.begin() + 1);
  return Datum::view(longer);
}

Datum reverse(Run& run, Arguments in) {
  const std::span<Datum> reversed = run.new_list(items_of(in[0]).size());
  std::ranges::reverse_copy(in[0].items(), reversed.begin());
  return Datum::view(reversed);
}

Datum concat(Run& run, Arguments in) {
  size_t size = 0;
  for (const Datum list : in) size += items_of(list).size();
  if (size == 0) return nil_list();
  const std::span<Datum> all = run.new_list(size);
  auto next = all.begin();
  for (const Datum list : in) next = std::ranges::copy(list.items(), next).out;
  return Datum::view(all);
}

Datum slice(Run& /*run*/, Arguments in) {
  const Arguments items = items_of(in[0]);
  if (items.empty()) return {};
  const int64_t start = in.size() > 1 ? to_integer(in[1]) : 0;
  const int64_t end = in.size() > 2 ? to_integer(in[2]) : std::ssize(items);
  if (start < 0 || start > end || end > std::ssize(items)) throw Error({}, "slice index out of bounds");
  return Datum::view(items.subspan(start, end - start), in[0].type() == Type::NamedList ? Type::Strings : in[0].type());
}

Datum chunk(Run& run, Arguments in) {
  if (in[0].integer() < 1) throw Error({}, "the size must be at least 1");
  std::vector<Datum> chunks;
  for (Arguments rest = lasting_items(run, in[1]); !rest.empty(); rest = rest.subspan(chunks.back().items().size())) {
    chunks.push_back(Datum::view(rest.first(std::min<size_t>(in[0].integer(), rest.size()))));
  }
  return run.list(chunks, Type::Lists);
}

constexpr Function table[] = {
    {"list", "a*", [](Run& run, Arguments in) { return run.list(in); }},
    {"tuple", "a*", [](Run& run, Arguments in) { return run.list(in); }},
    {"append", "aa", append},
    {"push", "aa", append},
    {"prepend", "aa", prepend},
    {"concat", "a*", concat},
    {"reverse", "a", reverse},
    {"slice", "aa*", slice},
    {"chunk", "ia", chunk},
    {"uniq", "a", unique},
    {"first", "a", [](Run&, Arguments in) { return items_of(in[0]).empty() ? Datum() : in[0].items().front(); }},
    {"last", "a", [](Run&, Arguments in) { return items_of(in[0]).empty() ? Datum() : in[0].items().back(); }},
    {"rest", "a",
     [](Run& run, Arguments in) {
       const Arguments items = lasting_items(run, in[0]);
       return items.empty() ? nil_list() : Datum::view(items.subspan(1));
     }},
    {"initial", "a",
     [](Run& run, Arguments in) {
       const Arguments items = lasting_items(run, in[0]);
       return items.empty() ? nil_list() : Datum::view(items.first(items.size() - 1));
     }},
    {"has", "aa",
     [](Run& run, Arguments in) -> Datum { return !in[1].is_nil() && holds(run, items_of(in[1]), in[0]); }},
    {"compact", "a",
     [](Run& run, Arguments in) { return filter(run, in[0], [](Datum item, Arguments) { return item.truth(); }); }},
    {"without", "aa*",
     [](Run& run, Arguments in) {
       return filter(run, in[0], [&](Datum item, Arguments) { return !holds(run, in.subspan(1), item); });
     }},
};

}  // namespace

std::span<const Function> list_functions() {
  return table;
}

}  // namespace drover::gotemplate
