#include "fleet/clusterinstance/built_in_templates.hpp"

#include <optional>

#include "base/text.hpp"
#include "fleet/clusterinstance/spec.hpp"
#include "value/yaml.hpp"

namespace drover::fleet::site {
namespace {

// These are objects with blanks, not text. `$a.b` is that fact, or "" if it is absent. `$a.b?` leaves its key out
// instead, and an object with `if` is left out unless that fact is there.
constexpr std::string_view skeletons = R"yaml(
parts:
- &cluster {name: $spec.clusterName, namespace: $spec.clusterName}
- &host {name: $host.name, namespace: $host.namespace}
- &addons
  clusterName: $spec.clusterName
  clusterNamespace: $spec.clusterName
  policyController: {enabled: true}
  searchCollector: {enabled: false}
- &managed
  wave: "2"
  apiVersion: cluster.open-cluster-management.io/v1
  kind: ManagedCluster
  metadata: {name: $spec.clusterName, labels: {cloud: auto-detect, vendor: auto-detect}}
  spec: {hubAcceptsClient: true}
- &deployment {baseDomain: $spec.baseDomain, clusterName: $spec.clusterName, pullSecretRef: $spec.pullSecretRef}
- &install
  clusterDeploymentRef: {name: $spec.clusterName}
  imageSetRef: {name: $spec.clusterImageSetNameRef}
  proxy: $spec.proxy?
- &machine
  automatedCleaningMode: $node.automatedCleaningMode
  bmc: {address: $node.bmcAddress, credentialsName: $node.bmcCredentialsName.name, disableCertificateVerification: true}
  bootMACAddress: $node.bootMACAddress
  bootMode: $node.bootMode
  rootDeviceHints: $node.rootDeviceHints?
- &restored {velero.io/restore-status: "true"}

templates:
  ai-cluster-templates-v1:
  - wave: "1"
    apiVersion: extensions.hive.openshift.io/v1beta1
    kind: AgentClusterInstall
    metadata:
      <<: *cluster
      annotations:
        agent-install.openshift.io/install-config-overrides: $overrides?
    spec:
      <<: *install
      apiVIPs: $spec.apiVIPs?
      holdInstallation: $spec.holdInstallation
      ingressVIPs: $spec.ingressVIPs?
      manifestsConfigMapRefs: $spec.extraManifestsRefs?
      networking:
        clusterNetwork: $spec.clusterNetwork?
        machineNetwork: $spec.machineNetwork?
        serviceNetwork: $serviceNetworks?
      platformType: $spec.platformType?
      provisionRequirements: $agents
      sshPublicKey: $spec.sshPublicKey
  - wave: "1"
    apiVersion: hive.openshift.io/v1
    kind: ClusterDeployment
    metadata: *cluster
    spec:
      <<: *deployment
      clusterInstallRef:
        {group: extensions.hive.openshift.io, version: v1beta1, kind: AgentClusterInstall, name: $spec.clusterName}
      platform: {agentBareMetal: {agentSelector: {matchLabels: {cluster-name: $spec.clusterName}}}}
  - wave: "2"
    apiVersion: agent.open-cluster-management.io/v1
    kind: KlusterletAddonConfig
    metadata: *cluster
    spec:
      <<: *addons
      applicationManager: {enabled: false}
      certPolicyController: {enabled: false}
      iamPolicyController: {enabled: false}
  - *managed

  ai-node-templates-v1:
  - wave: "1"
    apiVersion: agent-install.openshift.io/v1beta1
    kind: InfraEnv
    metadata: *host
    spec:
      additionalNTPSources: $spec.additionalNTPSources?
      clusterRef: *cluster
      cpuArchitecture: $architecture?
      ignitionConfigOverride: $spec.ignitionConfigOverride
      nmStateConfigLabelSelector: {matchLabels: {nmstate-label: $host.name}}
      proxy: $spec.proxy?
      pullSecretRef: $spec.pullSecretRef
      sshAuthorizedKey: $spec.sshPublicKey
  - if: $node.nodeNetwork
    wave: "1"
    apiVersion: agent-install.openshift.io/v1beta1
    kind: NMStateConfig
    metadata: {<<: *host, labels: {nmstate-label: $host.name}}
    spec: $node.nodeNetwork
  - wave: "3"
    apiVersion: metal3.io/v1alpha1
    kind: BareMetalHost
    metadata:
      <<: *host
      annotations:
        $nodeLabels: each
        bmac.agent-install.openshift.io/hostname: $node.hostName
        bmac.agent-install.openshift.io/ignition-config-overrides: $node.ignitionConfigOverride?
        bmac.agent-install.openshift.io/installer-args: $node.installerArgs?
        bmac.agent-install.openshift.io/role: $node.role
        inspect.metal3.io: $node.ironicInspect
      labels:
        cluster.open-cluster-management.io/backup: cluster-activation
        infraenvs.agent-install.openshift.io: $host.name
    spec:
      <<: *machine
      architecture: $architecture?
      online: true

  ibi-cluster-templates-v1:
  - wave: "1"
    apiVersion: hive.openshift.io/v1
    kind: ClusterDeployment
    metadata: {<<: *cluster, annotations: *restored}
    spec:
      <<: *deployment
      clusterInstallRef:
        {group: extensions.hive.openshift.io, version: v1alpha1, kind: ImageClusterInstall, name: $spec.clusterName}
      platform: {none: {}}
  - wave: "2"
    apiVersion: agent.open-cluster-management.io/v1
    kind: KlusterletAddonConfig
    metadata: {<<: *cluster, labels: {installer.name: multiclusterhub, installer.namespace: open-cluster-management}}
    spec:
      <<: *addons
      applicationManager: {enabled: true}
      certPolicyController: {enabled: true}
      iamPolicyController: {enabled: true}
  - *managed

  ibi-node-templates-v1:
  - wave: "1"
    apiVersion: extensions.hive.openshift.io/v1alpha1
    kind: ImageClusterInstall
    metadata: {<<: *cluster, annotations: *restored}
    spec:
      <<: *install
      additionalNTPSources: $spec.additionalNTPSources?
      bareMetalHostRef: *host
      caBundleRef: $spec.caBundleRef?
      extraManifestsRefs: $spec.extraManifestsRefs?
      hostname: $node.hostName
      machineNetworks: $spec.machineNetwork?
      sshKey: $spec.sshPublicKey
  - wave: "1"
    apiVersion: metal3.io/v1alpha1
    kind: BareMetalHost
    metadata:
      <<: *host
      annotations: {inspect.metal3.io: $node.ironicInspect}
      labels: {cluster.open-cluster-management.io/backup: cluster-activation}
    spec:
      <<: *machine
      architecture: $node.cpuArchitecture?
      externallyProvisioned: true
      online: false
      preprovisioningNetworkDataName: $networkSecret?
  - if: $node.nodeNetwork
    wave: "1"
    apiVersion: v1
    kind: Secret
    metadata: *host
    type: Opaque
    data: {nmstate: $networkData}
)yaml";

const Value& templates() {
  static const Value all = parse_yaml(*Source::make("built-in templates", std::string(skeletons)))["templates"];
  return all;
}

/// As YAML reads text that stands in quotes. The SiteConfig operator puts it there, so its objects have it folded.
std::string folded(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  std::string result;
  size_t blank = 0;
  for (size_t index = 0; index < lines.size(); ++index) {
    std::string_view line = lines[index];
    const bool is_last = index + 1 == lines.size();
    if (index > 0) line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (!is_last) line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    if (index > 0 && !is_last && line.empty()) {
      ++blank;
      continue;
    }
    if (index > 0) result += blank == 0 ? " " : std::string(std::exchange(blank, 0), '\n');
    result += line;
  }
  return result;
}

Value facts_of(const Value& spec, const Value& node, std::string_view install_overrides) {
  Value facts = Value::map({{"spec", spec}, {"node", node}, {"agents", agents_of(spec)}});
  if (!install_overrides.empty()) facts.set("overrides", install_overrides);
  for (const Value& network : spec["serviceNetwork"].items()) facts.edit("serviceNetworks").push_back(network["cidr"]);

  const Value host = node.contains("hostRef")
                         ? node["hostRef"]
                         : Value::map({{"name", node["hostName"]}, {"namespace", spec["clusterName"]}});
  facts.set("host", host);
  const Value& architecture = (node.contains("cpuArchitecture") ? node : spec)["cpuArchitecture"];
  if (architecture != "multi") facts.set("architecture", architecture);
  for (const auto& [key, value] : node["nodeLabels"].entries()) {
    facts.edit("nodeLabels")
        .set({Value("bmac.agent-install.openshift.io.node-label." + key.string()).at(key.position()), value});
  }
  if (node.contains("nodeNetwork")) facts.set("networkSecret", host["name"]);
  return facts;
}

class Filler {
 public:
  Filler(Value facts, Position position) : facts_(std::move(facts)), position_(position) {}

  const Value& fact(std::string_view blank) const {
    const Value* found = &facts_;
    for (const std::string_view key : split(trim(blank, "$?"), '.')) found = &(*found)[key];
    return *found;
  }

  /// Null for a blank that leaves its key out.
  Value fill(const Value& skeleton) const {
    if (skeleton.is_map()) return fill_map(skeleton);
    const std::string_view blank = skeleton.text();
    if (!blank.starts_with('$')) return skeleton.at(position_);
    if (blank == "$networkData") return network_data();
    const Value& found = fact(blank);
    if (found.is_null()) return blank.ends_with('?') ? Value() : Value("").at(position_);
    const Position position = found.position() ? found.position() : position_;
    return (contains(found.text(), "\n") ? Value(folded(found.text())) : found).at(position);
  }

 private:
  Value fill_map(const Value& skeleton) const {
    std::vector<Entry> entries;
    entries.reserve(skeleton.size());
    for (const auto& [key, member] : skeleton.entries()) {
      if (key.text().starts_with('$')) {
        std::ranges::copy(fact(key.text()).entries(), std::back_inserter(entries));
      } else if (Value value = key == "if" || key == "wave" ? Value() : fill(member); !value.is_null()) {
        entries.push_back({key.at(value.position()), std::move(value)});
      }
    }
    return Value::map(std::move(entries)).at(position_);
  }

  /// With the line break that the operator sends, which the API server drops.
  Value network_data() const {
    std::string text = to_yaml(fact("node.nodeNetwork.config"));
    text.pop_back();
    return Value(to_base64(text) + "\n").at(position_);
  }

  Value facts_;
  Position position_;
};

}  // namespace

bool is_built_in_template(std::string_view name) {
  return templates().contains(name);
}

std::vector<Value> render_built_in(std::string_view name, const Value& spec, const Value& node,
                                   std::string_view install_overrides, Position position) {
  const Filler filler(facts_of(spec, node, install_overrides), position);
  std::vector<Value> objects;
  for (const Value& skeleton : templates()[name].items()) {
    if (skeleton.contains("if") && filler.fact(skeleton["if"].text()).is_null()) continue;
    Value& object = objects.emplace_back(filler.fill(skeleton));
    object.edit("metadata").edit("annotations").set(wave_annotation, skeleton["wave"].at(position));
  }
  return objects;
}

}  // namespace drover::fleet::site
