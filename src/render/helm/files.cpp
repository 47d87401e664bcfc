// `.Files`.
#include <functional>

#include <re2/re2.h>

#include "base/glob.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/memo.hpp"
#include "render/helm/conversions.hpp"
#include "render/helm/objects.hpp"

namespace drover::render::helm {
namespace {

using namespace gotemplate;
using NameTest = std::function<bool(std::string_view)>;

template <Type As>
Datum file_content(Run& /*run*/, Arguments in) {
  const Datum* found = in[0].dict().find(in[1].text());
  return Datum::view(found != nullptr && found->type() == Type::Bytes ? found->text() : "", As);
}

Datum file_lines(Run& run, Arguments in) {
  std::string_view text = file_content<Type::String>(run, in).text();
  if (text.empty()) return run.list({}, Type::Strings);
  if (text.ends_with('\n')) text.remove_suffix(1);
  return split_text(run, text, "\n");
}

/// With the habits of Helm's library, for which a pattern that it cannot read matches every file.
NameTest compile_pattern(std::string_view written) {
  static const RE2 two_ends(R"(([^*?\[{\\]*)\*\*([^*?\[{\\]*))");
  // A class is one range or a list of characters, so `[a-z0-9]` is invalid, and the dash in `[_a-z]` is a dash.
  static const RE2 more_than_a_range(R"((^|[^\\])\[(!.|[^!])-.[^\]])");
  static const RE2 dash_in_list(R"(((?:^|[^\\])\[(?:![^\]]|[^!\]])[^\]]*[^\]\\])-)");
  const auto any_name = [](std::string_view) { return true; };
  std::string pattern(written);
  if (std::string start, end; RE2::FullMatch(pattern, two_ends, &start, &end)) {
    // The ends may overlap, so `a/**/b` matches `a/b`.
    return [start, end](std::string_view name) { return name.starts_with(start) && name.ends_with(end); };
  }
  if (RE2::PartialMatch(pattern, more_than_a_range)) return any_name;
  while (RE2::Replace(&pattern, dash_in_list, R"(\1\\-)")) {
  }
  try {
    return [glob = Glob(pattern, Glob::Syntax::Separated)](std::string_view name) { return glob.matches(name); };
  } catch (const std::invalid_argument&) {
    return any_name;
  }
}

Datum matching_files(Run& run, Arguments in) {
  constexpr size_t longest_pattern = 4096;
  if (in[1].text().size() > longest_pattern) throw Error({}, "the pattern is longer than {} bytes", longest_pattern);
  thread_local Memo<NameTest> memo(64 << 10);
  const auto matches = memo.get(in[1].text(), [&] {
    run.spend(1000 + 100 * in[1].text().size());
    return std::make_shared<const NameTest>(compile_pattern(in[1].text()));
  });
  Dict* matching = run.new_dict(in[0].named_type());
  run.spend(8 * in[0].dict().size());
  for (const auto& [name, content] : in[0].dict().members()) {
    if ((*matches)(name)) matching->set(name, content);
  }
  return {matching, Type::NamedMap};
}

template <bool Encoded>
Datum files_as_yaml(Run& run, Arguments in) {
  Dict* by_name = run.new_dict();
  for (const auto& [name, content] : in[0].dict().members()) {
    by_name->set(last_element(name), Encoded || content.type() != Type::Bytes ? content : Datum::view(content.text()));
  }
  return yaml_text(run, by_name);
}

constexpr Function files_methods[] = {
    {"Get", "s", file_content<Type::String>},
    {"GetBytes", "s", file_content<Type::Bytes>},
    {"Lines", "s", file_lines},
    {"Glob", "s", matching_files},
    {"AsConfig", "", files_as_yaml<false>},
    {"AsSecrets", "", files_as_yaml<true>},
};
constexpr Class files_class{.name = "engine.files", .methods = files_methods};

}  // namespace

Datum files_object(Run& run, const Chart& chart) {
  Dict* files = run.new_dict(&files_class);
  files->reserve(chart.files.size());
  for (const ChartFile& file : chart.files) files->set(file.name, Datum::view(file.text(), Type::Bytes));
  return {files, Type::NamedMap};
}

}  // namespace drover::render::helm
