import {
  DescriptionList,
  DescriptionListDescription,
  DescriptionListGroup,
  DescriptionListTerm,
  Label,
  LabelGroup,
} from '@patternfly/react-core';
import type { ReactNode } from 'react';

/** Terms and their values, in as many columns as fit. An empty value leaves its term out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <DescriptionList isCompact isAutoFit autoFitMinModifier={{ default: '13rem' }}>
      {Object.entries(facts).map(
        ([term, value]) =>
          (value || value === 0) && (
            <DescriptionListGroup key={term}>
              <DescriptionListTerm>{term}</DescriptionListTerm>
              <DescriptionListDescription className="dr-message">{value}</DescriptionListDescription>
            </DescriptionListGroup>
          ),
      )}
    </DescriptionList>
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
