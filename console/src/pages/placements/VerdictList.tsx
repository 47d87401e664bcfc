import { Label } from '@patternfly/react-core';
import { Link } from 'react-router';

import { Diagnostics } from '../../components/Diagnostics';
import { Choices, Listing, Search, type Column, type View } from '../../components/Listing';
import { Empty } from '../../components/States';
import { Status } from '../../components/Status';
import { paths } from '../../paths';
import { sentence } from '../../text';
import type { Verdict, Verdicts } from './types';

export const verdictFilters = ['search', 'outcome'];

const shortNames: Record<string, string> = { ResourceAllocatableCPU: 'CPU', ResourceAllocatableMemory: 'Memory' };
export const prioritizerName = (name: string) => shortNames[name] ?? name.replace(/^AddOn /, '');

const signed = (number: number) => String(number).replace('-', '−');

function Outcome({ chosen, changed }: Verdict) {
  if (changed) {
    return (
      <Label isCompact color={chosen ? 'green' : 'orange'}>
        {chosen ? '+ Would be selected' : '− Would be dropped'}
      </Label>
    );
  }
  return chosen ? <Status tone="good">Selected</Status> : <span className="dr-subtle">Left out</span>;
}

function Reason({ reason, summary, unmet = [], rank, chosen }: Verdict) {
  if (rank) return chosen ? `No. ${rank} by score` : `No. ${rank}, below the cut`;
  if (reason !== 'NoPredicateMatches') return sentence(summary);
  return unmet.map(({ predicate, requirement, found }) => (
    <div key={predicate}>
      {predicate === 0 ? 'Needs' : 'or'} <code>{requirement}</code>, and {found}
    </div>
  ));
}

/** A column for each prioritizer, where more clusters are eligible than are wanted. */
function scoreColumns(verdicts: Verdict[]): Column<Verdict>[] {
  const scores = verdicts.find((verdict) => verdict.rank)?.scores;
  if (!scores) return [];
  const each = scores.map(({ prioritizer, weight }, index) => ({
    title: prioritizerName(prioritizer),
    isNumber: true,
    cell: (verdict: Verdict) => {
      const score = verdict.scores?.[index]?.score;
      if (score === undefined) return undefined;
      return (
        <>
          {signed(score * weight)}
          {weight !== 1 && <small>{`${signed(score)}\u00a0×\u00a0${signed(weight)}`}</small>}
        </>
      );
    },
  }));
  const total = ({ score }: Verdict) => score !== undefined && <strong>{signed(score)}</strong>;
  return [...each, { title: 'Total', isNumber: true, cell: total }];
}

/** Without links where leaving the page would lose what was typed. */
export function VerdictList({ view, verdicts, hasLinks }: { view: View; verdicts: Verdicts; hasLinks?: boolean }) {
  const columns: Column<Verdict>[] = [
    {
      title: 'Cluster',
      cell: ({ cluster }) => (hasLinks ? <Link to={paths.cluster(cluster)}>{cluster}</Link> : cluster),
    },
    { title: 'Outcome', cell: (verdict) => <Outcome {...verdict} /> },
    { title: 'Why', cell: (verdict) => <Reason {...verdict} /> },
    ...scoreColumns(verdicts.items),
  ];
  const choices = [
    { value: '', title: 'All', count: verdicts.clusters },
    { value: 'chosen', title: 'Selected', count: verdicts.chosen },
    { value: 'left-out', title: 'Left out', count: verdicts.clusters - verdicts.chosen },
  ];
  return (
    <div className="dr-stack">
      <Diagnostics diagnostics={verdicts.diagnostics} />
      {verdicts.partial && <Status tone="unknown">This leaves out the clusters that you may not see.</Status>}
      <Listing
        label="Clusters"
        view={view}
        page={verdicts}
        columns={columns}
        identify={({ cluster }) => cluster}
        tools={
          <>
            <Search view={view} label="Find a cluster or a reason" />
            <Choices view={view} name="outcome" label="Outcome" choices={choices} />
          </>
        }
        empty={
          <Empty title="There are no clusters to choose from">
            Register one with <code>drover cluster add CONTEXT</code>.
          </Empty>
        }
      />
    </div>
  );
}
