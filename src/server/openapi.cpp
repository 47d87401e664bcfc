#include "server/openapi.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "server/message_types.hpp"
#include "server/router.hpp"

namespace drover::server {
namespace {

using Type = Field::Type;

Value typed(std::string_view type, std::string_view format = "") {
  Value schema = Value::map({{"type", type}});
  if (!format.empty()) schema.set("format", format);
  return schema;
}

Value as_json(Value schema) {
  return Value::map({{"application/json", Value::map({{"schema", std::move(schema)}})}});
}

class Description {
 public:
  void add(const Route& route) {
    const Pattern pattern(route.http);
    const std::string path = replace_all(route.http.substr(pattern.method.size() + 1), "...}", "}");
    const MessageType& takes = message_type(route.takes);
    Value operation = Value::map(
        {{"parameters", parameters(route, pattern)}, {"responses", responses(route)}, {"summary", route.summary}});
    if (!route.rpc.empty()) operation.set("x-grpc-method", route.rpc);
    if (route.guard.is_public) operation.set("security", Value::list());
    if (!route.body.empty()) {
      const Field* field = takes.find(route.body);
      operation.set("requestBody",
                    Value::map({{"content", as_json(field != nullptr ? schema_of(*field) : reference(takes))}}));
    }
    paths_.edit(path).set(to_lower(pattern.method), std::move(operation));
  }

  Value finish() const {
    const Value bearer = Value::map({{"bearer", Value::map({{"scheme", "bearer"}, {"type", "http"}})}});
    return Value::map({{"components", Value::map({{"schemas", schemas_}, {"securitySchemes", bearer}})},
                       {"info", Value::map({{"title", "Drover"}, {"version", "v1"}})},
                       {"openapi", "3.1.0"},
                       {"paths", paths_},
                       {"security", Value::list({Value::map({{"bearer", Value::list()}})})}});
  }

 private:
  Value reference(const MessageType& type) {
    if (type.name.empty()) return typed("object");
    if (seen_.insert(type.name).second) {
      Value schema = typed("object");
      add_properties(schema, type);
      schemas_.set(type.name, std::move(schema));
    }
    return Value::map({{"$ref", fmt::format("#/components/schemas/{}", type.name)}});
  }

  void add_properties(Value& schema, const MessageType& type) {
    for (const Field& field : type.fields) {
      field.is_inline() ? add_properties(schema, *field.message)
                        : schema.edit("properties").set(field.name, schema_of(field));
    }
  }

  Value schema_of_one(const Field& field) {
    switch (field.type) {
      case Type::Bool:
        return typed("boolean");
      case Type::Int:
        return typed("integer", "int64");
      case Type::Float:
        return typed("number");
      case Type::Bytes:
        return typed("string", "byte");
      case Type::Time:
        return typed("string", "date-time");
      case Type::IntOrString:
        return Value::map({{"type", Value::list({"integer", "string"})}});
      case Type::Json:
        return Value::map();
      case Type::Message:
        return reference(*field.message);
      case Type::String:
      case Type::Duration:
        break;
    }
    return typed("string");
  }

  Value schema_of(const Field& field) {
    Value one = schema_of_one(field);
    if (field.shape == Field::Shape::List) return Value::map({{"items", one}, {"type", "array"}});
    if (field.shape == Field::Shape::Map) return Value::map({{"additionalProperties", one}, {"type", "object"}});
    return one;
  }

  Value parameters(const Route& route, const Pattern& pattern) {
    Value list = Value::list();
    std::set<std::string_view> taken{route.body};
    for (const Pattern::Segment& segment : pattern.segments) {
      if (!segment.is_variable) continue;
      taken.insert(segment.text);
      list.push_back(
          Value::map({{"in", "path"}, {"name", segment.text}, {"required", true}, {"schema", typed("string")}}));
    }
    if (route.body == "*") return list;
    for (const Field& field : message_type(route.takes).fields) {
      if (taken.contains(field.name) || field.type == Type::Message || field.shape == Field::Shape::Map) continue;
      list.push_back(Value::map({{"in", "query"}, {"name", field.name}, {"schema", schema_of(field)}}));
    }
    return list;
  }

  Value responses(const Route& route) {
    Value success = Value::map(
        {{"description", route.streams ? "A stream of these, one a line or one a server-sent event" : "Done"}});
    if (!route.answers.empty()) {
      Value schema = reference(message_type(route.answers));
      if (route.streams) schema = Value::map({{"properties", Value::map({{"result", schema}})}, {"type", "object"}});
      success.set("content", as_json(schema));
    }
    return Value::map({{"200", success},
                       {"default", Value::map({{"content", as_json(reference(message_type("Refusal")))},
                                               {"description", "Refused"}})}});
  }

  Value paths_;
  Value schemas_;
  std::set<std::string_view> seen_;
};

net::Task<Message> answer(Message message) {
  co_return message;
}

}  // namespace

Route openapi_route(const Routes& routes) {
  Route own{.http = "GET /api/openapi.json", .summary = "This description", .guard = Guard::anyone()};
  Description description;
  description.add(own);
  for (const Route& route : routes) {
    if (!route.http.empty()) description.add(route);
  }
  own.handle = [message = Message(description.finish())](Call&) { return answer(message); };
  return own;
}

}  // namespace drover::server
