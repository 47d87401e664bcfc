#pragma once

#include <list>
#include <optional>
#include <set>
#include <string>

#include "source/repositories.hpp"
#include "source/tree_reader.hpp"

namespace drover::source {

/// The part of a repository that something was made from. It errs on the side of too much.
struct Reading {
  Address address;
  std::string named_in;  ///< as for Repositories::open
  Snapshot snapshot;
  FileTreePtr read_as;          ///< the snapshot's tree, or one that wraps it
  std::set<std::string> paths;  ///< each with all that is below it. "" is the revision itself, files and all
};

/// What one render has read. For use on one thread at a time.
class Readings {
 public:
  void add(Reading reading);
  /// Counts for each reading of that tree.
  void note(const FileTree& tree, const std::string& path);
  void note(const FileTree& tree, const Footprint& footprint);

  const std::list<Reading>& all() const { return all_; }

 private:
  std::list<Reading> all_;
};

}  // namespace drover::source
