import { Label, LabelGroup } from '@patternfly/react-core';
import type { ReactNode } from 'react';

/** Terms and their values, side by side for as long as they fit. An empty value leaves its term out. */
export function Facts({ facts, isInline }: { facts: Record<string, ReactNode>; isInline?: boolean }) {
  return (
    <dl className={isInline ? 'dr-facts dr-facts-inline' : 'dr-facts'}>
      {Object.entries(facts).map(
        ([term, value]) =>
          (value || value === 0) && (
            <div key={term}>
              <dt>{term}</dt>
              <dd className="dr-message">{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Labels({ labels = {} }: { labels?: Record<string, string> }) {
  return (
    <LabelGroup numLabels={5} aria-label="Labels">
      {Object.entries(labels).map(([key, value]) => (
        <Label key={key} isCompact>
          {key}={value}
        </Label>
      ))}
    </LabelGroup>
  );
}
