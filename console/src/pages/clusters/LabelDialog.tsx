import { Button, TextInput, Title } from '@patternfly/react-core';
import MinusCircleIcon from '@patternfly/react-icons/dist/esm/icons/minus-circle-icon';
import PlusCircleIcon from '@patternfly/react-icons/dist/esm/icons/plus-circle-icon';
import { useState } from 'react';

import { route, send } from '../../api/client';
import { useAsk, useSettled } from '../../api/queries';
import { Dialog } from '../../components/Dialog';
import { Loading } from '../../components/States';
import { Status } from '../../components/Status';
import { sentence } from '../../text';
import { EffectView, removesObjects } from './EffectView';
import type { Cluster, Effect, LabelChanges } from './types';

interface Row {
  id: number;
  key: string;
  value: string;
  isNew?: boolean;
}

/** Only what differs is sent, so a label that somebody else sets meanwhile stays. */
function changesFrom(before: Record<string, string>, rows: Row[]): LabelChanges {
  const after = new Map(rows.filter(({ key }) => key.trim()).map(({ key, value }) => [key.trim(), value.trim()]));
  const removed = Object.keys(before).filter((key) => !after.has(key));
  const written = [...after].filter(([key, value]) => before[key] !== value);
  return Object.fromEntries<string | null>([...removed.map((key) => [key, null] as const), ...written]);
}

function problemWith(rows: Row[]): string | undefined {
  const keys = rows.map(({ key }) => key.trim()).filter(Boolean);
  const repeated = keys.find((key, index) => keys.indexOf(key) < index);
  if (repeated) return `the key ${repeated} is there twice`;
  return rows.some(({ key, value }) => !key.trim() && value.trim()) ? 'a value has no key' : undefined;
}

export function LabelDialog({ cluster, onClose }: { cluster: Cluster; onClose: () => void }) {
  const [before] = useState(cluster.labels);
  const [rows, setRows] = useState<Row[]>(() => Object.entries(before).map(([key, value], id) => ({ id, key, value })));
  const edit = (id: number, change: Partial<Row>) =>
    setRows(rows.map((row) => (row.id === id ? { ...row, ...change } : row)));

  const labels = changesFrom(before, rows);
  const text = JSON.stringify(labels);
  const settled = useSettled(text, 300);
  const path = route`/api/drover/v1/clusters/${cluster.name}/labels`;
  const preview = useAsk<Effect>(
    `${path}/preview`,
    { labels: JSON.parse(settled) as LabelChanges },
    { enabled: settled !== '{}' },
  );
  const isChanged = text !== '{}';
  const problem = problemWith(rows) ?? (isChanged && settled === text ? preview.error?.message : undefined);
  const effect = isChanged && settled === text && !problem && !preview.isFetching ? preview.data : undefined;

  return (
    <Dialog
      title={`Labels of ${cluster.name}`}
      verb="Save"
      isWide
      isDestructive={effect && removesObjects(effect)}
      unavailable={
        problem ?? (!isChanged ? 'no label has changed' : !effect ? 'the effect is not known yet' : undefined)
      }
      change={() => send('PATCH', path, { body: { labels } })}
      onClose={onClose}
    >
      <div className="dr-split">
        <div className="dr-stack dr-tight">
          <div className="dr-inputs dr-label-row dr-label-captions dr-caption" aria-hidden>
            <span>Key</span>
            <span>Value</span>
          </div>
          {rows.map(({ id, key, value, isNew }, index) => (
            <div key={id} className="dr-inputs dr-label-row">
              <TextInput
                aria-label={`Key ${index + 1}`}
                placeholder="key"
                autoFocus={isNew}
                value={key}
                onChange={(_, typed) => edit(id, { key: typed })}
              />
              <TextInput
                aria-label={`Value ${index + 1}`}
                placeholder="value"
                value={value}
                onChange={(_, typed) => edit(id, { value: typed })}
              />
              <Button
                variant="plain"
                icon={<MinusCircleIcon />}
                aria-label={`Remove ${key || 'this label'}`}
                onClick={() => setRows(rows.filter((row) => row.id !== id))}
              />
            </div>
          ))}
          <div>
            <Button
              variant="link"
              icon={<PlusCircleIcon />}
              onClick={() => setRows([...rows, { id: (rows.at(-1)?.id ?? 0) + 1, key: '', value: '', isNew: true }])}
            >
              Add a label
            </Button>
          </div>
        </div>
        <section className="dr-panel dr-stack" aria-label="Effect" aria-live="polite">
          <Title headingLevel="h2" size="md">
            If you save
          </Title>
          {problem ? (
            <Status tone="bad">{sentence(problem)}</Status>
          ) : !isChanged ? (
            <p className="dr-subtle">Change a label to see which applications would arrive or leave.</p>
          ) : effect ? (
            <EffectView effect={effect} />
          ) : (
            <Loading what="Working out the effect" />
          )}
        </section>
      </div>
    </Dialog>
  );
}
