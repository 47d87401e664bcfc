import { FormGroup, FormSelect, FormSelectOption, Radio, TextArea } from '@patternfly/react-core';

import { useGet } from '../../api/queries';
import type { List } from '../../api/types';
import { countOf } from '../../text';
import { CheckField, Help, TextField, type Editor } from './fields';

export function General({ editor }: { editor: Editor }) {
  const { draft, choices, change } = editor;
  return (
    <div className="dr-fields-column">
      <TextField editor={editor} name="name" label="Name" isRequired>
        Its Applications are called {draft.name || 'NAME'}-CLUSTER.
      </TextField>
      <TextField editor={editor} name="project" label="Project" isRequired suggestions={choices.projects}>
        It limits the repositories and destinations, and decides who may change the set.
      </TextField>
      <div className="dr-fields-pair">
        <FormGroup label="Argo server" fieldId="server">
          <FormSelect id="server" value={choices.namespace} onChange={() => undefined}>
            <FormSelectOption value={choices.namespace} label={choices.namespace} />
          </FormSelect>
          <Help>The namespace of the hub that this server looks after.</Help>
        </FormGroup>
        <FormGroup label="Requeue time" fieldId="requeue">
          <FormSelect
            id="requeue"
            value={draft.requeueSeconds}
            onChange={(_, seconds) => change({ requeueSeconds: Number(seconds) })}
          >
            {[30, 60, 120, 180, 300].map((seconds) => (
              <FormSelectOption key={seconds} value={seconds} label={countOf(seconds, 'second')} />
            ))}
          </FormSelect>
          <Help>How often Argo CD would read the Placement again. Drover follows it at once.</Help>
        </FormGroup>
      </div>
    </div>
  );
}

export function Template({ editor }: { editor: Editor }) {
  const { draft, change } = editor;
  const { data: known } = useGet<List<{ repo: string; type?: string }>>('/api/v1/repositories');
  const urls = (known?.items ?? []).filter(({ type }) => (type === 'helm') === draft.isChart).map(({ repo }) => repo);
  return (
    <div className="dr-fields-column">
      <FormGroup label="Source" role="radiogroup" fieldId="source" isInline>
        <Radio
          id="git"
          name="source"
          label="Git"
          isChecked={!draft.isChart}
          onChange={() => change({ isChart: false })}
        />
        <Radio
          id="helm"
          name="source"
          label="Helm"
          isChecked={draft.isChart}
          onChange={() => change({ isChart: true })}
        />
      </FormGroup>
      <TextField
        editor={editor}
        name="url"
        label="Repository URL"
        isRequired
        placeholder={draft.isChart ? 'https://charts.example.com' : 'https://git.example.com/fleet.git'}
        suggestions={[...new Set(urls)]}
      />
      {draft.isChart ? (
        <>
          <div className="dr-fields-pair">
            <TextField editor={editor} name="chart" label="Chart" isRequired />
            <TextField editor={editor} name="revision" label="Version" isRequired>
              A version, or a range such as 1.x.
            </TextField>
          </div>
          <FormGroup label="Values" fieldId="values">
            <TextArea
              id="values"
              className="dr-yaml-input"
              rows={3}
              resizeOrientation="vertical"
              spellCheck={false}
              value={draft.values}
              onChange={(_, values) => change({ values })}
            />
            <Help>YAML that overrides the chart's own values.</Help>
          </FormGroup>
        </>
      ) : (
        <>
          <TextField editor={editor} name="revision" label="Revision" placeholder="HEAD">
            A branch, a tag or a commit.
          </TextField>
          <TextField editor={editor} name="path" label="Path" placeholder=".">
            A folder of manifests, a kustomization or a chart.
          </TextField>
        </>
      )}
      <TextField editor={editor} name="namespace" label="Namespace" isRequired>
        Where its objects go on each cluster.
      </TextField>
    </div>
  );
}

export function SyncPolicy({ editor }: { editor: Editor }) {
  const isManual = !editor.draft.automated;
  return (
    <div className="dr-fields-column">
      <CheckField editor={editor} name="automated" label="Sync automatically">
        Each change in the source is applied as soon as it is seen.
      </CheckField>
      <div className="dr-fields-column dr-indented">
        <CheckField editor={editor} name="selfHeal" label="Self-heal" isDisabled={isManual}>
          A change that is made on a cluster by hand is undone.
        </CheckField>
        <CheckField editor={editor} name="prune" label="Prune" isDisabled={isManual}>
          Objects that leave the source are deleted. A deletion that could lose data waits for approval.
        </CheckField>
      </div>
      <CheckField editor={editor} name="pruneLast" label="Prune last">
        Nothing is deleted until all else is applied and healthy.
      </CheckField>
      <CheckField editor={editor} name="createNamespace" label="Create the namespace">
        On each cluster that does not have it.
      </CheckField>
    </div>
  );
}
