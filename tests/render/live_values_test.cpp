#include <openssl/x509.h>

#include "gotemplate/keys.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"
#include "render/applications.hpp"
#include "value/json.hpp"

namespace drover::render {
namespace {

using std::chrono::days;
using testing::HasSubstr;
using testing::Not;

std::string secret(std::string_view name, std::string_view fields) {
  return fmt::format("---\napiVersion: v1\nkind: Secret\nmetadata: {{name: {}}}\n{}\n", name, fields);
}

/// A cluster on which a render under another key has installed the chart.
class LiveValues : public Applications {
 protected:
  void install(const std::string& templates, const std::string& path = "app") {
    commit({{"app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"}, {"app/templates/all.yaml", templates}});
    Request wanted = source("path: " + path);
    wanted.now = now;
    live = objects_of(Renderer(repositories, {.random_key = "earlier"}).render(wanted));
  }

  Outcome<Rendered> render_live(const std::string& fields = "path: app") {
    Request wanted = source(fields);
    wanted.now = now;
    wanted.lookup = [this](const LookupQuery& query) {
      if (is_down) throw std::runtime_error("unreachable");
      return query.ns == "shop" && live.contains(query.name) ? live[query.name] : Value::map();
    };
    return renderer.render(wanted);
  }

  /// By name, as the server would store them.
  static Value objects_of(const Outcome<Rendered>& outcome) {
    if (!outcome.value) throw std::runtime_error(problems(outcome));
    Value objects = Value::map();
    for (Value one : outcome.value->objects) {
      // Only a render that can ask the cluster marks anything.
      if (has_sensitive_fields(one)) one.edit("metadata").erase("annotations");
      objects.set(name_of(one), is_secret(one) ? with_data_only(one) : one);
    }
    return objects;
  }

  Value live;
  Time now = Time(days(20'010));
  bool is_down = false;
};

TEST_F(LiveValues, StandInForEveryKindOfDraw) {
  for (const std::string draw :
       {"randAlphaNum 12", "randAscii 30", "randNumeric 6", "randBytes 24", "randAlpha 9 | b64enc", "uuidv4",
        "randInt 100000 999999 | toString", "randAlpha 20 | shuffle", R"(bcrypt "a")", R"(htpasswd "me" "a")",
        R"(encryptAES "key" "a")", R"(genPrivateKey "ecdsa")", R"((genCA "a" 30).Cert)"}) {
    SCOPED_TRACE(draw);
    install("{{ $drawn := " + draw + " }}\n" + config_map("copy", "{sum: a{{ sha256sum $drawn }} }") +
            secret("encoded", "data: {a: {{ b64enc $drawn | quote }} }") +
            secret("plain", "stringData: {a: {{ " + draw + " | toJson }} }"));
    EXPECT_EQ(objects_of(render_live()), live);
    EXPECT_NE(objects_of(render("path: app")), live);
  }
}

TEST_F(LiveValues, LeaveTheChecksumOfAnIncludedSecretAsItWasInstalled) {
  const std::string include = R"({{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }})";
  commit({{"app/templates/secret.yaml", R"({{- define "password" }}{{ randAlpha 9 | b64enc }}{{ end }}
{{- $stored := (lookup "v1" "Secret" "shop" "s").data | default dict }}
)" + secret("s", R"(data: {a: {{ $stored.a | default (include "password" .) }},
  {{- range list 1 2 }} b{{ . }}: {{ get $stored (print "b" .) | default (include "password" $) }},{{ end }} })")}});
  install(config_map("sums", "{one: a" + include + ", two: a" + include + " }"));
  EXPECT_EQ(objects_of(render_live()), live);
  const Value& data = live["s"]["data"];
  EXPECT_NE(data["a"], data["b1"]);
  EXPECT_NE(data["b1"], data["b2"]);
}

TEST_F(LiveValues, FollowAKustomizationsRenames) {
  commit({{"app/values.yaml", "{}"}, {"kustomization.yaml", R"(namePrefix: x-
helmGlobals: {chartHome: .}
helmCharts: [{name: app, releaseName: one}, {name: app, releaseName: two}])"}});
  install(secret("{{ .Release.Name }} ", "stringData: {a: {{ randAlpha 9 }} }"), ".");
  EXPECT_NE(live["x-one"]["data"], live["x-two"]["data"]);
  EXPECT_EQ(objects_of(render_live("path: .")), live);
}

TEST_F(LiveValues, NeverHideAChangedInput) {
  install(secret("s", R"(stringData: {a: {{ bcrypt (.Values.a | default "old") }},
    b: {{ encryptAES "key" (.Values.a | default "old") }} })"));
  const Value next = objects_of(render_live("path: app, helm: {valuesObject: {a: new}}"));
  for (const char* key : {"a", "b"}) EXPECT_NE(next["s"]["data"][key], live["s"]["data"][key]);
}

TEST_F(LiveValues, AreAnInputAndCannotWriteManifests) {
  install("{{ $p := randAlpha 9 }}\n" + config_map("copy", "\n  url: db://{{ $p }}") +
          secret("s", "data: {a: {{ b64enc $p }} }"));
  const auto with_password = [&](std::string_view password) {
    live.edit("s").edit("data").set("a", to_base64(password));
    return render_live();
  };
  EXPECT_EQ(objects_of(with_password("set by h@nd"))["copy"]["data"]["url"], "db://set by h@nd");
  for (const std::string& hostile : {std::string("hidden\n  url: other"), "hidden\n---\n" + config_map("more")}) {
    const Outcome<Rendered> outcome = with_password(hostile);
    EXPECT_FALSE(outcome.value);
    EXPECT_THAT(problems(outcome), testing::AllOf(HasSubstr("cannot be kept"), Not(HasSubstr("hidden"))));
  }
  is_down = true;
  EXPECT_THAT(names(render_live()), HasSubstr("all.yaml:9:1: unreachable"));
}

TEST_F(LiveValues, WhateverAChartMakesOfASecretThatItReadsOrDrawsIsHidden) {
  const std::string read = R"({{ $p := (lookup "v1" "Secret" "shop" "db").data.word | b64dec }})";
  const std::string data = R"({open: x, a: "{{ $p | upper }}"})";
  const std::string hidden = R"j({"a":"(sensitive)","open":"x"})j";
  const std::vector<std::pair<std::string, std::string>> cases{
      {read + "\n" + config_map("copy", data), hidden},
      {"{{ $p := randAlpha 7 }}\n" + config_map("copy", data) + secret("db", "data: {word: {{ b64enc $p }} }"), hidden},
      {R"({{ $p := (first (lookup "v1" "Secret" "shop" "").items).data.word }})" + ("\n" + config_map("copy", data)),
       hidden},
      {R"({{ $p := (lookup "v1" "Secret" "shop" "db").metadata.annotations.token }})" +
           ("\n" + config_map("copy", data)),
       hidden},
      {R"({{ $p := (lookup "v1" "ConfigMap" "shop" "marked").data.word }})" + ("\n" + config_map("copy", data)),
       hidden},
      {R"({{ $p := (lookup "v1" "Secret" "shop" "db").metadata.name }})" + ("\n" + config_map("copy", data)),
       R"("a":"DB")"},
      {read + "{{ fail $p }}", "xxxxxxxx"},
      {read + R"({{ if eq $p "hunter2" }}{{ fail $p }}{{ end }})", "its reason is not shown"},
      {read + "\n" + config_map("a-{{ $p }} "), "is named after a Secret's value"},
  };
  const Value db = test::yaml("{metadata: {name: db, annotations: {token: hunter2}}, data: {word: aHVudGVyMg==}}");
  live = Value::map(
      {{"", Value::map({{"items", Value::list({db})}})},
       {"db", db},
       {"marked", test::yaml("{metadata: {annotations: {drover.io/sensitive: data.word}}, data: {word: hunter2}}")}});
  for (const auto& [templates, expected] : cases) {
    commit({{"app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"},
            {"app/values.yaml", "{}"},
            {"app/templates/all.yaml", templates},
            {"kustomization.yaml", "{helmGlobals: {chartHome: .}, helmCharts: [{name: app}]}"}});
    for (const char* path : {"path: app", "path: ."}) {
      const Outcome<Rendered> outcome = render_live(path);
      std::string shown = problems(outcome);
      for (const Value& one : outcome.value ? outcome.value->objects : std::vector<Value>())
        shown += is_secret(one) ? "" : to_json(SensitiveFields(one).hide(one)["data"]);
      EXPECT_THAT(shown, HasSubstr(expected)) << path << "\n" << templates;
      EXPECT_THAT(to_lower(shown), Not(HasSubstr("hunter2"))) << path << "\n" << templates;
    }
  }
}

TEST_F(LiveValues, HidingChangesNoPodTemplateAndIsTheSameOnceInstalled) {
  const auto workload = [](std::string_view name, std::string_view annotation) {
    return fmt::format(
        "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {}}}\nspec:\n  template:\n"
        "    metadata:\n      annotations:\n        {}: a{{{{ sha256sum $p }}}}\n    spec: {{containers: []}}\n",
        name, annotation);
  };
  install(R"({{ $p := dig "data" "a" (randAlpha 9 | b64enc) (lookup "v1" "Secret" "shop" "s") }})" +
          ("\n" + secret("s", "data: {a: {{ $p }} }")) + workload("usual", "checksum/secret") +
          workload("other", "sum"));
  const Value installed = std::exchange(live, Value::map());
  for (const Value& state : {Value::map(), installed}) {
    live = state;
    const Rendered rendered = render_live().value.value();
    for (const Value& object : std::span(rendered.objects).subspan(1)) {
      EXPECT_EQ(annotations_of(object)[sensitive_annotation].text(),
                name_of(object) == "usual" ? "" : "annotations.sum");
      const Value shown = annotations_of(SensitiveFields(object).hide(object)["spec"]["template"]);
      ASSERT_EQ(shown.size(), 1);
      EXPECT_EQ(shown.entries()[0].value, hidden_value);
    }
  }
}

class LiveCertificates : public LiveValues {
 protected:
  void install_with(std::string_view authority_fields) {
    install(R"({{ $ca := genCA "ca" 300 }}{{ $unused := genSignedCert "unused" nil nil 30 $ca }}
{{ $tls := genSignedCert "web" nil (list (.Values.host | default "web")) 30 $ca }}
)" + secret("tls", "data: {crt: {{ b64enc $tls.Cert }}, key: {{ b64enc $tls.Key }} }") +
            secret("ca", fmt::format("data: {{crt: {{{{ b64enc $ca.Cert }}}}, {} }}", authority_fields)));
  }

  /// Renders, checks that the parts fit each other, and says which are still the live ones.
  std::string kept(const std::string& fields = "path: app") {
    const Value next = objects_of(render_live(fields));
    const auto certificate = gotemplate::read_certificate(secret_field(next["tls"], "crt"));
    const auto authority = gotemplate::read_certificate(secret_field(next["ca"], "crt"));
    EXPECT_EQ(X509_check_private_key(certificate.get(), gotemplate::read_key(secret_field(next["tls"], "key")).get()),
              1);
    EXPECT_EQ(X509_verify(certificate.get(), X509_get0_pubkey(authority.get())), 1);
    return std::string(next["ca"] == live["ca"] ? "ca" : "") + (next["tls"] == live["tls"] ? "+tls" : "");
  }
};

// They were issued on a day when a period starts, and so last for 60 days.
TEST_F(LiveCertificates, RenewTogetherWhereTheAuthoritysKeyIsGone) {
  install_with("");
  EXPECT_EQ(kept(), "ca+tls");
  EXPECT_EQ(kept("path: app, helm: {valuesObject: {host: other}}"), "");
  now += days(49);
  EXPECT_EQ(kept(), "ca+tls");
  EXPECT_EQ(render_live().value.value().renewal, now + days(1));
  now += days(1);
  EXPECT_EQ(kept(), "");
}

TEST_F(LiveCertificates, RenewUnderTheLiveAuthorityWhereItsKeyIsThere) {
  install_with("key: {{ b64enc $ca.Key }}");
  now += days(50);
  EXPECT_EQ(kept(), "ca");
  live = objects_of(render_live());
  EXPECT_EQ(kept(), "ca+tls");
}

TEST_F(LiveCertificates, AreReplacedWhenTheyDoNotMatch) {
  install_with("");
  const Value installed = live;
  live.edit("tls").edit("data").set("key", objects_of(render("path: app"))["tls"]["data"]["key"]);
  EXPECT_EQ(kept(), "");
  live = installed;
  live.erase("tls");
  EXPECT_EQ(kept(), "");
}

}  // namespace
}  // namespace drover::render
