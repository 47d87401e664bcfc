#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace drover {

/// A place in a Source, in eight bytes. It does not keep the source alive, and leads nowhere once that is freed.
struct Position {
  uint64_t source : 28 = 0;  ///< 0 for a value that no file gave
  uint64_t line : 24 = 0;    ///< from 1
  uint64_t column : 12 = 0;  ///< from 1, in characters

  explicit operator bool() const { return source != 0; }
};

/// A position written out, for people. It needs no source.
struct Location {
  std::string file;  ///< empty when unknown
  int line = 0;
  int column = 0;
  std::string excerpt;   ///< the line's text; empty where it could show a secret
  std::string silenced;  ///< the rules that `drover:ignore` comments turn off here, each between spaces

  friend auto operator<=>(const Location&, const Location&) = default;
};

/// One thing that had a part in a value: a template that printed it, or a setting that it overrode.
struct Step {
  Position position;
  std::string text;
  bool is_cause = false;  ///< it says why the value is missing
};

/// A text that values are read from. Whoever wants their positions to last keeps it.
class Source {
 public:
  /// For generated text: the place that gave this line and column, or none.
  using Origin = std::function<Position(int line, int column)>;

  /// And the way from that place to here.
  using Story = std::function<std::vector<Step>(int line, int column)>;

  static std::shared_ptr<const Source> make(std::string name, std::string text, Origin origin = {}, Story story = {});

  Source(uint32_t id, std::string name, std::string text, Origin origin, Story story);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }
  Position position(size_t line, size_t column) const;

 private:
  friend Location locate(Position position);
  friend std::vector<Step> story_of(Position position);

  struct Index;
  const Index& index() const;
  std::string_view line_text(size_t line) const;
  std::string excerpt(size_t line) const;
  std::string silenced(size_t line) const;

  uint32_t id_;
  std::string name_;
  std::string text_;
  Origin origin_;
  Story story_;
  // Worked out at the first message, so that many messages about one large file stay cheap.
  mutable std::once_flag indexed_;
  mutable std::unique_ptr<const Index> index_;
};

using SourcePtr = std::shared_ptr<const Source>;

/// Follows origins back to the line that a person wrote.
Location locate(Position position);

/// What the sources on the way back know of it, nearest the located line first. Only a traced render records much.
std::vector<Step> story_of(Position position);

/// "file:line:column", as far as known.
std::string to_string(const Location& location);

}  // namespace drover
