import { Button, Label, type LabelProps } from '@patternfly/react-core';
import { useState } from 'react';

import { hasErrors, type Change, type FieldChange, type Plan } from '../api/types';
import { countOf, describeObject } from '../text';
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
  return <Label color={colour}>{words}</Label>;
}

const show = (value: unknown) => (typeof value === 'string' && value !== '' ? value : JSON.stringify(value));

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

function ChangeItem({ change, namesCluster }: { change: Change; namesCluster: boolean }) {
  const fields = (
    <div className="dr-code dr-fields">
      {change.fields.map((field) => (
        <Field key={field.path} field={field} setBy={change.setBy?.[field.path]} />
      ))}
    </div>
  );
  return (
    <li className="dr-change">
      <div className="dr-row">
        <ActionLabel action={change.action} />
        <strong>{describeObject(change)}</strong>
        {namesCluster && <span className="dr-subtle">on {change.cluster}</span>}
        {change.drift && <span className="dr-subtle">undoes a change on the cluster</span>}
        {change.note && <span className="dr-subtle">{change.note}</span>}
      </div>
      {change.held && <Status tone="paused">Held until it is approved: {change.held}</Status>}
      {change.forcedBy && <p>These fields cannot be changed in place: {change.forcedBy.join(', ')}</p>}
      {change.takesAlong && <Status tone="warning">It takes along {change.takesAlong.join(', ')}</Status>}
      {change.fields.length > 0 &&
        (change.action === 'create' || change.action === 'delete' ? (
          <details>
            <summary>{countOf(change.fields.length, 'field')}</summary>
            {fields}
          </details>
        ) : (
          fields
        ))}
    </li>
  );
}

function summarise({ summary, changes }: Plan): string {
  const parts = (['create', 'update', 'replace', 'delete', 'run'] as const)
    .filter((action) => summary[action])
    .map((action) => `${summary[action] ?? 0} to ${action}`);
  if (summary.held > 0) parts.push(`${summary.held} held`);
  const clusters = [...new Set(changes.map(({ cluster }) => cluster))];
  return `${parts.join(', ')}, on ${clusters.length === 1 ? clusters.join() : countOf(clusters.length, 'cluster')}.`;
}

/** What a sync would change, with the problems that were found on the way. */
export function PlanView({ plan }: { plan: Plan }) {
  const pageSize = 50;
  const [shown, setShown] = useState(pageSize);
  const isKnown = plan.failedClusters.length === 0 && !hasErrors(plan);
  const namesCluster = plan.changes.some(({ cluster }) => cluster !== plan.changes[0]?.cluster);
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
            {plan.changes.slice(0, shown).map((change, index) => (
              <ChangeItem key={index} change={change} namesCluster={namesCluster} />
            ))}
          </ul>
        </>
      )}
      {plan.changes.length > shown && (
        <Button variant="link" isInline onClick={() => setShown(shown + pageSize)}>
          Show more of the {countOf(plan.changes.length - shown, 'other change')}
        </Button>
      )}
    </div>
  );
}
