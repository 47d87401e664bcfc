#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/exchange.hpp"
#include "value/value.hpp"

namespace drover::server {

/// What a handler answers. Copies share each encoding, so a message that is kept, or sent on many streams, is
/// encoded once.
class Message {
 public:
  /// In the JSON form of Argo CD's REST API.
  Message(Value value = Value::map());
  /// `rest`, with these under the key "items".
  static Message list(Value rest, std::vector<Message> items);
  /// Not for gRPC: a page, a script or the metrics.
  static Message document(std::string content_type, Bytes body);

  const std::string& content_type() const;
  /// Its JSON, or the document.
  Bytes body() const;
  /// As the protocol buffer that messages/*.txt describes under this name.
  Bytes protobuf(const std::string& type) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace drover::server
