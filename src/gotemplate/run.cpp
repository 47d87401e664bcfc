#include "gotemplate/run.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "gotemplate/tracer.hpp"
#include "value/yaml.hpp"

namespace drover::gotemplate {
namespace {

/// The steps that writing the text out is worth. YAML indents each of its lines, and folds it the more the deeper it
/// is.
size_t weigh(std::string_view text, size_t depth) {
  constexpr size_t columns = 80;
  if (text.size() < 8) return 0;
  const size_t lines = std::ranges::count(text, '\n') + text.size() / (columns - std::min(2 * depth, columns - 2));
  return text.size() / 8 + lines * depth / 4;
}

}  // namespace

const Tree* Scope::find(std::string_view name) const {
  const auto found = definitions->find(name);
  const Tree* own = found == definitions->end() ? nullptr : found->second;
  if (outer == nullptr || (own != nullptr && !own->blank())) return own;
  const Tree* inherited = outer->find(name);
  return inherited != nullptr ? inherited : own;
}

void Run::check_text_size(size_t size) {
  if (size > max_text_size) throw Error({}, "the text would be longer than {} MiB", max_text_size >> 20);
}

std::string_view Run::checked(std::string_view text) {
  check_text_size(text.size());
  return text;
}

std::span<char> Run::new_text(size_t size) {
  check_text_size(size);
  return {arena_.allocate<char>(size), size};
}

std::span<Datum> Run::new_list(size_t size) {
  if (size > max_list_size) throw Error({}, "the list would have more than {} items", max_list_size);
  return {arena_.allocate<Datum>(size), size};
}

Datum Run::list(std::span<const Datum> items, Type type) {
  const std::span<Datum> copy = new_list(items.size());
  std::ranges::copy(items, copy.begin());
  return Datum::view(copy, type);
}

Datum Run::list(std::span<const Datum> items, const Class& type) {
  const std::span<Datum> copy = new_list(items.size() + 1);
  copy[0].class_ = &type;
  std::ranges::copy(items, copy.begin() + 1);
  return Datum::view(copy.subspan(1), Type::NamedList);
}

Datum Run::append(Datum list, Datum item) {
  const size_t size = list.size_;
  auto* items = const_cast<Datum*>(list.items_);
  if (!list.growable_ || items[-1].size_ != size || static_cast<size_t>(items[-1].integer_) == size) {
    const std::span<Datum> room = new_list(size + size / 2 + 4);
    room[0] = Datum::integer(static_cast<int64_t>(room.size() - 1));
    items = &room[1];
    std::ranges::copy(list.items(), items);
  }
  items[size] = item;
  Datum longer = Datum::view({items, size + 1}, Type::List);
  items[-1].size_ = longer.size_;
  longer.growable_ = true;
  return longer;
}

Dict* Run::nil_map() {
  Dict* dict = new_dict();
  dict->is_nil = true;
  return dict;
}

Datum Run::new_struct(const Class& type, std::initializer_list<Member> members) {
  Dict* dict = new_dict(&type);
  dict->reserve(members.size());
  for (const auto& [key, value] : members) dict->set(key, value);
  dict->was_read = false;
  return {dict, Type::Struct};
}

Datum Run::view(const Value& value) {
  return tracer_ == nullptr ? view_unmarked(value) : tracer_->viewed(view_unmarked(value), value);
}

Datum Run::view_unmarked(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Null:
      break;
    case Value::Kind::Bool:
      return value.boolean();
    case Value::Kind::Int:
      return Datum::integer(value.integer(), Type::Int64);
    case Value::Kind::Float: {
      const double number = value.number();
      if (std::abs(number) < 1e6 || number != std::trunc(number) || !value.position()) return Datum::real(number);
      origins_.push_back(value.position());
      return Datum::real(number, static_cast<uint32_t>(origins_.size()));
    }
    case Value::Kind::String:
      return Datum::view(value.text());
    case Value::Kind::List: {
      const std::span<Datum> items = new_list(value.size());
      std::ranges::transform(value.items(), items.begin(), [this](const Value& item) { return view(item); });
      return Datum::view(items);
    }
    case Value::Kind::Map:
      return arena_.make(Dict(*this, &value, nullptr, options_.reads));
  }
  return Datum::nil();
}

void Run::visit(size_t depth) {
  if (depth > max_yaml_depth) throw Error({}, "the data holds itself, or is more than {} levels deep", max_yaml_depth);
  spend(8 + depth);
}

void Run::spend_on(const Value& value, size_t depth) {
  spend(8 + depth + weigh(value.text(), depth));
  for (const Value& item : value.items()) spend_on(item, depth + 1);
  for (const Entry& entry : value.entries()) {
    spend(weigh(entry.key.text(), depth));
    spend_on(entry.value, depth + 1);
  }
}

Value Run::to_value(Datum datum, Encoder encoder, size_t depth) {
  visit(depth);
  if (datum.is_nil()) return {};
  if (datum.is_bool()) return datum.boolean();
  if (datum.is_integer()) return datum.integer();
  if (datum.is_float()) return datum.real();
  if (datum.is_string() || datum.type() == Type::Bytes) {
    if (!datum.is_string() && encoder == Encoder::Yaml3) throw Error({}, "writing bytes is not supported");
    spend(weigh(datum.text(), depth));
    return datum.is_string() ? Value(datum.text()) : Value(to_base64(datum.text()));
  }
  const bool is_null = datum.is_list() ? datum.items().data() == nullptr : datum.dict().is_nil;
  if (is_null && encoder != Encoder::Yaml3) return {};
  if (datum.is_list()) {
    std::vector<Value> items;
    items.reserve(datum.items().size());
    for (const Datum item : datum.items()) items.push_back(to_value(item, encoder, depth + 1));
    return Value::list(std::move(items));
  }
  if (datum.is_struct()) return struct_value(datum, encoder, depth);
  Dict& dict = datum.dict();
  if (const Value* source = dict.untouched()) {
    dict.was_read = true;
    spend_on(*source, depth);
    return *source;
  }
  std::vector<Entry> entries;
  entries.reserve(dict.size());
  for (const auto& [key, value] : dict.members()) {
    spend(weigh(key, depth));
    entries.push_back({key, to_value(value, encoder, depth + 1)});
  }
  return Value::map(std::move(entries));
}

Value Run::struct_value(Datum datum, Encoder encoder, size_t depth) {
  const Class& type = *datum.named_type();
  if (type.marshal != nullptr) return to_value(type.marshal(*this, datum), encoder, depth + 1);
  if (encoder == Encoder::Yaml3) throw Error({}, "writing a {} is not supported", type.name);
  std::vector<Entry> entries;
  for (const Field& field : type.fields) {
    const Datum value = datum.dict().get(field.name);
    if (field.json_name.empty() || (field.omit_empty && !value.truth())) continue;
    entries.push_back({field.json_name, to_value(value, encoder, depth + 1)});
  }
  Value fields = Value::map(entries);
  if (encoder == Encoder::Ordered) std::ranges::move(entries, fields.edit_entries().begin());
  return fields;
}

Time Run::now() {
  used_.clock = true;
  return options_.now;
}

Time Run::period_start(std::chrono::seconds length) {
  const Time start = options_.now - options_.now.time_since_epoch() % length;
  used_.renewal = std::min(used_.renewal.value_or(Time::max()), start + length);
  return start;
}

std::string Run::random_key() {
  used_.seed = true;
  // Lines count by their text and loops by their item's name, so that adding another changes nothing here.
  std::string way;
  const auto add = [&way](std::string_view step) { way += fmt::format("{}:{}", step.size(), step); };
  // It starts at the innermost file, whose frame call_template has marked.
  const auto is_file = [](const Frame& frame) { return frame.site != nullptr && frame.item.is_bool(); };
  auto first = frames_.end() - 1;
  while (first != frames_.begin() && !is_file(*first)) --first;
  for (const Frame& frame : std::span(first, frames_.end())) {
    const Datum label = frame.item.is_map() ? frame.item.dict().get("name") : frame.item;
    if (frame.site != nullptr && &frame != &*first) add(trim(frame.site->line));
    add(frame.name.empty() && label.is_string() ? label.text() : frame.name);
  }
  add(trim(site_->line));
  add(function_->name);
  spend(64 + way.size());
  way = sha256(way);
  return hmac_sha256(options_.seed, way + std::to_string(draws_[std::string(first->name) + '\0' + way]++));
}

const Draw* Run::kept(const std::string& call) const {
  if (options_.kept == nullptr) return nullptr;
  const auto found = options_.kept->find(call);
  return found == options_.kept->end() ? nullptr : &found->second;
}

Datum Run::drew(Draw draw) {
  const Datum text = string(draw.text);
  if (options_.kept != nullptr) used_.draws.push_back(std::move(draw));
  return text;
}

Position Run::position() const {
  Position innermost = site_ == nullptr ? Position() : site_->position;
  for (size_t i = frames_.size(); i-- > 0 && !innermost;) {
    if (frames_[i].site != nullptr) innermost = frames_[i].site->position;
  }
  return innermost;
}

Diagnostic Run::diagnose_failure(const std::exception& exception) const {
  constexpr size_t longest_trace = 20;
  Diagnostic failure = diagnose(exception, position());
  if (function_ != nullptr && function_->name != "fail" && function_->name != "required") {
    failure.message = fmt::format("{}: {}", function_->name, failure.message);
  }
  for (size_t i = frames_.size(); i-- > 0;) {
    const Frame& frame = frames_[i];
    if (frame.site == nullptr || !frame.site->position) continue;
    // Runaway recursion repeats itself; the outermost call still says where it began.
    if (failure.trace.size() == longest_trace) failure.trace.pop_back();
    failure.trace.push_back({locate(frame.site->position), fmt::format("in \"{}\", called from here", frame.name)});
  }
  return failure;
}

}  // namespace drover::gotemplate
