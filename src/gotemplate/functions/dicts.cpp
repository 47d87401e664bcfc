#include <algorithm>

#include "gotemplate/format.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/run.hpp"

namespace drover::gotemplate {
namespace {

Datum make_dict(Run& run, Arguments in) {
  Dict* dict = run.new_dict();
  dict->reserve((in.size() + 1) / 2);
  for (size_t i = 0; i < in.size(); i += 2)
    dict->set(to_text(run, in[i]), i + 1 < in.size() ? in[i + 1] : Datum::view(""));
  return dict;
}

Datum get(Run& /*run*/, Arguments in) {
  const Datum* found = in[0].dict().find(in[1].text());
  return found == nullptr ? Datum::view("") : *found;
}

Datum set(Run& /*run*/, Arguments in) {
  if (in[0].dict().is_nil) throw Error({}, "assignment to entry in nil map");
  in[0].dict().set(in[1].text(), in[2]);
  return in[0];
}

Datum unset(Run& /*run*/, Arguments in) {
  in[0].dict().erase(in[1].text());
  return in[0];
}

Datum pluck(Run& run, Arguments in) {
  std::vector<Datum> values;
  for (const Datum dict : in.subspan(1)) {
    if (const Datum* found = dict.dict().find(in[0].text())) values.push_back(*found);
  }
  return run.list(values);
}

/// Go lists these in a random order. Sorted is one of those, and the same on every render.
template <bool Keys>
Datum list_members(Run& run, Arguments in) {
  std::vector<Datum> found;
  for (const Datum dict : in) {
    for (const auto& [key, value] : dict.dict().members()) found.push_back(Keys ? Datum::view(key) : value);
  }
  return run.list(found, Keys ? Type::Strings : Type::List);
}

template <bool Named>
Datum select(Run& run, Arguments in) {
  Dict* kept = run.new_dict();
  run.spend(in[0].dict().size() * (1 + in.size() / 8));
  for (const Member& member : in[0].dict().members()) {
    const bool named = std::ranges::any_of(in.subspan(1), [&](Datum key) { return key.text() == member.key; });
    if (named == Named) kept->set(member.key, member.value);
  }
  return kept;
}

Datum dig(Run& /*run*/, Arguments in) {
  Datum value = in.back();
  const Arguments keys = in.first(in.size() - 2);
  if (!std::ranges::all_of(keys, &Datum::is_string)) throw Error({}, "the keys must be strings");
  for (const Datum key : keys) {
    if (value.type() != Type::Map) throw Error({}, "cannot look for \"{}\" in {}", key.text(), value.type_name());
    const Datum* found = value.dict().find(key.text());
    if (found == nullptr) return in[in.size() - 2];
    value = *found;
  }
  return value;
}

/// As Go's mergo: without `overwrite`, only what is absent or empty is filled. Maps are shared, not copied.
void merge_into(Run& run, Dict& target, Dict& source, bool overwrite, size_t depth) {
  run.visit(depth);
  run.spend(source.size());
  for (size_t i = 0; i < source.members().size(); ++i) {
    const auto [key, value] = source.members()[i];
    const Datum present = target.get(key);
    if (value.is_map() && present.is_map() && !present.dict().is_nil) {
      merge_into(run, present.dict(), value.dict(), overwrite, depth + 1);
      if (present.truth()) continue;
    }
    if (overwrite || (!value.is_nil() && !present.truth())) target.set(key, value);
  }
}

template <bool Overwrite>
Datum merge(Run& run, Arguments in) {
  Dict* target = &in[0].dict();
  for (const Datum source : in.subspan(1)) {
    if (target->is_nil && !source.dict().is_nil) target = run.new_dict();
    merge_into(run, *target, source.dict(), Overwrite, 0);
  }
  return target;
}

Datum deep_copy(Run& run, Datum value, size_t depth) {
  if (value.type() == Type::List || value.type() == Type::Lists || value.type() == Type::Strings) {
    run.visit(depth);
    if (value.items().empty()) return value;
    const std::span<Datum> copy = run.new_list(value.items().size());
    std::ranges::transform(value.items(), copy.begin(), [&](Datum item) { return deep_copy(run, item, depth + 1); });
    return Datum::view(copy, value.type());
  }
  if (!value.is_map() || value.dict().is_nil) return value;
  run.visit(depth);
  Dict& original = value.dict();
  if (original.untouched() != nullptr) {
    original.was_read = true;
    return {run.arena().make(original), value.type()};
  }
  Dict* copy = run.new_dict(original.named_type);
  copy->reserve(original.size());
  for (const auto& [key, member] : original.members()) copy->set(key, deep_copy(run, member, depth + 1));
  return {copy, value.type()};
}

constexpr Function table[] = {
    {"dict", "a*", make_dict},
    {"get", "ms", get},
    {"set", "msa", set},
    {"unset", "ms", unset},
    {"hasKey", "ms", [](Run&, Arguments in) -> Datum { return in[0].dict().find(in[1].text()) != nullptr; }},
    {"pluck", "sm*", pluck},
    {"keys", "m*", list_members<true>},
    {"values", "m", list_members<false>},
    {"pick", "ms*", select<true>},
    {"omit", "ms*", select<false>},
    {"dig", "aaaa*", dig},
    {"merge", "mm*", merge<false>},
    {"mergeOverwrite", "mm*", merge<true>},
    {"deepCopy", "a",
     [](Run& run, Arguments in) {
       if (in[0].is_nil()) throw Error({}, "cannot copy nil");
       return deep_copy(run, in[0], 0);
     }},
};

}  // namespace

std::span<const Function> dict_functions() {
  return table;
}

}  // namespace drover::gotemplate
