import './sites.css';

import { PageSection } from '@patternfly/react-core';
import { Link, Route, Routes } from 'react-router';

import { useGet } from '../../api/queries';
import { Choices, Listing, Search, useView, type Column, type Page } from '../../components/Listing';
import { PageHeader } from '../../components/PageHeader';
import { Empty, Loaded } from '../../components/States';
import { Status } from '../../components/Status';
import { NotFound } from '../../frame/Faults';
import { paths } from '../../paths';
import { sentence } from '../../text';
import { milestonesOf, phaseTones, SiteBadge, StepMarks, type Site } from './progress';
import { SitePage } from './SitePage';

function Activity({ namespace, name, message, held, removals }: Site) {
  const underWay = removals.filter(({ phase }) => phase !== 'Done');
  return (
    <div className="dr-stack dr-tight">
      {underWay.length === 0 && <span className="dr-brief">{sentence(message)}</span>}
      {underWay.map((removal) => (
        <div key={removal.node}>
          <div>Removing {removal.node}</div>
          <StepMarks milestones={milestonesOf(removal)} />
        </div>
      ))}
      {held && (
        <Status tone="paused">
          <Link to={paths.approval('ClusterInstance', namespace, name)}>A change waits for approval</Link>
        </Status>
      )}
    </div>
  );
}

const columns: Column<Site>[] = [
  { title: 'Name', cell: ({ namespace, name }) => <Link to={paths.site(namespace, name)}>{name}</Link> },
  { title: 'Status', cell: (site) => <SiteBadge {...site} /> },
  { title: 'Provisioning', cell: ({ provisioning }) => <StepMarks milestones={provisioning} /> },
  { title: 'Now', width: 40, cell: (site) => <Activity {...site} /> },
  { title: 'Release', cell: ({ release }) => release },
  { title: 'Nodes', isNumber: true, cell: ({ nodeCount }) => nodeCount },
];

function SiteList() {
  const view = useView(['search', 'phase']);
  const sites = useGet<Page<Site> & { counts: Record<string, number> }>('/api/drover/v1/sites', view.query, {
    live: true,
    keep: true,
  });
  const choicesFor = (counts: Record<string, number>) => [
    { value: '', title: 'All', count: Object.values(counts).reduce((sum, count) => sum + count, 0) },
    ...Object.keys(phaseTones)
      .filter((phase) => counts[phase] ?? phase === view.filters.phase)
      .map((phase) => ({ value: phase, title: phase, count: counts[phase] ?? 0 })),
  ];
  return (
    <>
      <PageHeader title="Sites">Bare-metal clusters that are built from ClusterInstances in Git.</PageHeader>
      <PageSection isFilled hasBodyWrapper={false}>
        <Loaded query={sites}>
          {(page) => (
            <Listing
              label="Sites"
              view={view}
              page={page}
              columns={columns}
              identify={({ namespace, name }) => `${namespace}/${name}`}
              tools={
                <>
                  <Search view={view} label="Find by name" />
                  <Choices view={view} name="phase" label="Status" choices={choicesFor(page.counts)} />
                </>
              }
              empty={
                <Empty title="There are no sites yet">
                  Commit a ClusterInstance, and deliver it to the hub with an Application. Its installation then shows
                  here, step by step.
                </Empty>
              }
            />
          )}
        </Loaded>
      </PageSection>
    </>
  );
}

export default function SitesPage() {
  return (
    <Routes>
      <Route index element={<SiteList />} />
      <Route path=":namespace/:name" element={<SitePage />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
