import { Alert, PageSection, Title } from '@patternfly/react-core';
import { useState } from 'react';
import { Link, useParams } from 'react-router';

import { route } from '../../api/client';
import { useGet } from '../../api/queries';
import type { HealthStatus, SyncStatus } from '../../api/types';
import { ActionButton } from '../../components/ActionButton';
import { Facts } from '../../components/Facts';
import { Listing, None, Search, Series, useView, type Column, type Page } from '../../components/Listing';
import { PageHeader } from '../../components/PageHeader';
import { Empty, Loaded } from '../../components/States';
import { HealthBadge, SyncBadge } from '../../components/Status';
import { paths } from '../../paths';
import { sentence } from '../../text';
import { LabelDialog } from './LabelDialog';
import { ClusterBadge, formatSize, SetLinks } from './parts';
import type { ClusterDetails } from './types';

interface Resident {
  name: string;
  namespace: string;
  project: string;
  applicationSet: string;
  sync: SyncStatus;
  health: HealthStatus;
}

const columns: Column<Resident>[] = [
  { title: 'Name', cell: ({ name }) => <Link to={paths.application(name)}>{name}</Link> },
  { title: 'Sync', cell: ({ sync }) => <SyncBadge status={sync} /> },
  { title: 'Health', cell: ({ health }) => <HealthBadge status={health} /> },
  { title: 'Namespace', cell: ({ namespace }) => namespace || <None /> },
  {
    title: 'ApplicationSet',
    cell: ({ applicationSet: set }) => (set ? <Link to={paths.set(set)}>{set}</Link> : <None />),
  },
];

function Residents({ cluster }: { cluster: string }) {
  const view = useView(['search'], 20);
  const path = route`/api/drover/v1/clusters/${cluster}/applications`;
  const residents = useGet<Page<Resident>>(path, view.query, { live: true, keep: true });
  return (
    <section className="dr-stack">
      <Title headingLevel="h2">Applications</Title>
      <Loaded query={residents}>
        {(page) => (
          <Listing
            label="Applications"
            view={view}
            page={page}
            columns={columns}
            identify={({ name }) => name}
            tools={<Search view={view} label="Find by name" />}
            empty={
              <Empty title="No application is on this cluster">
                Give it a label that a <Link to={paths.placements}>Placement</Link> selects, or{' '}
                <Link to={paths.create}>create an ApplicationSet</Link>.
              </Empty>
            }
          />
        )}
      </Loaded>
    </section>
  );
}

function Pairs({ title, pairs }: { title: string; pairs: [string, string][] }) {
  return (
    <section className="dr-panel dr-stack dr-tight" aria-label={title}>
      <Title headingLevel="h2" size="md">
        {title}
      </Title>
      {pairs.length === 0 ? (
        <None />
      ) : (
        <dl className="dr-pairs">
          {pairs.map(([key, value]) => (
            <div key={key + value}>
              <dt>{key}</dt>
              <dd>{value || <None>Empty</None>}</dd>
            </div>
          ))}
        </dl>
      )}
    </section>
  );
}

function Details({ cluster }: { cluster: ClusterDetails }) {
  const placements = cluster.placements.map(({ namespace, name }) => (
    <Link key={`${namespace}/${name}`} to={paths.placement(namespace, name)}>
      {name}
    </Link>
  ));
  const taints = cluster.taints.map(({ key, value, effect }): [string, string] => [
    value ? `${key}=${value}` : key,
    effect,
  ]);
  return (
    <div className="dr-split">
      <div className="dr-stack dr-loose">
        {cluster.message && (
          <Alert
            variant={cluster.status === 'Unavailable' ? 'danger' : 'info'}
            isInline
            component="p"
            title={sentence(cluster.message)}
          />
        )}
        <Facts
          facts={{
            Server: cluster.server,
            'Kubernetes version': cluster.version,
            Capacity: formatSize(cluster.capacity),
            Allocatable: formatSize(cluster.allocatable),
            'Reserved for the project': cluster.project,
            Sets: <SetLinks sets={cluster.sets} />,
            'Selected by': <Series>{placements}</Series>,
          }}
        />
        <Residents cluster={cluster.name} />
      </div>
      <div className="dr-stack">
        <Pairs title="Labels" pairs={Object.entries(cluster.labels)} />
        <Pairs title="Claims" pairs={Object.entries(cluster.claims)} />
        {taints.length > 0 && <Pairs title="Taints" pairs={taints} />}
      </div>
    </div>
  );
}

export function ClusterPage() {
  const { name = '' } = useParams();
  const query = useGet<ClusterDetails>(route`/api/drover/v1/clusters/${name}`, {}, { live: true });
  const [isEditing, setEditing] = useState(false);
  const cluster = query.data;
  const edit = cluster && (
    <ActionButton
      variant="secondary"
      needs={cluster.labelling}
      unavailable={cluster.declared ? undefined : 'add the hub first, with drover cluster add --in-cluster'}
      onClick={() => setEditing(true)}
    >
      Edit labels
    </ActionButton>
  );
  return (
    <>
      <PageHeader
        title={name}
        trail={[{ title: 'Clusters', to: paths.clusters }]}
        badges={cluster && <ClusterBadge status={cluster.status} />}
        actions={edit}
      />
      <PageSection isFilled hasBodyWrapper={false}>
        <Loaded query={query}>{(loaded) => <Details cluster={loaded} />}</Loaded>
      </PageSection>
      {isEditing && cluster && <LabelDialog cluster={cluster} onClose={() => setEditing(false)} />}
    </>
  );
}
