#include "access/caller.hpp"

namespace drover::access {
namespace {

class AllRights : public Rights {
 public:
  bool allows(const Permission&) const override { return true; }
  bool allows_all(const std::string&, const std::string&) const override { return true; }
  std::string refusal(const Permission&) const override { return {}; }
  bool is_current() const override { return true; }
};

}  // namespace

Caller Caller::unrestricted(std::string name) {
  return {.name = std::move(name), .rights = std::make_shared<AllRights>()};
}

}  // namespace drover::access
