import CheckCircleIcon from '@patternfly/react-icons/dist/esm/icons/check-circle-icon';

import type { TabProps } from '.';
import { keyOf, nameOf, setOf, type ApplicationSet, type ManagedObject } from '../../api/argo';
import { route } from '../../api/client';
import { useGet } from '../../api/queries';
import type { Diagnostic } from '../../api/types';
import { toYaml } from '../../components/Code';
import { Diagnostics } from '../../components/Diagnostics';
import { Diff } from '../../components/Diff';
import { Empty, ErrorAlert, Loaded, Loading } from '../../components/States';
import { Topology } from '../../components/Topology';
import { describeObject } from '../../text';
import { ownPath, parseState, useManagedObjects, useTree, versionOf } from './api';
import { applicationNode, objectNodes, setNodes } from './graph';

export function TopologyTab({ application, cluster }: TabProps) {
  const tree = useTree(application);
  const setName = setOf(application);
  const set = useGet<ApplicationSet>(
    route`/api/v1/applicationsets/${setName ?? ''}`,
    {},
    { enabled: Boolean(setName) },
  );
  if (set.isLoading) return <Loading />;
  const above = set.data ? setNodes(set.data) : { nodes: [], ends: [] };
  const { status } = application;
  const root = applicationNode(nameOf(application), cluster, above.ends, status?.health?.status, status?.sync?.status);
  return (
    <>
      <Topology nodes={[...above.nodes, root, ...objectNodes(application, tree.data, root.id)]} />
      <ErrorAlert title="Its Pods cannot be listed" error={tree.error} />
    </>
  );
}

function ObjectDiff({ object }: { object: ManagedObject }) {
  const [live, desired] = [parseState(object.normalizedLiveState), parseState(object.predictedLiveState)];
  const title = describeObject(object);
  return (
    <section className="dr-change">
      <div className="dr-row">
        <h2 className="dr-heading">{title}</h2>
        <span className="dr-subtle">
          {!live ? 'not on the cluster' : !desired ? 'no longer in Git' : '− live, + desired'}
        </span>
      </div>
      <Diff label={title} before={live ? toYaml(live) : ''} after={desired ? toYaml(desired) : ''} />
    </section>
  );
}

export function DiffTab({ application }: TabProps) {
  return (
    <Loaded query={useManagedObjects(application)}>
      {({ items }) => {
        const differing = items?.filter(({ modified, hook }) => modified && !hook) ?? [];
        if (differing.length > 0) return differing.map((object) => <ObjectDiff key={keyOf(object)} object={object} />);
        return (
          <Empty title="No differences" icon={CheckCircleIcon}>
            Every object on the cluster is as Git declares it.
          </Empty>
        );
      }}
    </Loaded>
  );
}

export function DiagnosticsTab({ application }: TabProps) {
  const path = ownPath(nameOf(application), '/diagnostics');
  return (
    <Loaded query={useGet<{ diagnostics: Diagnostic[] }>(path, {}, { version: versionOf(application) })}>
      {({ diagnostics }) =>
        diagnostics.length > 0 ? (
          <Diagnostics diagnostics={diagnostics} />
        ) : (
          <Empty title="No problems in its files" icon={CheckCircleIcon}>
            Errors and warnings show here, each with its file and line.
          </Empty>
        )
      }
    </Loaded>
  );
}
