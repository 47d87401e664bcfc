import { Alert, Form, FormGroup, FormSelect, FormSelectOption, Radio, TextInput } from '@patternfly/react-core';
import { useState, type ReactNode } from 'react';

import type { TabProps } from '.';
import { nameOf, setOf, toApplication, type Application } from '../../api/argo';
import { send } from '../../api/client';
import { useChange } from '../../api/queries';
import { ActionButton } from '../../components/ActionButton';
import { Dialog } from '../../components/Dialog';
import { Status } from '../../components/Status';
import { countOf, sentence } from '../../text';
import { argoPath, forEachApplication, ownPath, refreshAll, releaseAll } from './api';
import { SyncDialog } from './SyncDialog';

interface DialogProps {
  application: Application;
  onClose: () => void;
}

const durations = { '1h': 'After 1 hour', '4h': 'After 4 hours', '24h': 'After a day', '': 'When it is released' };

interface HoldProps {
  /** An application or a set. */
  subject: string;
  names: string[];
  onClose: () => void;
  children?: ReactNode;
}

export function HoldDialog({ subject, names, onClose, children }: HoldProps) {
  const [reason, setReason] = useState('');
  const [duration, setDuration] = useState('');
  return (
    <Dialog
      title={`Put ${subject} on hold`}
      verb="Hold"
      unavailable={reason.trim() ? undefined : 'Give a reason first.'}
      change={() =>
        forEachApplication(names, (name) => send('PUT', ownPath(name, '/hold'), { body: { reason, duration } }))
      }
      onClose={onClose}
    >
      <p>Nothing is synced or healed automatically, so a rollback or an emergency edit stays.</p>
      {children}
      <Form onSubmit={(event) => event.preventDefault()}>
        <FormGroup label="Reason" fieldId="reason" isRequired>
          <TextInput id="reason" isRequired value={reason} onChange={(_, text) => setReason(text)} />
        </FormGroup>
        <FormGroup label="Ends" fieldId="duration">
          <FormSelect id="duration" value={duration} onChange={(_, value) => setDuration(value)}>
            {Object.entries(durations).map(([value, label]) => (
              <FormSelectOption key={value} value={value} label={label} />
            ))}
          </FormSelect>
        </FormGroup>
      </Form>
    </Dialog>
  );
}

function DeleteDialog({ application, cluster, onClose }: DialogProps & { cluster: string }) {
  const name = nameOf(application);
  const set = setOf(application);
  const [cascade, setCascade] = useState(true);
  const objects = countOf(application.status?.resources?.length ?? 0, 'object');
  return (
    <Dialog
      title={`Delete ${name}`}
      verb="Delete"
      isDestructive
      confirmation={name}
      change={() => send('DELETE', argoPath(name), { query: { cascade } })}
      onClose={onClose}
    >
      {set && (
        <Alert
          variant="warning"
          isInline
          isPlain
          component="p"
          title={`The ApplicationSet ${set} will make it again.`}
        />
      )}
      <Radio
        id="cascade"
        name="cascade"
        label={`Delete its ${objects} from ${cluster}`}
        description="What holds data waits for approval."
        isChecked={cascade}
        onChange={() => setCascade(true)}
      />
      <Radio
        id="orphan"
        name="cascade"
        label="Leave its objects running"
        isChecked={!cascade}
        onChange={() => setCascade(false)}
      />
    </Dialog>
  );
}

/** Why no sync can start now. */
export function obstacleTo({ metadata, operation }: Application) {
  return metadata.deletionTimestamp ? 'It is being deleted.' : operation ? 'Another sync is under way.' : undefined;
}

export function Actions({ application, cluster, holds }: TabProps) {
  const name = nameOf(application);
  const [dialog, setDialog] = useState<'sync' | 'hold' | 'delete'>();
  const refresh = useChange(() => refreshAll([name]));
  const release = useChange(() => releaseAll([name]));
  const isHeld = holds.some(({ isOwn }) => isOwn);
  const error = refresh.error ?? release.error;
  const props = { subject: name, names: [name], onClose: () => setDialog(undefined) };
  return (
    <>
      <span role="status">{error && <Status tone="bad">{sentence(error.message)}</Status>}</span>
      <ActionButton
        needs={toApplication('sync', application)}
        unavailable={obstacleTo(application)}
        onClick={() => setDialog('sync')}
      >
        Sync
      </ActionButton>
      <ActionButton variant="secondary" isLoading={refresh.isPending || undefined} onClick={() => refresh.mutate()}>
        Refresh
      </ActionButton>
      <ActionButton
        variant="secondary"
        needs={toApplication('update', application)}
        onClick={() => (isHeld ? release.mutate() : setDialog('hold'))}
      >
        {isHeld ? 'Release hold' : 'Hold'}
      </ActionButton>
      <ActionButton
        variant="secondary"
        isDanger
        needs={toApplication('delete', application)}
        onClick={() => setDialog('delete')}
      >
        Delete
      </ActionButton>
      {dialog === 'sync' && <SyncDialog {...props} spec={application.spec} />}
      {dialog === 'hold' && <HoldDialog {...props} />}
      {dialog === 'delete' && <DeleteDialog application={application} onClose={props.onClose} cluster={cluster} />}
    </>
  );
}
