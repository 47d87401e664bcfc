import { useState } from 'react';
import { useNavigate } from 'react-router';

import { toApplication, toSet, type Application, type ApplicationSet } from '../../api/argo';
import { route, send } from '../../api/client';
import { cellsOf, type Cell, type Fleet } from '../../api/fleet';
import { useChange, useGet } from '../../api/queries';
import { ActionButton } from '../../components/ActionButton';
import { Dialog } from '../../components/Dialog';
import { Status } from '../../components/Status';
import { paths } from '../../paths';
import { countOf, listOf, sentence } from '../../text';
import { HoldDialog } from '../application/Actions';
import { argoPath, refreshAll, releaseAll } from '../application/api';
import { SyncDialog } from '../application/SyncDialog';

/** As many plans as a person reads in one go. */
const mostSynced = 20;

export const setPath = (name: string) => route`/api/v1/applicationsets/${name}`;

export const hasRollout = ({ status }: ApplicationSet) =>
  status?.conditions?.some(({ type }) => type === 'RolloutProgressing');

const namesOf = (cells: Cell[]) => cells.map(({ application }) => application);

const cascades = (finalizers: string[] = []) =>
  finalizers.some((name) => name.startsWith('resources-finalizer.argocd.argoproj.io'));

function effectOfDeleting({ metadata, spec: { template, syncPolicy }, status }: ApplicationSet) {
  const applications = countOf(status?.resourcesCount ?? 0, 'application');
  if (cascades(metadata.finalizers) && ['create-only', 'create-update'].includes(syncPolicy?.applicationsSync ?? '')) {
    return `This leaves its ${applications} in place, with no set.`;
  }
  // The template's own finalizers count for more than the set's policy.
  const own = template.metadata?.finalizers;
  return (own?.length ? cascades(own) : !syncPolicy?.preserveResourcesOnDeletion)
    ? `This deletes ${applications} with their objects. What holds data waits for approval.`
    : `This deletes ${applications}, and leaves their objects running.`;
}

function DeleteDialog({ set, names, onClose }: { set: ApplicationSet; names: string[]; onClose: () => void }) {
  const { name } = set.metadata;
  const navigate = useNavigate();
  return (
    <Dialog
      title={`Delete ${name}`}
      verb="Delete"
      isDestructive
      confirmation={name}
      change={() => send('DELETE', setPath(name))}
      onDone={() => void navigate(paths.sets)}
      onClose={onClose}
    >
      <p>{effectOfDeleting(set)}</p>
      {names.length > 0 && <p className="dr-subtle">{listOf(names)}</p>}
    </Dialog>
  );
}

/** Sync, refresh and hold act on each of the set's applications, as their own pages would. */
export function SetActions({ set }: { set: ApplicationSet }) {
  const { name } = set.metadata;
  const version = JSON.stringify(set.status?.resources);
  const { data: fleet } = useGet<Fleet>('/api/drover/v1/fleet', { set: name }, { live: 5000, version });
  const cells = fleet?.rows.flatMap((row) => cellsOf(row, fleet.clusters)) ?? [];
  const held = namesOf(cells.filter(({ isHeld }) => isHeld));
  const free = cells.filter(({ isHeld }) => !isHeld);
  const syncable = free
    .filter(({ cluster }) => fleet && !fleet.hold && !Object.hasOwn(fleet.clusterHolds, cluster))
    .toSorted((a, b) => Number(b.sync === 'OutOfSync') - Number(a.sync === 'OutOfSync'));
  // Who is refused one of them cannot act on the whole set. The server checks the others.
  const sample = useGet<Application>(argoPath(cells[0]?.application ?? ''), {}, { enabled: cells.length > 0 }).data;
  const none = cells.length === 0 ? 'It has no applications that you may see.' : undefined;
  const allHeld = 'All of its applications are on hold.';

  // The names are those of the moment of asking, whatever arrives while the dialog is open.
  const [asked, setAsked] = useState<{ to: 'sync' | 'hold' | 'release' | 'delete'; names: string[] }>();
  const props = { subject: name, names: asked?.names ?? [], onClose: () => setAsked(undefined) };
  const refresh = useChange(() => refreshAll(namesOf(cells)));
  return (
    <>
      <span role="status">{refresh.error && <Status tone="bad">{sentence(refresh.error.message)}</Status>}</span>
      <ActionButton
        needs={sample && toApplication('sync', sample)}
        unavailable={
          hasRollout(set)
            ? 'Its rollout syncs it, step by step.'
            : (none ?? (syncable.length === 0 ? allHeld : undefined))
        }
        onClick={() => setAsked({ to: 'sync', names: namesOf(syncable.slice(0, mostSynced)) })}
      >
        Sync
      </ActionButton>
      <ActionButton
        variant="secondary"
        unavailable={none}
        isLoading={refresh.isPending || undefined}
        onClick={() => refresh.mutate()}
      >
        Refresh
      </ActionButton>
      <ActionButton
        variant="secondary"
        needs={sample && toApplication('update', sample)}
        unavailable={none ?? (free.length === 0 ? allHeld : undefined)}
        onClick={() => setAsked({ to: 'hold', names: namesOf(free) })}
      >
        Hold
      </ActionButton>
      {held.length > 0 && (
        <ActionButton
          variant="secondary"
          needs={sample && toApplication('update', sample)}
          onClick={() => setAsked({ to: 'release', names: held })}
        >
          Release {countOf(held.length, 'hold')}
        </ActionButton>
      )}
      <ActionButton
        variant="secondary"
        isDanger
        needs={toSet('delete', set)}
        onClick={() => setAsked({ to: 'delete', names: [] })}
      >
        Delete
      </ActionButton>
      {asked?.to === 'sync' && (
        <SyncDialog {...props} spec={set.spec.template.spec}>
          {asked.names.length < cells.length && (
            <Status tone="warning">
              This syncs {asked.names.length} of its {countOf(cells.length, 'application')}: none that is on hold, and{' '}
              {mostSynced} at most, those that are out of sync first.
            </Status>
          )}
        </SyncDialog>
      )}
      {asked?.to === 'hold' && (
        <HoldDialog {...props}>
          <p>
            This holds {listOf(asked.names)}. The set can still change them, and one that it makes later is not held.
          </p>
        </HoldDialog>
      )}
      {asked?.to === 'release' && (
        <Dialog
          title={`Release ${countOf(asked.names.length, 'hold')}`}
          verb="Release"
          change={() => releaseAll(asked.names)}
          onClose={props.onClose}
        >
          This releases {listOf(asked.names)}, whoever put them on hold.
        </Dialog>
      )}
      {asked?.to === 'delete' && <DeleteDialog set={set} names={namesOf(cells)} onClose={props.onClose} />}
    </>
  );
}
