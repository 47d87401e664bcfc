import { Link } from 'react-router';

import { Series } from '../../components/Listing';
import { Status, type Tone } from '../../components/Status';
import { paths } from '../../paths';
import { countOf } from '../../text';
import type { Placement } from './types';

const states: Record<Placement['state'], [Tone, string]> = {
  Satisfied: ['good', 'Satisfied'],
  Unsatisfied: ['warning', 'Not satisfied'],
  Misconfigured: ['bad', 'Misconfigured'],
  Pending: ['waiting', 'Not decided yet'],
};

export function PlacementBadge({ state }: Placement) {
  return <Status tone={states[state][0]}>{states[state][1]}</Status>;
}

/** "3 clusters", or "1 of 2 clusters" when it wants more. */
export function describeSelection({ selected, wanted }: Placement): string {
  return wanted !== undefined && wanted !== selected
    ? `${selected.toLocaleString('en')} of ${countOf(wanted, 'cluster')}`
    : countOf(selected, 'cluster');
}

export function Readers({ applicationSets }: Placement) {
  return (
    <Series>
      {applicationSets.map((name) => (
        <Link key={name} to={paths.set(name)}>
          {name}
        </Link>
      ))}
    </Series>
  );
}
