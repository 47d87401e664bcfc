import type { Diagnostic } from '../../api/types';
import type { Page } from '../../components/Listing';
import type { Effect } from '../clusters/types';

export interface Placement {
  namespace: string;
  name: string;
  state: 'Satisfied' | 'Unsatisfied' | 'Misconfigured' | 'Pending';
  message: string;
  selected: number;
  wanted?: number;
  clusterSets: string[];
  applicationSets: string[];
}

export interface PlacementDetails extends Placement {
  spec: unknown;
  weights: Record<string, number>;
}

export interface Verdict {
  cluster: string;
  chosen: boolean;
  /** In a what-if: `chosen` is the other way round today. */
  changed?: boolean;
  reason: string;
  summary: string;
  unmet?: { predicate: number; requirement: string; found: string }[];
  rank?: number;
  score?: number;
  scores?: { prioritizer: string; score: number; weight: number }[];
}

export interface Verdicts extends Page<Verdict> {
  chosen: number;
  clusters: number;
  /** The user may not see every cluster. */
  partial: boolean;
  diagnostics: Diagnostic[];
  effect?: Effect;
}
