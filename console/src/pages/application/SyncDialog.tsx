import { Checkbox } from '@patternfly/react-core';
import { useState } from 'react';

import { automationOf, revisionsOf, type Application, type Deployed } from '../../api/argo';
import { send } from '../../api/client';
import { useGet } from '../../api/queries';
import type { ObjectId, Plan } from '../../api/types';
import { Dialog } from '../../components/Dialog';
import { PlanView } from '../../components/PlanView';
import { Loaded } from '../../components/States';
import { countOf, describeObject, shortRevision } from '../../text';
import { argoPath, ownPath } from './api';

interface SyncPlan extends Plan {
  revisions: string[];
  /** What has left Git, and stays. */
  retained: ObjectId[];
}

interface Props {
  application: Application;
  /** For a rollback. */
  entry?: Deployed;
  onClose: () => void;
}

/** A sync or a rollback, with its plan shown first. */
export function SyncDialog({ application, entry, onClose }: Props) {
  const { name } = application.metadata;
  const [prune, setPrune] = useState(automationOf(application.spec)?.prune ?? false);
  const query = useGet<SyncPlan>(ownPath(name, '/plan'), { prune, historyId: entry?.id }, { once: true });
  const plan = query.data;

  const change = async () => {
    const { data: latest } = await query.refetch({ throwOnError: true });
    if (JSON.stringify(latest?.changes) !== JSON.stringify(plan?.changes)) {
      throw new Error('Git or the cluster has changed since that plan was made. This is the new plan.');
    }
    return send('POST', argoPath(name, entry ? '/rollback' : '/sync'), { body: { prune, id: entry?.id } });
  };
  const hasErrors = plan?.diagnostics?.some(({ severity }) => severity === 'error');
  const revision = (entry ? revisionsOf(entry) : (plan?.revisions ?? [])).map(shortRevision).join(', ');
  return (
    <Dialog
      isWide
      title={`${entry ? 'Roll back' : 'Sync'} ${name}${revision && ` to ${revision}`}`}
      verb={entry ? 'Roll back' : 'Sync'}
      isDestructive={plan?.changes.some(({ action }) => action === 'delete' || action === 'replace')}
      unavailable={!plan ? 'There is no plan yet.' : hasErrors ? 'The plan has errors.' : undefined}
      change={change}
      onClose={onClose}
    >
      <Checkbox
        id="prune"
        label="Prune: delete the objects that are no longer in Git"
        isChecked={prune}
        onChange={(_, on) => setPrune(on)}
      />
      <Loaded query={query}>
        {(made) => (
          <>
            <PlanView plan={made} />
            {made.retained.length > 0 && (
              <p className="dr-subtle">
                No longer in Git, and left as it is: {made.retained.slice(0, 10).map(describeObject).join(', ')}
                {made.retained.length > 10 && ` and ${countOf(made.retained.length - 10, 'other')}`}.
              </p>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
