#include "source/archive.hpp"

#include <charconv>
#include <map>
#include <numeric>
#include <set>

#include "base/gzip.hpp"
#include "base/text.hpp"
#include "source/path.hpp"
#include "value/diagnostic.hpp"

// Tar is read here because libarchive and what it links take longer to load than a small chart takes to render.
namespace drover::source {
namespace {

constexpr size_t block_size = 512;
constexpr size_t max_path_size = 4096;

std::string_view until_null(std::string_view text) {
  return text.substr(0, text.find('\0'));
}

std::optional<size_t> parse_size(std::string_view text, int base) {
  text = trim(until_null(text), " ");
  size_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

bool has_right_checksum(std::string_view header) {
  const auto sum = [](std::string_view bytes) {
    return std::accumulate(bytes.begin(), bytes.end(), size_t{0}, [](size_t all, unsigned char c) { return all + c; });
  };
  const std::string_view field = header.substr(148, 8);
  return parse_size(field, 8) == sum(header) - sum(field) + field.size() * ' ';
}

class ArchiveTree final : public FileTree {
 public:
  ArchiveTree(std::string name, std::string_view bytes, size_t max_bytes, bool skip_top_folder)
      : name_(std::move(name)), skip_top_folder_(skip_top_folder) {
    tar_ = bytes.starts_with("\x1F\x8B") ? gunzip(bytes, max_bytes).value_or("") : std::string(bytes);
    if (tar_.size() > max_bytes) throw Error({}, "{} unpacks to more than {} MiB", name_, max_bytes >> 20);
    read_entries();
  }

  FileKind kind(const std::string& path) const override {
    const auto found = members_.find(path);
    return found == members_.end() ? FileKind::Missing : found->second.kind;
  }

  std::string content(const std::string& path) const override { return std::string(members_.at(path).content); }

  std::vector<FolderEntry> list(const std::string& path) const override {
    std::vector<FolderEntry> entries;
    for (const std::string& name : members_.at(path).names) entries.push_back({name, kind(child_path(path, name))});
    return entries;
  }

  std::string display_name(const std::string& path) const override {
    return path.empty() ? name_ : child_path(name_, path);
  }

 private:
  struct Member {
    FileKind kind = FileKind::Folder;
    std::string_view content;
    std::set<std::string> names;
  };
  /// What the headers before an entry say about it.
  struct LongNames {
    std::string_view path;
    std::string_view target;
  };

  Error damaged() const { return {{}, "{} is damaged, or is not a tar archive", name_}; }

  void read_entries() {
    LongNames long_names;
    if (tar_.empty()) throw damaged();
    for (std::string_view rest = tar_; !rest.empty();) {
      const std::string_view header = rest.substr(0, block_size);
      if (header.find_first_not_of('\0') == std::string_view::npos) return;
      if (header.size() < block_size || !has_right_checksum(header)) throw damaged();
      rest.remove_prefix(block_size);
      const std::optional<size_t> size = parse_size(header.substr(124, 12), 8);
      if (!size || *size > rest.size()) throw damaged();
      const std::string_view body = rest.substr(0, *size);
      rest.remove_prefix(std::min(rest.size(), (*size + block_size - 1) / block_size * block_size));

      const char type = header[156];
      if (type == 'x') {
        read_pax_records(body, long_names);
      } else if (type == 'L' || type == 'K') {
        (type == 'L' ? long_names.path : long_names.target) = until_null(body);
      } else if (type != 'g') {
        add_entry(header, body, std::exchange(long_names, {}));
      }
    }
  }

  /// Each is "LENGTH key=value\n".
  void read_pax_records(std::string_view records, LongNames& long_names) const {
    while (!records.empty()) {
      const size_t space = records.find(' ');
      const std::optional<size_t> length = parse_size(records.substr(0, space), 10);
      if (!length || *length > records.size() || space >= *length || space + 2 > *length) throw damaged();
      const std::string_view record = records.substr(space + 1, *length - space - 2);
      if (record.starts_with("path=")) long_names.path = record.substr(5);
      if (record.starts_with("linkpath=")) long_names.target = record.substr(9);
      if (record.starts_with("GNU.sparse.")) throw Error({}, "{} holds a sparse file, which is not supported", name_);
      records.remove_prefix(*length);
    }
  }

  std::optional<std::string> path_of(std::string_view stored) const {
    // Archives made on Windows have backslashes.
    std::optional<std::string> path = join_path("", replace_all(stored, "\\", "/"));
    if (path && skip_top_folder_) path->erase(0, std::min(path->find('/'), path->size() - 1) + 1);
    return path;
  }

  void add_entry(std::string_view header, std::string_view body, LongNames long_names) {
    const std::string_view prefix =
        until_null(header.substr(257, 6)) == "ustar" ? until_null(header.substr(345, 155)) : "";
    const std::string stored =
        long_names.path.empty() ? child_path(prefix, until_null(header.substr(0, 100))) : std::string(long_names.path);
    const std::string_view target = long_names.target.empty() ? until_null(header.substr(157, 100)) : long_names.target;
    if (stored.size() > max_path_size) throw Error({}, "{} holds a path of more than {} bytes", name_, max_path_size);
    const std::optional<std::string> path = path_of(stored);
    if (!path) throw Error({}, "the path {} leaves the archive {}", stored, name_);

    const char type = header[156];
    if (path->empty()) return;
    if (type == '5' || stored.ends_with('/')) {
      add(*path, FileKind::Folder, {});
    } else if (type == '0' || type == '\0') {
      add(*path, FileKind::File, body);
    } else if (type == '2') {
      add(*path, FileKind::Link, target);
    } else if (const auto same = members_.find(path_of(target).value_or(""));
               type == '1' && same != members_.end() && same->second.kind == FileKind::File) {
      add(*path, FileKind::File, same->second.content);
    } else {
      throw Error({}, "{} is neither a file, a folder nor a link", display_name(*path));
    }
  }

  void add(const std::string& path, FileKind kind, std::string_view content) {
    const auto [member, is_new] = members_.try_emplace(path, Member{kind});
    if (member->second.kind != kind) throw Error({}, "{} is stored as two kinds of file", display_name(path));
    member->second.content = content;
    if (!is_new) return;
    // Folders that are only implied count too, and so do long paths, since both take memory.
    entries_ += 1 + path.size() / 256;
    if (entries_ > max_archive_entries) throw Error({}, "{} holds more than {} entries", name_, max_archive_entries);
    const std::string parent(parent_path(path));
    add(parent, FileKind::Folder, {});
    members_[parent].names.emplace(base_name(path));
  }

  std::string name_;
  bool skip_top_folder_;
  std::string tar_;
  std::map<std::string, Member> members_{{"", {}}};
  size_t entries_ = 0;
};

}  // namespace

FileTreePtr open_archive(std::string name, std::string_view bytes, size_t max_bytes) {
  return std::make_shared<ArchiveTree>(std::move(name), bytes, max_bytes, false);
}

FileTreePtr open_chart_archive(std::string name, std::string_view bytes) {
  return std::make_shared<ArchiveTree>(std::move(name), bytes, max_archive_bytes, true);
}

}  // namespace drover::source
