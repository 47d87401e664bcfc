#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "cli/remote/fields.hpp"
#include "cli/remote/input.hpp"
#include "cli/remote/output.hpp"
#include "cli/remote/proj.hpp"

namespace drover::cli::remote {
namespace {

struct Options {
  std::string project;
  std::string role;
  std::string description;
  std::string group;
  std::string resource = "applications";
  std::string action;
  std::string object;
  std::string permission = "allow";
  std::string lifetime;
  std::string token;
  bool token_only = false;
  bool unix_time = false;
};

/// Its place among the roles, or their number.
size_t index_of(const Value& spec, const std::string& role) {
  const std::span<const Value> roles = spec["roles"].items();
  return std::ranges::find_if(roles, [&](const Value& other) { return other["name"] == role; }) - roles.begin();
}

Value& role_in(Value& spec, const Options& options) {
  const size_t index = index_of(spec, options.role);
  if (index == spec["roles"].size()) throw Error({}, "the project {} has no role {}", options.project, options.role);
  return spec.edit("roles").edit_items()[index];
}

/// With its tokens, wherever the project keeps them.
Value fetch_role(Client& client, const Options& options) {
  Value project = client.get(path_of({"projects", options.project}));
  Value role = role_in(project.edit("spec"), options);
  if (role["jwtTokens"].empty()) role.set("jwtTokens", project["status"]["jwtTokensByRole"][options.role]["items"]);
  return role;
}

/// False if the role's list was already so.
bool put(Value& spec, const Options& options, const char* list, const std::string& text, bool present) {
  Value& role = role_in(spec, options);
  if (lists(role[list], text) == present) return false;
  present ? role.edit(list).push_back(text) : void(std::erase(role.edit(list).edit_items(), Value(text)));
  return true;
}

void create(Client& client, const Options& options) {
  change_project(client, options.project, [&](Value& spec) {
    if (index_of(spec, options.role) < spec["roles"].size())
      return fmt::format("Role '{}' already exists", options.role);
    Value role = Value::map({{"name", options.role}});
    set_field(role, "description", as_text(options.description));
    spec.edit("roles").push_back(role);
    return fmt::format("Role '{}' created", options.role);
  });
}

void delete_role(Client& client, const Options& options) {
  change_project(client, options.project, [&](Value& spec) {
    if (index_of(spec, options.role) == spec["roles"].size())
      return fmt::format("Role '{}' does not exist in project", options.role);
    std::erase_if(spec.edit("roles").edit_items(), [&](const Value& role) { return role["name"] == options.role; });
    return fmt::format("Role '{}' deleted", options.role);
  });
}

void list(Client& client, const Options& options) {
  const auto row = [](const Value& role) { return Row{role["name"].string(), role["description"].string()}; };
  print_list(client.get(path_of({"projects", options.project}))["spec"]["roles"], client.common.format,
             {{"ROLE-NAME", "DESCRIPTION"}, row});
}

void get(Client& client, const Options& options) {
  const Value role = fetch_role(client, options);
  if (print_data(role, client.common.format)) return;
  print_field("Role Name:", options.role, 15);
  print_field("Description:", role["description"].text(), 15);
  print_line("Policies:");
  const std::string subject = fmt::format("proj:{}:{}", options.project, options.role);
  print_line(fmt::format("p, {}, projects, get, {}, allow", subject, options.project));
  for (const Value& policy : role["policies"].items()) print_line(policy.text());
  for (const Value& group : role["groups"].items()) print_line(fmt::format("g, {}, {}", group.text(), subject));
  print_line("Groups:");
  for (const Value& group : role["groups"].items()) print_line("  - " + group.string());
  if (role["groups"].empty()) print_line("<none>");
  print_line("JWT Tokens:");
  Table table{{"ID", "ISSUED-AT", "EXPIRES-AT"}};
  for (const Value& token : role["jwtTokens"].items()) {
    table.push_back(
        {std::to_string(seconds_in(token["iat"])), token_time(token["iat"]), token_time(token["exp"], "<none>")});
  }
  print_table(table);
}

void edit_policy(Client& client, const Options& options, bool adds) {
  constexpr std::array<std::string_view, 8> actions{"get",  "create",   "update",   "delete",
                                                    "sync", "rollback", "override", "action"};
  const std::string_view verb = std::string_view(options.action).substr(0, options.action.find('/'));
  if (adds && verb.find_first_of("*?[{") == std::string_view::npos && std::ranges::count(actions, verb) == 0)
    throw Error({}, "--action takes {} or a pattern, not {}", fmt::join(actions, ", "), verb);
  const std::string policy = fmt::format("p, proj:{0}:{1}, {2}, {3}, {0}/{4}, {5}", options.project, options.role,
                                         options.resource, options.action, options.object, options.permission);
  change_project(client, options.project, [&](Value& spec) {
    return put(spec, options, "policies", policy, adds) || adds ? "" : "The role has no policy " + policy;
  });
}

void edit_group(Client& client, const Options& options, bool adds) {
  change_project(client, options.project, [&](Value& spec) {
    const char* const states[2][2] = {{"not present in", "removed from"}, {"already present in", "added to"}};
    return fmt::format("Group '{}' {} role '{}'", options.group,
                       states[adds][put(spec, options, "groups", options.group, adds)], options.role);
  });
}

void create_token(Client& client, const Options& options) {
  const Value request = Value::map({{"expiresIn", to_lifetime(options.lifetime)}, {"id", options.token}});
  const std::string token =
      client.call("POST", path_of({"projects", options.project, "roles", options.role, "token"}), {}, request)["token"]
          .string();
  if (options.token_only) return print_line(token);
  const Value claims = claims_of(token);
  print_line(fmt::format("Create token succeeded for {}.", claims["sub"].text()));
  print_line("  ID: " + claims["jti"].string());
  print_line("  Issued At: " + token_time(claims["iat"], "Never"));
  print_line("  Expires At: " + token_time(claims["exp"], "Never"));
  print_line("  Token: " + token);
}

void list_tokens(Client& client, const Options& options) {
  const Value tokens = fetch_role(client, options)["jwtTokens"];
  if (tokens.empty()) return print_line(fmt::format("No tokens for {}.{}", options.project, options.role));
  const auto time = [&](const Value& seconds) {
    return options.unix_time ? std::to_string(seconds_in(seconds)) : token_time(seconds, "Never");
  };
  Table table{{"ID", "ISSUED AT", "EXPIRES AT"}};
  for (const Value& token : tokens.items())
    table.push_back({token["id"].string(), time(token["iat"]), time(token["exp"])});
  print_table(table, 4);
}

void delete_token(Client& client, const Options& options) {
  const Value tokens = fetch_role(client, options)["jwtTokens"];
  bool found = false;
  for (const Value& token : tokens.items()) {
    const std::string issued = std::to_string(seconds_in(token["iat"]));
    if (token["id"] != options.token && issued != options.token) continue;
    client.call("DELETE", path_of({"projects", options.project, "roles", options.role, "token", issued}),
                Value::map({{"id", token["id"]}}));
    found = true;
  }
  if (!found) throw Error({}, "the role {} has no such token", options.role);
}

}  // namespace

Command proj_role_command(const CommonOptions& common) {
  Group<Options> group(common, "proj role", "Manage a project's roles and their tokens");
  Options& to = group.options();
  const Flag project = project_argument(common, to.project);
  const Flags role{project, argument("ROLE", &to.role)};
  group.add("create", "Create a role", role + Flags{{"--description", &to.description, "TEXT", "What it is for"}},
            create, {"till ci"});
  group.add("list", "List the roles", {project}, list, {"till"}, object_formats({Format::Name}));
  group.add("get", "Show a role", role, get, {"till ci"}, object_formats());
  group.add("delete", "Delete a role, which ends its tokens", role, delete_role, {"till ci"});

  const Flags policy{
      {.names = "-a,--action", .target = &to.action, .type = "ACTION", .help = "Such as get or sync", .required = true},
      {.names = "-o,--object",
       .target = &to.object,
       .type = "GLOB",
       .help = "The names within the project",
       .required = true},
      {"-r,--resource",
       &to.resource,
       "",
       "[applications]",
       {"applications", "applicationsets", "clusters", "repositories", "logs", "exec"}},
      {"-p,--permission", &to.permission, "", "[allow]", {"allow", "deny"}}};
  for (const bool adds : {true, false}) {
    const std::string verb = adds ? "add" : "remove";
    group.add(verb + "-policy", adds ? "Add a line to a role's policy" : "Remove a line from it", role + policy,
              [adds](Client& client, const Options& options) { edit_policy(client, options, adds); },
              {"till ci --action sync --object '*'"});
    group.add(verb + "-group", adds ? "Give a role to a group of single sign-on" : "Take it from a group",
              role + Flags{argument("GROUP", &to.group)},
              [adds](Client& client, const Options& options) { edit_group(client, options, adds); },
              {"till ci till-developers"});
  }
  group
      .add("create-token", "Create a token that has a role",
           role + Flags{{"-e,--expires-in", &to.lifetime, "DURATION", "Such as 12h or 30d"},
                        {"-i,--id", &to.token, "ID", "Instead of a random one"},
                        {"-t,--token-only", &to.token_only, "", "Print nothing else"}},
           create_token, {"till ci --expires-in 30d --token-only"})
      .aliases = {"token-create"};
  group
      .add("list-tokens", "List a role's tokens",
           role + Flags{{"-u,--unixtime", &to.unix_time, "", "Give times in seconds since 1970"}}, list_tokens,
           {"till ci"})
      .aliases = {"list-token", "token-list"};
  group
      .add("delete-token", "Revoke a token",
           role + Flags{argument("TOKEN", &to.token, "Its ID, or when it was issued in seconds since 1970")},
           delete_token, {"till ci 1798761600"})
      .aliases = {"token-delete", "remove-token"};
  return group.finish();
}

}  // namespace drover::cli::remote
