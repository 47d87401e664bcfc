#include "review/grouping.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "value/json.hpp"

namespace drover::review {
namespace {

std::string generalize(std::string_view text, std::string_view cluster) {
  const auto is_in_word = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string result;
  size_t done = 0;
  for (size_t at = 0; !cluster.empty() && (at = text.find(cluster, at)) != std::string_view::npos;
       at += cluster.size()) {
    if ((at > 0 && is_in_word(at - 1)) || is_in_word(at + cluster.size())) continue;
    result.append(text.substr(done, at - done)).append("<cluster>");
    done = at + cluster.size();
  }
  return result.append(text.substr(done));
}

void generalize_strings(Value& value, std::string_view cluster) {
  if (value.is_list()) {
    for (Value& item : value.edit_items()) generalize_strings(item, cluster);
  } else if (value.is_map()) {
    for (Entry& entry : value.edit_entries()) generalize_strings(entry.value, cluster);
  } else if (contains(value.text(), cluster)) {
    value = generalize(value.text(), cluster);
  }
}

Value content_of(const Change& change, bool generalized) {
  Value content = to_value(change);
  content.erase("cluster");
  content.erase("application");
  if (!generalized) return content;
  generalize_strings(content, change.cluster);
  // A cluster may well be called "update".
  content.set("action", to_value(Change{.verb = change.verb})["action"]);
  return content;
}

using Members = std::vector<const Change*>;

std::map<Digest, Members> by_content(const Members& changes, bool generalized) {
  std::map<Digest, Members> groups;
  for (const Change* change : changes) groups[digest_of(content_of(*change, generalized))].push_back(change);
  return groups;
}

std::string application_of(const Members& members) {
  std::set<std::string> keys;
  std::set<std::string> patterns;
  for (const Change* change : members) {
    keys.insert(change->application);
    patterns.insert(generalize(change->application, change->cluster));
  }
  if (keys.size() == 1 || patterns.size() == 1) return *(keys.size() == 1 ? keys : patterns).begin();
  return fmt::format("{} and {}", *keys.rbegin(), count_of(keys.size() - 1, "other"));
}

}  // namespace

std::vector<Block> group_changes(const std::vector<Change>& changes) {
  std::map<std::pair<bool, std::set<std::string>>, std::vector<Change>> by_clusters;
  const auto add = [&](const Members& members, Change shared) {
    std::set<std::string> clusters;
    for (const Change* change : members) clusters.insert(change->cluster);
    shared.application = application_of(members);
    by_clusters[{members.front()->destroys(), std::move(clusters)}].push_back(std::move(shared));
  };
  Members unshared;
  Members all;
  all.reserve(changes.size());
  for (const Change& change : changes) all.push_back(&change);
  for (const auto& [digest, members] : by_content(all, false)) {
    members.size() > 1 ? add(members, *members.front()) : unshared.push_back(members.front());
  }
  for (const auto& [digest, members] : by_content(unshared, true)) {
    add(members, members.size() > 1 ? change_from(content_of(*members.front(), true)) : *members.front());
  }

  std::vector<Block> blocks;
  for (auto& [key, shared] : by_clusters) {
    std::ranges::sort(shared, {}, [](const Change& change) { return std::tie(change.application, change.id); });
    blocks.push_back({key.first, {key.second.begin(), key.second.end()}, std::move(shared)});
  }
  std::ranges::stable_sort(blocks, std::greater(),
                           [](const Block& block) { return std::pair(block.destroys, block.clusters.size()); });
  return blocks;
}

std::vector<SharedMove> group_moves(const std::vector<Move>& moves) {
  std::map<std::pair<Move::Kind, std::string>, std::vector<const Move*>> groups;
  for (const Move& move : moves) groups[{move.kind, generalize(move.application, move.cluster)}].push_back(&move);
  std::vector<SharedMove> shared;
  for (const auto& [key, members] : groups) {
    SharedMove& added =
        shared.emplace_back(SharedMove{key.first, members.size() > 1 ? key.second : members.front()->application});
    for (const Move* move : members) added.clusters.push_back(move->cluster);
    std::ranges::sort(added.clusters);
  }
  return shared;
}

}  // namespace drover::review
