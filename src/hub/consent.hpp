#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sync/plan.hpp"

namespace drover::hub {

/// What an approval has released and is yet to be done. A plan is carried out over several passes, and the token of
/// what remains differs from the one that was approved.
class Consent {
 public:
  /// Releases the holds that `approval`, a token or "", covers or has covered. True while it is of use.
  bool release(sync::ApplicationPlan& plan, std::string_view approval);

  struct Released {
    std::string hold;
    std::vector<std::string> takes_along;
  };
  /// Stands for the very object, and what is done to it.
  static std::string key_of(const sync::ApplicationPlan& plan, const sync::Step& step);
  /// Takes up what an earlier process released, unless this one has released something itself.
  void recall(std::map<std::string, Released> released) {
    if (released_.empty()) released_ = std::move(released);
  }

 private:
  std::map<std::string, Released> released_;  ///< by the object's uid and what is done to it
};

}  // namespace drover::hub
