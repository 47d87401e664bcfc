import ArrowAltCircleUpIcon from '@patternfly/react-icons/dist/esm/icons/arrow-alt-circle-up-icon';
import CheckCircleIcon from '@patternfly/react-icons/dist/esm/icons/check-circle-icon';
import ExclamationCircleIcon from '@patternfly/react-icons/dist/esm/icons/exclamation-circle-icon';
import ExclamationTriangleIcon from '@patternfly/react-icons/dist/esm/icons/exclamation-triangle-icon';
import GhostIcon from '@patternfly/react-icons/dist/esm/icons/ghost-icon';
import HandPaperIcon from '@patternfly/react-icons/dist/esm/icons/hand-paper-icon';
import HeartBrokenIcon from '@patternfly/react-icons/dist/esm/icons/heart-broken-icon';
import HeartIcon from '@patternfly/react-icons/dist/esm/icons/heart-icon';
import HourglassHalfIcon from '@patternfly/react-icons/dist/esm/icons/hourglass-half-icon';
import InProgressIcon from '@patternfly/react-icons/dist/esm/icons/in-progress-icon';
import OutlinedCircleIcon from '@patternfly/react-icons/dist/esm/icons/outlined-circle-icon';
import PauseCircleIcon from '@patternfly/react-icons/dist/esm/icons/pause-circle-icon';
import QuestionCircleIcon from '@patternfly/react-icons/dist/esm/icons/question-circle-icon';
import type { ComponentType, ReactNode } from 'react';

import type { HealthStatus, SyncStatus } from '../api/types';

/** Each has a shape of its own as well as a colour. */
const marks = {
  good: ['success', CheckCircleIcon],
  healthy: ['success', HeartIcon],
  busy: ['info', InProgressIcon],
  waiting: ['neutral', HourglassHalfIcon],
  empty: ['neutral', OutlinedCircleIcon],
  paused: ['info', PauseCircleIcon],
  held: ['info', HandPaperIcon],
  behind: ['warning', ArrowAltCircleUpIcon],
  missing: ['warning', GhostIcon],
  warning: ['warning', ExclamationTriangleIcon],
  bad: ['danger', ExclamationCircleIcon],
  degraded: ['danger', HeartBrokenIcon],
  unknown: ['neutral', QuestionCircleIcon],
} satisfies Record<string, [string, ComponentType]>;

export type Tone = keyof typeof marks;

/** The class that sets an element's colour. */
export const colourOf = (tone: Tone) => `dr-${marks[tone][0]}`;

/** The mark alone. Its meaning must be in words nearby. */
export function Mark({ tone }: { tone: Tone }) {
  const Icon = marks[tone][1];
  return <Icon className={`dr-mark ${colourOf(tone)}`} />;
}

export function Status({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <span className="dr-status">
      <Mark tone={tone} />
      <span>{children}</span>
    </span>
  );
}

export const healthTones: Record<HealthStatus, Tone> = {
  Healthy: 'healthy',
  Progressing: 'busy',
  Suspended: 'paused',
  Missing: 'missing',
  Degraded: 'degraded',
  Unknown: 'unknown',
};

export const syncTones: Record<SyncStatus, Tone> = { Synced: 'good', OutOfSync: 'behind', Unknown: 'unknown' };
export const syncWords: Record<SyncStatus, string> = {
  Synced: 'Synced',
  OutOfSync: 'Out of sync',
  Unknown: 'Sync unknown',
};
export const healthWord = (status: HealthStatus) => (status === 'Unknown' ? 'Health unknown' : status);

export function HealthBadge({ status = 'Unknown' }: { status?: HealthStatus }) {
  return <Status tone={healthTones[status]}>{healthWord(status)}</Status>;
}

export function SyncBadge({ status = 'Unknown' }: { status?: SyncStatus }) {
  return <Status tone={syncTones[status]}>{syncWords[status]}</Status>;
}
