import { PageSection } from '@patternfly/react-core';
import CheckCircleIcon from '@patternfly/react-icons/dist/esm/icons/check-circle-icon';
import { Link, Route, Routes } from 'react-router';

import { useGet } from '../../api/queries';
import { Age } from '../../components/Age';
import { Listing, Search, useView, type Column, type Page } from '../../components/Listing';
import { PageHeader } from '../../components/PageHeader';
import { Empty, Loaded } from '../../components/States';
import { Status } from '../../components/Status';
import { NotFound } from '../../frame/Faults';
import { paths } from '../../paths';
import { sentence } from '../../text';
import { HeldPage } from './HeldPage';
import { kindWord, type Holder } from './types';

const columns: Column<Holder>[] = [
  {
    title: 'Name',
    width: 20,
    cell: ({ kind, namespace, name, cluster }) => (
      <>
        <Link to={paths.approval(kind, namespace, name)}>{name}</Link>
        <small>{cluster ? `${kindWord(kind)} on ${cluster}` : kindWord(kind)}</small>
      </>
    ),
  },
  { title: 'What is held', cell: ({ reason }) => sentence(reason) },
  { title: 'Since', width: 10, cell: ({ since }) => <Age time={since} /> },
  {
    title: 'Status',
    width: 15,
    cell: ({ approved }) =>
      approved ? <Status tone="busy">Approved</Status> : <Status tone="paused">Waits for approval</Status>,
  },
];

function ApprovalList() {
  const view = useView(['search']);
  const holders = useGet<Page<Holder>>('/api/drover/v1/approvals', view.query, { live: true, keep: true });
  return (
    <>
      <PageHeader title="Approvals">
        Changes that could lose data wait here. Open one to see all that it would delete.
      </PageHeader>
      <PageSection isFilled hasBodyWrapper={false}>
        <Loaded query={holders}>
          {(page) => (
            <Listing
              label="Held changes"
              view={view}
              page={page}
              columns={columns}
              identify={({ kind, namespace, name }) => `${kind}/${namespace}/${name}`}
              tools={<Search view={view} label="Find by name or object" />}
              empty={
                <Empty title="Nothing waits for approval" icon={CheckCircleIcon}>
                  Drover holds a deletion that would take data along, the removal of many applications at once, and the
                  teardown of a site.
                </Empty>
              }
            />
          )}
        </Loaded>
      </PageSection>
    </>
  );
}

export default function ApprovalsPage() {
  return (
    <Routes>
      <Route index element={<ApprovalList />} />
      <Route path=":kind/:namespace/:name" element={<HeldPage />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
