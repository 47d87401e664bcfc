#include "fleet/appset/questions.hpp"

#include "base/text.hpp"
#include "object/identity.hpp"
#include "value/json.hpp"

namespace drover::fleet {
namespace {

/// A file does not say what its kind's resource is called, and nearly every definition uses the English plural.
bool is_plural_of(std::string_view resource, std::string_view kind) {
  const std::string word = to_lower(kind);
  return resource == word + "s" || resource == word + "es" || resource == word.substr(0, word.size() - 1) + "ies";
}

}  // namespace

Digest Question::key() const {
  return digest_of(Value::list({static_cast<int>(kind), request, interval.count()}));
}

Question about_hub(std::string_view api_version, std::string_view resource, std::string_view ns,
                   std::string_view label_selector) {
  return {
      .request = Value::map(
          {{"apiVersion", api_version}, {"labelSelector", label_selector}, {"namespace", ns}, {"resource", resource}})};
}

std::vector<Value> lay_over(std::vector<Value> live, std::span<const Value> given, const Question& question) {
  const Value& request = question.request;
  std::map<std::string, Value> by_name;
  for (Value& object : live) {
    Value& slot = by_name[std::string(name_of(object))];
    slot = std::move(object);
  }
  for (const Value& object : given) {
    if (group_of(object) != group_of(request) || !is_plural_of(request["resource"].text(), kind_of(object))) continue;
    if (!namespace_of(object).empty() && namespace_of(object) != request["namespace"].text()) continue;
    Value& slot = by_name[std::string(name_of(object))];
    // A file rarely gives what a controller writes.
    const Value status = object.contains("status") ? object["status"] : slot["status"];
    slot = object;
    if (!status.is_null()) slot.set("status", status);
  }
  std::vector<Value> objects;
  objects.reserve(by_name.size());
  for (auto& [name, object] : by_name) objects.push_back(std::move(object));
  return objects;
}

}  // namespace drover::fleet
