#pragma once

#include <set>
#include <string>
#include <string_view>

#include "value/value.hpp"

namespace drover::importer {

/// Tells, from a live object's `managedFields`, what people and their tools wrote from what the cluster added.
class Authorship {
 public:
  /// `known_author` is a field manager that counts as an author, whatever its name suggests.
  explicit Authorship(Value object, std::string_view known_author = {});

  /// Whether a controller made it, and people have at most touched it up.
  bool is_controller_made() const { return has_controller_ && !has_maker_; }
  /// False if the server's own choices, such as an address, may be among the authors' fields.
  bool is_exact() const { return has_maker_ && same_version_ && !authors_.contains("before-first-apply"); }
  const std::set<std::string>& authors() const { return authors_; }

  /// The object's identity and its authors' fields, which may include defaults.
  Value authored() const;

 private:
  Value object_;
  Value authors_fields_;
  Value others_fields_;
  std::set<std::string> authors_;
  bool has_maker_ = false;
  bool has_controller_ = false;
  bool same_version_ = true;
};

}  // namespace drover::importer
