#include "schema/definitions.hpp"

namespace drover::schema {

const std::string_view common_definitions = R"yaml(
types:
  Metadata:
    name: string
    generateName: string
    namespace: namespace-name
    labels: labels
    annotations: annotations
    finalizers: [string]
    ownerReferences:
    - {apiVersion!: string, kind!: string, name!: string, uid!: string, controller: boolean, blockOwnerDeletion: boolean}
    uid: string
    resourceVersion: string
    generation: integer
    creationTimestamp: string
    deletionTimestamp: string
    deletionGracePeriodSeconds: integer
    managedFields: [object]
    selfLink: string
  Requirement: {key!: string, operator!: string, values: [string]}
  LabelSelector: {matchLabels: <string>, matchExpressions: [Requirement]}
  Conditions:
  - {type!: string, status!: True|False|Unknown, reason: string, message: string, lastTransitionTime: time,
     observedGeneration: integer}
  - type
)yaml";

const std::string_view argo_definitions = R"yaml(
kinds:
- kind: Application
  group: argoproj.io
  versions: [v1alpha1]
  plural: applications
  shortNames: [app, apps]
  columns:
  - {name: Sync Status, type: string, jsonPath: .status.sync.status}
  - {name: Health Status, type: string, jsonPath: .status.health.status}
  - {name: Revision, type: string, jsonPath: .status.sync.revision, priority: 10}
  - {name: Project, type: string, jsonPath: .spec.project, priority: 10}
  fields: {spec!: ApplicationSpec, operation: Operation, status: object}
- kind: ApplicationSet
  group: argoproj.io
  versions: [v1alpha1]
  plural: applicationsets
  shortNames: [appset, appsets]
  statusSubresource: true
  fields: {spec!: ApplicationSetSpec, status: object}
- kind: AppProject
  group: argoproj.io
  versions: [v1alpha1]
  plural: appprojects
  shortNames: [appproj, appprojs]
  fields: {spec!: ProjectSpec, status: object}

types:
  NamedValue: {name!: string, value!: string}

  ApplicationSpec:
    project!: string
    destination!: {name: string, server: string, namespace: string}
    source: Source
    sources: [Source]
    sourceHydrator:
      drySource!:
        {repoURL!: string, targetRevision!: string, path!: string, directory: Directory, helm: Helm,
         kustomize: Kustomize, plugin: Plugin}
      syncSource!: {repoURL: string, targetBranch!: string, path!: string}
      hydrateTo: {targetBranch!: string}
    syncPolicy:
      automated: {enabled: boolean, prune: boolean, selfHeal: boolean, allowEmpty: boolean}
      syncOptions: [string]
      retry: Retry
      managedNamespaceMetadata: {labels: <string>, annotations: <string>}
    ignoreDifferences:
    - {group: string, kind!: string, namespace: string, name: string, jsonPointers: [string],
       jqPathExpressions: [string], managedFieldsManagers: [string]}
    info: [NamedValue]
    revisionHistoryLimit: integer
  Retry: {limit: integer, refresh: boolean, backoff: {duration: string, factor: integer, maxDuration: string}}
  Operation:
    initiatedBy: {username: string, automated: boolean}
    info: [NamedValue]
    retry: Retry
    sync:
      revision: string
      revisions: [string]
      source: Source
      sources: [Source]
      manifests: [string]
      resources: [{group: string, kind!: string, namespace: string, name!: string}]
      prune: boolean
      dryRun: boolean
      syncOptions: [string]
      syncStrategy: {apply: {force: boolean}, hook: {force: boolean}}
      autoHealAttemptsCount: integer

  Source:
    repoURL!: string
    targetRevision: string
    tagPrefix: string
    path: string
    chart: string
    name: string
    ref: string
    directory: Directory
    helm: Helm
    kustomize: Kustomize
    plugin: Plugin
  Directory:
    recurse: boolean
    include: string
    exclude: string
    disableExtensionFilter: boolean
    jsonnet: {extVars: [JsonnetVariable], tlas: [JsonnetVariable], libs: [string]}
  JsonnetVariable: {name!: string, value!: string, code: boolean}
  Helm:
    releaseName: string
    namespace: string
    valueFiles: [string]
    ignoreMissingValueFiles: boolean
    values: string
    valuesObject: object
    parameters: [{name: string, value: string, forceString: boolean}]
    fileParameters: [{name: string, path: string}]
    kubeVersion: string
    apiVersions: [string]
    passCredentials: boolean
    skipCrds: boolean
    skipSchemaValidation: boolean
    skipTests: boolean
    version: string
  Kustomize:
    namespace: string
    namePrefix: string
    nameSuffix: string
    images: [string]
    replicas: [{name!: string, count!: int-or-string}]
    commonLabels: <string>
    forceCommonLabels: boolean
    labelWithoutSelector: boolean
    labelIncludeTemplates: boolean
    commonAnnotations: <string>
    forceCommonAnnotations: boolean
    commonAnnotationsEnvsubst: boolean
    components: [string]
    ignoreMissingComponents: boolean
    patches:
    - patch: string
      path: string
      options: <boolean>
      target:
        {group: string, version: string, kind: string, namespace: string, name: string, labelSelector: string,
         annotationSelector: string}
    kubeVersion: string
    apiVersions: [string]
    version: string
  Plugin:
    name: string
    env: [NamedValue]
    parameters: [{name: string, string: string, array: [string], map: <string>}]

  ApplicationSetSpec:
    generators!: [Generator]
    template!: Template
    templatePatch: string
    goTemplate: boolean
    goTemplateOptions: [string]
    applyNestedSelectors: boolean
    syncPolicy:
      applicationsSync: create-only|create-update|create-delete|sync
      preserveResourcesOnDeletion: boolean
    preservedFields: {labels: [string], annotations: [string]}
    ignoreApplicationDifferences: [{name: string, jsonPointers: [string], jqPathExpressions: [string]}]
    strategy:
      type: string
      deletionOrder: string
      rollingSync:
        steps: [{matchExpressions: [{key: string, operator: string, values: [string]}], maxUpdate: int-or-string}]
  Template:
    metadata!: {name: string, namespace: string, labels: <string>, annotations: <string>, finalizers: [string]}
    spec!: ApplicationSpec

  # Matrix and merge generators nest two deep.
  LeafGenerator: &leaf
    list: ListGenerator
    clusters: ClusterGenerator
    git: GitGenerator
    clusterDecisionResource: DecisionGenerator
    pullRequest: PullRequestGenerator
    scmProvider: ProviderGenerator
    plugin: PluginGenerator
    selector: LabelSelector
  InnerGenerator: {<<: *leaf, matrix: InnerMatrix opaque, merge: InnerMerge opaque}
  InnerMatrix: {generators!: [LeafGenerator]}
  InnerMerge: {generators!: [LeafGenerator], mergeKeys!: [string]}
  Generator:
    <<: *leaf
    matrix: {generators!: [InnerGenerator], template: Template opaque}
    merge: {generators!: [InnerGenerator], mergeKeys!: [string], template: Template opaque}

  ListGenerator: {elements: [object], elementsYaml: string, template: Template opaque}
  ClusterGenerator: {selector: LabelSelector, flatList: boolean, values: <string>, template: Template opaque}
  PolledGenerator: &polled {requeueAfterSeconds: integer, values: <string>, template: Template opaque}
  GitGenerator:
    <<: *polled
    repoURL!: string
    revision!: string
    directories: [{path!: string, exclude: boolean}]
    files: [{path!: string, exclude: boolean}]
    pathParamPrefix: string
  DecisionGenerator: {<<: *polled, configMapRef!: string, name: string, labelSelector: LabelSelector}
  PluginGenerator: {<<: *polled, configMapRef!: {name!: string}, input: {parameters: <any>}}
  SecretKey: {secretName!: string, key!: string}
  ConfigMapKey: {configMapName!: string, key!: string}
  BasicAuth: {username!: string, passwordRef!: SecretKey}
  BearerToken: {tokenRef!: SecretKey}
  BitbucketServer: &bitbucket
    {api!: string, project!: string, basicAuth: BasicAuth, bearerToken: BearerToken, caRef: ConfigMapKey,
     insecure: boolean}
  PullRequestGenerator:
    <<: *polled
    continueOnRepoNotFoundError: boolean
    filters: [{branchMatch: string, targetBranchMatch: string, titleMatch: string}]
    github: {api: string, owner!: string, repo!: string, labels: [string], tokenRef: SecretKey, appSecretName: string}
    gitlab:
      {api: string, project!: string, labels: [string], pullRequestState: string, tokenRef: SecretKey,
       caRef: ConfigMapKey, insecure: boolean}
    gitea: {api!: string, owner!: string, repo!: string, labels: [string], tokenRef: SecretKey, insecure: boolean}
    bitbucket: {api: string, owner!: string, repo!: string, basicAuth: BasicAuth, bearerToken: BearerToken}
    bitbucketServer: {<<: *bitbucket, repo!: string}
    azuredevops:
      {api: string, organization!: string, project!: string, repo!: string, labels: [string], tokenRef: SecretKey}
  ProviderGenerator:
    <<: *polled
    cloneProtocol: string
    filters:
    - {repositoryMatch: string, branchMatch: string, labelMatch: string, pathsExist: [string],
       pathsDoNotExist: [string]}
    github:
      {api: string, organization!: string, allBranches: boolean, excludeArchivedRepos: boolean, tokenRef: SecretKey,
       appSecretName: string}
    gitlab:
      {api: string, group!: string, topic: string, allBranches: boolean, includeArchivedRepos: boolean,
       includeSharedProjects: boolean, includeSubgroups: boolean, tokenRef: SecretKey, caRef: ConfigMapKey,
       insecure: boolean}
    gitea:
      {api!: string, owner!: string, allBranches: boolean, excludeArchivedRepos: boolean, tokenRef: SecretKey,
       insecure: boolean}
    bitbucket: {owner!: string, user!: string, appPasswordRef!: SecretKey, allBranches: boolean}
    bitbucketServer: {<<: *bitbucket, allBranches: boolean}
    azureDevOps:
      {api: string, organization!: string, teamProject!: string, accessTokenRef!: SecretKey, allBranches: boolean}
    awsCodeCommit: {region: string, role: string, allBranches: boolean, tagFilters: [{key!: string, value: string}]}

  ProjectSpec:
    description: string
    sourceRepos: [string]
    sourceNamespaces: [string]
    destinations: [{name: string, server: string, namespace: string}]
    permitOnlyProjectScopedClusters: boolean
    destinationServiceAccounts: [{server!: string, namespace: string, defaultServiceAccount!: string}]
    clusterResourceWhitelist: [{group!: string, kind!: string, name: string}]
    clusterResourceBlacklist: [{group!: string, kind!: string, name: string}]
    namespaceResourceWhitelist: [{group!: string, kind!: string}]
    namespaceResourceBlacklist: [{group!: string, kind!: string}]
    orphanedResources: {warn: boolean, ignore: [{group: string, kind: string, name: string}]}
    roles:
    - {name!: string, description: string, groups: [string], policies: [string],
       jwtTokens: [{id: string, iat!: integer, exp: integer}]}
    signatureKeys: [{keyID!: string}]
    sourceIntegrity: {git!: {policies!: [{repos!: [{url!: string}], gpg!: {mode!: string, keys!: [string]}}]}}
    syncWindows:
    - {kind: string, description: string, schedule: string, duration: string, timeZone: string,
       applications: [string], namespaces: [string], clusters: [string], andOperator: boolean, manualSync: boolean,
       syncOverrun: boolean}
)yaml";

// All versions of a kind share one definition. Nothing converts between them, so the stored version must be able to
// hold the older spellings: LegacyClusterSetLabel, and a prioritizer's `name`.
const std::string_view ocm_definitions = R"yaml(
kinds:
- kind: ManagedCluster
  group: &group cluster.open-cluster-management.io
  versions: [v1]
  plural: managedclusters
  shortNames: [mcl, mcls]
  clusterWide: true
  statusSubresource: true
  columns:
  - {name: Hub Accepted, type: boolean, jsonPath: .spec.hubAcceptsClient}
  - {name: Managed Cluster URLs, type: string, jsonPath: '.spec.managedClusterClientConfigs[*].url'}
  - {name: Joined, type: string, jsonPath: '.status.conditions[?(@.type=="ManagedClusterJoined")].status'}
  - name: Available
    type: string
    jsonPath: .status.conditions[?(@.type=="ManagedClusterConditionAvailable")].status
  - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
  fields:
    spec:
      hubAcceptsClient: boolean
      leaseDurationSeconds: integer =60
      managedClusterClientConfigs: [{url!: string, caBundle: string}]
      taints: [{key!: string, value: string, effect!: TaintEffect, timeAdded: time}]
    status:
      conditions: Conditions
      allocatable: <int-or-string>
      capacity: <int-or-string>
      clusterClaims: [{name: string, value: string}]
      managedNamespaces: [{name!: string, clusterSet!: string, conditions: Conditions}]
      version: {kubernetes: string}
- kind: ManagedClusterSet
  group: *group
  versions: [v1alpha1, v1beta1, v1beta2]
  plural: managedclustersets
  shortNames: [mclset, mclsets]
  clusterWide: true
  statusSubresource: true
  columns:
  - {name: Empty, type: string, jsonPath: '.status.conditions[?(@.type=="ClusterSetEmpty")].status'}
  - *age
  fields:
    spec: ClusterSetSpec ={"clusterSelector":{"selectorType":"ExclusiveClusterSetLabel"}}
    status: {conditions: Conditions}
- kind: ManagedClusterSetBinding
  group: *group
  versions: [v1alpha1, v1beta1, v1beta2]
  plural: managedclustersetbindings
  shortNames: [mclsetbinding, mclsetbindings]
  statusSubresource: true
  fields: {spec: {clusterSet: string}, status: {conditions: Conditions}}
- kind: Placement
  group: *group
  versions: [v1alpha1, v1beta1]
  plural: placements
  statusSubresource: true
  columns:
  - {name: Succeeded, type: string, jsonPath: '.status.conditions[?(@.type=="PlacementSatisfied")].status'}
  - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="PlacementSatisfied")].reason'}
  - {name: SelectedClusters, type: integer, jsonPath: .status.numberOfSelectedClusters}
  fields:
    spec!: PlacementSpec
    status:
      conditions: Conditions
      numberOfSelectedClusters: integer
      decisionGroups:
      - {decisionGroupIndex: integer, decisionGroupName: string, decisions: [string], clusterCount: integer =0}
      lastScoreUpdateTime: time
- kind: PlacementDecision
  group: *group
  versions: [v1alpha1, v1beta1]
  plural: placementdecisions
  statusSubresource: true
  fields: {status: {decisions!: [{clusterName!: string, reason: string, score: integer}]}}
- kind: AddOnPlacementScore
  group: *group
  versions: [v1alpha1]
  plural: addonplacementscores
  statusSubresource: true
  fields:
    status: {conditions: Conditions, scores: [{name!: string, value!: integer -100..100}, name], validUntil: time}
- kind: GitOpsCluster
  group: apps.open-cluster-management.io
  versions: [v1alpha1, v1beta1]
  plural: gitopsclusters
  statusSubresource: true
  fields:
    spec!: GitOpsClusterSpec
    status: {conditions: Conditions, phase: string, message: string, lastUpdateTime: time}

types:
  TaintEffect: NoSelect|PreferNoSelect|NoSelectIfNew
  ClusterSetSpec:
    clusterSelector: ClusterSetSelector ={"selectorType":"ExclusiveClusterSetLabel"}
    managedNamespaces: [{name!: string}, name]
  ClusterSetSelector:
    selectorType: ExclusiveClusterSetLabel|LegacyClusterSetLabel|LabelSelector =ExclusiveClusterSetLabel
    labelSelector: LabelSelector

  ClusterSelector: &selector {labelSelector: LabelSelector, claimSelector: {matchExpressions: [Requirement]}}
  PlacementSpec:
    clusterSets: [string]
    numberOfClusters: integer
    predicates: [{requiredClusterSelector: {<<: *selector, celSelector: {celExpressions: [string]}}}]
    tolerations:
    - {key: string, operator: string =Equal, value: string, effect: TaintEffect, tolerationSeconds: integer}
    prioritizerPolicy:
      mode: string =Additive
      configurations:
      - name: string
        weight: integer -10..10 =1
        scoreCoordinate:
          {type: BuiltIn|AddOn =BuiltIn, builtIn: string, addOn: {resourceName!: string, scoreName!: string}}
    decisionStrategy:
      groupStrategy:
        clustersPerDecisionGroup: int-or-string =100%
        decisionGroups: [{groupName!: string, groupClusterSelector!: ClusterSelector}]
    spreadPolicy:
      spreadConstraints:
      - {topologyKey!: string, topologyKeyType!: Label|Claim, maxSkew: integer =1,
         whenUnsatisfiable: DoNotSchedule|ScheduleAnyway =ScheduleAnyway}
    sortBy: ClusterName|Score =ClusterName
    scoreRateLimit: string =1m

  GitOpsClusterSpec:
    argoServer!: {cluster: string, argoNamespace!: string}
    placementRef!:
      {apiVersion: string, kind: string, namespace: string, name: string, uid: string, resourceVersion: string,
       fieldPath: string}
    managedServiceAccountRef: string
    createBlankClusterSecrets: boolean
    createPolicyTemplate: boolean
    gitopsAddon:
      enabled: boolean =false
      overrideExistingConfigs: boolean =false
      gitOpsOperatorImage: string
      argoCDAgent:
        {enabled: boolean =false, mode: string, propagateHubCA: boolean =true, serverAddress: string,
         serverPort: string}
      olmSubscription:
        {enabled: boolean =false, name: string, namespace: string, channel: string, source: string,
         sourceNamespace: string, installPlanApproval: Automatic|Manual}
)yaml";

}  // namespace drover::schema
