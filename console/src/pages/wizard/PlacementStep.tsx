import {
  Button,
  Checkbox,
  FormGroup,
  FormSelect,
  FormSelectOption,
  Radio,
  TextInput,
  Title,
} from '@patternfly/react-core';
import MinusCircleIcon from '@patternfly/react-icons/dist/esm/icons/minus-circle-icon';
import PlusCircleIcon from '@patternfly/react-icons/dist/esm/icons/plus-circle-icon';
import type { UseQueryResult } from '@tanstack/react-query';

import { route } from '../../api/client';
import { useAsk, useGet, useSettled } from '../../api/queries';
import { Pager, useLocalView, type Page, type View } from '../../components/Listing';
import { Loading } from '../../components/States';
import { Status } from '../../components/Status';
import { countOf, sentence } from '../../text';
import { describeSelection } from '../placements/parts';
import type { Placement, Verdicts } from '../placements/types';
import { placementName, placementOf, takesValues, type Operator, type Rule } from './draft';
import { CheckField, Help, Suggestions, TextField, type Editor } from './fields';

const operators: Record<Operator, string> = {
  In: 'is one of',
  NotIn: 'is none of',
  Exists: 'exists',
  DoesNotExist: 'is absent',
};

function Rules({ editor, name, noun }: { editor: Editor; name: 'labels' | 'claims'; noun: string }) {
  const rules = editor.draft[name];
  const known = editor.choices[name];
  const set = (changed: Rule[]) => editor.change({ [name]: changed });
  const edit = (id: number, change: Partial<Rule>) =>
    set(rules.map((rule) => (rule.id === id ? { ...rule, ...change } : rule)));
  const add = () => set([...rules, { id: (rules.at(-1)?.id ?? 0) + 1, key: '', operator: 'In', values: '' }]);
  return (
    <FormGroup label={`${noun}s`} role="group" fieldId={name}>
      <div className="dr-stack dr-tight">
        {rules.map((rule, index) => (
          <div key={rule.id} className="dr-inputs dr-rule">
            <TextInput
              aria-label={`${noun} ${index + 1}`}
              placeholder="key"
              list={`${name}-keys`}
              autoFocus={rule.key === ''}
              value={rule.key}
              onChange={(_, key) => edit(rule.id, { key })}
            />
            <FormSelect
              aria-label={`${noun} ${index + 1} operator`}
              value={rule.operator}
              onChange={(_, operator) => edit(rule.id, { operator: operator as Operator })}
            >
              {Object.entries(operators).map(([operator, words]) => (
                <FormSelectOption key={operator} value={operator} label={words} />
              ))}
            </FormSelect>
            <TextInput
              aria-label={`${noun} ${index + 1} values`}
              placeholder={takesValues(rule) ? 'a, b' : ''}
              list={`${name}-values-${rule.id}`}
              isDisabled={!takesValues(rule)}
              value={takesValues(rule) ? rule.values : ''}
              onChange={(_, values) => edit(rule.id, { values })}
            />
            <Suggestions
              id={`${name}-values-${rule.id}`}
              texts={Object.hasOwn(known, rule.key) ? (known[rule.key] ?? []) : []}
            />
            <Button
              variant="plain"
              icon={<MinusCircleIcon />}
              aria-label={`Remove ${noun.toLowerCase()} ${index + 1}`}
              onClick={() => set(rules.filter(({ id }) => id !== rule.id))}
            />
          </div>
        ))}
        <div>
          <Button variant="link" isInline icon={<PlusCircleIcon />} onClick={add}>
            Add a {noun.toLowerCase()}
          </Button>
        </div>
      </div>
      <Suggestions id={`${name}-keys`} texts={Object.keys(known)} />
      <Help problem={editor.problems[name]} />
    </FormGroup>
  );
}

function NewPlacement({ editor }: { editor: Editor }) {
  const { draft, choices, change } = editor;
  return (
    <>
      <FormGroup label="Cluster sets" role="group" fieldId="sets">
        <div className="dr-row">
          {choices.clusterSets.map(({ name, bound }) => (
            <Checkbox
              key={name}
              id={`set-${name}`}
              label={bound ? name : `${name} (not bound)`}
              isDisabled={!bound}
              isChecked={draft.sets.includes(name)}
              onChange={(_, isChecked) =>
                change({ sets: isChecked ? [...draft.sets, name] : draft.sets.filter((other) => other !== name) })
              }
            />
          ))}
        </div>
        <Help>
          {choices.clusterSets.some(({ bound }) => bound)
            ? `With none ticked, it takes all that are bound to the namespace ${choices.namespace}.`
            : `A Placement needs a ManagedClusterSetBinding in the namespace ${choices.namespace}, and there is none.`}
        </Help>
      </FormGroup>
      <Rules editor={editor} name="labels" noun="Label" />
      <Rules editor={editor} name="claims" noun="Claim" />
      <TextField editor={editor} name="limit" label="Number of clusters" placeholder="All that match" />
      <CheckField editor={editor} name="toleratesOutages" label="Keep clusters through an outage">
        A cluster that does not answer stays selected.
      </CheckField>
    </>
  );
}

function ExistingPlacement({ editor }: { editor: Editor }) {
  const { draft, choices, change, problems } = editor;
  const query = { namespace: choices.namespace, limit: 1000 };
  const { data, error } = useGet<Page<Placement>>('/api/drover/v1/placements', query, { live: 10_000 });
  if (error) {
    return (
      <TextField editor={editor} name="placement" label="Placement" isRequired>
        The Placements cannot be listed for you, so give the name.
      </TextField>
    );
  }
  return (
    <FormGroup label="Placement" fieldId="placement" isRequired>
      <FormSelect
        id="placement"
        validated={problems.placement ? 'error' : 'default'}
        value={draft.placement}
        onChange={(_, placement) => change({ placement })}
      >
        <FormSelectOption value="" label="Choose one" isPlaceholder />
        {data?.items.map((one) => (
          <FormSelectOption key={one.name} value={one.name} label={`${one.name} (${describeSelection(one)})`} />
        ))}
      </FormSelect>
      <Help problem={problems.placement}>
        {data?.total === 0 && `The namespace ${choices.namespace} has none yet, so make a new one.`}
      </Help>
    </FormGroup>
  );
}

function Matches({ query: { data, error }, view }: { query: UseQueryResult<Verdicts>; view: View }) {
  if (error) return <Status tone="bad">{sentence(error.message)}</Status>;
  if (!data) return <Loading what="Finding the clusters" />;
  const fault = data.diagnostics.find(({ severity }) => severity === 'error');
  if (fault) return <Status tone="bad">{sentence(fault.message)}</Status>;
  return (
    <>
      <p role="status">
        <strong>{data.chosen.toLocaleString('en')}</strong> of {countOf(data.clusters, 'cluster')} selected
      </p>
      <ul className="dr-stack dr-tight">
        {data.items.map(({ cluster, chosen, summary }) => (
          <li key={cluster}>
            {chosen ? (
              <Status tone="good">{cluster}</Status>
            ) : (
              <span className="dr-subtle dr-left-out">
                {cluster} is left out<small>{sentence(summary)}</small>
              </span>
            )}
          </li>
        ))}
      </ul>
      <Pager view={view} total={data.total} label="clusters" />
    </>
  );
}

export function PlacementStep({ editor }: { editor: Editor }) {
  const { draft, choices, change } = editor;
  const view = useLocalView([], 8);
  const settled = useSettled(draft);
  const name = placementName(settled);
  const drafted = useAsk<Verdicts>(
    '/api/drover/v1/drafts/placement',
    { placement: placementOf(settled, choices.namespace), ...view.query },
    { enabled: settled.isNewPlacement, keep: true },
  );
  const stored = useGet<Verdicts>(route`/api/drover/v1/placements/${choices.namespace}/${name}/clusters`, view.query, {
    enabled: !settled.isNewPlacement && name !== '',
    keep: true,
    live: true,
  });
  const radio = (isNewPlacement: boolean, label: string) => (
    <Radio
      id={`placement-${String(isNewPlacement)}`}
      name="kind-of-placement"
      label={label}
      isChecked={draft.isNewPlacement === isNewPlacement}
      onChange={() => change({ isNewPlacement })}
    />
  );
  return (
    <div className="dr-split">
      <div className="dr-fields-column">
        <FormGroup label="Choose the clusters with" role="radiogroup" fieldId="kind-of-placement" isInline>
          {radio(false, 'An existing Placement')}
          {radio(true, 'A new Placement')}
        </FormGroup>
        {draft.isNewPlacement ? <NewPlacement editor={editor} /> : <ExistingPlacement editor={editor} />}
      </div>
      <section className="dr-panel dr-stack" aria-label="Matching clusters">
        <Title headingLevel="h3" size="md">
          Matching clusters
        </Title>
        {name === '' ? (
          <p className="dr-subtle">They show here once you have chosen a Placement.</p>
        ) : (
          <Matches query={settled.isNewPlacement ? drafted : stored} view={view} />
        )}
      </section>
    </div>
  );
}
