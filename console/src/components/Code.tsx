import { stringify } from 'yaml';

/** YAML 1.1 quotes what Kubernetes would read as another type, such as `on` and `no`. */
export function toYaml(value: unknown): string {
  return stringify(value, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false, indentSeq: false });
}

/** Text as it is, in a box that the keyboard can scroll. */
export function Code({ label, children }: { label: string; children: string }) {
  return (
    <pre className="dr-code" tabIndex={0} role="region" aria-label={label}>
      {children}
    </pre>
  );
}
