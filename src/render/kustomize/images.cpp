#include <algorithm>

#include "render/kustomize/steps.hpp"

namespace drover::render::kustomize {
namespace {

constexpr std::string_view digest_start = "@sha256:";

/// Matches an image by its name, with any tag and digest. The name is a regular expression.
class ImagePattern {
 public:
  explicit ImagePattern(const Value& name) : pattern_(name.text(), name.position()) {
    if (pattern_.is_plain()) return;
    pattern_ =
        Pattern(fmt::format("^{0}(:{1})?({2}{1})?$", name.text(), "[a-zA-Z0-9_.{}-]*", digest_start), name.position());
  }

  std::string_view stem() const { return pattern_.stem(); }

  bool matches(std::string_view image) const {
    if (!pattern_.is_plain()) return pattern_.occurs_in(image);
    if (!pattern_.matches(image.substr(0, stem().size()))) return false;
    image.remove_prefix(stem().size());
    for (const std::string_view start : {std::string_view(":"), digest_start}) {
      if (!image.starts_with(start)) continue;
      image.remove_prefix(start.size());
      image.remove_prefix(std::ranges::find_if_not(image, is_tag_character) - image.begin());
    }
    return image.empty();
  }

 private:
  static bool is_tag_character(unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-' || c == '{' || c == '}';
  }

  Pattern pattern_;
};

std::string changed_image(std::string_view image, const Value& change) {
  auto [name, tag, digest] = split_image(image);
  if (!change["newName"].text().empty()) name = change["newName"].text();
  if (!change["newTag"].text().empty() || !change["digest"].text().empty()) {
    tag = change["newTag"].text();
    digest = change["digest"].text();
  } else if (!change["tagSuffix"].text().empty()) {
    tag += change["tagSuffix"].text();
    digest.clear();
  }
  return name + (tag.empty() ? "" : ":" + tag) + (digest.empty() ? "" : "@" + digest);
}

bool lists_containers(const Entry& entry) {
  return entry.value.is_list() && (entry.key.text() == "containers" || entry.key.text() == "initContainers");
}

/// The image of every item in a list called `containers` or `initContainers`, at any depth.
void find_container_images(Value& node, std::vector<Value*>& fields) {
  if (node.is_list()) {
    for (Value& item : node.edit_items()) find_container_images(item, fields);
  }
  if (!node.is_map()) return;
  for (Entry& entry : node.edit_entries()) {
    find_container_images(entry.value, fields);
    if (!lists_containers(entry)) continue;
    for (Value& container : entry.value.edit_items()) {
      if (container.contains("image")) fields.push_back(&container.edit("image"));
    }
  }
}

}  // namespace

ImageName split_image(std::string_view image) {
  // A colon before the first slash belongs to the registry's port.
  const size_t slash = image.find('/');
  const size_t start = slash == std::string_view::npos ? 0 : slash;
  const size_t at = std::min(image.find('@', start), image.size());
  const size_t colon = std::min(image.find(':', start), at);
  return {std::string(image.substr(0, colon)), std::string(colon < at ? image.substr(colon + 1, at - colon - 1) : ""),
          std::string(at < image.size() ? image.substr(at + 1) : "")};
}

void set_images(ResourceSet& set, std::span<const Value> images, const FieldSpecs& specs) {
  if (images.empty()) return;
  // A field that both searches find is listed twice and changed twice, as in Kustomize: a tagSuffix doubles.
  std::vector<Value*> fields;
  set.edit_all([&](Resource& resource) {
    if (resource.type.kind == "CustomResourceDefinition") return;
    find_container_images(resource.object, fields);
    for (const FieldSpec& spec : specs) {
      if (!spec.type.selects(resource.type)) continue;
      visit_fields(resource.object, spec, Create::Nothing, [&](Value& field) { fields.push_back(&field); });
    }
  });
  TextIndex index;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i]->is_map() || fields[i]->is_list()) throw Error(fields[i]->position(), "an image must be a string");
    index.add(fields[i]->string(), i);
  }

  for (const Value& image : images) {
    const ImagePattern pattern(image["name"]);
    std::vector<size_t> found = index.starting_with(pattern.stem());
    std::erase_if(found, [&](size_t i) { return !pattern.matches(fields[i]->text()); });
    for (const size_t i : found) {
      if (pattern.matches(fields[i]->text()))
        *fields[i] = Value(changed_image(fields[i]->text(), image)).at(image.position());
      index.add(fields[i]->string(), i);
    }
  }
}

}  // namespace drover::render::kustomize
