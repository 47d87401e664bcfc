#include "fleet/appset/forges.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "source/url.hpp"
#include "value/patch.hpp"

namespace drover::fleet::appset {
namespace {

using Values = std::vector<Value>;
/// Parameters, and the JSON pointers at which a host has them.
using Fields = std::vector<std::pair<std::string_view, std::string_view>>;

std::string escaped(const Value& text) {
  if (text == "." || text == "..") throw Error({}, "\"{}\" is not a name", text.text());
  return net::url_escape(text.text());
}

/// Keeps the slashes.
std::string escaped_path(std::string_view path) {
  std::vector<std::string> steps;
  for (const std::string_view step : split(path, '/')) steps.push_back(escaped(step));
  return fmt::format("{}", fmt::join(steps, "/"));
}

std::string paged(const Value& request, const std::string& path) {
  return fmt::format("{}?{}={}", path, request["host"] == "gitea" ? "limit" : "per_page", ApiClient::page_size);
}

Value pick(const ApiClient& api, std::string_view path, const Value& item, const Fields& fields) {
  Value picked;
  for (const auto& [name, pointer] : fields) {
    const Value* found = find_pointer(item, pointer);
    if (found == nullptr || found->is_null()) api.fail(path, fmt::format("gave an item without {}", pointer.substr(1)));
    picked.set(name, scalar_text(*found));
  }
  return picked;
}

/// GitLab gives names, and the others objects.
Value names_in(const Value& labels) {
  Value names = Value::list();
  for (const Value& label : labels.items()) names.push_back(label.is_string() ? label : label["name"]);
  return names;
}

/// Lists the branches of an organization's repositories, as far as the filters need.
class BranchLister {
 public:
  BranchLister(ApiClient& api, const Value& request)
      : api_(api), request_(request), is_gitlab_(request["host"] == "gitlab"), is_gitea_(request["host"] == "gitea") {
    // As in Argo CD, a branch must pass one filter of each sort, if there is one.
    for (const Value& filter : request["filters"].items()) {
      if (filter.contains("branchMatch") || filter.contains("pathsExist") || filter.contains("pathsDoNotExist")) {
        branch_filters_.push_back(filter);
      } else if (!filter.empty()) {
        repository_filters_.push_back(filter);
      }
    }
  }

  net::Task<Values> run() {
    const Values repositories = co_await api_.list({.path = listing_path(), .total_is_exact = !is_gitea_});
    co_await net::for_each(repositories, [this](const Value& repository) { return visit(repository); });
    Values rows;
    for (auto& [name, row] : rows_) rows.push_back(std::move(row));
    co_return rows;
  }

 private:
  std::string listing_path() const {
    if (is_gitea_) return paged(request_, fmt::format("/orgs/{}/repos", escaped(request_["owner"])));
    if (!is_gitlab_) return paged(request_, fmt::format("/orgs/{}/repos", escaped(request_["organization"])));
    std::string path =
        fmt::format("{}&include_subgroups={}&with_shared={}",
                    paged(request_, fmt::format("/groups/{}/projects", escaped(request_["group"]))),
                    request_["includeSubgroups"].boolean(), request_["includeSharedProjects"].boolean(true));
    if (!request_["topic"].text().empty()) path += "&topic=" + escaped(request_["topic"]);
    if (request_["includeArchivedRepos"].boolean()) path += "&archived=true";
    return path;
  }

  Value describe(const Value& repository) const {
    const bool https = request_["cloneProtocol"] == "https";
    Fields fields{{"repository_id", "/id"}};
    if (is_gitlab_) {
      fields.insert(fields.end(), {{"organization", "/namespace/full_path"},
                                   {"repository", "/path"},
                                   {"url", https ? "/http_url_to_repo" : "/ssh_url_to_repo"}});
    } else {
      const std::string_view web = is_gitea_ ? "/html_url" : "/clone_url";
      fields.insert(fields.end(),
                    {{"organization", "/owner/login"}, {"repository", "/name"}, {"url", https ? web : "/ssh_url"}});
    }
    Value row = pick(api_, listing_path(), repository, fields);
    if (is_gitea_) row.set("organization", request_["owner"]);
    row.set("labels", names_in(repository[is_gitlab_ && repository["topics"].empty() ? "tag_list" : "topics"]));
    return row;
  }

  std::string path_of(const Value& row) const {
    if (is_gitlab_) return "/projects/" + escaped(row["repository_id"]);
    return fmt::format("/repos/{}/{}", escaped(row["organization"]), escaped(row["repository"]));
  }

  static bool admits_repository(const Value& filter, const Value& row) {
    return passes(filter, "repositoryMatch", row["repository"]) && passes(filter, "labelMatch", row["labels"]);
  }

  net::Task<> visit(const Value& repository) {
    if (request_["excludeArchivedRepos"].boolean() && repository["archived"].boolean()) co_return;
    Value row = describe(repository);
    if (is_gitea_) {
      ApiClient::Listing labels{paged(request_, path_of(row) + "/labels")};
      row.set("labels", names_in(Value::list(co_await api_.list(std::move(labels)))));
    }
    for (const Values* filters : {&repository_filters_, &branch_filters_}) {
      const auto admits = [&](const Value& filter) { return admits_repository(filter, row); };
      if (!filters->empty() && std::ranges::none_of(*filters, admits)) co_return;
    }
    const Values branches = co_await branches_of(repository, row);
    for (const Value& branch : branches) {
      const Fields fields{{"branch", "/name"}, {"sha", request_["host"] == "github" ? "/commit/sha" : "/commit/id"}};
      const Value full = merge_patch(row, pick(api_, path_of(row), branch, fields));
      if (co_await admits_branch(full)) {
        rows_[{row["organization"].string(), row["repository"].string(), full["branch"].string()}] = full;
      }
    }
  }

  net::Task<Values> branches_of(const Value& repository, const Value& row) {
    const std::string path = path_of(row) + (is_gitlab_ ? "/repository/branches" : "/branches");
    const Value& name = repository["default_branch"];
    if (repository["empty"].boolean() || repository["empty_repo"].boolean()) co_return Values();
    if (request_["allBranches"].boolean()) {
      ApiClient::Listing listing{.path = paged(request_, path), .identity = "name"};
      if (!is_gitlab_) co_return co_await api_.list(std::move(listing));
      // A GitLab project may have its repository switched off.
      co_return (co_await api_.find_all(std::move(listing))).value_or(Values());
    }
    if (is_gitlab_ && name.text().empty()) co_return Values();
    if (name.text().empty()) api_.fail(listing_path(), "gave an item without default_branch");
    const std::string own_path = path + "/" + (is_gitea_ ? escaped_path(name.text()) : escaped(name));
    const std::optional<Value> branch = co_await api_.find(own_path);
    // Elsewhere that is how an empty repository shows.
    if (!branch && is_gitea_) api_.fail_not_found(own_path);
    co_return branch ? Values{*branch} : Values();
  }

  net::Task<bool> admits_branch(const Value& row) {
    if (branch_filters_.empty()) co_return true;
    for (const Value& filter : branch_filters_) {
      bool admitted = admits_repository(filter, row) && passes(filter, "branchMatch", row["branch"]);
      for (const Value& path : filter["pathsExist"].items()) {
        if (admitted) admitted = co_await has_path(row, path);
      }
      for (const Value& path : filter["pathsDoNotExist"].items()) {
        if (admitted) admitted = !co_await has_path(row, path);
      }
      if (admitted) co_return true;
    }
    co_return false;
  }

  /// Asks at the commit, so that a branch which is deleted meanwhile does not seem to lack the path.
  net::Task<bool> has_path(const Value& row, const Value& written) {
    const std::string_view path = trim(written.text(), "/");
    const std::string top = path_of(row);
    const std::string ref = escaped(row["sha"]);
    if (!is_gitlab_) {
      co_return (co_await api_.find(fmt::format("{}/contents/{}?ref={}", top, escaped_path(path), ref))).has_value();
    }
    if (co_await api_.find(fmt::format("{}/repository/files/{}?ref={}", top, escaped(path), ref))) co_return true;
    // Before version 17.7, GitLab lists a missing folder as an empty one.
    const auto tree = co_await api_.find(fmt::format("{}/repository/tree?path={}&ref={}", top, escaped(path), ref));
    co_return !tree.value_or(Value()).empty();
  }

  ApiClient& api_;
  const Value& request_;
  bool is_gitlab_;
  bool is_gitea_;
  Values repository_filters_;
  Values branch_filters_;
  std::map<std::array<std::string, 3>, Value> rows_;
};

}  // namespace

std::string api_base(std::string_view host, const Value& api) {
  if (api.text().empty() && host == "github") return "https://api.github.com";
  if (api.text().empty() && host == "gitlab") return "https://gitlab.com/api/v4";
  const source::Url url = source::Url::parse(trim(api.text()));
  if (!url.is_http() || url.host.empty() || !url.user.empty() ||
      api.text().find_first_of("?#\\") != std::string::npos) {
    throw Error(api.position(), "this needs an HTTP or HTTPS address, with no password and no query");
  }
  std::string base = url.origin() + url.path.substr(0, url.path.find_last_not_of('/') + 1);
  if (host == "github" && (url.host.starts_with("api.") || contains(url.host, ".api."))) return base;
  const std::string_view suffix = host == "github" ? "/api/v3" : host == "gitlab" ? "/api/v4" : "/api/v1";
  return base.ends_with(suffix) ? base : base.append(suffix);
}

bool passes(const Value& filter, std::string_view key, const Value& text) {
  const Value& pattern = filter[key];
  if (pattern.is_null()) return true;
  const RE2 expression(pattern.text(), RE2::Quiet);
  if (!expression.ok()) throw Error(pattern.position(), "{} is not a regular expression: {}", key, expression.error());
  const auto matches = [&](const Value& one) { return RE2::PartialMatch(one.text(), expression); };
  return text.is_list() ? std::ranges::any_of(text.items(), matches) : matches(text);
}

net::Task<Values> list_pull_requests(ApiClient& api, const Value& request) {
  const bool is_gitlab = request["host"] == "gitlab";
  std::string path;
  Fields fields{{"title", "/title"}};
  if (is_gitlab) {
    path = paged(request, fmt::format("/projects/{}/merge_requests", escaped(request["project"])));
    if (!request["pullRequestState"].text().empty()) path += "&state=" + escaped(request["pullRequestState"]);
    std::string labels;
    for (const Value& label : request["labels"].items()) labels += (labels.empty() ? "" : ",") + label.string();
    if (!labels.empty()) path += "&labels=" + net::url_escape(labels);
    fields.insert(fields.end(),
                  {{"number", "/iid"}, {"branch", "/source_branch"}, {"target_branch", "/target_branch"}});
  } else {
    path = paged(request, fmt::format("/repos/{}/{}/pulls", escaped(request["owner"]), escaped(request["repo"])));
    path += "&state=open";
    fields.insert(
        fields.end(),
        {{"number", "/number"}, {"branch", "/head/ref"}, {"target_branch", "/base/ref"}, {"head_sha", "/head/sha"}});
  }

  ApiClient::Listing listing{.path = path, .identity = is_gitlab ? "iid" : "number"};
  const std::optional<Values> items = co_await api.find_all(std::move(listing));
  if (!items && !request["continueOnRepoNotFoundError"].boolean()) api.fail_not_found(path);
  Values rows;
  for (const Value& item : items.value_or(Values())) {
    Value row = pick(api, path, item, fields);
    // These are null for an account that was deleted, and for a merge request whose branch has no commit yet.
    row.set("author", (is_gitlab ? item["author"]["username"] : item["user"]["login"]).text());
    if (is_gitlab) row.set("head_sha", item["sha"].text());
    if (!item.contains("labels")) api.fail(path, "gave an item without labels");
    row.set("labels", names_in(item["labels"]));
    const auto has = [&](const Value& label) { return lists(row["labels"], label.text()); };
    if (is_gitlab || std::ranges::all_of(request["labels"].items(), has)) rows.push_back(std::move(row));
  }
  co_return rows;
}

net::Task<Values> list_branches(ApiClient& api, const Value& request) {
  co_return co_await BranchLister(api, request).run();
}

}  // namespace drover::fleet::appset
