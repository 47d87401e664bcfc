#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/manifests.hpp"
#include "net/certificate.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Server : public ApiTest {
 protected:
  std::vector<Value> log() const {
    std::vector<Value> entries;
    const std::string text = controller_log();
    for (const std::string_view line : split(std::string_view(text).substr(0, text.rfind('\n')), '\n'))
      entries.push_back(parse_json(line));
    return entries;
  }

  Value logged(std::string_view start) const {
    for (const Value& entry : log()) {
      if (entry["msg"].text().starts_with(start)) return entry;
    }
    return {};
  }
};

TEST_F(Server, ReportsToProbesPrometheusAndTheLog) {
  serve({"--metrics-listen", "127.0.0.1:0", "--log-format", "json"});
  commit({{"shop/a.yaml", config_map("a")}});
  hub.apply(fill(app("shop", "shop")));
  ASSERT_TRUE(eventually([&] { return is_settled("shop"); }));

  const std::string url = logged("metrics are at ")["msg"].string().substr(15);
  const ApiUser scraper(url.substr(0, url.rfind('/')), "");
  const std::string shop = fill(R"({namespace="$NS",name="shop",project="default",)");
  ASSERT_TRUE(eventually([&] { return contains(scraper.call("GET /metrics").text, R"(phase="Succeeded"} 1)"); }));
  EXPECT_THAT(
      scraper.call("GET /metrics").text,
      AllOf(HasSubstr("argocd_app_info" + shop + R"(autosync_enabled="true")"),
            HasSubstr("argocd_app_sync_total" + shop),
            HasSubstr(R"(sync_status="Synced",health_status="Healthy",operation=""} 1)"),
            testing::ContainsRegex(R"(argocd_cluster_connection_status.server="https://127[^}]*name="cluster01". 1)")));
  EXPECT_TRUE(answers(scraper.call("GET /readyz"), 200));
  EXPECT_TRUE(answers(scraper.call("GET /api/v1/applications"), 404));

  EXPECT_TRUE(answers(anonymous().call("GET /healthz"), 200));
  EXPECT_TRUE(answers(anonymous().call("GET /metrics"), 401));
  const ApiUser user = admin();
  EXPECT_THAT(user.call("GET /metrics").text, HasSubstr("argocd_app_info" + shop));

  EXPECT_TRUE(answers(user.call("POST /api/v1/applications/shop/sync", Value::map()), 200));
  const Value entry = logged("audit: admin at 127.0.0.1: POST /api/v1/applications/");
  EXPECT_EQ(entry["user"], "admin");
  EXPECT_EQ(entry["outcome"], "accepted");
  EXPECT_TRUE(lists(entry["permissions"], "sync applications default/shop")) << to_json(entry);
  EXPECT_TRUE(parse_time(entry["time"].text()).has_value());
  EXPECT_THAT(controller_log(), AllOf(testing::Not(HasSubstr(admin_password())), testing::Not(HasSubstr(user.token))));
}

TEST_F(Server, KeepsItsCertificateUnlessOneIsGiven) {
  serve();
  const Value generated = hub.get("Secret", ns, "drover-server-tls")["data"];
  stop_serving();
  serve();
  EXPECT_EQ(hub.get("Secret", ns, "drover-server-tls")["data"], generated);
  EXPECT_TRUE(answers(anonymous().call("GET /readyz"), 200));

  const Completed second = drover({"serve", "--listen", address()});
  EXPECT_TRUE(exits(second, 1));
  EXPECT_THAT(second.errors, HasSubstr("cannot listen on " + address()));

  stop_serving();
  const net::KeyPair given = net::make_certificate("given", "given");
  hub_files.write({{"tls.crt", given.certificate}, {"tls.key", given.key}});
  serve({"--tls-cert", "tls.crt", "--tls-key", "tls.key"});
  EXPECT_TRUE(answers(ApiUser("https://" + address(), given.certificate).call("GET /healthz"), 200));
}

}  // namespace
}  // namespace drover::test
