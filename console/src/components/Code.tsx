import { Button } from '@patternfly/react-core';
import CopyIcon from '@patternfly/react-icons/dist/esm/icons/copy-icon';
import { useState, type ReactNode } from 'react';
import { stringify } from 'yaml';

import type { Metadata } from '../api/types';

/** YAML 1.1 quotes what Kubernetes would read as another type, such as `on` and `no`. */
export function toYaml(value: unknown): string {
  return stringify(value, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false, indentSeq: false });
}

/** Without the records that `kubectl apply` and the API server keep, which only repeat the object. */
export function withoutRecords({ annotations = {}, ...metadata }: Metadata) {
  const written = Object.entries(annotations).filter(([key]) => !key.endsWith('/last-applied-configuration'));
  return {
    ...metadata,
    annotations: written.length > 0 ? Object.fromEntries(written) : undefined,
    managedFields: undefined,
  };
}

/** A line of `toYaml`'s, in colours. A long one goes on under its own indent. */
export function YamlLine({ line }: { line: string }) {
  const [, indent = '', key, value = ''] = /^( *(?:- )*)(?:(\S+):(?= |$))?(.*)$/s.exec(line) ?? [];
  const isLiteral = /^ ?(-?\d+(\.\d+)?|true|false|null)$/.test(value);
  const hang = indent.length + 2;
  return (
    <span className="dr-yaml-line" style={{ paddingInlineStart: `${hang}ch`, textIndent: `-${hang}ch` }}>
      {indent}
      {key && <span className="dr-yaml-key">{key}:</span>}
      {isLiteral ? <span className="dr-yaml-literal">{value}</span> : value}
      {'\n'}
    </span>
  );
}

/** Puts a Copy button in the corner of what shows `text`. */
export function Copyable({ text, children }: { text: string; children: ReactNode }) {
  const [outcome, setOutcome] = useState<string>();
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome('Copied');
    } catch {
      setOutcome('The browser refused');
    }
    setTimeout(() => setOutcome(undefined), 2000);
  };
  return (
    <div className="dr-yaml">
      <Button
        variant="link"
        size="sm"
        className="dr-copy"
        icon={<CopyIcon />}
        aria-live="polite"
        onClick={() => void copy()}
      >
        {outcome ?? 'Copy'}
      </Button>
      {children}
    </div>
  );
}

/** YAML, to read and to copy. */
export function Code({ label, children }: { label: string; children: string }) {
  return (
    <Copyable text={children}>
      <pre className="dr-code" role="region" aria-label={label}>
        {children
          .trimEnd()
          .split('\n')
          .map((line, index) => (
            <YamlLine key={index} line={line} />
          ))}
      </pre>
    </Copyable>
  );
}
