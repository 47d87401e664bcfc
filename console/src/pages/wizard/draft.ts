import { toYaml } from '../../components/Code';

export type Operator = 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';

export interface Rule {
  id: number;
  key: string;
  operator: Operator;
  /** With commas between them. */
  values: string;
}

/** All that the wizard asks for, as it was typed. */
export const blankDraft = {
  name: '',
  project: 'default',
  requeueSeconds: 180,

  isChart: false,
  url: '',
  revision: '',
  path: '',
  chart: '',
  values: '',
  namespace: '',

  automated: true,
  selfHeal: true,
  prune: true,
  pruneLast: true,
  createNamespace: true,

  isNewPlacement: false,
  placement: '',
  sets: [] as string[],
  labels: [] as Rule[],
  claims: [] as Rule[],
  limit: '',
  toleratesOutages: true,
};

export type Draft = typeof blankDraft;

/** What the server suggests. */
export interface Choices {
  namespace: string;
  projects: string[];
  clusterSets: { name: string; bound: boolean }[];
  labels: Record<string, string[]>;
  claims: Record<string, string[]>;
}

export const takesValues = ({ operator }: Rule) => operator === 'In' || operator === 'NotIn';
const valuesOf = ({ values }: Rule) => values.split(/[\s,]+/).filter(Boolean);
const isWhole = (rule: Rule) => rule.key.trim() !== '' && (!takesValues(rule) || valuesOf(rule).length > 0);

export const placementName = (draft: Draft) =>
  draft.isNewPlacement ? `${draft.name || 'new'}-placement` : draft.placement.trim();

/** A rule that is half typed is left out, so that the matches can follow the typing. */
function selectorOf(rules: Rule[]) {
  const matchExpressions = rules.filter(isWhole).map((rule) => ({
    key: rule.key.trim(),
    operator: rule.operator,
    values: takesValues(rule) ? valuesOf(rule) : undefined,
  }));
  return matchExpressions.length > 0 ? { matchExpressions } : undefined;
}

const isCount = (text: string) => /^[1-9]\d{0,5}$/.test(text);

export function placementOf(draft: Draft, namespace: string) {
  const selector = { labelSelector: selectorOf(draft.labels), claimSelector: selectorOf(draft.claims) };
  const outages = ['unreachable', 'unavailable'].map((word) => `cluster.open-cluster-management.io/${word}`);
  return {
    apiVersion: 'cluster.open-cluster-management.io/v1beta1',
    kind: 'Placement',
    metadata: { name: placementName(draft), namespace },
    spec: {
      clusterSets: draft.sets.length > 0 ? draft.sets : undefined,
      numberOfClusters: isCount(draft.limit) ? Number(draft.limit) : undefined,
      predicates:
        (selector.labelSelector ?? selector.claimSelector) ? [{ requiredClusterSelector: selector }] : undefined,
      tolerations: draft.toleratesOutages ? outages.map((key) => ({ key, operator: 'Exists' })) : undefined,
    },
  };
}

function sourceOf({ isChart, url, revision, path, chart, values }: Draft) {
  const repoURL = url.trim();
  if (!isChart) return { repoURL, targetRevision: revision.trim() || 'HEAD', path: path.trim() || '.' };
  return {
    repoURL,
    chart: chart.trim(),
    targetRevision: revision.trim(),
    helm: values.trim() ? { values } : undefined,
  };
}

function syncPolicyOf({ automated, selfHeal, prune, pruneLast, createNamespace }: Draft) {
  const syncOptions = [createNamespace && 'CreateNamespace=true', pruneLast && 'PruneLast=true'].filter(Boolean);
  if (!automated && syncOptions.length === 0) return undefined;
  return {
    automated: automated ? { selfHeal, prune } : undefined,
    syncOptions: syncOptions.length > 0 ? syncOptions : undefined,
  };
}

export function setOf(draft: Draft, namespace: string) {
  const clusterDecisionResource = {
    configMapRef: 'acm-placement',
    labelSelector: { matchLabels: { 'cluster.open-cluster-management.io/placement': placementName(draft) } },
    requeueAfterSeconds: draft.requeueSeconds,
  };
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'ApplicationSet',
    metadata: { name: draft.name, namespace },
    spec: {
      generators: [{ clusterDecisionResource }],
      template: {
        metadata: { name: `${draft.name}-{{name}}` },
        spec: {
          project: draft.project.trim(),
          source: sourceOf(draft),
          destination: { server: '{{server}}', namespace: draft.namespace },
          syncPolicy: syncPolicyOf(draft),
        },
      },
    },
  };
}

/** What is planned, submitted and downloaded. */
export function objectsOf(draft: Draft, namespace: string) {
  return {
    applicationSet: setOf(draft, namespace),
    placement: draft.isNewPlacement ? placementOf(draft, namespace) : undefined,
  };
}

export function yamlOf(draft: Draft, namespace: string): string {
  return Object.values(objectsOf(draft, namespace)).filter(Boolean).map(toYaml).join('---\n');
}

export type Problems = Partial<Record<keyof Draft, string>>;

function problemWithName(name: string, longest: number): string | undefined {
  if (name === '') return 'This is required.';
  if (name.length > longest) return `It may have ${longest} characters at most.`;
  if (/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(name)) return undefined;
  return 'Use lower-case letters, digits and dashes, with no dash at either end.';
}

/** By field. The server checks the rest when it plans. */
export function problemsWith(draft: Draft): Problems {
  const required = (text: string, applies = true) => (applies && !text.trim() ? 'This is required.' : undefined);
  const unfinished = (rules: Rule[]) =>
    draft.isNewPlacement && !rules.every(isWhole) ? 'Finish each rule, or remove it.' : undefined;
  return {
    // The Placement's name must fit into a label.
    name: problemWithName(draft.name, 63 - '-placement'.length),
    project: required(draft.project),
    url: /^https?:\/\/[^/]*@/.test(draft.url.trim())
      ? 'Leave the credentials out, and register them with “drover repo add”.'
      : required(draft.url),
    chart: required(draft.chart, draft.isChart),
    revision: required(draft.revision, draft.isChart),
    namespace: problemWithName(draft.namespace, 63),
    placement: draft.isNewPlacement || draft.placement.trim() ? undefined : 'Choose a Placement.',
    labels: unfinished(draft.labels),
    claims: unfinished(draft.claims),
    limit: draft.isNewPlacement && draft.limit && !isCount(draft.limit) ? 'Give a whole number above 0.' : undefined,
  };
}
