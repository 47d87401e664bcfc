import './fleet.css';

import { healthTones, Status, syncTones, syncWords, type Tone } from '../../components/Status';

const statuses: [status: string, words: string, tone: Tone][] = [
  ['Healthy', 'Healthy', healthTones.Healthy],
  ['Progressing', 'Progressing', healthTones.Progressing],
  ['Degraded', 'Degraded', healthTones.Degraded],
  ['Missing', 'Missing', healthTones.Missing],
  ['Suspended', 'Suspended', healthTones.Suspended],
  ['Unknown', 'Health unknown', healthTones.Unknown],
  ['Synced', syncWords.Synced, syncTones.Synced],
  ['OutOfSync', syncWords.OutOfSync, syncTones.OutOfSync],
  ['SyncUnknown', syncWords.Unknown, syncTones.Unknown],
  ['OnHold', 'On hold', 'held'],
];

interface Props {
  totals: Record<string, number>;
  value?: string;
  onChange: (status: string) => void;
}

/** The counts are also the matrix's filter by status. */
export function Totals({ totals, value, onChange }: Props) {
  const shown = statuses.filter(([status]) => totals[status] || status === value);
  if (shown.length === 0) return null;
  return (
    <div className="dr-totals" role="group" aria-label="Filter by status">
      {shown.map(([status, words, tone]) => (
        <button key={status} aria-pressed={status === value} onClick={() => onChange(status === value ? '' : status)}>
          <Status tone={tone}>
            <strong>{totals[status]?.toLocaleString('en')}</strong> {words}
          </Status>
        </button>
      ))}
    </div>
  );
}
