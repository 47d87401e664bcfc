#include <re2/re2.h>

#include "base/text.hpp"
#include "object/manifest.hpp"
#include "render/directory.hpp"
#include "render/jsonnet_process.hpp"
#include "source/path.hpp"

namespace drover::render {
namespace {

using source::FileKind;

JsonnetFile read_code(source::TreeReader& files, const std::string& path) {
  const SourcePtr file = files.read(path);
  // The library takes C strings, and would go on with half of the file.
  if (file->text().find('\0') != std::string::npos)
    throw Error({}, "Jsonnet cannot read {}, which holds a NUL byte", file->name());
  return {path, std::string(without_bom(file->text()))};
}

std::vector<JsonnetVariable> variables_of(const Value& options, const BuildVariables& build) {
  std::vector<JsonnetVariable> variables;
  for (const std::string_view list : {"extVars", "tlas"}) {
    for (const Value& variable : list_option(options, list, Value::Kind::Map)) {
      require_known_options(variable, {"name", "value", "code"});
      variables.push_back({.name = text_option(variable, "name"),
                           .value = build.substitute(text_option(variable, "value")),
                           .is_code = flag_option(variable, "code"),
                           .is_argument = list == "tlas"});
    }
  }
  return variables;
}

/// A static error is "KIND: place: message". At run time the places follow the message, innermost first.
Error failure_from(const std::string& report, source::TreeReader& files, Position fallback) {
  static const RE2 place(R"((?:STATIC ERROR: |\n\t)([^\t\n:]+):\(?(\d+):(\d+))");
  static const RE2 message(R"(ERROR: (?:[^\n:]+:[\d():-]+: )?([^\n]*))");
  std::string text = report;
  RE2::PartialMatch(report, message, &text);
  re2::StringPiece rest(report);
  std::string file;
  size_t line = 0;
  size_t column = 0;
  while (RE2::FindAndConsume(&rest, place, &file, &line, &column)) {
    if (source::join_path("", file) != file || files.kind(file) != FileKind::File) continue;
    return {files.read(file)->position(line, column), "{}", text};
  }
  return {fallback, "{}", text};
}

}  // namespace

std::vector<Value> evaluate_jsonnet(source::TreeReader& files, const std::string& file, const std::string& folder,
                                    const Value& options, const BuildVariables& variables) {
  require_known_options(options, {"extVars", "tlas", "libs"});
  std::vector<std::string> libraries{folder};
  for (const Value& library : list_option(options, "libs", Value::Kind::String)) {
    libraries.push_back(files.resolve("", trim(library.text(), "/"), library.position()));
  }
  const auto import = [&](const std::string& importer_folder, const std::string& name) {
    std::string path = files.resolve(importer_folder, name);
    // The last library wins.
    for (size_t i = libraries.size(); files.kind(path) != FileKind::File;) {
      if (i-- == 0) throw Error({}, "it is neither beside the importing file nor in a library");
      path = files.resolve(libraries[i], name);
    }
    return read_code(files, path);
  };
  JsonnetAnswer answer = run_jsonnet(read_code(files, file), variables_of(options, variables), import);
  const Position start = files.read(file)->position(1, 1);
  if (answer.failed) throw failure_from(answer.text, files, start);

  // Jsonnet does not say which line gave a value, so they all point at the file.
  const SourcePtr output =
      Source::make(files.display_name(file), std::move(answer.text), [start](int, int) { return start; });
  files.footprint().keep(output);
  const Value result = parse_yaml(*output);
  std::vector<Value> objects;
  for (const Value& document : result.is_list() ? result.items() : std::span(&result, 1))
    collect_objects(document, objects);
  return objects;
}

}  // namespace drover::render
