#include "server/message.hpp"

#include <optional>

#include "server/protobuf.hpp"
#include "value/json.hpp"

namespace drover::server {

struct Message::State {
  Value value;
  std::optional<std::vector<Message>> items;
  std::string content_type = "application/json";
  Bytes body;
  Bytes protobuf;
  const MessageType* protobuf_type = nullptr;
};

Message::Message(Value value) : state_(std::make_shared<State>(State{.value = std::move(value)})) {}

Message Message::list(Value rest, std::vector<Message> items) {
  Message message(rest.is_map() ? std::move(rest) : Value::map());
  message.state_->items = std::move(items);
  return message;
}

Message Message::document(std::string content_type, Bytes body) {
  Message message;
  message.state_->content_type = std::move(content_type);
  message.state_->body = std::move(body);
  return message;
}

const std::string& Message::content_type() const {
  return state_->content_type;
}

Bytes Message::body() const {
  if (state_->body) return state_->body;
  std::string json = to_json(state_->value);
  if (state_->items) {
    size_t size = json.size() + sizeof(R"(,"items":[])");
    for (const Message& item : *state_->items) size += item.body()->size() + 1;
    json.reserve(size);
    json.pop_back();
    json += state_->value.empty() ? R"("items":[)" : R"(,"items":[)";
    for (const Message& item : *state_->items) json.append(*item.body()) += ',';
    if (!state_->items->empty()) json.pop_back();
    json += "]}";
  }
  return state_->body = std::make_shared<const std::string>(std::move(json));
}

Bytes Message::protobuf(const std::string& type) const {
  const MessageType& described = message_type(type);
  if (state_->protobuf_type == &described) return state_->protobuf;
  std::string bytes = to_protobuf(state_->value, described);
  if (const Field* items = described.find("items"); items != nullptr && state_->items) {
    const std::string item_type(items->message->name);
    for (const Message& item : *state_->items) append_field(bytes, items->number, *item.protobuf(item_type));
  }
  state_->protobuf_type = &described;
  return state_->protobuf = std::make_shared<const std::string>(std::move(bytes));
}

}  // namespace drover::server
