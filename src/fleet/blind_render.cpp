#include "fleet/blind_render.hpp"

#include <algorithm>
#include <memory>

#include "fleet/hub_objects.hpp"
#include "object/secret.hpp"

namespace drover::fleet {
namespace {

std::vector<Value> interpreted_in(const Outcome<render::Rendered>& outcome) {
  std::vector<Value> objects;
  if (outcome.value) std::ranges::copy_if(outcome.value->objects, std::back_inserter(objects), is_interpreted);
  return objects;
}

}  // namespace

bool is_interpreted(const Value& object) {
  const std::optional<HubKind> kind = hub_kind(object);
  return kind && !is_built_in(*kind);
}

HubRender render_for_interpretation(const render::Request& request, const RenderRequest& render) {
  if (!request.lookup) return {render(request)};
  bool has_read_secret = false;
  render::Request asking = request;
  asking.lookup = [&](const render::LookupQuery& query) {
    Value found = request.lookup(query);
    has_read_secret = has_read_secret || (query.kind == "Secret" && !found.empty());
    return found;
  };
  HubRender result{render(asking)};
  if (!has_read_secret) return result;

  asking.lookup = [&](const render::LookupQuery& query) {
    return query.kind == "Secret" ? Value::map() : request.lookup(query);
  };
  Outcome<render::Rendered> blind = render(asking);
  result.blind = blind.value ? blind.value->objects : std::vector<Value>();
  std::erase_if(*result.blind, is_secret);
  const std::vector<Value> seen = interpreted_in(result.rendered);
  const std::vector<Value> unseen = interpreted_in(blind);
  if (result.rendered.value && seen != unseen) {
    const auto differing = std::ranges::mismatch(seen, unseen).in1;
    Diagnostic error =
        error_at(position_of_name(differing != seen.end() ? *differing : request.application),
                 "this chart's hub objects depend on a Secret of the hub, which a command does not allow");
    error.hint = "let the Application that needs the values read them, with drover.io/values-from";
    result.rendered.diagnostics.push_back(std::move(error));
  }
  if (has_errors(result.rendered.diagnostics) && seen != unseen) {
    result.rendered.value = std::move(blind.value);
  } else if (result.rendered.value && blind.value) {
    std::vector<std::shared_ptr<const void>>& sources = result.rendered.value->sources;
    sources.insert(sources.end(), blind.value->sources.begin(), blind.value->sources.end());
  }
  return result;
}

}  // namespace drover::fleet
