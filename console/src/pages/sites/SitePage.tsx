import { Alert, PageSection, Title } from '@patternfly/react-core';
import type { ReactNode } from 'react';
import { Link, useParams } from 'react-router';

import { route } from '../../api/client';
import { useGet } from '../../api/queries';
import { Facts } from '../../components/Facts';
import { None, Rows, type Column } from '../../components/Listing';
import { PageHeader } from '../../components/PageHeader';
import { Loaded } from '../../components/States';
import { Status, type Tone } from '../../components/Status';
import { paths } from '../../paths';
import { describeObject, sentence } from '../../text';
import { milestonesOf, SiteBadge, Steps, type Site } from './progress';

interface Node {
  hostName: string;
  role: string;
  bootMACAddress: string;
}

interface SiteObject {
  kind: string;
  name: string;
  namespace: string;
  status: string;
}

interface SiteDetails extends Site {
  baseDomain: string;
  nodes: Node[];
  objects: SiteObject[];
}

const nodeColumns: Column<Node>[] = [
  { title: 'Host', cell: ({ hostName }) => hostName },
  { title: 'Role', cell: ({ role }) => (role === 'master' ? 'Control plane' : sentence(role)) },
  { title: 'Boot MAC address', cell: ({ bootMACAddress }) => <code>{bootMACAddress}</code> },
];

const objectStates: Record<string, [Tone, string]> = {
  rendered: ['good', 'Applied'],
  validated: ['waiting', 'Validated'],
  failed: ['bad', 'Failed'],
  suppressed: ['paused', 'Suppressed'],
  'deletion-in-progress': ['busy', 'Deleting'],
};

const objectColumns: Column<SiteObject>[] = [
  { title: 'Kind', cell: ({ kind }) => kind },
  { title: 'Name', cell: ({ name }) => name },
  {
    title: 'Status',
    cell: ({ status }) => {
      const [tone, word] = objectStates[status] ?? ['unknown', sentence(status)];
      return <Status tone={tone}>{word}</Status>;
    },
  },
];

function Section({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section className="dr-stack">
      <Title headingLevel="h2">{title}</Title>
      {children}
    </section>
  );
}

function Details({ site }: { site: SiteDetails }) {
  const isRegistered = site.provisioning.at(-1)?.state === 'done';
  return (
    <div className="dr-stack dr-loose">
      {site.held && (
        <Alert
          variant="warning"
          isInline
          component="p"
          title="A change waits for approval"
          actionLinks={<Link to={paths.approval('ClusterInstance', site.namespace, site.name)}>Review it</Link>}
        >
          {sentence(site.held)}.
        </Alert>
      )}
      <Facts
        facts={{
          Cluster: isRegistered ? <Link to={paths.cluster(site.cluster)}>{site.cluster}</Link> : site.cluster,
          Namespace: site.namespace,
          'Base domain': site.baseDomain,
          Release: site.release,
        }}
      />
      <Section title="Provisioning">
        <Steps label="Provisioning" milestones={site.provisioning} />
        {site.phase === 'Failed' ? (
          <Alert variant="danger" isInline component="p" title={sentence(site.message)} />
        ) : (
          <p className="dr-message">{sentence(site.message)}</p>
        )}
      </Section>
      {site.reinstall.length > 0 && (
        <Section title="Reinstalling">
          <Steps label="Reinstalling" milestones={site.reinstall} />
        </Section>
      )}
      {site.removals.map((removal) => (
        <Section key={removal.node} title={`${removal.phase === 'Done' ? 'Removed' : 'Removing'} ${removal.node}`}>
          <Steps label={`Removing ${removal.node}`} milestones={milestonesOf(removal)} />
        </Section>
      ))}
      <div className="dr-halves">
        <Section title="Nodes">
          <Rows label="Nodes" columns={nodeColumns} items={site.nodes} identify={({ hostName }) => hostName} />
        </Section>
        <Section title="Objects on the hub">
          {site.objects.length > 0 ? (
            <Rows label="Objects" columns={objectColumns} items={site.objects} identify={describeObject} />
          ) : (
            <None>None has been made yet.</None>
          )}
        </Section>
      </div>
    </div>
  );
}

export function SitePage() {
  const { namespace = '', name = '' } = useParams();
  const query = useGet<SiteDetails>(route`/api/drover/v1/sites/${namespace}/${name}`, {}, { live: true });
  return (
    <>
      <PageHeader
        title={name}
        trail={[{ title: 'Sites', to: paths.sites }]}
        badges={query.data && <SiteBadge {...query.data} />}
      />
      <PageSection isFilled hasBodyWrapper={false}>
        <Loaded query={query}>{(site) => <Details site={site} />}</Loaded>
      </PageSection>
    </>
  );
}
