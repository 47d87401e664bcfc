#include "gotemplate/template.hpp"

#include <algorithm>

#include "gotemplate/functions/tables.hpp"
#include "gotemplate/run.hpp"

namespace drover::gotemplate {

const Functions& Functions::sprig() {
  static const Functions all = [] {
    Functions functions;
    for (const auto table : {builtin_functions, certificate_functions, date_functions, dict_functions,
                             encoding_functions, list_functions, number_functions, path_functions, random_functions,
                             regex_functions, semver_functions, string_functions, word_functions}) {
      functions.add(table());
    }
    // An error ends the template whether it is returned or thrown, so these `must` forms are the plain ones.
    for (const std::string_view name : {"mustAppend",          "mustChunk",
                                        "mustCompact",         "mustDeepCopy",
                                        "mustFirst",           "mustHas",
                                        "mustInitial",         "mustLast",
                                        "mustMerge",           "mustMergeOverwrite",
                                        "mustPrepend",         "mustPush",
                                        "mustRegexFind",       "mustRegexFindAll",
                                        "mustRegexReplaceAll", "mustRegexReplaceAllLiteral",
                                        "mustRegexSplit",      "mustRest",
                                        "mustReverse",         "mustSlice",
                                        "mustToRawJson",       "mustUniq",
                                        "mustWithout"}) {
      std::string plain(name.substr(4));
      plain[0] |= 0x20;
      functions.by_name_[name] = functions.find(plain);
    }
    return functions;
  }();
  return all;
}

void Functions::add(std::string name, std::string parameters, OnValues function) {
  struct Owned {
    std::string name;
    std::string parameters;
    OnValues on_values;
    Function function;
  };
  const auto owned = std::make_shared<Owned>(Owned{std::move(name), std::move(parameters), std::move(function)});
  owned->function = {owned->name, owned->parameters, nullptr, &owned->on_values};
  owned_.push_back(owned);
  add({&owned->function, 1});
}

void Functions::add(std::span<const Function> table) {
  for (const Function& function : table) by_name_[function.name] = &function;
}

const Function* Functions::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

Template::Template(SourcePtr source, const Functions& functions) {
  const auto syntax = std::make_shared<Syntax>();
  syntax->source = std::move(source);
  parse(*syntax, {}, functions);
  syntax_ = syntax;
}

Template::Template(std::string text, Position written_at, const Functions& functions) {
  const auto syntax = std::make_shared<Syntax>();
  syntax->text = std::move(text);
  parse(*syntax, written_at, functions);
  syntax_ = syntax;
}

std::string Template::execute(const Value& data, const Options& options, Used* used) const {
  Run run(options);
  Output output = run.execute("", syntax_->root, run.view(data), {&syntax_->definitions});
  if (used != nullptr) {
    used->clock |= run.used().clock;
    used->seed |= run.used().seed;
    if (const auto renewal = run.used().renewal) used->renewal = std::min(*renewal, used->renewal.value_or(*renewal));
  }
  return std::move(output.text);
}

Value with_float_numbers(const Value& value) {
  if (value.is_int()) return Value(value.number()).at(value.position());
  Value result = value;
  const auto convert = [](const Value& member, auto&& slot) {
    if (!member.is_int() && member.empty()) return;
    Value converted = with_float_numbers(member);
    if (member.is_int() || converted.identity() != member.identity()) slot() = std::move(converted);
  };
  for (size_t i = 0; i < value.items().size(); ++i) {
    convert(value.items()[i], [&]() -> Value& { return result.edit_items()[i]; });
  }
  for (size_t i = 0; i < value.entries().size(); ++i) {
    convert(value.entries()[i].value, [&]() -> Value& { return result.edit_entries()[i].value; });
  }
  return result;
}

}  // namespace drover::gotemplate
