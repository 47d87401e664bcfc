import { Progress } from '@patternfly/react-core';
import { useState } from 'react';
import { Link } from 'react-router';

import { toSet, type ApplicationSet } from '../../api/argo';
import { route, send } from '../../api/client';
import { useChange, useGet } from '../../api/queries';
import { ActionButton } from '../../components/ActionButton';
import { Dialog } from '../../components/Dialog';
import { Listing, Search, useView, type Column, type Page } from '../../components/Listing';
import { ErrorAlert, Loaded } from '../../components/States';
import { Status, type Tone } from '../../components/Status';
import { paths } from '../../paths';
import { sentence } from '../../text';

interface Standing {
  application: string;
  step: string;
  status: string;
  message: string;
}

interface Rollout extends Page<Standing> {
  complete: boolean;
  paused: boolean;
  reason: string;
  message: string;
  steps: { step: string; total: number; healthy: number }[];
}

const stepName = (step: string) => (step === '-1' ? 'In no step' : `Step ${step}`);

function StandingStatus({ status, message }: Standing) {
  // Argo CD's statuses have no word for it.
  if (message.startsWith('failed')) return <Status tone="bad">Failed</Status>;
  return <Status tone={status === 'Healthy' ? 'good' : status === 'Progressing' ? 'busy' : 'waiting'}>{status}</Status>;
}

const columns: Column<Standing>[] = [
  { title: 'Step', width: 10, cell: ({ step }) => stepName(step) },
  { title: 'Application', cell: ({ application }) => <Link to={paths.application(application)}>{application}</Link> },
  { title: 'Status', width: 15, cell: (standing) => <StandingStatus {...standing} /> },
  { title: 'Message', cell: ({ message }) => sentence(message) },
];

function toneOf({ complete, paused, reason }: Rollout): Tone {
  return paused ? 'paused' : complete ? 'good' : reason.includes('Error') || reason === 'Aborted' ? 'bad' : 'busy';
}

export function RolloutTab({ set }: { set: ApplicationSet }) {
  const path = route`/api/drover/v1/rollouts/${set.metadata.name}`;
  const view = useView(['search']);
  const query = useGet<Rollout>(path, view.query, { live: true, keep: true });
  const steer = useChange((verb: string) => send('POST', `${path}/${verb}`));
  const [asksToAbort, setAsksToAbort] = useState(false);
  const needs = toSet('update', set);
  return (
    <Loaded query={query}>
      {(rollout) => {
        const isStopped = rollout.paused || rollout.reason === 'Aborted';
        return (
          <>
            <div className="dr-row">
              <Status tone={toneOf(rollout)}>
                {rollout.paused && rollout.reason !== 'Paused' && <strong>Paused. </strong>}
                {sentence(rollout.message)}
              </Status>
              <div className="dr-row dr-actions">
                <ActionButton
                  variant="secondary"
                  needs={needs}
                  onClick={() => steer.mutate(isStopped ? 'resume' : 'pause')}
                >
                  {isStopped ? 'Resume' : 'Pause'}
                </ActionButton>
                <ActionButton
                  variant="secondary"
                  isDanger
                  needs={needs}
                  unavailable={rollout.complete ? 'The rollout is complete. To go back, revert the commit.' : undefined}
                  onClick={() => setAsksToAbort(true)}
                >
                  Abort
                </ActionButton>
              </div>
            </div>
            <ErrorAlert title="The rollout was not changed" error={steer.error} />
            <div className="dr-rollout-steps">
              {rollout.steps.map(({ step, total, healthy }) => (
                <Progress
                  key={step}
                  size="sm"
                  title={stepName(step)}
                  value={healthy}
                  max={total}
                  label={`${healthy} of ${total} healthy`}
                  valueText={`${healthy} of ${total} healthy`}
                  variant={healthy === total ? 'success' : undefined}
                />
              ))}
            </div>
            <Listing
              label="The rollout's applications"
              view={view}
              page={rollout}
              columns={columns}
              identify={({ application }) => application}
              tools={<Search view={view} label="Find an application" />}
              empty={null}
            />
            {asksToAbort && (
              <Dialog
                title="Abort the rollout"
                verb="Abort"
                isDestructive
                change={() => send('POST', `${path}/abort`)}
                onClose={() => setAsksToAbort(false)}
              >
                The applications that got the new content go back to what they had when a rollout last completed.
              </Dialog>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
