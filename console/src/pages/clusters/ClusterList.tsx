import { Label, PageSection } from '@patternfly/react-core';
import { useState } from 'react';
import { Link } from 'react-router';

import { statusOf } from '../../api/client';
import { useGet } from '../../api/queries';
import { Labels } from '../../components/Facts';
import { Choices, Listing, None, Search, useView, type Column, type Page } from '../../components/Listing';
import { PageHeader } from '../../components/PageHeader';
import { PageTabs } from '../../components/PageTabs';
import { Empty, ErrorAlert, Loaded } from '../../components/States';
import { Status } from '../../components/Status';
import { paths } from '../../paths';
import { countOf } from '../../text';
import { ClusterBadge, formatSize, membersOf, SetLinks } from './parts';
import type { Cluster, ClusterSet, ClusterStatus } from './types';

const setLabel = 'cluster.open-cluster-management.io/clusterset';

function Header({ current }: { current: string }) {
  // No cluster's name holds a slash, so this address is nobody's.
  const tabs = [
    { title: 'Clusters', to: paths.clusters },
    { title: 'Cluster sets', to: `${paths.clusters}/-/sets` },
  ];
  return (
    <>
      <PageHeader title="Clusters">Their labels and claims decide which applications they get.</PageHeader>
      <PageTabs tabs={tabs} current={current} />
    </>
  );
}

function Residents({ applications: { total, notHealthy, notSynced } }: Cluster) {
  if (total === 0) return <None />;
  if (notHealthy > 0) return <Status tone="warning">{`${notHealthy} of ${total} not healthy`}</Status>;
  if (notSynced > 0) return <Status tone="behind">{`${notSynced} of ${total} not synced`}</Status>;
  return <Status tone="healthy">{total} healthy</Status>;
}

const clusterColumns: Column<Cluster>[] = [
  {
    title: 'Name',
    cell: ({ name, hub }) => (
      <>
        <Link to={paths.cluster(name)}>{name}</Link> {hub && <Label isCompact>hub</Label>}
      </>
    ),
  },
  {
    title: 'Status',
    cell: ({ status, message }) => (
      <>
        <ClusterBadge status={status} />
        {message && <small>{message}</small>}
      </>
    ),
  },
  { title: 'Version', cell: ({ version }) => version || <None>Unknown</None> },
  { title: 'Capacity', cell: ({ capacity }) => formatSize(capacity) || <None>Unknown</None> },
  { title: 'Applications', cell: (cluster) => <Residents {...cluster} /> },
  { title: 'Sets', cell: ({ sets }) => <SetLinks sets={sets} /> },
  {
    title: 'Labels',
    width: 25,
    cell: ({ labels }) => {
      const others = Object.entries(labels).filter(([key]) => key !== setLabel);
      return others.length > 0 ? <Labels labels={Object.fromEntries(others)} /> : <None />;
    },
  },
];

type Clusters = Page<Cluster> & { counts: Record<ClusterStatus, number> };

export function ClusterList() {
  const view = useView(['search', 'selector', 'set', 'status']);
  const clusters = useGet<Clusters>('/api/drover/v1/clusters', view.query, { live: true, keep: true });
  // A selector is wrong for as long as it is half typed, and its field must stay.
  const [last, setLast] = useState<Clusters>();
  if (clusters.data && clusters.data !== last) setLast(clusters.data);
  const mistake = statusOf(clusters.error) === 400 ? clusters.error : undefined;

  const show = (page: Clusters) => (
    <Listing
      label="Clusters"
      view={view}
      page={page}
      columns={clusterColumns}
      identify={({ name }) => name}
      tools={
        <>
          <Search view={view} label="Find by name" />
          <Search view={view} name="selector" label="Labels, such as env=prod" />
          <Choices
            view={view}
            name="status"
            label="Status"
            choices={[
              { value: '', title: 'All', count: Object.values(page.counts).reduce((sum, count) => sum + count) },
              ...Object.entries(page.counts).map(([value, count]) => ({ value, title: value, count })),
            ]}
          />
          {view.filters.set && (
            <Label color="blue" closeBtnAriaLabel="Show all sets" onClose={() => view.set({ set: '' })}>
              Set: {view.filters.set}
            </Label>
          )}
          <ErrorAlert title="This filter cannot be used" error={mistake} />
        </>
      }
      empty={
        <Empty title="There are no clusters that you may see">
          An administrator can grant you access, or register one with <code>drover cluster add CONTEXT</code>.
        </Empty>
      }
    />
  );
  const nothing = { items: [], total: 0, counts: { Available: 0, Unavailable: 0, Unknown: 0 } };
  const page = clusters.data ?? last;
  return (
    <>
      <Header current="Clusters" />
      <PageSection isFilled hasBodyWrapper={false}>
        {mistake || (page && !clusters.error) ? show(page ?? nothing) : <Loaded query={clusters}>{show}</Loaded>}
      </PageSection>
    </>
  );
}

function describeMembership({ name, selector }: ClusterSet) {
  if (!selector) return <code>{`${setLabel}=${name}`}</code>;
  const terms = [
    ...Object.entries(selector.matchLabels ?? {}).map(([key, value]) => `${key}=${value}`),
    ...(selector.matchExpressions ?? []).map(
      ({ key, operator, values }) => `${key} ${operator}${values?.length ? ` (${values.join(', ')})` : ''}`,
    ),
  ];
  return terms.length > 0 ? <code>{terms.join(', ')}</code> : 'Every cluster';
}

const setColumns: Column<ClusterSet>[] = [
  { title: 'Name', cell: ({ name }) => <Link to={membersOf(name)}>{name}</Link> },
  {
    title: 'Clusters',
    cell: ({ clusters, available }) =>
      clusters === 0 ? (
        <None />
      ) : available === clusters ? (
        <Status tone="good">{clusters.toLocaleString('en')} available</Status>
      ) : (
        <Status tone="warning">{`${available} of ${countOf(clusters, 'cluster')} available`}</Status>
      ),
  },
  { title: 'Members have', cell: describeMembership },
  {
    title: 'Bound to',
    cell: ({ namespaces }) =>
      namespaces.length > 0 ? namespaces.join(', ') : <None>No namespace, so no Placement can use it</None>,
  },
];

export function SetList() {
  const view = useView(['search']);
  const sets = useGet<Page<ClusterSet>>('/api/drover/v1/clustersets', view.query, { live: true, keep: true });
  return (
    <>
      <Header current="Cluster sets" />
      <PageSection isFilled hasBodyWrapper={false}>
        <Loaded query={sets}>
          {(page) => (
            <Listing
              label="Cluster sets"
              view={view}
              page={page}
              columns={setColumns}
              identify={({ name }) => name}
              tools={<Search view={view} label="Find by name" />}
              empty={
                <Empty title="There are no cluster sets">
                  A ManagedClusterSet groups clusters. A ManagedClusterSetBinding lets a namespace's Placements choose
                  among them.
                </Empty>
              }
            />
          )}
        </Loaded>
      </PageSection>
    </>
  );
}
