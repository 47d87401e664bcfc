import { Checkbox } from '@patternfly/react-core';
import { useState, type ReactNode } from 'react';
import { Link } from 'react-router';

import { automationOf, revisionsOf, type Application, type ApplicationSpec, type Deployed } from '../../api/argo';
import { get, send } from '../../api/client';
import { useAnswer } from '../../api/queries';
import { hasErrors, type ObjectId, type Plan } from '../../api/types';
import { Dialog } from '../../components/Dialog';
import { PlanView } from '../../components/PlanView';
import { Loaded } from '../../components/States';
import { paths } from '../../paths';
import { describeObject, listOf, shortRevision } from '../../text';
import { argoPath, forEachApplication, ownPath } from './api';

interface SyncPlan extends Plan {
  revisions: string[];
  /** What has left Git, and stays. */
  retained: ObjectId[];
}

interface Planned {
  application: Application;
  plan: SyncPlan;
}

/** All that a person agrees to. A Secret's values are masked, so only the revision tells that one has changed. */
const termsOf = (all: Planned[] = []) =>
  JSON.stringify(all.map(({ application, plan }) => [application.spec, plan.revisions, plan.changes]));

/** A folder has no revision to name. */
function pinOf({ application: { spec }, plan: { revisions } }: Planned) {
  if (!spec.sources?.length) return { revision: revisions[0] };
  const sourcePositions = revisions.flatMap((revision, index) => (revision ? [index + 1] : []));
  return { revisions: revisions.filter(Boolean), sourcePositions };
}

function PlanOf({ application: { metadata }, plan, isNamed }: Planned & { isNamed: boolean }) {
  return (
    <section className="dr-change">
      {isNamed && <h2 className="dr-heading">{metadata.name}</h2>}
      <PlanView plan={plan} />
      {plan.summary.held > 0 && (
        <p>
          A sync approves nothing. <Link to={paths.approvals}>Go to the approvals</Link>
        </p>
      )}
      {plan.retained.length > 0 && (
        <p className="dr-subtle">No longer in Git, and left as it is: {listOf(plan.retained.map(describeObject))}.</p>
      )}
    </section>
  );
}

interface Props {
  /** An application or a set. */
  subject: string;
  spec: ApplicationSpec;
  names: string[];
  /** For a rollback. */
  entry?: Deployed;
  onClose: () => void;
  children?: ReactNode;
}

/** A sync or a rollback, with its plan shown first. */
export function SyncDialog({ subject, spec, names, entry, onClose, children }: Props) {
  const [prune, setPrune] = useState(automationOf(spec)?.prune ?? false);
  const makePlans = (signal: AbortSignal) =>
    forEachApplication(names, async (name) => ({
      application: await get<Application>(argoPath(name), {}, signal),
      plan: await get<SyncPlan>(ownPath(name, '/plan'), { prune, historyId: entry?.id }, signal),
    }));
  const query = useAnswer<Planned[]>(['plans', names, prune, entry?.id], makePlans, { once: true });
  const shown = query.error ? undefined : query.data;
  const plans = shown?.map(({ plan }) => plan) ?? [];

  const change = async () => {
    const { data: latest } = await query.refetch({ throwOnError: true });
    if (termsOf(latest) !== termsOf(shown)) {
      throw new Error('Git or the cluster has changed since that plan was made. This is the new plan.');
    }
    const pins = latest?.map(pinOf);
    return forEachApplication(names, (name, index) =>
      entry
        ? send('POST', argoPath(name, '/rollback'), { body: { prune, id: entry.id } })
        : send('POST', argoPath(name, '/sync'), { body: { prune, ...pins?.[index] } }),
    );
  };
  const revisions = entry ? revisionsOf(entry) : plans.flatMap((plan) => plan.revisions);
  const revision = listOf([...new Set(revisions.filter(Boolean))].map(shortRevision), 3);
  const verb = entry ? 'Roll back' : 'Sync';
  return (
    <Dialog
      isWide
      title={`${verb} ${subject}${revision && ` to ${revision}`}`}
      verb={verb}
      isDestructive={plans.some(({ changes }) =>
        changes.some(({ action }) => action === 'delete' || action === 'replace'),
      )}
      unavailable={!shown ? 'There is no plan yet.' : plans.some(hasErrors) ? 'The plan has errors.' : undefined}
      change={change}
      onClose={onClose}
    >
      {children}
      <Checkbox
        id="prune"
        label="Prune: delete the objects that are no longer in Git"
        isChecked={prune}
        onChange={(_, on) => setPrune(on)}
      />
      <Loaded query={query}>
        {(all) => all.map((one, index) => <PlanOf key={index} {...one} isNamed={names.join() !== subject} />)}
      </Loaded>
    </Dialog>
  );
}
