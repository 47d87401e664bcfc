import { structuredPatch } from 'diff';
import { Fragment, useMemo } from 'react';

interface Props {
  label: string;
  before: string;
  after: string;
  /** Unchanged lines around each change. */
  context?: number;
}

function Line({ text }: { text: string }) {
  const Tag = text.startsWith('+') ? 'ins' : text.startsWith('-') ? 'del' : 'span';
  return (
    <Tag className="dr-diff-line">
      {text.charAt(0)} {text.slice(1)}
    </Tag>
  );
}

/** How two texts differ. Lines are marked with + and -, as well as by colour. */
export function Diff({ label, before, after, context = 4 }: Props) {
  const patch = useMemo(
    () => structuredPatch('', '', before, after, '', '', { context, timeout: 1000 }),
    [before, after, context],
  );
  if (!patch) return <p className="dr-subtle">The two differ in too many lines to show.</p>;
  if (patch.hunks.length === 0) return <p className="dr-subtle">There is no difference.</p>;
  return (
    <pre className="dr-code dr-diff" tabIndex={0} role="region" aria-label={label}>
      {patch.hunks.map((hunk, index) => (
        <Fragment key={index}>
          {hunk.oldStart > 1 && <span className="dr-diff-line dr-subtle">⋯ line {hunk.oldStart}</span>}
          {hunk.lines.map((line, number) => !line.startsWith('\\') && <Line key={number} text={line} />)}
        </Fragment>
      ))}
    </pre>
  );
}
