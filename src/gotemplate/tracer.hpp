#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "gotemplate/datum.hpp"
#include "gotemplate/output.hpp"

namespace drover::gotemplate {

/// Follows data through a run, so that printed text leads back through includes and pipes to the line that set it.
///
/// It makes a run several times slower, so it is for a second run that explains something found in the first.
class Tracer {
 public:
  /// The keys from the data's root, with "[2]" for an item.
  using Keys = std::vector<std::string>;
  /// What the data's owner knows of a value, or with no value, of a key that it lacks.
  using Explain = std::function<std::vector<Step>(const Keys& keys, const Value* value)>;

  Tracer(Value data, Explain explain);

  /// The run must view this very value.
  const Value& data() const { return data_; }

  // These answer the datum with a mark.
  Datum viewed(Datum datum, const Value& value) const;
  Datum lacking(Datum nothing, const Dict& holder, std::string_view key, Position asked_at);
  Datum captured(Datum text, std::span<const Output::Part> parts, size_t start);
  Datum derived(Datum result, std::string_view function, Arguments arguments);

  /// Adds the parts of what an action prints.
  void print(Datum value, const Output::Part& action, std::vector<Output::Part>& parts);

  /// Adds the steps of a part's trail. If the part is blank, a key that is not set is given as the cause.
  void tell(uint32_t trail, bool is_blank, std::vector<Step>& steps) const;

 private:
  using Parts = std::vector<Output::Part>;

  /// A value of the data. It has the same number as its mark and its link.
  struct Node {
    const Value* value = nullptr;
    uint32_t parent = 0;
    std::string key;
    Position key_position;
  };
  struct Link {
    enum class Kind : uint8_t { Value, Lacking, Printed, Included, Joined };
    Kind kind = Kind::Joined;
    Position position;
    uint32_t node = 0;
    uint32_t key = 0;  ///< among `lacking_keys_`
    std::vector<uint32_t> earlier;
  };

  void index(const Value& value, Node node);
  uint32_t node_of(Datum datum) const;
  Keys keys_of(uint32_t node) const;
  uint32_t add(Link link);
  Datum mark(Datum datum, Parts parts);
  Output::Part joined(std::span<const Output::Part> parts);
  Parts aligned(std::string_view result, std::string_view source, const Parts& parts);
  void match_yaml(const Value& parsed, Datum datum, std::span<const uint32_t> line_starts, Parts& parts);

  Value data_;
  Explain explain_;
  std::unordered_map<const Value*, uint32_t> numbers_;
  // The first of each stands for none.
  std::vector<Node> nodes_{1};
  std::vector<Link> links_{1};
  std::vector<Parts> marks_{1};
  std::vector<std::string> lacking_keys_;
  size_t parts_held_ = 0;
};

}  // namespace drover::gotemplate
