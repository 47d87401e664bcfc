import { useState } from 'react';

import type { Query } from './client';
import { useStream } from './queries';
import type { HealthStatus, SyncStatus } from './types';

export interface Problem {
  id: string;
  message: string;
  severity: 'error' | 'warning';
  applications: number;
  clusters: number;
  example: string;
}

export interface Row {
  id: string;
  title: string;
  set?: string;
  /** Its applications' name, with * for the cluster's. */
  pattern?: string;
  /** One for each cell, where there is no pattern. */
  names?: string[];
  /** A column and a state for each application. */
  cells: number[];
}

export interface Fleet {
  applications: number;
  totals: Record<string, number>;
  problems: Problem[];
  problemCount: number;
  failingSets: { name: string; message: string }[];
  hold: string;
  clusters: string[];
  clusterHolds: Record<string, string>;
  /** More than there are `rows`, until all of them have come. */
  rowCount: number;
  rows: Row[];
}

export interface Cell {
  column: number;
  cluster: string;
  application: string;
  health: HealthStatus;
  sync: SyncStatus;
  isHeld: boolean;
  hasError: boolean;
  hasWarning: boolean;
}

const healths: HealthStatus[] = ['Healthy', 'Suspended', 'Progressing', 'Missing', 'Degraded'];
const syncs: SyncStatus[] = ['Synced', 'OutOfSync'];

/** From left to right. */
export function cellsOf(row: Row, clusters: string[]): Cell[] {
  return Array.from({ length: row.cells.length / 2 }, (_, index): Cell => {
    const column = row.cells[2 * index] ?? 0;
    const state = row.cells[2 * index + 1] ?? 0;
    const cluster = clusters[column] ?? '';
    return {
      column,
      cluster,
      application: row.names?.[index] ?? row.pattern?.split('*').join(cluster) ?? '',
      health: healths[state & 7] ?? 'Unknown',
      sync: syncs[(state >> 3) & 3] ?? 'Unknown',
      isHeld: (state & 32) !== 0,
      hasError: (state & 64) !== 0,
      hasWarning: (state & 128) !== 0,
    };
  }).sort((left, right) => left.column - right.column);
}

type Update = Partial<Fleet> & { gone?: string[] };

/** A row that has not changed stays the same object, and so is not drawn again. */
function apply(fleet: Fleet | undefined, updates: Update[]): Fleet {
  const rows = new Map(fleet?.rows.map((row) => [row.id, row]));
  for (const update of updates) {
    update.gone?.forEach((id) => rows.delete(id));
    update.rows?.forEach((row) => rows.set(row.id, row));
  }
  const sorted = [...rows.values()].sort((left, right) => (left.id < right.id ? -1 : 1));
  return Object.assign({}, fleet, ...updates, { rows: sorted }) as Fleet;
}

/** The fleet as it changes. The last state stays while a changed filter, or the connection, is waited for. */
export function useFleet(filters: Query) {
  const [fleet, setFleet] = useState<Fleet>();
  const error = useStream<Update>('/api/drover/v1/stream/fleet', filters, (updates, isFirst) =>
    setFleet((earlier) => apply(isFirst ? undefined : earlier, updates)),
  );
  return { fleet, error };
}
