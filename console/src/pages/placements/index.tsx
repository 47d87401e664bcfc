import './placements.css';

import { PageSection } from '@patternfly/react-core';
import { Link, Route, Routes } from 'react-router';

import { useGet } from '../../api/queries';
import { Listing, None, Search, useView, type Column, type Page } from '../../components/Listing';
import { PageHeader } from '../../components/PageHeader';
import { Empty, Loaded } from '../../components/States';
import { NotFound } from '../../frame/Faults';
import { paths } from '../../paths';
import { sentence } from '../../text';
import { SetLinks } from '../clusters/parts';
import { describeSelection, PlacementBadge, Readers } from './parts';
import { PlacementPage } from './PlacementPage';
import type { Placement } from './types';

const columns: Column<Placement>[] = [
  { title: 'Name', cell: ({ namespace, name }) => <Link to={paths.placement(namespace, name)}>{name}</Link> },
  { title: 'Namespace', cell: ({ namespace }) => namespace },
  { title: 'Selects', cell: describeSelection },
  {
    title: 'Status',
    width: 30,
    cell: (placement) => (
      <>
        <PlacementBadge {...placement} />
        {placement.state !== 'Satisfied' && <small>{sentence(placement.message)}</small>}
      </>
    ),
  },
  {
    title: 'From the sets',
    cell: ({ clusterSets }) => (clusterSets.length > 0 ? <SetLinks sets={clusterSets} /> : <None>All bound sets</None>),
  },
  { title: 'Used by', cell: (placement) => <Readers {...placement} /> },
];

function PlacementList() {
  const view = useView(['search']);
  const placements = useGet<Page<Placement>>('/api/drover/v1/placements', view.query, { live: true, keep: true });
  return (
    <>
      <PageHeader title="Placements">Each selects clusters by their sets, labels, claims and scores.</PageHeader>
      <PageSection isFilled hasBodyWrapper={false}>
        <Loaded query={placements}>
          {(page) => (
            <Listing
              label="Placements"
              view={view}
              page={page}
              columns={columns}
              identify={({ namespace, name }) => `${namespace}/${name}`}
              tools={<Search view={view} label="Find by name" />}
              empty={
                <Empty title="There are no Placements yet">
                  Commit one to Git, or make one as you <Link to={paths.create}>create an ApplicationSet</Link>.
                </Empty>
              }
            />
          )}
        </Loaded>
      </PageSection>
    </>
  );
}

export default function PlacementsPage() {
  return (
    <Routes>
      <Route index element={<PlacementList />} />
      <Route path=":namespace/:name" element={<PlacementPage />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
