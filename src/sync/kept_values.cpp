#include "sync/kept_values.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "sync/field_path.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

constexpr int format_version = 1;

std::string_view text_at(const Value& object, const FieldPath& path) {
  const Value* field = find_field(object, path);
  return field == nullptr ? "" : field->text();
}

/// Of the values that a Secret or ConfigMap holds.
std::vector<FieldPath> data_paths(const Value& object) {
  std::vector<FieldPath> paths;
  if (!is_secret(object) && !GroupKind::of(object).is("", "ConfigMap")) return paths;
  for (const Entry& entry : object["data"].entries()) paths.push_back({"data", entry.key.string()});
  return paths;
}

bool is_checksum(std::string_view key, std::string_view text) {
  constexpr size_t shortest = 8;
  constexpr size_t sha256_digits = 64;
  if (text.size() < shortest || text.find_first_not_of("0123456789abcdef") != std::string_view::npos) return false;
  return text.size() == sha256_digits || contains(to_lower(key), "checksum") || contains(to_lower(key), "hash");
}

std::vector<FieldPath> checksum_paths(const Value& object) {
  std::vector<FieldPath> paths;
  for (const std::string_view pointer :
       {"/spec/template/metadata/annotations", "/spec/jobTemplate/spec/template/metadata/annotations",
        "/spec/podMetadata/annotations"}) {
    const Value* annotations = find_field(object, path_of(pointer));
    if (annotations == nullptr) continue;
    for (const auto& [key, value] : annotations->entries()) {
      if (is_checksum(key.text(), value.text())) paths.emplace_back(path_of(pointer)).push_back(key.string());
    }
  }
  return paths;
}

/// The declared side is drawn from a secret seed, so this lets nobody guess the live one.
std::string seal_of(const Value& declared, const Value& live, const FieldPath& path) {
  return digest_of(Value::list({text_at(declared, path), text_at(live, path)})).hex();
}

}  // namespace

std::vector<std::string> chance_values(const Value& declared, const Value& redrawn, const Value& live) {
  std::vector<std::string> pointers;
  for (const FieldPath& path : data_paths(declared)) {
    const std::string_view text = text_at(declared, path);
    const std::string_view other = text_at(redrawn, path);
    if (other.empty() || text == other || text == text_at(live, path) || text.size() != text_at(live, path).size())
      continue;
    // A render keeps each certificate that is still of use.
    const std::string plain = is_secret(declared) ? from_base64(text).value_or("") : std::string(text);
    if (!contains(plain, "-----BEGIN ")) pointers.push_back(pointer_of(path));
  }
  return pointers;
}

std::vector<std::string> changed_checksums(const Value& declared, const Value& live) {
  std::vector<std::string> pointers;
  for (const FieldPath& path : checksum_paths(declared)) {
    const std::string_view text = text_at(declared, path);
    if (text != text_at(live, path) && text.size() == text_at(live, path).size()) pointers.push_back(pointer_of(path));
  }
  return pointers;
}

std::string note_kept_values(const Value& declared, const Value& live, const std::vector<std::string>& pointers) {
  Value note = Value::map({{"format", format_version}});
  for (const std::string& pointer : pointers)
    note.edit("fields").set(pointer, seal_of(declared, live, path_of(pointer)));
  return to_json(note);
}

std::vector<std::string> kept_values(const Value& declared, const Value& live) {
  std::vector<std::string> pointers;
  const std::string_view text = annotations_of(live)[kept_values_annotation].text();
  if (text.empty()) return pointers;
  const Value note = attempt({}, [&](Diagnostics&) { return parse_json(text); }).value.value_or(Value());
  if (note["format"] != format_version) return pointers;
  // Whoever edits the annotation gets to keep no other field from Git.
  for (const auto paths_of : {data_paths, checksum_paths}) {
    for (const FieldPath& path : paths_of(declared)) {
      if (note["fields"][pointer_of(path)].text() == seal_of(declared, live, path))
        pointers.push_back(pointer_of(path));
    }
  }
  return pointers;
}

}  // namespace drover::sync
