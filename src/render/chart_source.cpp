#include <set>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "render/chart.hpp"
#include "render/helm/values.hpp"
#include "render/values_from.hpp"
#include "render/walk.hpp"
#include "value/embedded.hpp"
#include "value/excerpt.hpp"
#include "value/json.hpp"

// An Application's `helm` options.
namespace drover::render {
namespace {

using source::FileKind;

/// A file that the options name: in the source's own tree, in another source's, or at a URL.
struct NamedFile {
  const Context* context;
  std::string path;
  Position named_at;
  bool is_url = false;

  /// Two sources may be the same files.
  std::pair<const void*, std::string> identity() const { return {context->tree.get(), path}; }
  SourcePtr read(Recorder& recorder) const {
    try {
      return is_url ? recorder.download(path) : recorder.files().read(path, named_at);
    } catch (const std::exception& exception) {
      throw Error(diagnose(exception, named_at));
    }
  }
};

struct FileContent : Cache::Result {
  Value value;
};
using FileContentPtr = std::shared_ptr<const FileContent>;

/// Answers no file only for a pattern that matches none.
std::vector<NamedFile> locate_files(const Job& job, const Value& written, bool is_pattern) {
  const Context* context = &job.context;
  std::string_view text = written.text();
  const std::string first_step(text.substr(0, text.find('/')));
  if (const auto other = job.references.find(first_step); other != job.references.end()) {
    context = &other->second;
    text.remove_prefix(first_step.size());
  } else if (first_step.starts_with('$') && job.variables.substitute(first_step).empty()) {
    throw Error(written.position(), "no source has the ref \"{}\"", first_step.substr(1));
  }
  const std::string path = job.variables.substitute(text);
  if (contains(path, "://")) return {{&job.context, path, written.position(), true}};

  // An absolute path starts at the repository's root.
  const std::string folder = path.starts_with('/') || context != &job.context ? "" : job.folder;
  source::TreeReader files(context->tree);
  std::vector<NamedFile> found;
  try {
    const std::string_view relative = trim(path, "/");
    for (std::string& match : is_pattern ? find_files(files, folder, relative)
                                         : std::vector{files.resolve(folder, relative, written.position())}) {
      found.push_back({context, std::move(match), written.position()});
    }
  } catch (const std::exception& exception) {
    throw Error(diagnose(exception, written.position()));
  }
  context->note(files.footprint());
  return found;
}

/// Each file counts once: where it is listed by name, or else where a pattern first finds it.
std::vector<NamedFile> locate_value_files(const Job& job, const Value& options) {
  const bool may_be_missing = flag_option(options, "ignoreMissingValueFiles");
  std::vector<std::pair<NamedFile, bool>> candidates;
  std::set<std::pair<const void*, std::string>> by_name;
  for (const Value& written : list_option(options, "valueFiles", Value::Kind::String)) {
    const bool is_pattern =
        !contains(written.text(), "://") && written.text().find_first_of("*?[") != std::string::npos;
    const std::vector<NamedFile> found = locate_files(job, written, is_pattern);
    if (found.empty() && !may_be_missing) throw Error(written.position(), "no file matches {}", written.text());
    for (const NamedFile& file : found) {
      if (may_be_missing && !file.is_url && source::TreeReader(file.context->tree).kind(file.path) == FileKind::Missing)
        continue;
      candidates.emplace_back(file, is_pattern);
      if (!is_pattern) by_name.insert(file.identity());
    }
  }
  std::vector<NamedFile> files;
  std::set<std::pair<const void*, std::string>> taken;
  for (const auto& [file, from_pattern] : candidates) {
    if (!(from_pattern && by_name.contains(file.identity())) && taken.insert(file.identity()).second)
      files.push_back(file);
  }
  return files;
}

FileContentPtr read_shared(const Job& job, const NamedFile& file, bool as_values) {
  const std::string key = stage_key(as_values ? "values" : "text", *file.context, file.path);
  return job.cache.get<FileContent>(key, *file.context, [&](Recorder& recorder, FileContent& content) {
    const SourcePtr source = file.read(recorder);
    content.value = as_values ? helm::parse_values(*source, &content.warnings) : Value(source->text());
    content.bytes = source->text().size() * value_expansion;
  });
}

Value inline_values(const Value& options, Recorder& recorder, Diagnostics& warnings) {
  const std::string text = text_option(options, "values");
  if (const Value& object = options["valuesObject"]; !object.is_null()) {
    if (!object.is_map()) throw Error(object.position(), "valuesObject must be a map, not {}", describe(object.kind()));
    if (!text.empty()) {
      warnings.push_back(
          warning_at("ignored-values", options.position_of("values"), "values has no effect beside valuesObject"));
    }
    return gotemplate::with_float_numbers(object);
  }
  const SourcePtr source = embedded_source("helm.values", options, "values");
  recorder.keep(source);
  return helm::parse_values(*source, &warnings);
}

/// A parameter is one value, so a comma in it does not start the next as it would after `--set`.
std::string escape_commas(const std::string& value) {
  if (value.starts_with('{') && value.ends_with('}')) return value;
  return replace_all(replace_all(value, "\\,", ","), ",", "\\,");
}

void apply_parameters(helm::Options& release, const Job& job, const Value& options) {
  for (const bool strings : {false, true}) {
    for (const Value& parameter : list_option(options, "parameters", Value::Kind::Map)) {
      require_known_options(parameter, {"name", "value", "forceString"});
      if (flag_option(parameter, "forceString") != strings) continue;
      const std::string value = escape_commas(job.variables.substitute(text_option(parameter, "value")));
      release.set_values(strings ? helm::SetFlag::String : helm::SetFlag::Typed,
                         text_option(parameter, "name") + "=" + value, parameter.position());
    }
  }
}

helm::Options release_options(const Job& job, const Value& options) {
  require_known_options(options, {"valueFiles", "ignoreMissingValueFiles", "values", "valuesObject", "parameters",
                                  "fileParameters", "releaseName", "namespace", "kubeVersion", "apiVersions",
                                  "skipCrds", "skipTests", "skipSchemaValidation", "passCredentials", "version"});
  if (const std::string version = text_option(options, "version");
      !version.empty() && version != "v3" && version != "v4") {
    throw Error(options["version"].position(), "Helm {} is not supported: rendering follows Helm 4", version);
  }
  const std::span<const Value> api_versions = list_option(options, "apiVersions", Value::Kind::String);
  helm::Options release{.release = text_option(options, "releaseName"),
                        .ns = text_option(options, "namespace"),
                        .kube_version = plain_kube_version(text_option(options, "kubeVersion")),
                        .api_versions = to_list(api_versions),
                        .include_crds = !flag_option(options, "skipCrds"),
                        .skip_tests = flag_option(options, "skipTests"),
                        .skip_schema = flag_option(options, "skipSchemaValidation")};
  const Value& application = job.context.request.application;
  if (release.release.empty()) release.release = name_of(application);
  if (release.ns.empty()) release.ns = application["spec"]["destination"]["namespace"].text();
  if (release.ns.empty()) release.ns = "default";
  if (job.context.request.traced)
    release.provenance = {.reader = fmt::format("Application \"{}\"", name_of(application))};
  return release;
}

}  // namespace

ObjectsPtr render_chart(const Job& job) {
  const Value& options = job.source["helm"];
  helm::Options release = release_options(job, options);
  const std::shared_ptr<const LoadedChart> loaded = shared_chart(job.cache, job.context, job.folder, job.asked_at);
  Value key = Value::list({release.release, release.ns, loaded->serial});

  std::vector<FileContentPtr> value_files;
  for (const NamedFile& file : locate_value_files(job, options)) {
    key.push_back(value_files.emplace_back(read_shared(job, file, true))->serial);
  }
  const std::span<const Value> file_parameters = list_option(options, "fileParameters", Value::Kind::Map);
  std::vector<FileContentPtr> texts;
  for (const Value& parameter : file_parameters) {
    require_known_options(parameter, {"name", "path"});
    if (text_option(parameter, "path").empty()) throw Error(parameter.position(), "this file parameter has no path");
    key.push_back(
        texts.emplace_back(read_shared(job, locate_files(job, parameter["path"], false).at(0), false))->serial);
  }

  const ClusterValues cluster_values(job);
  key.push_back(cluster_values.key());

  return job.objects(job.key("helm") + to_json(key), [&](Recorder& recorder, Objects& objects) {
    for (const FileContentPtr& file : value_files) {
      recorder.keep(file);
      append(objects.warnings, file->warnings);
      release.add_values(file->value);
    }
    const Value own_values = inline_values(options, recorder, objects.warnings);
    const auto render = [&](Drawing& drawing, Diagnostics& diagnostics) {
      helm::Options whole = release;
      cluster_values.add_to(whole, drawing.is_decoy);
      whole.add_values(own_values);
      apply_parameters(whole, job, options);
      for (size_t i = 0; i < texts.size(); ++i) {
        whole.set_values(helm::SetFlag::File, text_option(file_parameters[i], "name") + "=file",
                         file_parameters[i].position(), [&](std::string_view) { return texts[i]->value.string(); });
      }
      if (whole.provenance) add_unused_values(*whole.provenance, recorder, job.folder);
      return run_chart(job, recorder, loaded->chart, std::move(whole), drawing, diagnostics)->objects();
    };
    objects.items = cluster_values.render(render, recorder, job.asked_at, objects.warnings);
  });
}

}  // namespace drover::render
