#include "render/helm/provenance.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <unordered_set>

#include "base/text.hpp"
#include "value/excerpt.hpp"

namespace drover::render::helm {
namespace {

using Keys = std::span<const std::string>;

std::string values_path(Keys keys) {
  std::string path = ".Values";
  for (const std::string& key : keys) path += key.starts_with('[') ? key : "." + key;
  return path;
}

/// A list replaces another whole, so the keys end at the first list.
const Entry* setting_of(const Value& values, Keys keys) {
  const Entry* entry = nullptr;
  for (const std::string& key : keys) {
    if (entry != nullptr && key.starts_with('[')) break;
    entry = (entry == nullptr ? values : entry->value).find_entry(key);
    if (entry == nullptr) break;
  }
  return entry;
}

/// Every place that sets the keys, the strongest first.
std::vector<const Entry*> settings_of(const Instance& root, const Provenance& provenance, Keys keys) {
  // A parent's globals are a subchart's too.
  const Keys global(std::ranges::find(keys, "global"), keys.end());
  std::vector<const Entry*> settings;
  const auto look_in = [&](const Value& values, Keys below) {
    if (global.size() < below.size()) settings.push_back(setting_of(values, global));
    settings.push_back(setting_of(values, below));
  };
  std::for_each(provenance.layers.rbegin(), provenance.layers.rend(),
                [&](const Value& layer) { look_in(layer, keys); });
  for (const Instance* chart = &root; !keys.empty(); keys = keys.subspan(1)) {
    look_in(chart->defaults.with_nulls, keys);
    const auto child = std::ranges::find(chart->children, keys.front(), &Instance::name);
    if (child == chart->children.end()) break;
    chart = &*child;
  }
  std::erase(settings, nullptr);
  return settings;
}

std::vector<Step> explain_value(const Instance& root, const Provenance& provenance, Keys keys, const Value& value) {
  const std::string path = values_path(keys);
  std::vector<Step> steps{{value.position(), value.position() ? "sets " + path : "the command line sets " + path}};
  // Maps merge, so none overrides another.
  if (value.is_map()) return steps;
  const std::vector<const Entry*> settings = settings_of(root, provenance, keys);
  // A parent's defaults hold copies of its subcharts'.
  std::set<uint64_t> seen;
  for (const Entry* setting : settings) {
    if (seen.insert(std::bit_cast<uint64_t>(setting->key.position())).second && seen.size() > 1) {
      steps.push_back({setting->key.position(), "sets it too, and is overridden"});
    }
  }
  return steps;
}

std::vector<Step> explain_absence(const Instance& root, const Provenance& provenance, Keys keys) {
  std::vector<Step> steps{{{}, values_path(keys) + " is not set"}};
  const std::vector<const Entry*> settings = settings_of(root, provenance, keys);
  if (settings.size() > 1 && settings[0]->value.is_null())
    steps.push_back({settings[0]->key.position(), "this null removes it"});
  for (const Value& file : provenance.unused) {
    const Entry* setting = setting_of(file, keys);
    if (setting == nullptr || setting->value.is_null()) continue;
    steps.push_back(
        {setting->key.position(), fmt::format("sets it, but {} does not load that file", provenance.reader)});
  }
  return steps;
}

class UnreadValues {
 public:
  UnreadValues(const Plan& plan, const gotemplate::Reads& reads, Diagnostics& warnings)
      : plan_(plan), wholes_(reads.wholes.begin(), reads.wholes.end()), keys_(reads.keys), warnings_(warnings) {
    std::ranges::sort(keys_);
    keys_.erase(std::ranges::unique(keys_).begin(), keys_.end());
  }

  /// `chart` is set where `map` is all of a chart's values.
  void check(const Value& map, const Value& defaults, const Instance* chart) {
    std::vector<std::string_view> asked;
    std::vector<std::string_view> lacking;
    for (const auto& [holder, key] : std::ranges::equal_range(keys_, &map, {}, &gotemplate::Reads::Key::first)) {
      asked.push_back(key);
      if (!map.contains(key) && !defaults.contains(key)) lacking.push_back(key);
    }
    if (asked.empty() || wholes_.contains(&map)) return;
    for (const auto& [key, value] : map.entries()) {
      path_.push_back(key.string());
      if (!std::ranges::binary_search(asked, key.text())) {
        // A chart's defaults document it, so they are doubted only beside a key that nothing sets.
        const bool is_default = defaults.contains(key.text());
        warn(key, nearest(key.text(), is_default ? lacking : asked));
        if (chart != nullptr) warn_if_meant_for_subchart(key, *chart, is_default);
      } else if (value.is_map()) {
        const Instance* child = child_named(chart, key.text());
        check(value, child != nullptr ? child->defaults.with_nulls : defaults[key.text()], child);
      }
      path_.pop_back();
    }
  }

 private:
  static const Instance* child_named(const Instance* chart, std::string_view name) {
    if (chart == nullptr) return nullptr;
    const auto child = std::ranges::find(chart->children, name, &Instance::name);
    return child == chart->children.end() ? nullptr : &*child;
  }

  /// Such a key may be read under other values.
  bool is_named_in_a_template(std::string_view key) const {
    const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    return std::ranges::any_of(plan_.files, [&](const Plan::File& file) {
      const std::string& text = file.syntax->source->text();
      for (size_t at = 1; (at = text.find(key, at)) != std::string::npos; ++at) {
        if ((text[at - 1] == '.' || text[at - 1] == '"') && !is_letter(text[at + key.size()])) return true;
      }
      return false;
    });
  }

  void warn(const Value& key, std::string_view near) {
    // Chart.yaml reads these.
    if (near.empty() || key == "enabled" || (key == "tags" && path_.size() == 1) || is_named_in_a_template(key.text()))
      return;
    report(key, near);
  }

  void warn_if_meant_for_subchart(const Value& key, const Instance& chart, bool is_default) {
    for (const Instance& child : chart.children) {
      const bool has_it = child.defaults.with_nulls.contains(key.text()) && !child.chart->metadata.is_library();
      if (has_it && !is_default && key != "global" && key != "enabled")
        return report(key, child.name + "." + key.string());
    }
  }

  void report(const Value& key, std::string_view near) {
    if (key.position() && !warned_.insert(std::bit_cast<uint64_t>(key.position())).second) return;
    Diagnostic warning = warning_at("unread-value", key.position(), "no template reads {}", values_path(path_));
    warning.hint = fmt::format("did you mean {}?", near);
    hide_value(warning.location);
    warnings_.push_back(std::move(warning));
  }

  const Plan& plan_;
  std::unordered_set<const Value*> wholes_;
  std::vector<gotemplate::Reads::Key> keys_;
  Diagnostics& warnings_;
  std::vector<std::string> path_;
  std::set<uint64_t> warned_;
};

}  // namespace

std::shared_ptr<gotemplate::Tracer> trace_values(std::shared_ptr<const Plan> plan, Value values,
                                                 Provenance provenance) {
  auto explain = [plan = std::move(plan), provenance = std::move(provenance)](const gotemplate::Tracer::Keys& keys,
                                                                              const Value* value) {
    return value == nullptr ? explain_absence(plan->root, provenance, keys)
                            : explain_value(plan->root, provenance, keys, *value);
  };
  return std::make_shared<gotemplate::Tracer>(std::move(values), std::move(explain));
}

void warn_of_unread_values(const Plan& plan, const Value& values, const gotemplate::Reads& reads,
                           Diagnostics& warnings) {
  UnreadValues(plan, reads, warnings).check(values, plan.root.defaults.with_nulls, &plan.root);
}

}  // namespace drover::render::helm
