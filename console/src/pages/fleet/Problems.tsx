import './fleet.css';

import { Button } from '@patternfly/react-core';
import { useState } from 'react';
import { Link } from 'react-router';

import type { Fleet, Problem } from '../../api/fleet';
import { Mark } from '../../components/Status';
import { paths } from '../../paths';
import { causesOf, countOf } from '../../text';

const shownAtFirst = 3;

function reach({ applications, clusters, example }: Problem) {
  if (applications === 1) return example;
  const where = countOf(clusters, 'cluster');
  return applications === clusters ? where : `${countOf(applications, 'application')} on ${where}`;
}

function describe(message: string, isWhole = false) {
  const causes = causesOf(message);
  return isWhole || causes.length === 1 ? causes.join('; ') : `${causes[0] ?? ''}, and more`;
}

interface Props {
  fleet: Pick<Fleet, 'problems' | 'problemCount' | 'failingSets'>;
  value?: string;
  onChange: (problem: string) => void;
}

/** One line for each cause. Choosing one narrows the matrix to where it strikes. */
export function Problems({ fleet: { problems, problemCount, failingSets }, value, onChange }: Props) {
  const [showsAll, setShowsAll] = useState(false);
  const lines = [
    ...failingSets.map(({ name, message }) => (
      <li key={`set ${name}`}>
        <span className="dr-problem" title={message}>
          <Mark tone="bad" />
          <span>
            <strong>ApplicationSet {name}:</strong> {describe(message)}
          </span>
        </span>
        <Link to={paths.set(name)}>Open the set</Link>
      </li>
    )),
    ...problems.map((problem) => (
      <li key={problem.id}>
        <button
          className="dr-problem"
          aria-pressed={problem.id === value}
          onClick={() => onChange(problem.id === value ? '' : problem.id)}
        >
          <Mark tone={problem.severity === 'error' ? 'bad' : 'warning'} />
          <span className="pf-v6-screen-reader">{problem.severity}</span>
          <span>
            <strong>{reach(problem)}:</strong> {describe(problem.message, problem.id === value)}
          </span>
        </button>
        <Link to={paths.application(problem.example)}>{problem.applications === 1 ? 'Open' : 'Open one'}</Link>
      </li>
    )),
  ];
  if (lines.length === 0) return null;
  const total = problemCount + failingSets.length;
  return (
    <section className="dr-problems" aria-labelledby="problems">
      <div className="dr-row">
        <h2 id="problems" className="dr-heading">
          {countOf(total, 'problem')}
        </h2>
        {lines.length > shownAtFirst && (
          <Button variant="link" isInline aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? 'Show fewer' : lines.length < total ? `Show the first ${lines.length}` : 'Show all'}
          </Button>
        )}
      </div>
      <ul>{showsAll ? lines : lines.filter((line, index) => index < shownAtFirst || line.key === value)}</ul>
    </section>
  );
}
