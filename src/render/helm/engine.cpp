#include "render/helm/engine.hpp"

#include <bit>

#include "base/text.hpp"
#include "gotemplate/memo.hpp"
#include "render/helm/objects.hpp"
#include "render/helm/plan.hpp"

namespace drover::render::helm {
namespace {

using gotemplate::Arguments;
using gotemplate::Datum;
using gotemplate::Dict;
using gotemplate::Run;
using gotemplate::Template;

constexpr std::string_view no_value = "<no value>";

Engine& engine(Run& run) {
  return dynamic_cast<Engine&>(run);
}

Datum include(Run& run, Arguments in) {
  const gotemplate::Tree* tree = run.scope().find(in[0].text());
  if (tree == nullptr) throw Error({}, "template \"{}\" not defined", in[0].text());
  return run.capture(in[0].text(), *tree, in[1], run.scope());
}

Datum required(Run& /*run*/, Arguments in) {
  if (in[1].is_nil() || (in[1].is_string() && in[1].text().empty())) throw Error({}, "{}", trim(in[0].text()));
  return in[1];
}

constexpr gotemplate::Function table[] = {
    {"include", "sa", include},
    {"required", "sa", required},
    {"tpl", "sa", [](Run& run, Arguments in) { return engine(run).run_text(in[0].text(), in[1]); }},
    {"lookup", "ssss", [](Run& run, Arguments in) { return engine(run).look_up(in); }},
    {"getHostByName", "s", [](Run&, Arguments) { return Datum::view(""); }},
};

}  // namespace

const gotemplate::Functions& helm_functions() {
  static const gotemplate::Functions all = [] {
    gotemplate::Functions functions = gotemplate::Functions::sprig();
    functions.add(table);
    functions.add(conversion_functions());
    return functions;
  }();
  return all;
}

Engine::Engine(const Plan& plan, const Value& values, const Options& options, const gotemplate::Options& run_options,
               Diagnostics& warnings)
    : Run(run_options),
      plan_(plan),
      release_options_(options),
      warnings_(warnings),
      release_(&release_object(*this, options).dict()),
      capabilities_(capabilities_object(*this, options)) {
  for (const Plan::Part& part : plan.parts) {
    Dict* parent = tops_.empty() ? nullptr : tops_[part.parent];
    const std::string_view name = part.instance->name;
    Dict* top = tops_.emplace_back(new_dict());
    top->reserve(7);
    top->set("Capabilities", capabilities_);
    top->set("Chart", chart_object(*this, part.metadata));
    top->set("Files", files_object(*this, *part.instance->chart));
    top->set("Release", release_);
    top->set("Subcharts", new_dict());
    top->set("Values",
             values_object(parent == nullptr ? view(values).dict() : parent->get("Values").dict().get(name).dict()));
    if (parent != nullptr) parent->get("Subcharts").dict().set(name, top);
  }
}

gotemplate::Output Engine::run_file(size_t index) {
  const Plan::File& file = plan_.files[index];
  Dict* about = new_dict();
  about->set("BasePath", Datum::view(plan_.parts[file.part].templates_path));
  about->set("Name", Datum::view(file.path));
  tops_[file.part]->set("Template", values_object(*about));
  gotemplate::Output output =
      execute(file.path, *plan_.definitions.at(file.path), values_object(*tops_[file.part]), {&plan_.definitions});
  output.erase_all(no_value);
  return output;
}

Used Engine::inputs_used() const {
  return {used(), release_->was_read, capabilities_.dict().was_read, looked_up_};
}

Datum Engine::run_text(std::string_view text, Datum dot) {
  if (contains(text, "{{")) {
    thread_local gotemplate::Memo<Template> memo(1 << 20);
    const auto parsed = memo.get(text, [&] {
      spend(100 + 4 * text.size());
      return std::make_shared<const Template>(std::string(text), Position(), helm_functions());
    });
    // What it sets in a map may point into its text.
    texts_.insert(parsed);
    const gotemplate::Syntax& syntax = parsed->syntax();
    text = capture("tpl", syntax.root, dot,
                   syntax.definitions.empty() ? scope() : gotemplate::Scope{&syntax.definitions, &scope()})
               .text();
  }
  return contains(text, no_value) ? string(replace_all(text, no_value, "")) : Datum::view(text);
}

Datum Engine::look_up(Arguments query) {
  looked_up_ = true;
  if (!release_options_.lookup) return new_dict();
  spend(gotemplate::max_steps / 10'000);
  const Value found = release_options_.lookup(query[0].text(), query[1].text(), query[2].text(), query[3].text());
  return found.is_map() ? keep(found) : new_dict();
}

void Engine::on_exponent(Position written_at) {
  constexpr size_t most_warnings = 100;
  if (warned_.size() == most_warnings) return;
  if (!warned_.emplace(std::bit_cast<uint64_t>(position()), std::bit_cast<uint64_t>(written_at)).second) return;
  const Location origin = locate(written_at);
  if (origin.file.empty()) return;
  Diagnostic warning =
      warning_at("float-exponent", position(), "the integer from {}:{} is printed with an exponent, like 2e+07",
                 origin.file, origin.line);
  warning.hint = "Helm reads every number as a float: pipe it through int64, or quote it in the values";
  warnings_.push_back(std::move(warning));
}

}  // namespace drover::render::helm
