#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "hub/lease.hpp"
#include "hub/roster.hpp"
#include "kube/watch.hpp"
#include "net/listeners.hpp"

namespace drover::hub {

/// This process among the replicas of one hub namespace, for the term of one Lease. Whatever works under it must be
/// destroyed first, since the others take over as soon as it is.
class Replicas {
 public:
  Replicas(kube::Client& hub, std::string ns, Duration lease) : hub_(hub), ns_(std::move(ns)), lease_(lease) {}

  /// Takes a Lease. The rest is for after it has.
  net::Task<> join();

  bool is_over() const { return term_->is_over(); }
  /// For the clients that write on its behalf.
  std::function<Duration(const net::Request&)> fence() const { return Term::fence(term_); }
  /// The reference that makes an object go with its Lease.
  Value reference() const;
  const std::string& uid() const { return uid_; }

  /// By Cluster::id. What names no cluster, "", is the leader's.
  bool has(std::string_view cluster) const;
  bool leads() const { return has(""); }
  size_t count() const { return members_.size(); }
  bool is_present(std::string_view uid) const;
  /// Whether another replica may have worked on its clusters.
  bool has_met_others() const { return has_met_others_; }

  /// Publishes a note to the others, in place of the last on this topic. An empty one withdraws it.
  void say(std::string_view topic, const Value& note);
  /// What the others say on a topic, by the uids of their Leases.
  std::map<std::string, Value> heard(std::string_view topic) const;

  /// Work on a cluster that it no longer has must stop before the listener returns.
  net::Listeners<> share_changes;
  /// A replica has come, gone or said something, or the term is over.
  net::Listeners<> news;

 private:
  struct Member {
    Value lease;
    net::Instant since;  ///< when the Lease was last seen to change
  };

  void note(const std::string& name, const Value& lease);
  std::string_view own_statement() const;
  std::filesystem::path presence_file(Seat seat) const;
  net::Task<bool> take_seat();
  net::Task<> evict_the_gone();
  void reshare();

  net::Task<> keep_following();
  net::Task<> keep_publishing();
  net::Task<> keep_evicting();

  kube::Client& hub_;
  std::string ns_;
  Duration lease_;
  std::map<Seat, Member> members_;
  std::map<Seat, Statement> statements_;
  bool has_news_ = false;
  bool has_met_others_ = false;
  net::Signal changed_;

  Seat seat_ = 0;
  std::string uid_;
  Statement stated_;  ///< the last that was sent
  Value notes_;
  Share share_;
  std::shared_ptr<Term> term_;
  std::optional<Presence> presence_;
  std::optional<Renewer> renewer_;
  std::optional<kube::Watch> watch_;
  net::Scope tasks_;
};

/// Whether a replica holds a Lease in the hub namespace that has not run out by this machine's clock.
net::Task<bool> has_replicas(kube::Client& hub, std::string ns);

}  // namespace drover::hub
