import { Button, Label, type LabelProps } from '@patternfly/react-core';
import { useState } from 'react';

import { hasErrors, type Change, type FieldChange, type Plan } from '../api/types';
import { countOf, describeObject, listOf } from '../text';
import { toYaml } from './Code';
import { Diagnostics } from './Diagnostics';
import { Status } from './Status';

const actions: Record<Change['action'], [string, LabelProps['color']]> = {
  create: ['+ Create', 'green'],
  update: ['~ Update', 'blue'],
  replace: ['± Replace', 'orange'],
  run: ['> Run', 'purple'],
  delete: ['− Delete', 'red'],
};

export function ActionLabel({ action }: Pick<Change, 'action'>) {
  const [words, colour] = actions[action];
  return (
    <Label isCompact color={colour}>
      {words}
    </Label>
  );
}

function show(value: unknown) {
  if (typeof value === 'string' && value !== '') return value;
  const isNested = typeof value === 'object' && value !== null && Object.keys(value).length > 0;
  return isNested ? `\n${toYaml(value).trimEnd().replace(/^/gm, '    ')}` : JSON.stringify(value);
}

/** A change that is the same on several clusters is listed once. New namespaces go first, as they do in a sync. */
function gather(changes: Change[]) {
  const alike = new Map<string, { change: Change; clusters: string[] }>();
  for (const change of changes) {
    const key = JSON.stringify({ ...change, cluster: undefined, application: undefined });
    const entry = alike.get(key) ?? { change, clusters: [] };
    entry.clusters.push(change.cluster);
    alike.set(key, entry);
  }
  const isFirst = ({ kind, action }: Change) => Number(kind === 'Namespace' && action === 'create');
  return [...alike.values()].sort((a, b) => isFirst(b.change) - isFirst(a.change));
}

function Field({ field: { path, before, after }, setBy }: { field: FieldChange; setBy?: string }) {
  return (
    <div>
      {before === undefined ? '+' : after === undefined ? '-' : '~'} {path}:{' '}
      {before !== undefined && <del>{show(before)}</del>}
      {before !== undefined && after !== undefined && ' → '}
      {after !== undefined && <ins>{show(after)}</ins>}
      {setBy && <span className="dr-subtle"> (set by {setBy})</span>}
    </div>
  );
}

function ChangeItem({ change, clusters }: { change: Change; clusters?: string[] }) {
  const fields = (
    <div className="dr-code dr-fields">
      {change.fields.map((field) => (
        <Field key={field.path} field={field} setBy={change.setBy?.[field.path]} />
      ))}
    </div>
  );
  return (
    <li className="dr-planned">
      <ActionLabel action={change.action} />
      <div className="dr-row">
        <strong>{describeObject(change)}</strong>
        {clusters && <span className="dr-subtle">on {listOf(clusters)}</span>}
        {change.drift && <span className="dr-subtle">undoes a change on the cluster</span>}
        {change.note && (
          <span className="dr-subtle">{change.note.replace('for CreateNamespace', 'as the sync policy asks')}</span>
        )}
      </div>
      {change.held && <Status tone="paused">Held until it is approved: {change.held}</Status>}
      {change.forcedBy && <p>These fields cannot be changed in place: {change.forcedBy.join(', ')}</p>}
      {change.takesAlong && <Status tone="warning">It takes along {change.takesAlong.join(', ')}</Status>}
      {change.fields.length > 0 &&
        (change.action === 'create' || change.action === 'delete' ? (
          <details>
            <summary>Content</summary>
            {fields}
          </details>
        ) : (
          fields
        ))}
    </li>
  );
}

const clustersOf = ({ changes }: Plan) => [...new Set(changes.map(({ cluster }) => cluster))];

function summarise(plan: Plan): string {
  const { summary } = plan;
  const parts = (['create', 'update', 'replace', 'delete', 'run'] as const)
    .filter((action) => summary[action])
    .map((action) => `${summary[action] ?? 0} to ${action}`);
  if (summary.held > 0) parts.push(`${summary.held} held`);
  const clusters = clustersOf(plan);
  return `${parts.join(', ')}, on ${clusters.length === 1 ? clusters.join() : countOf(clusters.length, 'cluster')}.`;
}

/** What a sync would change, with the problems that were found on the way. */
export function PlanView({ plan }: { plan: Plan }) {
  const pageSize = 50;
  const [shown, setShown] = useState(pageSize);
  const isKnown = plan.failedClusters.length === 0 && !hasErrors(plan);
  const entries = gather(plan.changes);
  const namesClusters = clustersOf(plan).length > 1;
  return (
    <div className="dr-stack">
      <Diagnostics diagnostics={plan.diagnostics} />
      {plan.failedClusters.length > 0 && (
        <Status tone="unknown">The changes on {plan.failedClusters.join(', ')} are unknown.</Status>
      )}
      {plan.changes.length === 0 ? (
        isKnown && <Status tone="good">Nothing would change.</Status>
      ) : (
        <>
          <p>
            <strong>Plan: </strong>
            {summarise(plan)}
          </p>
          <ul className="dr-stack" aria-label="Changes">
            {entries.slice(0, shown).map(({ change, clusters }, index) => (
              <ChangeItem key={index} change={change} clusters={namesClusters ? clusters : undefined} />
            ))}
          </ul>
        </>
      )}
      {entries.length > shown && (
        <Button variant="link" isInline onClick={() => setShown(shown + pageSize)}>
          Show more of the {countOf(entries.length - shown, 'other change')}
        </Button>
      )}
    </div>
  );
}
