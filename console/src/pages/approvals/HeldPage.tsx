import { Alert, Button, PageSection, Title } from '@patternfly/react-core';
import CheckCircleIcon from '@patternfly/react-icons/dist/esm/icons/check-circle-icon';
import { useState } from 'react';
import { Link, useParams } from 'react-router';

import { route, send, statusOf } from '../../api/client';
import { useGet } from '../../api/queries';
import type { Change } from '../../api/types';
import { ActionButton } from '../../components/ActionButton';
import { Age } from '../../components/Age';
import { Dialog } from '../../components/Dialog';
import { Facts } from '../../components/Facts';
import { Listing, None, Search, useView, type Column } from '../../components/Listing';
import { PageHeader } from '../../components/PageHeader';
import { ActionLabel } from '../../components/PlanView';
import { Empty, Loaded } from '../../components/States';
import { Status } from '../../components/Status';
import { paths } from '../../paths';
import { countOf, describeObject, sentence } from '../../text';
import { kindWord, type Held } from './types';

const mostShown = 8;

function TakenAlong({ takesAlong = [], note }: Change) {
  const [showsAll, setShowsAll] = useState(false);
  if (takesAlong.length === 0) return <None>{note ? sentence(note) : 'None listed'}</None>;
  return (
    <ul>
      {(showsAll ? takesAlong : takesAlong.slice(0, mostShown)).map((object) => (
        <li key={object}>{object}</li>
      ))}
      {!showsAll && takesAlong.length > mostShown && (
        <li>
          <Button variant="link" isInline onClick={() => setShowsAll(true)}>
            Show all {takesAlong.length.toLocaleString('en')}
          </Button>
        </li>
      )}
    </ul>
  );
}

const columns: Column<Change>[] = [
  { title: 'Change', width: 10, cell: ({ action }) => <ActionLabel action={action} /> },
  {
    title: 'Object',
    width: 25,
    cell: (change) => (
      <>
        <strong>{describeObject(change)}</strong>
        {change.cluster && <small>on {change.cluster}</small>}
      </>
    ),
  },
  // The next column has the whole of the list that this reason begins.
  {
    title: 'Why it is held',
    width: 30,
    cell: ({ held = '' }) => sentence(held.replace(/(along \d+ objects?):.*/, '$1')),
  },
  { title: 'Deleted with it', cell: (change) => <TakenAlong {...change} /> },
];

function scopeOf({ changes, takenAlong }: Held): string {
  const others = takenAlong > 0 ? `, and ${countOf(takenAlong, 'more object')} to delete` : '';
  return countOf(changes, 'held change') + others;
}

function homeOf({ kind, namespace, name, approving: { object } }: Held): string {
  if (kind === 'ClusterInstance') return paths.site(namespace, name);
  // After the project, the permission has the name as it is listed.
  return kind === 'Application' ? paths.application(object.slice(object.indexOf('/') + 1)) : paths.set(name);
}

export function HeldPage() {
  const { kind = '', namespace = '', name = '' } = useParams();
  const view = useView(['search']);
  const path = route`/api/drover/v1/approvals/${kind}/${namespace}/${name}`;
  const query = useGet<Held>(path, view.query, { live: true, keep: true });
  const isOver = statusOf(query.error) === 404;
  const held = isOver ? undefined : query.data;

  // The page follows the hub, but an approval must be of what its user has read.
  const [seenToken, setSeenToken] = useState<string>();
  if (held && seenToken === undefined) setSeenToken(held.token);
  const hasChanged = held !== undefined && seenToken !== undefined && held.token !== seenToken;
  const [asked, setAsked] = useState<Held>();
  const [wasApproved, setApproved] = useState(false);

  const approve = held && (
    <ActionButton
      variant="danger"
      needs={held.approving}
      unavailable={
        held.approved
          ? 'it is approved already'
          : hasChanged
            ? 'the list has changed since you opened it'
            : held.listed
              ? undefined
              : 'the controller has not listed these changes'
      }
      onClick={() => setAsked(held)}
    >
      Approve…
    </ActionButton>
  );
  const details = (loaded: Held) => (
    <div className="dr-stack dr-loose">
      {hasChanged && (
        <Alert
          variant="warning"
          isInline
          isLiveRegion
          component="p"
          title="What is held has changed since you opened this page."
          actionLinks={
            <Button variant="link" isInline onClick={() => setSeenToken(loaded.token)}>
              I have read the new list
            </Button>
          }
        />
      )}
      <Facts
        facts={{
          [kindWord(kind)]: <Link to={homeOf(loaded)}>{name}</Link>,
          Cluster: loaded.cluster && <Link to={paths.cluster(loaded.cluster)}>{loaded.cluster}</Link>,
          Held: <Age time={loaded.since} />,
        }}
      />
      {(kind === 'ApplicationSet' || !loaded.listed) && <p className="dr-message">{sentence(loaded.reason)}.</p>}
      <section className="dr-stack">
        {loaded.listed && <Title headingLevel="h2">{scopeOf(loaded)}</Title>}
        <Listing
          label="Held changes"
          view={view}
          page={loaded}
          columns={loaded.items.some((change) => change.takesAlong ?? change.note) ? columns : columns.slice(0, -1)}
          identify={(change) => `${change.group ?? ''} ${describeObject(change)}`}
          tools={loaded.changes + loaded.takenAlong > mostShown && <Search view={view} label="Find an object" />}
          empty={
            <Empty title="The whole list is not known">
              The controller has not stored it yet. If that lasts, its log says why.
            </Empty>
          }
        />
      </section>
      <p className="dr-subtle">
        To refuse, leave it held and undo its cause, such as the commit or the label. Nothing listed here happens until
        it is approved.
      </p>
    </div>
  );
  return (
    <>
      <PageHeader
        title={name}
        trail={[{ title: 'Approvals', to: paths.approvals }]}
        badges={
          held &&
          (held.approved ? <Status tone="busy">Approved</Status> : <Status tone="paused">Waits for approval</Status>)
        }
        actions={approve}
      />
      <PageSection isFilled hasBodyWrapper={false}>
        {isOver ? (
          <Empty
            title={wasApproved ? 'Approved' : 'Nothing is held here any more'}
            icon={CheckCircleIcon}
            actions={<Link to={paths.approvals}>Back to approvals</Link>}
          >
            {wasApproved ? 'The controller has gone ahead.' : 'It was approved, or its cause was undone.'}
          </Empty>
        ) : (
          <Loaded query={query}>{details}</Loaded>
        )}
      </PageSection>
      {asked && (
        <Dialog
          title={`Approve ${countOf(asked.changes, 'change')}?`}
          verb="Approve"
          isDestructive
          change={() => send('POST', path, { body: { token: asked.token } })}
          onDone={() => setApproved(true)}
          onClose={() => setAsked(undefined)}
        >
          <p>
            {kindWord(kind)} <strong>{name}</strong> has {scopeOf(asked)}. Data that is deleted cannot be brought back.
          </p>
          <p>This covers what is listed now, and nothing that is held later.</p>
        </Dialog>
      )}
    </>
  );
}
