// Argo CD's messages, as far as the pages read them.
import type { Permission } from './rights';
import type { Condition, Health, Metadata, ObjectId, SyncStatus } from './types';

export interface Source {
  repoURL: string;
  path?: string;
  chart?: string;
  targetRevision?: string;
}

interface Sourced {
  source?: Source;
  sources?: Source[];
}

interface Revised {
  revision?: string;
  revisions?: string[];
}

export interface Initiator {
  username?: string;
  automated?: boolean;
}

export interface ApplicationSpec extends Sourced {
  project?: string;
  destination: { server?: string; name?: string; namespace?: string };
  syncPolicy?: { automated?: { enabled?: boolean; prune?: boolean; selfHeal?: boolean } };
}

export interface Deployed extends Sourced, Revised {
  id: number;
  deployedAt: string;
  initiatedBy?: Initiator;
}

export interface OperationState {
  phase: 'Running' | 'Terminating' | 'Succeeded' | 'Failed' | 'Error';
  message?: string;
  startedAt: string;
  finishedAt?: string;
  operation?: { initiatedBy?: Initiator };
  syncResult?: { resources?: (ObjectId & { status?: string; hookPhase?: string; message?: string })[] };
}

export interface Application {
  /** The name by which it was asked for. */
  listedAs?: string;
  metadata: Metadata;
  spec: ApplicationSpec;
  operation?: unknown;
  status?: {
    sync?: Revised & { status?: SyncStatus };
    health?: Partial<Health>;
    conditions?: Condition[];
    resources?: (ObjectId & { status?: SyncStatus; health?: Health })[];
    history?: Deployed[];
    operationState?: OperationState;
  };
}

export interface Generator {
  clusterDecisionResource?: { labelSelector?: { matchLabels?: Record<string, string> } };
  matrix?: { generators?: Generator[] };
  merge?: { generators?: Generator[] };
}

export interface ApplicationSet {
  metadata: Metadata;
  spec: {
    generators?: Generator[];
    template: { metadata?: Partial<Metadata>; spec: ApplicationSpec };
    syncPolicy?: { preserveResourcesOnDeletion?: boolean; applicationsSync?: string };
  };
  status?: {
    conditions?: Condition[];
    health?: Health;
    resources?: { status?: SyncStatus; health?: Health }[];
    resourcesCount?: number;
  };
}

export interface TreeNode extends ObjectId {
  uid?: string;
  parentRefs?: ObjectId[];
  health?: Health;
}

export interface Tree {
  nodes?: TreeNode[];
}

/** Each state is an object as JSON text, or "null". */
export interface ManagedObject extends ObjectId {
  liveState?: string;
  targetState?: string;
  normalizedLiveState?: string;
  predictedLiveState?: string;
  modified?: boolean;
  hook?: boolean;
}

export interface KubernetesEvent {
  metadata: Metadata;
  involvedObject: ObjectId;
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  lastTimestamp?: string | null;
}

export const sourcesOf = ({ source, sources }: Sourced) => (sources?.length ? sources : source ? [source] : []);

export const revisionsOf = ({ revision, revisions }: Revised = {}) => revisions ?? (revision ? [revision] : []);

/** With NAMESPACE/ in front, outside the hub's namespace. */
export const nameOf = ({ listedAs, metadata }: Application) => listedAs ?? metadata.name;

export const setOf = ({ metadata }: Application) =>
  metadata.ownerReferences?.find(({ kind }) => kind === 'ApplicationSet')?.name;

export function automationOf({ syncPolicy }: ApplicationSpec) {
  return syncPolicy?.automated?.enabled === false ? undefined : syncPolicy?.automated;
}

/** Names an object within its application, also in an address. */
export const keyOf = ({ group = '', kind, namespace = '', name }: ObjectId) => [group, kind, namespace, name].join('/');

export function toApplication(action: string, application: Application, resource = 'applications'): Permission {
  return { resource, action, object: `${application.spec.project || 'default'}/${nameOf(application)}` };
}

export function toSet(action: string, { metadata, spec }: ApplicationSet): Permission {
  return { resource: 'applicationsets', action, object: `${spec.template.spec.project ?? ''}/${metadata.name}` };
}

const nested = (generator: Generator) => (generator.matrix ?? generator.merge)?.generators ?? [];

export function placementsOf(generators: Generator[] = []): string[] {
  const names = generators.flatMap((generator) => [
    generator.clusterDecisionResource?.labelSelector?.matchLabels?.['cluster.open-cluster-management.io/placement'],
    ...placementsOf(nested(generator)),
  ]);
  return [...new Set(names.filter((name) => name !== undefined))];
}

/** Such as "matrix of git and clusters". */
export function describeGenerator(generator: Generator): string {
  const kind = Object.keys(generator).find((key) => key !== 'selector') ?? '';
  if (nested(generator).length > 0) return `${kind} of ${nested(generator).map(describeGenerator).join(' and ')}`;
  const [placement] = placementsOf([generator]);
  return placement ? `Placement ${placement}` : kind;
}
