#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "gotemplate/syntax.hpp"

namespace drover::gotemplate {

/// The variables in reach, in the order of their declaration.
class Bindings {
 public:
  Bindings() { declare("$", 0); }

  size_t size() const { return all_.size(); }

  /// With no_slot, a name that Go's parser accepts here, although it has no value.
  void declare(std::string_view name, uint32_t slot) {
    Uses& uses = by_name_[name];
    ++uses.count;
    if (slot != Statement::no_slot) uses.slots.push_back(slot);
    all_.push_back({&uses, slot != Statement::no_slot});
  }

  /// All but the first `kept` lose their values.
  void expire(size_t kept) {
    for (Binding& binding : std::span(all_).subspan(kept)) {
      if (std::exchange(binding.has_value, false)) binding.uses->slots.pop_back();
    }
  }

  void forget(size_t kept) {
    expire(kept);
    for (; all_.size() > kept; all_.pop_back()) --all_.back().uses->count;
  }

  /// Of the latest that has a value, or else no_slot. Nothing for an unknown name.
  std::optional<uint32_t> slot_of(std::string_view name) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end() || found->second.count == 0) return std::nullopt;
    return found->second.slots.empty() ? Statement::no_slot : found->second.slots.back();
  }

 private:
  struct Uses {
    size_t count = 0;
    std::vector<uint32_t> slots;
  };
  struct Binding {
    Uses* uses;
    bool has_value;
  };

  std::unordered_map<std::string_view, Uses> by_name_;
  std::vector<Binding> all_;
};

}  // namespace drover::gotemplate
