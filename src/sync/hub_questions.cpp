#include "sync/hub_questions.hpp"

namespace drover::sync {

HubCollection collection_for(const fleet::Question& question) {
  const Value& request = question.request;
  return {{{std::string(group_of(request)), ""}, std::string(version_of(request)), request["resource"].string()},
          {.ns = request["namespace"].string(), .labels = request["labelSelector"].string()}};
}

fleet::Answering::HubReader hub_reader_for(kube::Client& hub) {
  return [&hub, bridge = net::Bridge()](const fleet::Question& question) {
    const HubCollection collection = collection_for(question);
    try {
      return bridge.run<std::vector<Value>>([&] { return hub.list(collection.resource, collection.options); });
    } catch (const kube::ApiError& error) {
      // The files may bring the kind.
      if (!error.not_found()) throw;
      return std::vector<Value>();
    }
  };
}

}  // namespace drover::sync
