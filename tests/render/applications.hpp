#pragma once

#include <string>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "render/renderer.hpp"
#include "support/fixtures.hpp"

namespace drover::render {

inline std::string config_map(std::string_view name, std::string_view data = "{}") {
  return fmt::format("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {}}}\ndata: {}\n", name, data);
}

/// Every diagnostic on a line of its own.
inline std::string problems(const Outcome<Rendered>& outcome) {
  std::string text;
  for (const Diagnostic& diagnostic : outcome.diagnostics) text += (text.empty() ? "" : "\n") + to_string(diagnostic);
  return text;
}

/// The objects' names, or else why there are none.
inline std::string names(const Outcome<Rendered>& outcome) {
  if (!outcome.value) return problems(outcome);
  std::string text;
  for (const Value& object : outcome.value->objects) text.append(text.empty() ? "" : " ").append(name_of(object));
  return text;
}

/// Renders Applications from one Git repository.
class Applications : public testing::Test {
 protected:
  /// `spec` starts on line 6 of "test.yaml", without indentation. "URL" stands for the repository.
  Request request(const std::string& spec, std::string_view name = "kiosk") const {
    return {.application = test::yaml(fmt::format(
                "kind: Application\nmetadata: {{name: {}, namespace: argocd}}\nspec:\n project: retail\n"
                " destination: {{namespace: shop}}\n {}",
                name, replace_all(replace_all(spec, "\n", "\n "), ": URL", ": " + origin.path().string())))};
  }

  /// `fields` are those of the one source, after its repoURL.
  Request source(const std::string& fields, std::string_view name = "kiosk") const {
    return request("source: {repoURL: URL, " + fields + "}", name);
  }

  Outcome<Rendered> render(const std::string& fields, std::string_view name = "kiosk") {
    return renderer.render(source(fields, name));
  }

  /// The first object's data, or else why there is none.
  Value data(const Request& wanted) {
    const Outcome<Rendered> outcome = renderer.render(wanted);
    return outcome.value ? outcome.value->objects.at(0)["data"] : Value(problems(outcome));
  }

  std::string commit(const test::Files& files) {
    std::string id = origin.commit(files);
    repositories.refresh(origin.path().string());
    return id;
  }

  test::GitRepository origin;
  test::Folder cache;
  source::Repositories repositories{{.cache = cache.path()}};
  Renderer renderer{repositories, {.random_key = "key"}};
};

}  // namespace drover::render
