import { useState } from 'react';

import type { Application, ManagedObject, Tree } from '../../api/argo';
import { route } from '../../api/client';
import { useGet, useStream } from '../../api/queries';
import type { List } from '../../api/types';

export const argoPath = (name: string, rest = '') => route`/api/v1/applications/${name}` + rest;
export const ownPath = (name: string, rest: string) => route`/api/drover/v1/applications/${name}` + rest;

export interface Hold {
  subject: string;
  reason: string;
  until?: string;
  isOwn: boolean;
}

/** The application as it changes. It is null once it has been deleted. */
export function useApplication(name: string) {
  const query = useGet<Application>(argoPath(name));
  const [streamed, setStreamed] = useState<Application | null>();
  useStream<{ type: string; application: Application }>('/api/v1/stream/applications', { name }, (events) => {
    const last = events.at(-1);
    setStreamed(last?.type === 'DELETED' ? null : last?.application);
  });
  return { application: streamed === undefined ? query.data : streamed, query };
}

/** Changes whenever a comparison with the cluster could come out differently. */
export function versionOf({ spec, status }: Application): string {
  const statuses = status?.resources?.map((object) => object.status);
  return JSON.stringify([spec, status?.sync, status?.conditions, statuses]);
}

export function useManagedObjects(application: Application) {
  const path = argoPath(application.metadata.name, '/managed-resources');
  return useGet<List<ManagedObject>>(path, {}, { version: versionOf(application) });
}

/** Pods change without the application, so this is also asked again now and then. */
export function useTree(application: Application) {
  const version = JSON.stringify(application.status?.resources);
  return useGet<Tree>(argoPath(application.metadata.name, '/resource-tree'), {}, { live: 5000, version });
}

export function parseState(state?: string) {
  return (JSON.parse(state || 'null') as Record<string, unknown> | null) ?? undefined;
}
