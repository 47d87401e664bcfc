import type { ReactNode } from 'react';

import { Status, type Tone } from '../../components/Status';
import { countOf } from '../../text';
import type { Effect } from './types';

const moves = {
  leave: ['warning', 'leaves', ', and its objects are deleted'],
  orphan: ['warning', 'leaves', ', and its objects stay'],
  change: ['busy', 'changes on', ''],
  arrive: ['good', 'arrives on', ''],
} satisfies Record<string, [Tone, string, string]>;

const mostShown = 50;

function Group({ title, total, children }: { title: string; total: number; children: ReactNode[] }) {
  if (total === 0) return null;
  return (
    <div className="dr-stack dr-tight">
      <strong>{title}</strong>
      <ul className="dr-stack dr-tight" aria-label={title}>
        {children.slice(0, mostShown).map((child, index) => (
          <li key={index}>{child}</li>
        ))}
        {total > mostShown && <li className="dr-subtle">and {(total - mostShown).toLocaleString('en')} more</li>}
      </ul>
    </div>
  );
}

export const removesObjects = (effect: Effect) => effect.applications.items.some(({ action }) => action === 'leave');

/** What a change to labels or weights would do. What is destructive comes first. */
export function EffectView({ effect: { applications, placements, unknown, hidden } }: { effect: Effect }) {
  return (
    <div className="dr-stack">
      {applications.total + unknown.total + hidden === 0 && (
        <Status tone="good">No application would arrive, change or leave.</Status>
      )}
      <Group title="Applications" total={applications.total}>
        {applications.items.map(({ action, application, cluster }) => (
          <Status key={application} tone={moves[action][0]}>
            <strong>{application}</strong> {moves[action][1]} {cluster || 'an unknown cluster'}
            {moves[action][2]}
          </Status>
        ))}
      </Group>
      <Group title="Placements" total={placements.total}>
        {placements.items.map(({ namespace, name, cluster, chosen }) => (
          <span key={`${namespace}/${name}/${cluster}`}>
            <strong>{name}</strong> {chosen ? 'selects' : 'drops'} {cluster}
          </span>
        ))}
      </Group>
      <Group title="Not known" total={unknown.total}>
        {unknown.items.map(({ applicationSet, reason }) => (
          <Status key={applicationSet} tone="unknown">
            ApplicationSet <strong>{applicationSet}</strong>: {reason}
          </Status>
        ))}
      </Group>
      {hidden > 0 && <Status tone="warning">It has {countOf(hidden, 'effect')} that you may not see.</Status>}
    </div>
  );
}
