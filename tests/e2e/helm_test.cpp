#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr std::string_view chart_file = "{apiVersion: v2, name: shop, version: 1.0.0}";

constexpr std::string_view secrets = R"(
{{- $password := randAlphaNum 16 }}
{{- $ca := genCA "shop-ca" 365 }}
{{- $tls := genSignedCert "shop" (list "10.0.0.1") (list "shop.$NS.svc") 365 $ca }}
{{- $secret := dict "password" (b64enc $password) "tls.crt" (b64enc $tls.Cert) "tls.key" (b64enc $tls.Key) }}
apiVersion: v1
kind: Secret
metadata: {name: shop}
data: {{ toJson $secret }}
---
apiVersion: v1
kind: Secret
metadata: {name: client}
stringData:
  url: postgres://shop:{{ $password }}@db
  users: {{ htpasswd "shop" $password }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
- name: shop.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: shop, namespace: $NS}, caBundle: {{ b64enc $ca.Cert }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
      annotations: {checksum: {{ toYaml $secret | sha256sum | quote }} }
    spec: {containers: [{name: main, image: registry.example.test/shop:1}]}
)";

class Helm : public FleetTest {
 protected:
  /// Installs what the real helm prints, as Argo CD does.
  void install_with_helm() {
    commit({{"shop/Chart.yaml", std::string(chart_file)}, {"shop/templates/all.yaml", std::string(secrets)}});
    const Completed printed = run_command({{"helm", "template", "shop", repository.path() / "shop", "-n", ns}});
    ASSERT_TRUE(exits(printed, 0));
    small.apply(fill(own_namespace()));
    small.kubectl({"apply", "-n", ns, "-f", "-"}, printed.output);
  }

  /// All that was drawn, or follows from a draw.
  Value drawn() {
    return Value::list({small.get("Secret", ns, "shop")["data"], small.get("Secret", ns, "client")["data"],
                        small.get("ValidatingWebhookConfiguration.admissionregistration.k8s.io", "", ns)["webhooks"],
                        small.get("Deployment.apps", ns, "shop")["spec"]["template"]});
  }

  void commit_reader(std::string_view from) {
    commit({{"shop/Chart.yaml", std::string(chart_file)},
            {"shop/templates/facts.yaml", replace_all(R"(apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  found: {{ dig "data" "key" "nothing" (lookup "v1" "ConfigMap" "FROM" "site") }}
  version: {{ .Capabilities.KubeVersion.Version }}
  tills: {{ .Capabilities.APIVersions.Has "$NS.example.test/v1/Till" | quote }})",
                                                      "FROM", from)}});
  }
};

TEST_F(Helm, ApplyKeepsWhatHelmDrew) {
  install_with_helm();
  const Value installed = drawn();
  ASSERT_EQ(installed.items()[0].size(), 3);
  declare({{"apps.yaml", app("shop", "shop")}});
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_EQ(drawn(), installed);
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Helm, ServeKeepsWhatHelmDrew) {
  install_with_helm();
  const Value installed = drawn();
  serve();
  hub.apply(fill(app("shop", "shop")));
  ASSERT_TRUE(eventually([&] { return is_settled("shop"); }));
  EXPECT_EQ(drawn(), installed);

  commit({{"shop/templates/more.yaml", config_map("more")}});
  ASSERT_TRUE(eventually([&] { return small.has("ConfigMap", ns, "more") && is_settled("shop"); }));
  EXPECT_EQ(drawn(), installed);
}

TEST_F(Helm, AFirstInstallIsStable) {
  commit({{"shop/Chart.yaml", std::string(chart_file)}, {"shop/templates/all.yaml", std::string(secrets)}});
  declare({{"apps.yaml", app("shop", "shop")}});
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Helm, LookupsAndCapabilitiesComeFromTheTargetCluster) {
  commit_reader("$NS");
  small.apply(fill(own_namespace() + R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tills.$NS.example.test}
spec:
  group: $NS.example.test
  scope: Namespaced
  names: {kind: Till, plural: tills}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}])"));
  small.kubectl({"apply", "-n", ns, "-f", "-"}, config_map("site", "oslo"));
  ASSERT_TRUE(eventually([&] { return contains(small.kubectl({"api-versions"}), ns); }));
  declare({{"apps.yaml", app("one", "shop", "cluster01") + app("two", "shop", "cluster02")}});
  ASSERT_TRUE(exits(apply(), 0));

  const std::string version = yaml(small.kubectl({"get", "--raw", "/version"}))["gitVersion"].string();
  EXPECT_EQ(small.get("ConfigMap", ns, "facts")["data"],
            yaml("{found: oslo, tills: 'true', version: " + version + "}"));
  EXPECT_EQ(medium.get("ConfigMap", ns, "facts")["data"],
            yaml("{found: nothing, tills: 'false', version: " + version + "}"));
}

TEST_F(Helm, AProjectLimitsLookups) {
  declare({{"apps.yaml", replace_all(app("shop", "shop"), "project: default", "project: narrow")},
           {"project.yaml", R"({apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: narrow},
             spec: {sourceRepos: ["*"], destinations: [{name: "*", namespace: $NS}]}})"}});
  const size_t before = small.requests().size();
  commit_reader("kube-system");
  const Completed refused = plan();
  EXPECT_TRUE(exits(refused, 1));
  EXPECT_THAT(refused.errors, AllOf(HasSubstr("facts.yaml:5:"), HasSubstr("narrow"), HasSubstr("kube-system")));

  // The webhook is not the project's to deploy, so its live certificate is not read either.
  commit({{"shop/templates/facts.yaml", ""}, {"shop/templates/all.yaml", std::string(secrets)}});
  EXPECT_THAT(plan().errors, AllOf(HasSubstr("all.yaml:19:"), HasSubstr("ValidatingWebhookConfiguration")));
  const std::vector<Value> requests = small.requests();
  for (const Value& request : std::span(requests).subspan(before)) {
    EXPECT_THAT(request["requestURI"].string(),
                testing::Not(testing::AnyOf(HasSubstr("configmaps/site"), HasSubstr("webhookconfigurations/" + ns))));
  }
}

}  // namespace
}  // namespace drover::test
