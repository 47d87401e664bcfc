#include "server/own/effects.hpp"

#include <algorithm>
#include <array>

#include "review/json_words.hpp"
#include "server/own/listing.hpp"
#include "server/own/rights.hpp"
#include "source/url.hpp"

namespace drover::server::own {

hub::ClusterSettings label_changes(const Value& labels) {
  const auto is_change = [](const Entry& label) { return label.value.is_string() || label.value.is_null(); };
  if (labels.entries().empty() || !std::ranges::all_of(labels.entries(), is_change)) {
    throw Failure(Code::InvalidArgument, "labels must give each key a text, or null to remove it");
  }
  return {.labels = labels};
}

void relabel(fleet::HubObjects& objects, const fleet::Cluster& cluster, const Value& labels) {
  const fleet::Cluster changed = hub::with_settings(cluster, label_changes(labels));
  objects.put(changed.secret);
  objects.put(changed.managed_cluster);
}

net::Task<Value> describe_effect(Bench& bench, const access::Caller& caller, fleet::HubObjects before,
                                 fleet::HubObjects after) {
  const hub::Mirror& mirror = bench.mirror;
  const fleet::Consequences consequences = co_await bench.run(
      [before = std::move(before), after = std::move(after), ns = mirror.ns(), repositories = mirror.repositories()] {
        return fleet::foresee(before, after, ns, *repositories, current_time());
      });

  size_t hidden = 0;
  const auto is_shown = [&](const Value& object, bool may_see_place) {
    const bool may_see = may_see_place && caller.may(permission_for(object, "get", mirror.ns()));
    hidden += may_see ? 0 : 1;
    return may_see;
  };
  Listing placements({}, Listing::most_on_a_page);
  for (const fleet::Consequences::Choice& choice : consequences.choices) {
    if (!is_shown(choice.placement, may_see_cluster(caller, mirror, choice.cluster))) continue;
    placements.add([&] {
      return Value::map({{"chosen", choice.is_chosen},
                         {"cluster", choice.cluster},
                         {"name", name_of(choice.placement)},
                         {"namespace", namespace_of(choice.placement)}});
    });
  }
  Listing applications({}, Listing::most_on_a_page);
  for (const fleet::Consequences::Move& move : consequences.moves) {
    if (!is_shown(move.application, true)) continue;
    applications.add([&] {
      constexpr std::array<std::string_view, 4> actions{"leave", "orphan", "change", "arrive"};
      return Value::map({{"action", review::word_for(move.kind, actions)},
                         {"application", name_of(move.application)},
                         {"applicationSet", move.set},
                         {"cluster", move.cluster}});
    });
  }
  Listing unknown({}, Listing::most_on_a_page);
  for (const fleet::Consequences::Unknown& one : consequences.unknown) {
    if (!is_shown(one.set, true)) continue;
    unknown.add([&] {
      return Value::map({{"applicationSet", name_of(one.set)}, {"reason", source::without_credentials(one.reason)}});
    });
  }
  co_return Value::map({{"applications", applications.finish()},
                        {"hidden", hidden},
                        {"placements", placements.finish()},
                        {"unknown", unknown.finish()}});
}

}  // namespace drover::server::own
