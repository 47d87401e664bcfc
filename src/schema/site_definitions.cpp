#include "schema/definitions.hpp"

namespace drover::schema {

const std::string_view site_definitions = R"yaml(
kinds:
- kind: ClusterInstance
  group: siteconfig.open-cluster-management.io
  versions: [v1alpha1]
  plural: clusterinstances
  statusSubresource: true
  columns:
  - {name: Paused, type: date, jsonPath: .status.paused.timeSet}
  - {name: ProvisionStatus, type: string, jsonPath: ".status.conditions[?(@.type=='Provisioned')].reason"}
  - {name: ProvisionDetails, type: string, jsonPath: ".status.conditions[?(@.type=='Provisioned')].message"}
  - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
  fields: {spec!: SiteSpec, status: object}

types:
  SiteName: {name!: string}
  SiteReference: {name!: string, namespace!: string}
  SiteStrings: <string>
  SiteExtras: &extras
    extraAnnotations: <SiteStrings>
    extraLabels: <SiteStrings>
    suppressedManifests: [string]
    pruneManifests: [{apiVersion!: string, kind!: string}]
    templateRefs!: [SiteReference]
    ignitionConfigOverride: string

  SiteSpec:
    <<: *extras
    clusterName!: string
    baseDomain!: string
    clusterImageSetNameRef!: string
    pullSecretRef!: SiteName
    caBundleRef: SiteName
    extraManifestsRefs: [SiteName]
    sshPublicKey: string
    clusterType: SNO|HighlyAvailable|HostedControlPlane|HighlyAvailableArbiter
    platformType: "|BareMetal|None|VSphere|Nutanix|External"
    cpuArchitecture: x86_64|aarch64|multi =x86_64
    cpuPartitioningMode: None|AllNodes =None
    holdInstallation: boolean =false
    installConfigOverrides: string
    diskEncryption: {type: string =none, tang: [{url: string, thumbprint: string}]}
    networkType: OpenShiftSDN|OVNKubernetes =OVNKubernetes
    machineNetwork: [{cidr!: string}]
    clusterNetwork: [{cidr!: string, hostPrefix: integer}]
    serviceNetwork: [{cidr!: string}]
    apiVIPs: [string]
    ingressVIPs: [string]
    additionalNTPSources: [string]
    proxy: {httpProxy: string, httpsProxy: string, noProxy: string}
    reinstall: {generation!: string, preservationMode: None|All|ClusterIdentity =None}
    nodes!: [SiteNode]

  SiteNode:
    <<: *extras
    hostName!: string
    hostRef: SiteReference
    role: master|worker|arbiter =master
    bmcAddress!: string
    bmcCredentialsName!: SiteName
    bootMACAddress!: string
    bootMode: UEFI|UEFISecureBoot|legacy =UEFI
    automatedCleaningMode: metadata|disabled =disabled
    ironicInspect: "|disabled"
    cpuArchitecture: x86_64|aarch64
    installerArgs: string
    nodeLabels: <string>
    nodeNetwork: {config: object, interfaces: [{name!: string, macAddress!: string}]}
    rootDeviceHints:
      {deviceName: string, hctl: string, model: string, vendor: string, serialNumber: string,
       minSizeGigabytes: integer, wwn: string, wwnWithExtension: string, wwnVendorExtension: string,
       rotational: boolean}
)yaml";

}  // namespace drover::schema
