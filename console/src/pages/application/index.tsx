import './application.css';

import { PageSection } from '@patternfly/react-core';
import type { ComponentType } from 'react';
import { Link, useParams } from 'react-router';

import { nameOf, type Application } from '../../api/argo';
import { statusOf } from '../../api/client';
import { useGet } from '../../api/queries';
import { PageHeader } from '../../components/PageHeader';
import { PageTabs } from '../../components/PageTabs';
import { Empty, Failed, Loading } from '../../components/States';
import { HealthBadge, SyncBadge } from '../../components/Status';
import { paths } from '../../paths';
import { sentence } from '../../text';
import { Actions } from './Actions';
import { ownPath, useApplication, type Hold } from './api';
import { DiagnosticsTab, DiffTab, TopologyTab } from './Comparison';
import { EventsTab } from './Events';
import { HistoryTab } from './History';
import { LogsTab } from './Logs';
import { ObjectsTab } from './Objects';
import { Notices, Summary } from './Summary';

export interface TabProps {
  application: Application;
  cluster: string;
  holds: Hold[];
}

const tabs = new Map<string, ComponentType<TabProps>>([
  ['topology', TopologyTab],
  ['objects', ObjectsTab],
  ['diff', DiffTab],
  ['diagnostics', DiagnosticsTab],
  ['events', EventsTab],
  ['logs', LogsTab],
  ['history', HistoryTab],
]);

const trail = [{ title: 'Fleet', to: paths.fleet() }];

function Details({ application, tab }: { application: Application; tab: string }) {
  const { metadata, spec, status } = application;
  const name = nameOf(application);
  const version = JSON.stringify([metadata.annotations, spec.destination]);
  const { data } = useGet<{ cluster: string; items: Hold[] }>(ownPath(name, '/hold'), {}, { live: 10_000, version });
  const props: TabProps = {
    application,
    cluster: data?.cluster ?? spec.destination.name ?? '',
    holds: data?.items ?? [],
  };
  const differing = status?.resources?.filter((object) => object.status === 'OutOfSync').length;
  const Tab = tabs.get(tab) ?? TopologyTab;
  return (
    <>
      <PageHeader
        title={name}
        trail={trail}
        badges={
          <>
            <HealthBadge status={status?.health?.status} />
            <SyncBadge status={status?.sync?.status} />
          </>
        }
        actions={<Actions {...props} />}
      >
        {status?.health?.message}
      </PageHeader>
      <PageSection hasBodyWrapper={false} className="dr-stack">
        <Notices {...props} />
        <Summary {...props} />
        <PageTabs
          current={sentence(tab)}
          tabs={[...tabs.keys()].map((key) => ({
            title: sentence(key),
            to: paths.application(name, key),
            count: key === 'diff' ? differing : undefined,
          }))}
        />
        <Tab {...props} />
      </PageSection>
    </>
  );
}

export default function ApplicationPage() {
  const { name: segment = '', tab = '' } = useParams();
  const name = segment.replace('_', '/');
  const { application, query } = useApplication(name);
  if (application) return <Details application={application} tab={tabs.has(tab) ? tab : 'topology'} />;
  return (
    <>
      <PageHeader title={name} trail={trail} />
      {application === null || statusOf(query.error) === 404 ? (
        <Empty title={application === null ? 'This application has been deleted' : `There is no application ${name}`}>
          <Link to={paths.fleet()}>Go to the fleet</Link>
        </Empty>
      ) : query.error ? (
        <Failed error={query.error} retry={() => void query.refetch()} />
      ) : (
        <Loading />
      )}
    </>
  );
}
