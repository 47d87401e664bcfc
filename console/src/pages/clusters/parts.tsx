import { Link } from 'react-router';

import { Series } from '../../components/Listing';
import { Status, type Tone } from '../../components/Status';
import { paths } from '../../paths';
import { countOf } from '../../text';
import type { Cluster, ClusterStatus } from './types';

const tones: Record<ClusterStatus, Tone> = { Available: 'good', Unavailable: 'bad', Unknown: 'unknown' };

export function ClusterBadge({ status }: { status: ClusterStatus }) {
  return <Status tone={tones[status]}>{status}</Status>;
}

const rounded = (amount: number) => Math.round(amount * 10) / 10;

export function formatMemory(bytes: number): string {
  const [unit, size] = bytes >= 2 ** 40 ? ['TiB', 2 ** 40] : bytes >= 2 ** 30 ? ['GiB', 2 ** 30] : ['MiB', 2 ** 20];
  return `${rounded(bytes / size)} ${unit}`;
}

/** "12 cores, 48 GiB", or nothing for a cluster that has not said. */
export function formatSize({ cpu, memory }: Cluster['capacity']): string {
  const parts = [cpu !== undefined && countOf(rounded(cpu), 'core'), memory !== undefined && formatMemory(memory)];
  return parts.filter(Boolean).join(', ');
}

export const membersOf = (set: string) => `${paths.clusters}?${new URLSearchParams({ set }).toString()}`;

export function SetLinks({ sets }: { sets: string[] }) {
  return (
    <Series>
      {sets.map((set) => (
        <Link key={set} to={membersOf(set)}>
          {set}
        </Link>
      ))}
    </Series>
  );
}
