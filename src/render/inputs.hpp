#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/guarded.hpp"
#include "render/renderer.hpp"
#include "source/tree_reader.hpp"

namespace drover::render {

/// Whoever can commit to a repository must not get to read the machine that renders it. Throws Error.
void refuse_local_repository(std::string_view url);

/// All that a render can see, beyond its options.
struct Context {
  source::Repositories* repositories = nullptr;
  const Request& request;
  std::string url;           ///< of the source
  bool is_local = false;     ///< the user gave these files by path, so they may name repositories of this machine
  source::FileTreePtr tree;  ///< its files
  std::string identity;      ///< of the application

  /// Opens a repository that a chart or kustomization names, within the project's limits. Throws Error.
  source::Snapshot open(source::Address address) const;
  /// Tells the request's `readings` of what was read in `tree`.
  void note(const source::Footprint& footprint) const;
  /// The URL in the repository Secret with this name. Throws Error.
  std::string url_named(const std::string& name) const;
  /// Empty offline.
  Capabilities capabilities() const { return request.capabilities ? request.capabilities() : Capabilities(); }
  /// Never null: an empty map stands for nothing.
  Value lookup(const LookupQuery& query) const;
};

/// Who can share a result, given the same files and options. From the widest to the narrowest.
enum class Sharing : uint8_t { Everyone, SameCapabilities, SameApplication };

/// What one stage read. While it holds, the stage would answer the same. It keeps the stage's positions alive.
class Inputs {
 public:
  /// Safe on any thread.
  bool hold_in(const Context& context) const;
  /// What it read in the source's own files.
  const source::Footprint& own_files() const { return files_.front().footprint; }
  Sharing sharing() const { return sharing_; }
  /// When it stops holding of itself.
  std::optional<Time> expiry() const { return expiry_; }
  size_t bytes() const;

 private:
  friend class Recorder;
  struct Files {
    std::optional<source::Address> address;  ///< none for the source's own
    source::Footprint footprint;
    /// A tree never changes, so one comparison serves every application that reads it.
    mutable Guarded<std::weak_ptr<const source::FileTree>> last_held_in;
  };

  std::list<Files> files_;
  std::map<source::Address, std::string> packages_;
  std::map<std::string, std::string> named_urls_;
  std::optional<Time> expiry_;
  std::map<LookupQuery, Digest> lookups_;
  std::vector<std::shared_ptr<const void>> kept_;
  Sharing sharing_ = Sharing::Everyone;
};

/// A stage's one way to the world, which notes what it reads. For use on one thread.
class Recorder {
 public:
  explicit Recorder(const Context& context);

  const Context& context() const { return context_; }
  source::TreeReader& files() { return readers_.front().reader; }
  source::TreeReader& open(const source::Address& address);
  /// For files that are read behind the recorder's back, so that any change to them counts.
  source::FileTreePtr open_package(const source::Address& address);
  SourcePtr download(const std::string& url) { return open({.url = url, .is_file = true}).read(""); }
  std::string url_named(const std::string& name) { return inputs_.named_urls_[name] = context_.url_named(name); }
  /// For a stage that ran on a package's files: what else it fetched counts here too.
  void include_packages(const Inputs& inner);
  Value lookup(const LookupQuery& query);
  void narrow(Sharing sharing) { inputs_.sharing_ = std::max(inputs_.sharing_, sharing); }
  void expire_at(Time time) { inputs_.expiry_ = std::min(inputs_.expiry_.value_or(time), time); }
  /// For what positions in the answer point into.
  void keep(std::shared_ptr<const void> owner) { inputs_.kept_.push_back(std::move(owner)); }

  Inputs finish() &&;

 private:
  struct Reader {
    std::optional<source::Address> address;
    source::FileTreePtr tree;
    source::TreeReader reader{tree};
  };

  const Context& context_;
  std::list<Reader> readers_;
  Inputs inputs_;
};

}  // namespace drover::render
