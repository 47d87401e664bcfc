import {
  Alert,
  Bullseye,
  Button,
  EmptyState,
  EmptyStateActions,
  EmptyStateBody,
  EmptyStateFooter,
  Spinner,
} from '@patternfly/react-core';
import CubesIcon from '@patternfly/react-icons/dist/esm/icons/cubes-icon';
import DisconnectedIcon from '@patternfly/react-icons/dist/esm/icons/disconnected-icon';
import ExclamationCircleIcon from '@patternfly/react-icons/dist/esm/icons/exclamation-circle-icon';
import LockIcon from '@patternfly/react-icons/dist/esm/icons/lock-icon';
import SearchIcon from '@patternfly/react-icons/dist/esm/icons/search-icon';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ComponentType, ReactNode } from 'react';

import { statusOf } from '../api/client';
import { sentence } from '../text';

export function Loading({ what = 'Loading' }: { what?: string }) {
  return (
    <Bullseye className="dr-loading">
      <Spinner size="lg" aria-label={what} />
    </Bullseye>
  );
}

interface EmptyProps {
  title: string;
  icon?: ComponentType;
  /** What would be here, and how to get it. */
  children?: ReactNode;
  actions?: ReactNode;
}

export function Empty({ title, icon = CubesIcon, children, actions }: EmptyProps) {
  return (
    <EmptyState titleText={title} headingLevel="h2" icon={icon} variant="lg">
      {children && <EmptyStateBody>{children}</EmptyStateBody>}
      {actions && (
        <EmptyStateFooter>
          <EmptyStateActions>{actions}</EmptyStateActions>
        </EmptyStateFooter>
      )}
    </EmptyState>
  );
}

const failures: Record<number, [string, ComponentType]> = {
  0: ['Not connected', DisconnectedIcon],
  403: ['You may not see this', LockIcon],
  404: ['Not found', SearchIcon],
};

/** In the place of what could not be loaded. */
export function Failed({ error, retry }: { error: Error; retry?: () => void }) {
  const status = statusOf(error) ?? 500;
  const [title, icon] = failures[status] ?? ['This could not be loaded', ExclamationCircleIcon];
  const again = retry && status !== 403 && status !== 404 && (
    <Button variant="secondary" onClick={retry}>
      Try again
    </Button>
  );
  return (
    <Empty title={title} icon={icon} actions={again}>
      <span className="dr-message">{sentence(error.message)}</span>
    </Empty>
  );
}

/** Beside the action that failed. Shows nothing without an error. */
export function ErrorAlert({ title, error }: { title: string; error?: Error | null }) {
  if (!error) return null;
  return (
    <Alert variant="danger" isInline isLiveRegion title={title} component="p">
      <span className="dr-message">{sentence(error.message)}</span>
    </Alert>
  );
}

/** A query's answer, or why there is none. The last answer stays through an outage, which the frame reports. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  const { data, error } = query;
  if (error && (data === undefined || statusOf(error) !== 0)) {
    return <Failed error={error} retry={() => void query.refetch()} />;
  }
  return data === undefined ? <Loading /> : children(data);
}
