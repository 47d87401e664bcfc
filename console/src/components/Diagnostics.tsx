import type { Diagnostic, Location, Note } from '../api/types';
import { Status } from './Status';

function Place({ file, line, column }: Location) {
  return file ? <code className="dr-place">{[file, line, column].filter(Boolean).join(':')}</code> : null;
}

/** The line, with the key or word at the column marked. */
function Excerpt({ excerpt, line, column = 0 }: Location) {
  if (!excerpt) return null;
  const characters = Array.from(excerpt);
  const before = characters.slice(0, Math.max(column - 1, 0)).join('');
  const rest = excerpt.slice(before.length);
  const word = column > 0 ? (/^[^\s,\]}]*[^\s,\]}:]/.exec(rest)?.[0] ?? '') : '';
  return (
    <pre className="dr-code dr-excerpt">
      <span className="dr-line-number">{line}</span>
      <span>
        {before}
        {word && <mark>{word}</mark>}
        {rest.slice(word.length)}
      </span>
    </pre>
  );
}

/** The steps of a trace or an explanation, each with its line. */
export function Notes({ notes }: { notes: Note[] }) {
  return (
    <ol className="dr-notes">
      {notes.map((note, index) => (
        <li key={index}>
          <Place {...note} />
          {note.file && ': '}
          <span className="dr-message">{note.text}</span>
          <Excerpt {...note} />
        </li>
      ))}
    </ol>
  );
}

export function Diagnostics({ diagnostics = [] }: { diagnostics?: Diagnostic[] }) {
  if (diagnostics.length === 0) return null;
  return (
    <ul className="dr-stack" aria-label="Diagnostics">
      {diagnostics.map((diagnostic, index) => (
        <li key={index} className={`dr-diagnostic dr-diagnostic-${diagnostic.severity}`}>
          <Status tone={diagnostic.severity === 'error' ? 'bad' : 'warning'}>
            <strong>{diagnostic.severity === 'error' ? 'Error' : 'Warning'}: </strong>
            <span className="dr-message">{diagnostic.message}</span>
            {diagnostic.rule && <span className="dr-subtle"> [{diagnostic.rule}]</span>}
          </Status>
          {diagnostic.file && (
            <div>
              <Place {...diagnostic} />
              <Excerpt {...diagnostic} />
            </div>
          )}
          {diagnostic.trace && <Notes notes={diagnostic.trace} />}
          {diagnostic.hint && (
            <p>
              <strong>Hint: </strong>
              {diagnostic.hint}
            </p>
          )}
        </li>
      ))}
    </ul>
  );
}
