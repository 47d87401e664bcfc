import { Label } from '@patternfly/react-core';
import { useState } from 'react';

import type { TabProps } from '.';
import { automationOf, nameOf, revisionsOf, sourcesOf, toApplication, type Deployed } from '../../api/argo';
import { route } from '../../api/client';
import { useGet } from '../../api/queries';
import { ActionButton } from '../../components/ActionButton';
import { Age } from '../../components/Age';
import { None, Rows, type Column } from '../../components/Listing';
import { Empty } from '../../components/States';
import { shortRevision } from '../../text';
import { obstacleTo } from './Actions';
import { argoPath } from './api';
import { SyncDialog } from './SyncDialog';

function Commit({ application, entry }: { application: string; entry: Deployed }) {
  const [source] = sourcesOf(entry);
  const [revision = ''] = revisionsOf(entry);
  const path = argoPath(application, route`/revisions/${revision}/metadata`);
  const { data } = useGet<{ author?: string; message?: string }>(
    path,
    { versionId: entry.id },
    { enabled: !source?.chart && revision !== '' },
  );
  if (!data?.message) return source?.chart ?? source?.path;
  return (
    <>
      {data.message.split('\n')[0]}{' '}
      {data.author && <span className="dr-subtle">· {data.author.replace(/ <.*/, '')}</span>}
    </>
  );
}

const contentOf = (entry: Deployed) => JSON.stringify([sourcesOf(entry), revisionsOf(entry)]);

export function HistoryTab({ application, holds }: TabProps) {
  const [chosen, setChosen] = useState<Deployed>();
  const history = application.status?.history?.toReversed() ?? [];
  if (history.length === 0) return <Empty title="No history">Each sync that succeeds is listed here.</Empty>;
  const wouldBeUndone = automationOf(application.spec) && holds.length === 0;
  const obstacle = wouldBeUndone
    ? 'Automatic sync would undo it. Put the application on hold first.'
    : obstacleTo(application);
  const name = nameOf(application);
  const columns: Column<Deployed>[] = [
    { title: 'ID', cell: ({ id }) => id },
    { title: 'Revision', width: 10, cell: (entry) => <code>{revisionsOf(entry).map(shortRevision).join(', ')}</code> },
    {
      title: 'Change',
      cell: (entry) => {
        const first = history.findLast((other) => contentOf(other) === contentOf(entry));
        return (
          <>
            <Commit application={name} entry={entry} />
            {first !== entry && <small>the same source as ID {first?.id}</small>}
          </>
        );
      },
    },
    { title: 'Synced', width: 15, cell: ({ deployedAt }) => <Age time={deployedAt} /> },
    {
      title: 'By',
      width: 15,
      cell: ({ initiatedBy }) =>
        initiatedBy?.username ?? <None>{initiatedBy?.automated ? 'Automatic' : 'Unknown'}</None>,
    },
    {
      title: 'Action',
      width: 10,
      cell: (entry) =>
        entry === history[0] ? (
          <Label isCompact>Current</Label>
        ) : (
          <ActionButton
            variant="link"
            isInline
            needs={toApplication('sync', application)}
            unavailable={obstacle}
            onClick={() => setChosen(entry)}
          >
            Roll back
          </ActionButton>
        ),
    },
  ];
  return (
    <>
      <Rows label="History" columns={columns} items={history} identify={({ id }) => String(id)} />
      {chosen && (
        <SyncDialog
          subject={name}
          names={[name]}
          spec={application.spec}
          entry={chosen}
          onClose={() => setChosen(undefined)}
        />
      )}
    </>
  );
}
