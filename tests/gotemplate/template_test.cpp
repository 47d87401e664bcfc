#include "gotemplate/template.hpp"

#include <thread>

#include <gmock/gmock.h>
#include <openssl/x509v3.h>
#include <pthread.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "gotemplate/keys.hpp"
#include "gotemplate/openssl.hpp"
#include "support/fixtures.hpp"

namespace drover::gotemplate {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;

constexpr auto data_text =
    R"({"s": "text", "n": 3, "big": 20480000, "f": 0.25, "l": [1, 2, 3], "empty": "", "nul": null,
  "m": {"a": 1, "b": "two", "deep": {"x": true}}, "mixed": [null, "a", 0, [], {"k": null}]})";

std::string run(const std::string& text, const Options& options = {}, const std::string& data = data_text) {
  return Template(Source::make("t.tpl", text)).execute(with_float_numbers(test::yaml(data)), options);
}

std::string failure(const std::string& text, const Options& options = {}) {
  return test::failure_of([&] { run(text, options); });
}

/// What each template prints under Helm, or nothing if one fails.
std::optional<Value> run_with_helm(const std::vector<std::string>& templates) {
  std::string file = "printed:\n";
  for (const std::string& text : templates) {
    file += fmt::format("- \"{{{{ tpl (b64dec \"{}\") (mustFromJson (.Files.Get \"data\")) | b64enc }}}}\"\n",
                        to_base64(text));
  }
  const test::Folder chart(
      {{"Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}"}, {"data", data_text}, {"templates/t.yaml", file}});
  const Completed helm = run_command({.arguments = {"helm", "template", chart.path()}, .environment = {{"TZ", "UTC"}}});
  if (helm.status != 0) return std::nullopt;
  return test::yaml(helm.output)["printed"];
}

TEST(Template, PrintsAndFailsAsHelmDoes) {
  const std::string cases = read_file(test::project_folder() / "tests/gotemplate/same_as_helm.txt");
  const Options options{.missing_key = MissingKey::Zero};
  std::vector<std::string> working;
  for (const std::string_view line : split(trim(cases), '\n')) {
    const std::string problem = failure(std::string(line), options);
    if (problem.empty()) {
      working.emplace_back(line);
    } else {
      EXPECT_FALSE(run_with_helm({std::string(line)})) << line << "\n" << problem;
    }
  }
  const auto printed = run_with_helm(working);
  ASSERT_TRUE(printed);
  ASSERT_EQ(printed->size(), working.size());
  for (size_t i = 0; i < working.size(); ++i) {
    EXPECT_EQ(replace_all(run(working[i], options), "<no value>", ""), *from_base64(printed->items()[i].text()))
        << working[i];
  }
}

TEST(Template, FollowsTheMissingKeyOption) {
  EXPECT_EQ(run("{{ .no }} {{ .no.deeper }} {{ .nul }}"), "<no value> <no value> <no value>");
  EXPECT_EQ(failure("{{ .no.deeper }}", {.missing_key = MissingKey::Zero}),
            "t.tpl:1:4: nil pointer evaluating .deeper: .no is not set");
  EXPECT_EQ(failure("\n é {{ .m.no }}", {.missing_key = MissingKey::Error}),
            "t.tpl:2:7: map has no entry for key \"no\"");
  EXPECT_EQ(run("{{ index .m \"no\" }}", {.missing_key = MissingKey::Error}), "<no value>");
}

TEST(Template, CallsAddedFunctionsAndLeavesItsDataAlone) {
  Functions functions = Functions::sprig();
  functions.add("sizes", "sa*", [](std::span<const Value> in) { return Value::map({{in[0], in.back().size()}}); });
  const Value data = test::yaml("{m: {a: 20480000}}");
  const Template parsed(R"({{ $_ := set .m "b" 1 }}{{ (.m | sizes "k").k }} {{ .m.a }})", {}, functions);
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads) thread = std::jthread([&] { EXPECT_EQ(parsed.execute(data), "2 20480000"); });
  threads.clear();
  EXPECT_EQ(data, test::yaml("{m: {a: 20480000}}"));
}

TEST(Template, ReportsWhereItFailed) {
  const auto outcome = attempt(
      {}, [](Diagnostics&) { return run("{{ define \"a\" }}\n{{ upper .n }}{{ end }}\n  {{ template \"a\" . }}"); });
  const Diagnostic& error = outcome.diagnostics.at(0);
  EXPECT_EQ(to_string(error), "t.tpl:2:10: upper: wrong type for value; expected string; got float64");
  ASSERT_EQ(error.trace.size(), 1);
  EXPECT_EQ(to_string(error.trace[0].location), "t.tpl:3:6");
  EXPECT_EQ(failure("a\n{{ range .l }}\nb"), "t.tpl:2:4: invalid template: this range has no end");
  const Position field = test::yaml("\nname: x")["name"].position();
  EXPECT_EQ(test::failure_of([&] { Template("{{ fail \"no\" }}", field).execute({}); }), "test.yaml:2:7: no");
}

TEST(Template, StopsAtItsLimits) {
  const std::string many_copies = R"({{ $text := repeat 20000000 "a" }}{{ $copies := list (print $text "a") }})"
                                  "{{ range 19 }}{{ $copies = concat $copies $copies }}{{ end }}";
  const std::pair<std::string, std::string> cases[] = {
      {R"({{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }})", "more than 1000 levels deep"},
      {R"({{ repeat 9000000000000000000 "ab" }})", "longer than 64 MiB"},
      {R"({{ indent 100000000 "" }})", "longer than 64 MiB"},
      {R"({{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }})", "longer than 64 MiB"},
      {"{{ until 9000000000 }}", "more than 2000000 items"},
      {"{{ range 9000000000 }}{{ end }}", "more than 50000000 steps"},
      {"{{ $l := until 1000000 }}{{ range 999 }}{{ $_ := reverse $l }}{{ end }}", "512 MiB of memory"},
      {"{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ $l }}", "more than 50000000 steps"},
      {R"({{ $d := dict }}{{ set $d "a" $d | toJson }})", "holds itself"},
      {"{{ " + std::string(100'000, '(') + "}}", "nested more than 200 levels"},
      {run(R"({{ "{{ 1" }}{{ repeat 100000 "|not" }} }})"), "nested too deeply"},
      {run(R"({{ "{{ list" }}{{ repeat 300000 " 1" }} }})"), "more than 250000 words"},
      {many_copies + R"({{ has (print $text "b") $copies }})", "more than 50000000 steps"},
      {many_copies + "{{ uniq $copies }}", "more than 50000000 steps"},
      {many_copies + "{{ sortAlpha $copies }}", "more than 50000000 steps"},
      {many_copies +
           "{{ $d := dict $text 1 }}{{ toJson (list $d $d $d $d $d $d $d $d $d $d $d $d $d $d $d $d $d $d $d $d $d) }}",
       "more than 50000000 steps"},
      {R"({{ $l := repeat 1000000 "a\n" }}{{ range 300 }}{{ $l = list $l }}{{ end }}{{ toJson $l }})",
       "more than 50000000 steps"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(failure(text), HasSubstr(message)) << text.substr(0, 80);
  EXPECT_EQ(run("{{ $l := list }}{{ range 100000 }}{{ $l = append $l . }}{{ end }}{{ len $l }}"), "100000");
}

// Each of these is far too slow at a quadratic cost.
TEST(Template, HandlesLongInput) {
  EXPECT_EQ(run(R"({{ $a := repeat 5000000 "a" }}{{ contains (print $a "b") (repeat 4 $a) }})"), "false");
  EXPECT_EQ(run(run(R"({{ repeat 200000 "{{ $a := $ }}" }})") + "{{ $a.s }}"), "text");
}

TEST(Template, StaysWithinASmallStack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 2 << 20);
  const auto work = [](void*) -> void* {
    EXPECT_THAT(failure(run(R"({{ "{{ 1" }}{{ repeat 100000 "|not" }} }})")), HasSubstr("nested too deeply"));
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, work, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Template, RefusesWhatItWouldGetWrong) {
  for (const std::string action : {R"(regexMatch `^\pL{1,1000}$` "a")", R"(regexMatch `\p{Letter}` "a")",
                                   R"(printf "%#g" 1.5)", R"(printf "%#U" 233)"}) {
    EXPECT_THAT(failure("{{ " + action + " }}"), HasSubstr("not supported")) << action;
  }
}

TEST(Template, DrawsRandomValuesFromTheSeedAndTheLine) {
  const Options options{.seed = "secret"};
  const std::string line = "password: {{ randAlphaNum 20 }}";
  const std::string drawn = run(line, options);
  EXPECT_THAT(drawn, MatchesRegex("password: [a-zA-Z0-9]{20}"));
  EXPECT_NE(run(line, {.seed = "other"}), drawn);
  EXPECT_THAT(run("other: {{ randAlphaNum 20 }}\n" + line, options), testing::EndsWith(drawn));
  EXPECT_EQ(run("{{ list (uuidv4) (uuidv4) | uniq | len }}"), "2");
  const std::string loop = "{{ range . }}{{ .name }}={{ randAlpha 9 }} {{ end }}";
  EXPECT_THAT(run(loop, options, "[{name: new}, {name: old}]"), testing::EndsWith(run(loop, options, "[{name: old}]")));

  Used used;
  const Options at_noon{.now = *parse_time("2026-03-01T12:00:00Z")};
  EXPECT_EQ(Template("{{ now }}", {}).execute({}, at_noon, &used), "2026-03-01 12:00:00 +0000 UTC");
  EXPECT_TRUE(used.clock && !used.seed);
}

TEST(Template, IssuesTheSameValidCertificatesEveryTime) {
  for (const std::string authority : {R"(genCA "ca" 365)", R"(genCAWithKey "ca" 365 (genPrivateKey "ecdsa"))",
                                      R"(genCAWithKey "ca" 365 (genPrivateKey "ed25519"))"}) {
    const Template parsed(
        "{{ $ca := " + authority +
            R"( }}{{ $leaf := genSignedCert "web" (list "10.0.0.1") (list "web.example") 365 $ca }}{{ $ca.Cert }}|{{ $leaf.Cert }}|{{ $leaf.Key }})",
        {});
    Options options{.now = *parse_time("2026-03-01T12:00:00Z"), .seed = "secret"};
    Used used;
    const std::string printed = parsed.execute({}, options, &used);
    options.now = *used.renewal - std::chrono::seconds(1);
    EXPECT_EQ(parsed.execute({}, options), printed);

    const auto parts = split(printed, '|');
    const Certificate leaf = read_certificate(parts[1]);
    const auto store = own(X509_STORE_new(), X509_STORE_free);
    X509_STORE_add_cert(store.get(), read_certificate(parts[0]).get());
    const auto context = own(X509_STORE_CTX_new(), X509_STORE_CTX_free);
    X509_STORE_CTX_init(context.get(), store.get(), leaf.get(), nullptr);
    X509_STORE_CTX_set_time(context.get(), 0, (options.now + std::chrono::days(365)).time_since_epoch().count());
    EXPECT_EQ(X509_verify_cert(context.get()), 1) << authority;
    EXPECT_EQ(X509_check_host(leaf.get(), "web.example", 0, 0, nullptr), 1);
    EXPECT_EQ(X509_check_ip_asc(leaf.get(), "10.0.0.1", 0), 1);
    EXPECT_EQ(X509_check_private_key(leaf.get(), read_key(parts[2]).get()), 1);
  }
}

}  // namespace
}  // namespace drover::gotemplate
