import { Button, Checkbox, Form, FormGroup, NumberInput, TextInput, Title } from '@patternfly/react-core';
import { useState } from 'react';

import type { LabelChanges } from '../clusters/types';
import type { PlacementDetails } from './types';
import { prioritizerName } from './VerdictList';

/** A change that is only supposed. */
export interface Supposition {
  cluster: string;
  key: string;
  value: string;
  removes: boolean;
  weights: Record<string, number>;
}

export const noSupposition: Supposition = { cluster: '', key: '', value: '', removes: false, weights: {} };

/** What the server is asked, or undefined while nothing is supposed. */
export function questionOf({ cluster, key, value, removes, weights }: Supposition) {
  const labels: Record<string, LabelChanges> =
    cluster.trim() && key.trim() ? { [cluster.trim()]: { [key.trim()]: removes ? null : value.trim() } } : {};
  return Object.keys({ ...labels, ...weights }).length > 0 ? { labels, weights } : undefined;
}

const builtIn = ['Steady', 'Balance', 'ResourceAllocatableCPU', 'ResourceAllocatableMemory'];
const heaviest = 10;

interface Props {
  placement: PlacementDetails;
  /** Names to suggest. */
  clusters: string[];
  supposed: Supposition;
  onChange: (supposed: Supposition) => void;
}

function Weights({ placement, supposed, onChange }: Omit<Props, 'clusters'>) {
  // A minus sign alone is no number yet, and must stay in its field.
  const [unfinished, setUnfinished] = useState<string>();
  if (placement.wanted === undefined) {
    return <p className="dr-subtle">Weights have no effect here, as the Placement takes every cluster that matches.</p>;
  }
  return [...new Set([...builtIn, ...Object.keys(placement.weights)])].map((name) => {
    const stored = placement.weights[name] ?? 0;
    const weight = supposed.weights[name] ?? stored;
    const set = (wanted: number) => {
      setUnfinished(undefined);
      const bounded = Math.max(-heaviest, Math.min(heaviest, Math.trunc(wanted) || 0));
      const others = Object.entries(supposed.weights).filter(([other]) => other !== name);
      onChange({
        ...supposed,
        weights: Object.fromEntries(bounded === stored ? others : [...others, [name, bounded]]),
      });
    };
    const title = prioritizerName(name);
    return (
      <div key={name} className="dr-row">
        <span>
          {title} {weight !== stored && <span className="dr-subtle">(was {stored})</span>}
        </span>
        <NumberInput
          className="dr-actions"
          value={unfinished === name ? '' : weight}
          min={-heaviest}
          max={heaviest}
          widthChars={3}
          inputAriaLabel={`Weight of ${title}`}
          minusBtnAriaLabel={`Less weight for ${title}`}
          plusBtnAriaLabel={`More weight for ${title}`}
          onMinus={() => set(weight - 1)}
          onPlus={() => set(weight + 1)}
          onChange={({ currentTarget: { value } }) => (value === '' ? setUnfinished(name) : set(Number(value)))}
          onBlur={() => setUnfinished(undefined)}
        />
      </div>
    );
  });
}

export function WhatIf({ placement, clusters, supposed, onChange }: Props) {
  const set = (change: Partial<Supposition>) => onChange({ ...supposed, ...change });
  return (
    <section className="dr-panel dr-stack" aria-label="What if">
      <div className="dr-row">
        <Title headingLevel="h2" size="lg">
          What if…
        </Title>
        <span className="dr-subtle">Nothing here is saved.</span>
        {supposed !== noSupposition && (
          <Button variant="link" isInline className="dr-actions" onClick={() => onChange(noSupposition)}>
            Reset
          </Button>
        )}
      </div>
      <Form onSubmit={(event) => event.preventDefault()}>
        <FormGroup label="A cluster had another label" role="group" fieldId="what-if-label">
          <div className="dr-stack dr-tight">
            <label>
              <span className="dr-caption">Cluster</span>
              <TextInput
                id="what-if-cluster"
                list="what-if-clusters"
                value={supposed.cluster}
                onChange={(_, cluster) => set({ cluster })}
              />
            </label>
            <datalist id="what-if-clusters">
              {clusters.map((name) => (
                <option key={name} value={name} />
              ))}
            </datalist>
            <div className="dr-inputs">
              <label>
                <span className="dr-caption">Key</span>
                <TextInput id="what-if-key" value={supposed.key} onChange={(_, key) => set({ key })} />
              </label>
              <label>
                <span className="dr-caption">Value</span>
                <TextInput
                  id="what-if-value"
                  isDisabled={supposed.removes}
                  value={supposed.removes ? '' : supposed.value}
                  onChange={(_, value) => set({ value })}
                />
              </label>
            </div>
            <Checkbox
              id="what-if-removes"
              label="Without this label"
              isChecked={supposed.removes}
              onChange={(_, removes) => set({ removes })}
            />
          </div>
        </FormGroup>
        <FormGroup label="The weights were different" role="group" fieldId="what-if-weights">
          <div className="dr-stack dr-tight">
            <Weights placement={placement} supposed={supposed} onChange={onChange} />
          </div>
        </FormGroup>
      </Form>
    </section>
  );
}
