#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/glob.hpp"
#include "fleet/hub_objects.hpp"
#include "kube/discovery.hpp"
#include "kube/watch.hpp"
#include "net/listeners.hpp"

namespace drover::hub {

/// Changes to one hub object, sent as a JSON patch. It fails if the object has been replaced by another of its name.
class Edit {
 public:
  explicit Edit(Value object);
  /// One that also fails if the object has changed in any way.
  static Edit of_unchanged(const Value& object);

  /// Adds nothing if the field already has the value. Null removes it. `path` is a JSON pointer.
  void set(std::string_view path, const Value& current, const Value& wanted);
  /// Makes the edit fail if the field no longer has this value.
  void require(std::string_view path, const Value& value);

  bool empty() const { return !changes_; }
  const Value& object() const { return object_; }
  const Value& operations() const { return operations_; }

 private:
  Value object_;
  Value operations_;
  bool changes_ = false;
};

/// The hub's objects, kept current by watches. Each write ends only once it can be read back from here.
class Store {
 public:
  /// One side is null for an object that came or went.
  using Listener = std::function<void(fleet::HubKind, const Value& before, const Value& after)>;

  Store(kube::Client& client, Listener listener) : client_(client), listener_(std::move(listener)) {}
  /// A view of `source` that writes through another client, which may be fenced. It is not to be loaded.
  Store(Store& source, kube::Client& client) : source_(source), client_(client) {}

  kube::Client& client() { return client_; }

  /// Before `load`: Applications also count in the namespaces that match.
  void follow_applications_in(std::string_view pattern) {
    application_namespaces_.emplace_back(pattern, Glob::Syntax::Text);
  }
  /// Ends once these kinds have been listed, or with none given every kind. A later call may add others.
  net::Task<> load(kube::Discovery& discovery, std::string hub_namespace, std::vector<fleet::HubKind> kinds = {});

  /// For a process that writes nothing, before `load`: each object is kept and told as `view` makes it of the hub's.
  void show_through(std::function<Value(fleet::HubKind, const Value& before, const Value& after)> view);
  /// Passes an object, as the hub has it, through that view again.
  void show_again(const Value& object);

  const fleet::HubObjects& objects() const { return source_.objects_; }
  /// False while a watch cannot keep up, when what is here may be out of date.
  bool is_current() const;

  net::Task<Value> create(Value object);
  /// Answers the object as it then is. `subresource` is "" or "/status".
  net::Task<Value> edit(Edit edit, std::string subresource = {});
  net::Task<> remove(Value object);
  /// Waits a few seconds at most for an object that was created in another way.
  net::Task<> await_arrival(Value object);

  /// Told of each object before it is stored, while it still has its `managedFields`.
  net::Listeners<fleet::HubKind, const Value&> receipts;

 private:
  struct Collection {
    kube::Resource resource;
    std::optional<kube::Watch> watch;
    Value last;  ///< the one that changed last
  };

  net::Task<> follow(kube::Discovery& discovery, fleet::HubKind kind, std::string hub_namespace);
  net::Task<> await_deletion(const Value& object, bool may_linger);
  Collection& collection_of(const Value& object) { return source_.collections_.at(*fleet::hub_kind(object)); }

  Store& source_ = *this;
  kube::Client& client_;
  Listener listener_;
  std::vector<Glob> application_namespaces_;
  fleet::HubObjects objects_;
  net::Signal changes_;
  std::map<fleet::HubKind, Collection> collections_;
};

/// The reference that makes `owner` the controller of an object, which then goes with it.
Value controller_reference(const Value& owner);
/// The object's reference to its controller of this kind, or null.
Value controller_of(const Value& object, std::string_view kind);

}  // namespace drover::hub
