#include <algorithm>
#include <cmath>

#include <simdjson.h>
#include <yaml.h>

#include "base/text.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"
#include "value/yaml_scalar.hpp"

namespace drover {
namespace {

class Writer {
 public:
  Writer() {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    yaml_emitter_set_output(&emitter_, append_output, &out_);
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { yaml_emitter_delete(&emitter_); }

  std::string write_documents(std::span<const Value> documents) {
    for (const Value& document : documents) {
      emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
      write(document);
      emit(yaml_document_end_event_initialize(&event_, 1));
    }
    return std::move(out_);
  }

 private:
  static int append_output(void* out, unsigned char* bytes, size_t size) {
    static_cast<std::string*>(out)->append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }

  void emit(int initialized) {
    if (initialized == 0 || yaml_emitter_emit(&emitter_, &event_) == 0) {
      throw Error({}, "cannot write YAML: {}", emitter_.problem == nullptr ? "out of memory" : emitter_.problem);
    }
  }

  void write(const Value& value) {
    if (value.is_map()) {
      emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE));
      for (const auto& [key, member] : value.entries()) {
        write_string(key.text());
        write(member);
      }
      emit(yaml_mapping_end_event_initialize(&event_));
    } else if (value.is_list()) {
      emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE));
      for (const Value& item : value.items()) write(item);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else if (value.is_string()) {
      write_string(value.text());
    } else if (value.kind() == Value::Kind::Float && !std::isfinite(value.number())) {
      write_scalar(std::isnan(value.number()) ? ".nan"
                   : value.number() > 0       ? ".inf"
                                              : "-.inf",
                   YAML_PLAIN_SCALAR_STYLE);
    } else {
      write_scalar(value.kind() == Value::Kind::Float ? format_float(value.number()) : to_json(value),
                   YAML_PLAIN_SCALAR_STYLE);
    }
  }

  void write_string(std::string_view text) {
    if (!simdjson::validate_utf8(text.data(), text.size())) {
      write_scalar(to_base64(text), YAML_PLAIN_SCALAR_STYLE, "tag:yaml.org,2002:binary");
    } else if (contains(text, "\n")) {
      write_scalar(text, YAML_LITERAL_SCALAR_STYLE);
    } else {
      write_scalar(text, needs_quotes(text) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE);
    }
  }

  void write_scalar(std::string_view text, yaml_scalar_style_t style, const char* tag = nullptr) {
    const int untagged = tag == nullptr ? 1 : 0;
    emit(yaml_scalar_event_initialize(&event_, nullptr, reinterpret_cast<const yaml_char_t*>(tag),
                                      reinterpret_cast<const yaml_char_t*>(text.data()), static_cast<int>(text.size()),
                                      untagged, untagged, style));
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string out_;
};

}  // namespace

std::string to_yaml(const Value& value) {
  return to_yaml_stream({&value, 1});
}

std::string to_yaml_stream(std::span<const Value> documents) {
  return Writer().write_documents(documents);
}

}  // namespace drover
