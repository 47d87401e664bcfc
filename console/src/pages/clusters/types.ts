import type { Permission } from '../../api/rights';
import type { Page } from '../../components/Listing';

export type ClusterStatus = 'Available' | 'Unavailable' | 'Unknown';

export interface Cluster {
  name: string;
  server: string;
  project: string;
  hub: boolean;
  /** False for a hub that no ManagedCluster or cluster Secret names. */
  declared: boolean;
  status: ClusterStatus;
  message?: string;
  version: string;
  /** CPUs are in cores, and memory in bytes. */
  capacity: Record<string, number>;
  allocatable: Record<string, number>;
  labels: Record<string, string>;
  claims: Record<string, string>;
  sets: string[];
  applications: { total: number; notHealthy: number; notSynced: number };
}

export interface ClusterDetails extends Cluster {
  labelling: Permission;
  taints: { key: string; value?: string; effect: string }[];
  placements: { namespace: string; name: string }[];
}

export interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface ClusterSet {
  name: string;
  clusters: number;
  available: number;
  namespaces: string[];
  selector?: { matchLabels?: Record<string, string>; matchExpressions?: Requirement[] };
}

/** Null removes a label. */
export type LabelChanges = Record<string, string | null>;

export interface Effect {
  placements: Page<{ namespace: string; name: string; cluster: string; chosen: boolean }>;
  applications: Page<{
    action: 'leave' | 'orphan' | 'change' | 'arrive';
    application: string;
    applicationSet: string;
    cluster: string;
  }>;
  unknown: Page<{ applicationSet: string; reason: string }>;
  hidden: number;
}
