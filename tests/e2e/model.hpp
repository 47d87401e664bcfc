#pragma once

#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "e2e/fleet.hpp"

namespace drover::test {

/// A number from the environment.
unsigned setting(const char* name, unsigned usual);

/// A test that changes Git and the first of its clusters at random, and knows what all of them must come to. On each
/// cluster a set of that name makes an Application of each folder. DROVER_TEST_SEED chooses the run.
class ModelTest : public FleetTest {
 protected:
  /// Commits a few objects, and registers the clusters and their sets. It leaves no controller running.
  void deliver_to(std::vector<Cluster*> clusters);

  // Each is a commit.
  void add();
  void change();
  void remove();
  void move();
  void rename_folder();
  void break_folder();
  /// Answers the name of a new ConfigMap.
  std::string add_map();
  /// Commits the model, and with it mends what was broken.
  void publish(std::string_view broken = "");
  /// For a commit of the same files that was made in another way.
  void accept_revision(const std::string& revision);
  /// Takes the object out of Git. What it answers puts it back.
  std::function<void()> withdraw(const std::string& name);

  void edit_by_hand();
  void delete_by_hand();
  void strip_mark();
  void add_stranger();

  Value live(Cluster& cluster, const std::string& name) const;
  /// "" if the cluster and its Applications are as the last commit says. It approves the removals that the set holds.
  std::string find_difference(Cluster& cluster);
  /// Waits for that.
  testing::AssertionResult follows_git(Cluster& cluster);
  /// Also: since the last call, drover has deleted nothing but what left Git meanwhile, and touched no stranger.
  testing::AssertionResult converges();

  size_t below(size_t bound) { return random_() % bound; }
  void note(const std::string& line) { story_ += line + "\n"; }
  /// The seed, the steps so far, and `logs()`.
  std::string story() const;
  virtual std::string logs() const = 0;

  const unsigned seed = setting("DROVER_TEST_SEED", 1);

 public:
  /// What Git says of one object, whose name gives its kind.
  struct Declared {
    std::string folder;
    int value = 0;
    bool has_extra_key = false;
  };

 private:
  std::string any_folder();
  std::pair<const std::string, Declared>& any_object();
  bool has_folder(std::string_view folder) const;
  void by_hand(const std::string& verb, const std::string& name, Arguments more);
  std::string find_wrong_deletion(const Cluster& cluster);

  std::mt19937 random_{seed};
  std::vector<Cluster*> clusters_;
  std::map<std::string, Declared> git_;
  // These go back to when the fleet last converged.
  std::set<std::string> going_;      ///< have left Git
  std::set<std::string> deletable_;  ///< objects and Applications that some commit lacked
  std::set<std::string> unmarked_;
  std::set<std::string> gone_;  ///< left Git before that
  std::map<std::string, Value> strangers_;
  std::map<std::string, std::set<std::string>> judged_;  ///< the audit events of deletions, by cluster
  struct Published {
    std::string text;
    std::set<std::string> revisions;  ///< since it last changed
  };
  std::map<std::string_view, Published> published_;  ///< by folder
  std::string story_;
  int counter_ = 0;
};

}  // namespace drover::test
