import { Checkbox, FormSelect, FormSelectOption, SearchInput } from '@patternfly/react-core';
import { useLayoutEffect, useRef, useState } from 'react';

import type { TabProps } from '.';
import { useAddress } from '../../address';
import { keyOf, nameOf, type TreeNode } from '../../api/argo';
import type { Query } from '../../api/client';
import { useGet, useStream } from '../../api/queries';
import { Empty, ErrorAlert, Loaded } from '../../components/States';
import { argoPath, parseState, useTree } from './api';
import { ObjectChoice } from './ObjectChoice';

const mostLines = 2000;
/** As many as the server follows at once, unless it is told otherwise. */
const mostPods = 10;

interface Entry {
  content?: string;
  podName?: string;
  last?: boolean;
}

function Lines({ path, query, search }: { path: string; query: Query; search: string }) {
  const [entries, setEntries] = useState<Entry[]>([]);
  const hasEnded = entries.at(-1)?.last;
  const error = useStream<Entry>(hasEnded ? undefined : path, query, (more, isFirst) =>
    setEntries((earlier) => [...(isFirst ? [] : earlier), ...more].slice(-mostLines)),
  );
  // It follows the end for as long as the reader has not scrolled away from it.
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  });
  const lines = entries
    .filter(({ last }) => !last)
    .map(({ podName = '', content = '' }) => (query.podName ? content : `${podName}  ${content}`))
    .filter((line) => line.toLowerCase().includes(search.toLowerCase()));
  if (error && entries.length === 0) return <ErrorAlert title="The logs cannot be read" error={error} />;
  return (
    <pre
      ref={box}
      className="dr-code dr-logs"
      role="log"
      aria-label="Logs"
      aria-live="off"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
        isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 4;
      }}
    >
      {lines.join('\n') || (
        <span className="dr-subtle">
          {search ? 'No line matches.' : hasEnded ? 'Nothing was logged.' : 'Waiting for lines…'}
        </span>
      )}
    </pre>
  );
}

function useContainers(application: string, pod?: TreeNode) {
  const query = { kind: 'Pod', version: 'v1', namespace: pod?.namespace, resourceName: pod?.name };
  const { data } = useGet<{ manifest: string }>(argoPath(application, '/resource'), query, { enabled: Boolean(pod) });
  const spec = parseState(data?.manifest)?.spec as Partial<Record<string, { name: string }[]>> | undefined;
  return [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])].map(({ name }) => name);
}

function PodLogs({ application, pods }: { application: string; pods: TreeNode[] }) {
  const [{ object, container = '', previous }, change] = useAddress();
  const [search, setSearch] = useState('');
  const pod = pods.find((node) => keyOf(node) === object) ?? (pods.length > mostPods ? pods[0] : undefined);
  const containers = useContainers(application, pod);
  const query = {
    podName: pod?.name,
    namespace: pod?.namespace,
    container,
    previous,
    follow: !previous,
    tailLines: 500,
  };
  return (
    <>
      <div className="dr-row">
        <ObjectChoice objects={pods} none={pods.length > mostPods ? 'The first Pod' : 'All Pods'} />
        {containers.length > 1 && (
          <FormSelect
            className="dr-choice"
            aria-label="Container"
            value={container}
            onChange={(_, name) => change({ container: name })}
          >
            <FormSelectOption value="" label="The main container" />
            {containers.map((name) => (
              <FormSelectOption key={name} value={name} label={name} />
            ))}
          </FormSelect>
        )}
        <SearchInput
          className="dr-choice"
          aria-label="Find in the logs"
          placeholder="Find"
          value={search}
          onChange={(_, text) => setSearch(text)}
          onClear={() => setSearch('')}
        />
        <Checkbox
          id="previous"
          label="Before the last restart"
          isChecked={Boolean(previous)}
          onChange={(_, on) => change({ previous: on ? 'true' : '' })}
        />
      </div>
      <Lines
        key={JSON.stringify([query, pod ? [] : pods.map(keyOf)])}
        path={argoPath(application, '/logs')}
        query={query}
        search={search}
      />
    </>
  );
}

export function LogsTab({ application }: TabProps) {
  return (
    <Loaded query={useTree(application)}>
      {({ nodes = [] }) => {
        const pods = nodes.filter(({ kind }) => kind === 'Pod');
        if (pods.length === 0) return <Empty title="No Pods">Logs show here once the application runs a Pod.</Empty>;
        return <PodLogs application={nameOf(application)} pods={pods} />;
      }}
    </Loaded>
  );
}
