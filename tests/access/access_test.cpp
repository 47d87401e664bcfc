#include <fmt/format.h>
#include <gmock/gmock.h>

#include "access/accounts.hpp"
#include "access/oidc.hpp"
#include "access/passwords.hpp"
#include "access/policy.hpp"
#include "base/base64url.hpp"
#include "base/text.hpp"
#include "hub/pushes.hpp"
#include "support/fixtures.hpp"

namespace drover::access {
namespace {

using namespace std::chrono_literals;
using test::yaml;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Subject account(std::string name) {
  return {Subject::Kind::Account, std::move(name)};
}

Subject member(std::vector<std::string> groups, std::string id = "00u1") {
  return {Subject::Kind::SignOn, std::move(id), "dana@example.com", std::move(groups)};
}

Subject role_token(std::string id) {
  return {Subject::Kind::ProjectRole, std::move(id)};
}

Permission permission(std::string_view words) {
  const std::vector<std::string_view> parts = split(words, ' ');
  return {std::string(parts[0]), std::string(parts[1]), std::string(parts[2])};
}

Value config(std::string_view lines, std::vector<Entry> more = {}) {
  more.push_back({"policy.csv", lines});
  return Value::map({{"data", Value::map(std::move(more))}});
}

std::vector<std::string> texts(const Diagnostics& diagnostics) {
  std::vector<std::string> lines;
  for (const Diagnostic& diagnostic : diagnostics) lines.push_back(to_string(diagnostic));
  return lines;
}

constexpr std::string_view team_lines = R"(
# The shop.
p, role:shop, applications, *, shop/*, allow
p, role:shop, applications, delete, shop/database, deny
p, role:pods, applications, delete/*/Pod/*/*, */*, allow
p, unbound, applications, get, */*, allow
p, sam, clusters, get, "https://{a,b}.example.com", allow
p, role:blind, applications, get, */*, deny
g, shop-team, role:shop
g, "cn=ops,dc=example", role:admin
g, auditors, role:readonly
g, sam, role:loop
g, role:loop, role:pods
g, role:pods, role:loop
)";

Policy team_policy() {
  Policy policy;
  EXPECT_THAT(policy.set_config(config(team_lines, {{"policy.more.csv", "\xEF\xBB\xBFg, kim, role:readonly\r\n"}})),
              IsEmpty());
  EXPECT_THAT(policy.set_project("billing", yaml(R"(
metadata: {name: billing}
spec:
  roles:
  - name: deploy
    groups: [billing-team]
    policies: ['p, proj:billing:deploy, *, *, *, allow']
  - name: outsiders
    groups: [auditors]
    policies: ['p, proj:billing:outsiders, applications, get, billing/payroll, deny']
)")),
              IsEmpty());
  return policy;
}

TEST(Policy, Decides) {
  const Policy policy = team_policy();
  const std::tuple<Subject, std::string_view, bool> cases[] = {
      {account("admin"), "applications delete/apps/Deployment/a/b shop/web", true},
      {account("nobody"), "applications get shop/web", false},
      {account("kim"), "projects get shop", true},
      {account("kim"), "projects update shop", false},
      {account("sam"), "clusters get https://b.example.com", true},
      {account("sam"), "clusters get *", false},
      {account("sam"), "applications delete//Pod/shop/web-1 shop/web", true},
      {account("sam"), "applications delete/apps/Deployment/shop/web shop/web", false},
      {account("sam"), "applications delete shop/web", false},
      {member({"shop-team"}), "applications rollback shop/web", true},
      {member({"shop-team"}), "applications get shopping/web", false},
      {member({"shop-team"}), "applications delete shop/database", false},
      {member({"shop-team", "cn=ops,dc=example"}), "applications delete shop/database", true},
      {member({"unbound"}), "applications get shop/web", false},
      {member({"billing-team"}), "applications sync billing/api", true},
      {member({"billing-team"}), "clusters get billing/https://a", true},
      {member({"billing-team"}), "applications get shop/web", false},
      {member({"billing-team"}), "clusters get https://a", false},
      {member({"billing-team"}), "accounts update admin", false},
      {member({"auditors"}), "applications get billing/api", true},
      {member({"auditors"}), "applications get billing/payroll", false},
      {member({"admin", "role:admin"}, "admin"), "projects get shop", false},
      {member({}, "role:admin"), "projects get shop", false},
      {member({"proj:billing:deploy"}, "proj:billing:deploy"), "projects get billing", false},
      {role_token("proj:billing:deploy"), "applications sync billing/api", true},
      {role_token("proj:billing:deploy"), "applications get shop/web", false},
      {role_token("proj:billing:outsiders"), "projects get billing", true},
      {role_token("proj:billing:outsiders"), "projects update billing", false},
  };
  // The second round is answered from memory.
  for (int round = 0; round < 2; ++round) {
    for (const auto& [subject, words, allowed] : cases) {
      EXPECT_EQ(policy.allows(subject, permission(words)), allowed) << subject.id() << ": " << words;
    }
  }
}

TEST(Policy, AllowsAllOnlyWhereNothingIsLeftOut) {
  Policy policy = team_policy();
  EXPECT_TRUE(policy.allows_all(account("admin"), "applications", "sync"));
  EXPECT_TRUE(policy.allows_all(account("kim"), "applications", "get"));
  EXPECT_FALSE(policy.allows_all(member({"shop-team"}), "applications", "get"));
  EXPECT_FALSE(policy.allows_all(member({"auditors"}), "applications", "get"));
  policy.set_project("billing",
                     yaml("{metadata: {name: billing}, spec: {roles: [{name: a, policies: ['g, kim, role:blind']}]}}"));
  EXPECT_TRUE(policy.allows_all(member({"auditors"}), "applications", "get"));
  EXPECT_FALSE(policy.allows_all(account("kim"), "applications", "get"));
}

TEST(Policy, FollowsItsOptions) {
  Policy policy;
  policy.set_config(config("p, sam, applications, ^(sync|delete)$, ^shop/, allow\np, sam, .*, get, .*, deny",
                           {{"policy.matchMode", "regex"}, {"policy.default", "role:readonly"}, {"scopes", "email"}}));
  const auto allows = [&](std::string_view words) { return policy.allows(account("sam"), permission(words)); };
  EXPECT_THAT(policy.scopes(), ElementsAre("email"));
  EXPECT_TRUE(allows("applications get billing/api"));
  EXPECT_TRUE(allows("applications rollback shop/web"));
  EXPECT_FALSE(allows("applications sync workshop/web"));
  EXPECT_FALSE(allows("applications delete//Pod/a/b shop/web"));
  policy.set_options(Value::map({{"server.rbac.rollback.enforce.enable", "true"},
                                 {"server.rbac.disableApplicationFineGrainedRBACInheritance", "false"}}));
  EXPECT_FALSE(allows("applications rollback shop/web"));
  EXPECT_TRUE(allows("applications delete//Pod/a/b shop/web"));
}

TEST(Policy, ARefusalNamesALineThatAllowsJustThat) {
  const Policy team = team_policy();
  EXPECT_EQ(team.refusal(member({"shop-team", "x"}), permission("applications sync billing/api")),
            "permission denied: dana@example.com (groups: shop-team, x) may not sync applications \"billing/api\". "
            "This line in argocd-rbac-cm would allow it: p, 00u1, applications, sync, billing/api, allow");
  EXPECT_THAT(team.refusal(member({"shop-team"}), permission("applications delete shop/database")),
              HasSubstr("denied by: p, role:shop, applications, delete, shop/database, deny"));
  EXPECT_THAT(team.refusal(role_token("proj:billing:outsiders"), permission("logs get billing/api")),
              HasSubstr("in the role outsiders of the project billing would allow it: p, proj:billing:outsiders,"));
  for (const std::string_view mode : {"glob", "regex"}) {
    const Subject odd = member({}, "cn=\"dana\",dc=example");
    const Permission wanted = permission("clusters get https://[::1]:6443/?a,b");
    Policy policy;
    policy.set_config(config("", {{"policy.matchMode", mode}}));
    const std::string refusal = policy.refusal(odd, wanted);
    EXPECT_THAT(policy.set_config(config(refusal.substr(refusal.find("p, ")), {{"policy.matchMode", mode}})),
                IsEmpty());
    EXPECT_TRUE(policy.allows(odd, wanted)) << refusal;
    EXPECT_FALSE(policy.allows(odd, permission("clusters get https://[::1]:6443/xa,b"))) << refusal;
  }
}

TEST(Policy, AFaultNeverWidensAccess) {
  const std::pair<std::string_view, bool> cases[] = {
      {"p, sam, applications get, */*, allow", true},
      {"p, sam, applications, get, [a, allow", true},
      {"p, sam applications, get, shop/*, deny", false},
      {"p, sam, applications, get, shop/*, Deny", false},
      {"p, sam, applications, get, shop/*, deny p, kim, logs, get, */*, allow", false},
      {"p, sam, applications, get, \"shop/*, deny", false},
      {"g, sam role:limited", false},
  };
  const Permission wanted = permission("applications get shop/web");
  for (const auto& [line, is_harmless] : cases) {
    Policy policy;
    EXPECT_TRUE(has_errors(policy.set_config(config(fmt::format("g, sam, role:readonly\n{}", line))))) << line;
    EXPECT_EQ(policy.allows(account("sam"), wanted), is_harmless) << line;
    EXPECT_TRUE(policy.allows(account("admin"), wanted));
    if (!is_harmless) EXPECT_THAT(policy.refusal(account("sam"), wanted), HasSubstr("line 2 of policy.csv"));

    policy.set_config(config("g, team, role:readonly"));
    Value project = yaml("{metadata: {name: shop}, spec: {roles: [{name: a, groups: [team]}]}}");
    project.edit("spec").edit("roles").edit_items()[0].edit("policies").push_back(line);
    EXPECT_TRUE(has_errors(policy.set_project("shop", project)));
    EXPECT_EQ(policy.allows(member({"team"}), wanted), is_harmless) << line;
    EXPECT_TRUE(policy.allows(member({"team"}), permission("applications get billing/api")));
  }
}

TEST(Policy, FaultsAreAtTheirLines) {
  EXPECT_THAT(texts(fleet::rbac::check(yaml(R"(kind: ConfigMap
metadata: {name: argocd-rbac-cm}
data:
  scopes: '[groups'
  policy.csv: |
    p, sam, application, get, */*, allow

    p, sam, applications, sync, */*, permit
    p, sam , applications, sync, */*, deny
)"))),
              ElementsAre("test.yaml:4:11: scopes must be like '[groups, email]'",
                          "test.yaml:6:5: line 1 of policy.csv: there is no resource \"application\": did you mean "
                          "applications?",
                          "test.yaml:8:5: line 3 of policy.csv: the effect must be allow or deny, not \"permit\"",
                          "test.yaml:9:5: line 4 of policy.csv: the space before a comma is part of its field"));
}

TEST(Passwords, AreBcrypt) {
  const std::string hash = hash_password("correct horse");
  EXPECT_TRUE(hash.starts_with("$2a$10$"));
  EXPECT_TRUE(is_password("correct horse", hash));
  EXPECT_FALSE(is_password("correct horsE", hash));
  EXPECT_FALSE(is_password(std::string("correct horse\0x", 15), hash));
  for (const char* damaged : {"", "$2a$", "*0", "correct horse"}) EXPECT_FALSE(is_password("correct horse", damaged));
  // From `argocd account bcrypt`.
  EXPECT_TRUE(is_password("pässword-1", "$2a$10$s/ZMzxEXMaQ3lXEprqbhne4Wgd1hxg7HMMl9dzHrTM8/VCgupW/sq"));
}

TEST(Throttle, BarsOnlyTheGuesserAndStaysSmall) {
  const Time now(1'000'000s);
  Throttle throttle;
  for (int count = 0; count < Throttle::most_for_account; ++count) {
    EXPECT_EQ(throttle.wait_for("192.0.2.1", "admin", now), 0s);
    throttle.note_failure("192.0.2.1", "admin", now);
  }
  EXPECT_EQ(throttle.wait_for("192.0.2.1", "admin", now + 100s), 200s);
  EXPECT_EQ(throttle.wait_for("192.0.2.1", "admin", now + 301s), 0s);
  EXPECT_EQ(throttle.wait_for("192.0.2.2", "admin", now), 0s);
  EXPECT_EQ(throttle.wait_for("192.0.2.1", "sam", now), 0s);
  for (size_t count = 0; count < Throttle::most_remembered + 20; ++count) {
    throttle.note_failure("192.0.2.3", std::to_string(count), now);
  }
  EXPECT_EQ(throttle.size(), Throttle::most_remembered);
  EXPECT_EQ(throttle.wait_for("192.0.2.3", "anybody", now), 300s);
  EXPECT_EQ(throttle.wait_for("192.0.2.1", "admin", now), 300s);
  EXPECT_EQ(Throttle::origin_of("2001:db8::1"), Throttle::origin_of("2001:db8::ffff:2"));
  EXPECT_EQ(Throttle::origin_of("2001:db8::1"), Throttle::origin_of("[2001:db8::1]:4711"));
  EXPECT_EQ(Throttle::origin_of("192.0.2.1:4711"), "192.0.2.1");
  EXPECT_NE(Throttle::origin_of("::ffff:192.0.2.1"), Throttle::origin_of("::ffff:192.0.2.2"));
}

TEST(Jwt, TakesOnlyItsOwnSignature) {
  const std::string token = Jwt::sign(Value::map({{"sub", "sam"}}), "key");
  const std::vector<std::string_view> parts = split(token, '.');
  EXPECT_TRUE(Jwt(token).is_signed_with_secret("key"));
  EXPECT_FALSE(Jwt(token).is_signed_with_secret("other"));
  EXPECT_FALSE(Jwt(token).has_public_signature());
  EXPECT_FALSE(Jwt(Jwt::sign(Value::map(), "")).is_signed_with_secret(""));
  EXPECT_FALSE(Jwt(fmt::format("{}.{}.{}", parts[0], to_base64url(R"({"sub":"admin"})"), parts[2]))
                   .is_signed_with_secret("key"));
  EXPECT_FALSE(Jwt(fmt::format("{}.{}.", to_base64url(R"({"alg":"none"})"), parts[1])).is_signed_with_secret("key"));
  for (const std::string& malformed : {std::string(), std::string("a.b"), std::string(".."), token + ".",
                                       token + "\xFF", token + std::string(max_token_bytes, 'A')}) {
    EXPECT_THROW(Jwt{malformed}, Rejected);
  }
}

TEST(Revocations, StayBoundedAndForgetNothingThatHolds) {
  const auto token = [](std::string_view user, int64_t issued) {
    return Jwt(Jwt::sign(Value::map({{"exp", issued + 1000}, {"iat", issued}, {"sub", user}}), "key"));
  };
  const int64_t count = Revocations::most_for_user + 5;
  Revocations revocations{Value()};
  for (int64_t index = 1; index <= count; ++index) revocations.add(token("sam", index * 2), Time(500s));
  for (int64_t index = 1; index <= count; ++index) EXPECT_TRUE(revocations.has(token("sam", index * 2))) << index;
  EXPECT_TRUE(revocations.has(token("sam", 3)));
  EXPECT_FALSE(revocations.has(token("sam", 101)));
  EXPECT_FALSE(revocations.has(token("kim", 2)));
  revocations.add(token("kim", 5000), Time(5000s));
  EXPECT_EQ(revocations.fields().size(), 2);
  EXPECT_THROW(Revocations(Value::map({{"version", "2"}})).has(token("sam", 1)), Rejected);
}

TEST(LoginSettings, NamesWhatItCannotFollow) {
  Diagnostics faults;
  const Value data = Value::map({{"accounts.sam", "login, apikey"},
                                 {"accounts.sam.enabled", "no"},
                                 {"dex.config", "connectors: []"},
                                 {"users.anonymous.enabled", "true"},
                                 {"users.session.duration", "1 day"}});
  const LoginSettings settings = LoginSettings::read(data, {}, faults);
  EXPECT_THAT(texts(faults), ElementsAre(HasSubstr("not \"apikey\""), HasSubstr("true or false"),
                                         HasSubstr("dex.config is not supported"), HasSubstr("needs a login"),
                                         HasSubstr("such as 12h")));
  EXPECT_FALSE(settings.accounts.at("sam").enabled);

  const auto resolve = [](std::string_view text) {
    return text.starts_with('$') ? std::nullopt : std::optional(std::string(text));
  };
  const std::tuple<std::string_view, std::string_view, bool> cases[] = {
      {"{issuer: 'http://example.com', clientID: a}", "HTTPS", false},
      {"{issuer: 'https://example.com'}", "clientID is missing", false},
      {"{issuer: 'https://example.com', clientID: a, clientSecret: $gone}", "clientSecret refers to", false},
      {"{issuer: 'https://example.com', clientID: a, enableUserInfoGroups: true}", "enableUserInfoGroups", false},
      {"{issuer: 'https://example.com', clientID: a, allowedAudience: [b]}", "did you mean allowedAudiences", false},
      {"{issuer: 'https://example.com', clientID: a, refreshTokenThreshold: 1m}", "refreshTokenThreshold", true},
  };
  for (const auto& [text, problem, works] : cases) {
    faults.clear();
    EXPECT_EQ(OidcConfig::read(Value::map({{"oidc.config", text}}), resolve, faults).has_value(), works);
    EXPECT_THAT(texts(faults), ElementsAre(HasSubstr(problem)));
  }
}

TEST(Pushes, NameARepositoryHoweverItIsSpelt) {
  for (const char* url :
       {"https://github.com/Acme/Shop", "git@github.com:acme/shop.git", "http://github.com/acme/shop/",
        "ssh://git@ssh.github.com:443/acme/shop.git", "https://me:token@GitHub.com/acme/shop.git/"}) {
    EXPECT_EQ(hub::repository_name(url), "github.com/acme/shop") << url;
  }
  EXPECT_EQ(hub::repository_name("https://github.com/acme/shop-2"), "github.com/acme/shop-2");
}

}  // namespace
}  // namespace drover::access
