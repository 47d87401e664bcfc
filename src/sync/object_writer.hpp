#pragma once

#include <map>
#include <set>
#include <string>

#include "sync/execution.hpp"
#include "sync/preconditions.hpp"

namespace drover::sync {

/// Carries out single steps. A refusal is thrown.
class ObjectWriter {
 public:
  explicit ObjectWriter(Execution& execution) : execution_(execution), session_(execution.session) {}

  /// Of a declared object. It is also entered in the record.
  net::Task<> write(const Step& step);
  net::Task<> remove(const Step& step);
  /// Only applies the step's object, and answers what the server made of it.
  net::Task<Value> send(Step step, bool conditional);

  /// For a kind that something else installs, such as an operator in an earlier wave.
  net::Task<bool> await_kind(kube::Resource& resource);
  net::Task<bool> await_gone(const Step& step);
  /// Until the watches show what has been written.
  net::Task<> await_sightings() { return sightings_.join(); }

  /// By path, the kinds that were written and that the plan knew nothing about.
  const std::map<std::string, kube::Resource>& late_kinds() const { return late_kinds_; }

 private:
  void finish(const Step& step);
  net::Task<> create_unless_present(const Step& step);
  net::Task<> write_shared(const Step& step);
  net::Task<> require_fresh(Step& step);
  net::Task<Value> apply_if_unchanged(Step step);
  net::Task<Value> drop_other_fields(const Step& step, Value applied);
  net::Task<> delete_object(Step step);
  net::Task<std::string> missing_kind(kube::Resource& resource);

  Execution& execution_;
  Session& session_;
  std::set<ObjectId> going_ = going_in(execution_.plan);
  std::map<std::string, kube::Resource> late_kinds_;
  net::Scope sightings_;
};

}  // namespace drover::sync
