/** "1 cluster", "1,200 clusters". */
export function countOf(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? noun : plural}`;
}

/** A commit's first characters, and any other revision whole. */
export function shortRevision(revision: string): string {
  return /^[0-9a-f]{40,}$/.test(revision) ? revision.slice(0, 7) : revision;
}

/** "Deployment shop/till". */
export function describeObject({ kind, namespace, name }: { kind: string; namespace?: string; name: string }): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** "a, b, c and 7 others". */
export function listOf(names: string[], most = 10): string {
  const others = names.length > most ? ` and ${countOf(names.length - most, 'other')}` : '';
  return names.slice(0, most).join(', ') + others;
}

/** A held change's message without its advice for the command line. */
export const withoutCommand = (message = '') => message.replace(/ To go ahead: drover approve .*/, '');

const placed = /^(\S+:\d+): (.*)/s;

export const startsWithPlace = (message = '') => placed.test(message);

/** The errors that a message joins, each with its cause before its file and line. */
export function causesOf(message?: string): string[] {
  return withoutCommand(message)
    .split(/; (?=\S+:\d+: |and \d+ more$)/)
    .map((error) => error.replace(placed, '$2 ($1)'));
}

/** The server's messages start in lower case, so that they can be joined. */
export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
