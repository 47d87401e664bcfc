import type { Permission } from '../../api/rights';
import type { Change } from '../../api/types';
import type { Page } from '../../components/Listing';

export interface Holder {
  kind: 'Application' | 'ApplicationSet' | 'ClusterInstance';
  namespace: string;
  name: string;
  cluster: string;
  reason: string;
  since: string;
  /** Stands for exactly what is held now. */
  token: string;
  /** It has been approved, and the controller has yet to act. */
  approved: boolean;
  approving: Permission;
}

export interface Held extends Holder, Page<Change> {
  /** False while the controller has not stored the whole list. */
  listed: boolean;
  changes: number;
  takenAlong: number;
}

export const kindWord = (kind: string) => (kind === 'ClusterInstance' ? 'Site' : kind);
