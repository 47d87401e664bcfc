#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

// Generating is pure, so what a generator needs from a server is a question. Its set is unknown until the driver has
// fetched the answer and generates again.
namespace drover::fleet {

struct Question {
  enum class Kind : uint8_t {
    HubObjects,    ///< the request has apiVersion, resource, namespace and labelSelector
    PullRequests,  ///< this and the rest go to `ask_server`
    Repositories,
    Plugin,
  };

  Kind kind = Kind::HubObjects;
  Value request;                    ///< may hold a token
  std::chrono::seconds interval{};  ///< after which a controller asks a server again; 0 for never

  Digest key() const;
};

using Questions = std::map<Digest, Question>;
using Answer = Outcome<std::vector<Value>>;
using Answers = std::map<Digest, Answer>;

/// For the objects of one resource, such as "secrets", in one namespace of the hub.
Question about_hub(std::string_view api_version, std::string_view resource, std::string_view ns,
                   std::string_view label_selector = {});

/// The answer to a question about the hub: `given` laid over what the hub has. Those without a namespace count.
std::vector<Value> lay_over(std::vector<Value> live, std::span<const Value> given, const Question& question);

}  // namespace drover::fleet
