// The API's messages that several pages read, as far as they read them.

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: { kind: string; name: string }[];
}

export interface List<T> {
  items?: T[] | null;
}

export interface ObjectId {
  group?: string;
  kind: string;
  namespace?: string;
  name: string;
}

export type SyncStatus = 'Synced' | 'OutOfSync' | 'Unknown';
export type HealthStatus = 'Healthy' | 'Progressing' | 'Suspended' | 'Degraded' | 'Missing' | 'Unknown';

export interface Health {
  status: HealthStatus;
  message?: string;
}

export interface Condition {
  type: string;
  status?: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

/** A place in a file. `excerpt` is the line's text, and is absent where that could show a secret. */
export interface Location {
  file?: string;
  line?: number;
  column?: number;
  excerpt?: string;
}

export interface Note extends Location {
  text: string;
}

export interface Diagnostic extends Location {
  severity: 'error' | 'warning';
  message: string;
  rule?: string;
  hint?: string;
  trace?: Note[];
}

export interface FieldChange {
  path: string;
  before?: unknown;
  after?: unknown;
}

export interface Change extends ObjectId {
  action: 'create' | 'update' | 'replace' | 'delete' | 'run';
  cluster: string;
  application: string;
  drift: boolean;
  fields: FieldChange[];
  setBy?: Record<string, string>;
  forcedBy?: string[];
  takesAlong?: string[];
  held?: string;
  note?: string;
}

/** As `drover plan -o json` prints it. */
export interface Plan {
  summary: { create: number; update: number; replace?: number; delete: number; run?: number; held: number };
  changes: Change[];
  applications: { action: 'arrive' | 'leave' | 'orphan'; application: string; cluster: string }[];
  failedClusters: string[];
  diagnostics?: Diagnostic[];
}

export const hasErrors = ({ diagnostics = [] }: Plan) => diagnostics.some(({ severity }) => severity === 'error');
