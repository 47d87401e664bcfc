import { ProgressStep, ProgressStepper, type ProgressStepProps } from '@patternfly/react-core';
import InProgressIcon from '@patternfly/react-icons/dist/esm/icons/in-progress-icon';

import { Mark, Status, type Tone } from '../../components/Status';
import { sentence } from '../../text';

export interface Milestone {
  name: string;
  state: 'waiting' | 'busy' | 'done' | 'failed';
  message?: string;
}

export const phaseTones = {
  Installed: 'good',
  Installing: 'busy',
  Pending: 'waiting',
  Failed: 'bad',
  Reinstalling: 'busy',
  Deleting: 'warning',
  Paused: 'paused',
} satisfies Record<string, Tone>;

const removalSteps = {
  Annotate: 'Mark the host',
  AwaitInstaller: 'Wait for the installer',
  DeleteHost: 'Delete the host',
  AwaitHost: 'Deprovision',
  DeleteRest: 'Delete its other objects',
};

export interface Removal {
  node: string;
  phase: keyof typeof removalSteps | 'Done';
}

export interface Site {
  namespace: string;
  name: string;
  cluster: string;
  release: string;
  nodeCount: number;
  phase: keyof typeof phaseTones;
  message: string;
  /** Why a change waits for approval, if one does. */
  held: string;
  provisioning: Milestone[];
  reinstall: Milestone[];
  removals: Removal[];
}

export function SiteBadge({ phase }: Site) {
  return <Status tone={phaseTones[phase]}>{phase}</Status>;
}

export function milestonesOf({ phase }: Removal): Milestone[] {
  const reached = phase === 'Done' ? Infinity : Object.keys(removalSteps).indexOf(phase);
  return Object.values(removalSteps).map((name, index) => ({
    name,
    state: index < reached ? 'done' : index === reached ? 'busy' : 'waiting',
  }));
}

const looks: Record<Milestone['state'], [ProgressStepProps['variant'], Tone, string]> = {
  done: ['success', 'good', 'done'],
  busy: ['info', 'busy', 'in progress'],
  failed: ['danger', 'bad', 'failed'],
  waiting: ['pending', 'empty', 'not started'],
};

/** The server names a step by its outcome, which reads wrongly of one that has failed or is to come. */
const activities: Record<string, string> = {
  Validated: 'Validate',
  Rendered: 'Render',
  Applied: 'Apply',
  Installed: 'Install',
  Registered: 'Register',
};
const titleOf = ({ name }: Milestone) => activities[name] ?? name;
const describe = (milestone: Milestone) => `${titleOf(milestone)}: ${looks[milestone.state][2]}`;

export function Steps({ label, milestones }: { label: string; milestones: Milestone[] }) {
  const current = milestones.find(({ state }) => state !== 'done');
  return (
    <ProgressStepper aria-label={label} className="dr-steps">
      {milestones.map((milestone) => (
        <ProgressStep
          key={milestone.name}
          variant={looks[milestone.state][0]}
          icon={milestone.state === 'busy' ? <InProgressIcon /> : undefined}
          isCurrent={milestone === current}
          aria-label={describe(milestone)}
          description={sentence(looks[milestone.state][2])}
        >
          {titleOf(milestone)}
        </ProgressStep>
      ))}
    </ProgressStepper>
  );
}

/** The same, small enough for a table. */
export function StepMarks({ milestones }: { milestones: Milestone[] }) {
  const words = milestones.map(describe).join(', ');
  const done = milestones.filter(({ state }) => state === 'done').length;
  return (
    <span className="dr-step-marks" role="img" aria-label={words} title={words}>
      {milestones.map(({ name, state }) => (
        <Mark key={name} tone={looks[state][1]} />
      ))}
      <span className="dr-subtle">{`${done} of ${milestones.length}`}</span>
    </span>
  );
}
