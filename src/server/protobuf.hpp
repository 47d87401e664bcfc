#pragma once

#include <string>
#include <string_view>

#include "server/message_types.hpp"

// Between protocol buffers and the JSON that Argo CD's Go types have. That is not protobuf's own JSON: it inlines
// messages, spells times as Kubernetes does, and leaves out zero values.
namespace drover::server {

/// The deepest request, in either encoding.
constexpr int deepest_request = 100;

/// Leaves out what the type does not have.
std::string to_protobuf(const Value& message, const MessageType& type);
/// Throws a Failure if it is malformed.
Value from_protobuf(std::string_view bytes, const MessageType& type);

/// Adds a field that holds text or an encoded message.
void append_field(std::string& out, uint32_t number, std::string_view bytes);

}  // namespace drover::server
