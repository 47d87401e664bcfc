#include <cstring>

#include <re2/re2.h>

extern "C" {
#include <libjsonnet.h>
}

#include "base/text.hpp"
#include "object/manifest.hpp"
#include "render/directory.hpp"
#include "source/path.hpp"

namespace drover::render {
namespace {

/// One evaluation, whose imports come from the tree alone.
class Evaluation {
 public:
  Evaluation(source::TreeReader& files, std::vector<std::string> search_path)
      : files_(files), search_path_(std::move(search_path)) {
    jsonnet_import_callback(vm_.get(), import, this);
  }
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;

  void bind(const Value& options, const BuildVariables& variables) {
    for (const std::string_view list : {"extVars", "tlas"}) {
      for (const Value& variable : list_option(options, list, Value::Kind::Map)) {
        require_known_options(variable, {"name", "value", "code"});
        const bool is_code = flag_option(variable, "code");
        const auto set = list == "tlas" ? (is_code ? jsonnet_tla_code : jsonnet_tla_var)
                                        : (is_code ? jsonnet_ext_code : jsonnet_ext_var);
        set(vm_.get(), text_option(variable, "name").c_str(),
            variables.substitute(text_option(variable, "value")).c_str());
      }
    }
  }

  std::string evaluate(const std::string& path) {
    int failed = 0;
    char* output = jsonnet_evaluate_snippet(vm_.get(), path.c_str(), read(path).c_str(), &failed);
    std::string text = output;
    jsonnet_realloc(vm_.get(), output, 0);
    if (failed != 0) throw failure(text, path);
    return text;
  }

 private:
  std::string read(const std::string& path) {
    const SourcePtr file = files_.read(path);
    return file->text().substr(file->text().starts_with("\xEF\xBB\xBF") ? 3 : 0);
  }

  char* copy(const std::string& text) const {
    return static_cast<char*>(
        std::memcpy(jsonnet_realloc(vm_.get(), nullptr, text.size() + 1), text.c_str(), text.size() + 1));
  }

  std::string find_import(std::string_view importer_folder, std::string_view name) {
    std::string path = files_.resolve(importer_folder, name);
    // The last library wins.
    for (size_t i = search_path_.size(); files_.kind(path) != source::FileKind::File;) {
      if (i-- == 0) throw Error({}, "it is neither beside the importing file nor in a library");
      path = files_.resolve(search_path_[i], name);
    }
    return path;
  }

  static char* import(void* self, const char* base, const char* name, char** found_here, int* success) {
    Evaluation& evaluation = *static_cast<Evaluation*>(self);
    *success = 0;
    try {
      const std::string path = evaluation.find_import(base, name);
      const std::string text = evaluation.read(path);
      *found_here = evaluation.copy(path);
      *success = 1;
      return evaluation.copy(text);
    } catch (const std::exception& exception) {
      return evaluation.copy(exception.what());
    }
  }

  /// A static error is "KIND: place: message". At run time the places follow the message, innermost first.
  Error failure(const std::string& report, const std::string& path) {
    static const RE2 place(R"((?:STATIC ERROR: |\n\t)([^\t\n:]+):\(?(\d+):(\d+))");
    static const RE2 message(R"(ERROR: (?:[^\n:]+:[\d():-]+: )?([^\n]*))");
    std::string text = report;
    RE2::PartialMatch(report, message, &text);
    re2::StringPiece rest(report);
    std::string file;
    size_t line = 0;
    size_t column = 0;
    while (RE2::FindAndConsume(&rest, place, &file, &line, &column)) {
      if (source::join_path("", file) != file || files_.kind(file) != source::FileKind::File) continue;
      return {files_.read(file)->position(line, column), "{}", text};
    }
    return {files_.read(path)->position(1, 1), "{}", text};
  }

  source::TreeReader& files_;
  std::vector<std::string> search_path_;
  std::unique_ptr<JsonnetVm, decltype(&jsonnet_destroy)> vm_{jsonnet_make(), jsonnet_destroy};
};

}  // namespace

std::vector<Value> evaluate_jsonnet(source::TreeReader& files, const std::string& file, const std::string& folder,
                                    const Value& options, const BuildVariables& variables) {
  require_known_options(options, {"extVars", "tlas", "libs"});
  std::vector<std::string> search_path{folder};
  for (const Value& library : list_option(options, "libs", Value::Kind::String)) {
    search_path.push_back(files.resolve("", trim(library.text(), "/"), library.position()));
  }
  Evaluation evaluation(files, std::move(search_path));
  evaluation.bind(options, variables);

  // Jsonnet does not say which line gave a value, so they all point at the file.
  const Position start = files.read(file)->position(1, 1);
  const SourcePtr output =
      Source::make(files.display_name(file), evaluation.evaluate(file), [start](int, int) { return start; });
  files.footprint().keep(output);
  const Value result = parse_yaml(*output);
  std::vector<Value> objects;
  for (const Value& document : result.is_list() ? result.items() : std::span(&result, 1))
    collect_objects(document, objects);
  return objects;
}

}  // namespace drover::render
