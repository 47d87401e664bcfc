#include "render/helm/plan.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace drover::render::helm {
namespace {

const Value& at_path(const Value& values, std::string_view path) {
  const Value* value = &values;
  for (const std::string_view key : split(path, '.')) value = &(*value)[key];
  return *value;
}

bool is_enabled(const Dependency& dependency, const Value& values, const std::string& prefix) {
  for (const std::string_view condition : split(trim(dependency.fields["Condition"].text()), ',')) {
    const Value& found = at_path(values, prefix + std::string(condition));
    if (found.is_bool()) return found.boolean();
  }
  bool turned_off = false;
  for (const Value& tag : dependency.fields["Tags"].items()) {
    const Value& found = values["tags"][tag.text()];
    if (found.boolean()) return true;
    turned_off = turned_off || found.is_bool();
  }
  return !turned_off;
}

/// Decides which charts stand where.
class Selection {
 public:
  Instance instantiate(const Chart& chart, std::string_view name) {
    if (++count_ > max_subcharts)
      throw Error({}, "the chart has more than {} subcharts, counting aliases", max_subcharts);
    Instance instance{&chart, std::string(name), chart.defaults, chart.metadata.dependencies};
    for (const ChartPtr& subchart : chart.subcharts)
      instance.children.push_back(instantiate(*subchart, subchart->metadata.name()));
    return instance;
  }

  void enable(Instance& instance, const Value& values, const std::string& prefix) {
    if (!instance.chart->metadata.lists_dependencies) return;
    apply_aliases(instance);
    const Value all = coalesce(instance, values, Nulls::Remove);
    std::erase_if(instance.dependencies, [&](const Dependency& dependency) {
      const bool enabled = is_enabled(dependency, all, prefix);
      choices_ += enabled ? '1' : '0';
      if (!enabled)
        std::erase_if(instance.children, [&](const Instance& child) { return child.name == dependency.known_as(); });
      return !enabled;
    });
    for (Instance& child : instance.children) enable(child, all, prefix + child.name + ".");
  }

  const std::string& choices() const { return choices_; }

 private:
  /// A chart that no dependency fits stays under its own name.
  void apply_aliases(Instance& instance) {
    const std::vector<Instance> present = std::exchange(instance.children, {});
    std::vector<Instance> listed;
    std::vector<bool> claimed(present.size());
    for (const Dependency& dependency : instance.dependencies) {
      bool found = false;
      for (size_t i = 0; i < present.size(); ++i) {
        if (present[i].name != dependency.name() || !dependency.allows(present[i].chart->metadata.version())) continue;
        claimed[i] = true;
        if (!std::exchange(found, true)) listed.push_back(instantiate(*present[i].chart, dependency.known_as()));
      }
    }
    for (size_t i = 0; i < present.size(); ++i) {
      if (!claimed[i]) instance.children.push_back(present[i]);
    }
    std::ranges::move(listed, std::back_inserter(instance.children));
  }

  size_t count_ = 0;
  std::string choices_;
};

/// `import-values`, with each item as a child and a parent path.
Value imports_of(const Dependency& dependency) {
  Value imports = Value::list();
  for (const Value& item : dependency.fields["ImportValues"].items()) {
    if (item.is_string()) imports.push_back(Value::map({{"child", "exports." + item.string()}, {"parent", "."}}));
    if (item.is_map()) imports.push_back(Value::map({{"child", item["child"]}, {"parent", item["parent"]}}));
  }
  return imports;
}

void import_values(Instance& instance) {
  for (Instance& child : instance.children) import_values(child);
  if (instance.dependencies.empty()) return;
  const Value all = coalesce(instance, {}, Nulls::Keep);
  Value imported = Value::map();
  for (const Dependency& dependency : instance.dependencies) {
    const Value imports = imports_of(dependency);
    for (const Value& import : imports.items()) {
      Value table = at_path(all[dependency.known_as()], import["child"].text());
      if (!table.is_map()) continue;
      std::vector<std::string_view> keys = split(import["parent"].text(), '.');
      if (keys.size() > max_chart_depth) throw Error(import["parent"].position(), "this path is nested too deeply");
      for (; import["parent"].text() != "." && !keys.empty(); keys.pop_back())
        table = Value::map({{keys.back(), table}});
      imported = coalesce_tables(imported, table, Nulls::Keep);
    }
  }
  instance.defaults = Defaults(coalesce_tables(all, imported, Nulls::Keep));
}

Value metadata_of(const Instance& instance, bool is_root) {
  Value dependencies = Value::list();
  for (const Dependency& dependency : instance.dependencies) {
    Value fields = dependency.fields;
    fields.set("Name", dependency.known_as());
    fields.set("Enabled", true);
    fields.set("ImportValues", imports_of(dependency));
    dependencies.push_back(fields);
  }
  Value fields = instance.chart->metadata.fields;
  fields.set("Name", instance.name);
  fields.set("Dependencies", dependencies);
  fields.set("IsRoot", is_root);
  return fields;
}

void find_removals(const Value& own, const Value& defaults, std::vector<std::string>& keys, Plan& plan) {
  for (const auto& [key, value] : own.entries()) {
    if (defaults[key.text()].is_null()) continue;
    keys.push_back(key.string());
    if (value.is_null()) plan.removals.push_back({keys, key.position()});
    find_removals(value, defaults[key.text()], keys, plan);
    keys.pop_back();
  }
}

void add_parts(const Instance& instance, size_t parent, const std::string& path, std::vector<std::string>& keys,
               Plan& plan) {
  const size_t part = plan.parts.size();
  plan.parts.push_back({&instance, parent, path, path + "/templates", metadata_of(instance, part == 0)});
  for (const TemplateFile& file : instance.chart->templates) {
    if (!file.parsed.value) throw Error(file.parsed.diagnostics.front());
    plan.files.push_back({path + "/" + file.name, part, &file.parsed.value->syntax()});
  }
  for (const Instance& child : instance.children) {
    keys.push_back(child.name);
    find_removals(instance.chart->defaults.with_nulls[child.name], child.chart->defaults.with_nulls, keys, plan);
    add_parts(child, part, path + "/charts/" + child.name, keys, plan);
    keys.pop_back();
  }
}

std::shared_ptr<const Plan> make_plan(Instance root) {
  const auto plan = std::make_shared<Plan>(Plan{std::move(root)});
  import_values(plan->root);
  std::vector<std::string> keys;
  add_parts(plan->root, 0, plan->root.name, keys, *plan);
  // The deepest come first, so that a parent's definition replaces its subchart's.
  std::ranges::stable_sort(plan->files, std::greater(), [](const Plan::File& file) {
    return std::pair(std::ranges::count(file.path, '/'), std::string_view(file.path));
  });
  const auto repeated = std::ranges::unique(plan->files, {}, &Plan::File::path);
  plan->files.erase(repeated.begin(), repeated.end());
  const auto define = [&](std::string_view name, const gotemplate::Tree* tree) {
    const gotemplate::Tree*& known = plan->definitions[name];
    if (known == nullptr || !tree->blank()) known = tree;
  };
  for (const Plan::File& file : plan->files) {
    define(file.path, &file.syntax->root);
    for (const auto& [name, tree] : file.syntax->definitions) define(name, tree);
  }
  return plan;
}

}  // namespace

std::shared_ptr<const Plan> plan_for(const Chart& chart, const Value& values) {
  Selection selection;
  Instance root = selection.instantiate(chart, chart.metadata.name());
  selection.enable(root, values, "");
  constexpr size_t most_kept = 32;
  const auto plans = chart.plans.lock();
  if (const auto found = plans->find(selection.choices()); found != plans->end()) return found->second;
  if (plans->size() == most_kept) plans->erase(plans->begin());
  return plans->emplace(selection.choices(), make_plan(std::move(root))).first->second;
}

}  // namespace drover::render::helm
