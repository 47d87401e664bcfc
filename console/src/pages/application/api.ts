import { useState } from 'react';

import type { Application, ManagedObject, Tree } from '../../api/argo';
import { get, route, send, statusOf } from '../../api/client';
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
  const [streamed, setStreamed] = useState<{ application?: Application | null; time: number }>();
  useStream<{ type: string; application: Application }>('/api/v1/stream/applications', { name }, (events) => {
    const last = events.at(-1);
    setStreamed({ application: last?.type === 'DELETED' ? null : last?.application, time: Date.now() });
  });
  // A stream says nothing of what went while it was closed, so a later refusal counts for more.
  const refusal = query.errorUpdatedAt > (streamed?.time ?? 0) ? statusOf(query.error) : undefined;
  if (refusal === 404 || refusal === 403) return { application: streamed && refusal === 404 ? null : undefined, query };
  return { application: streamed ? streamed.application : query.data, query };
}

/** Asks for a few applications at a time. It goes on past a failure, and then throws with each one's reason. */
export async function forEachApplication<T>(names: string[], ask: (name: string, index: number) => Promise<T>) {
  const answers: T[] = [];
  const failures: string[] = [];
  const queue = names.entries();
  const work = async () => {
    for (const [index, name] of queue) {
      try {
        answers[index] = await ask(name, index);
      } catch (error) {
        if (names.length === 1) throw error;
        failures.push(`${name}: ${(error as Error).message}`);
      }
    }
  };
  await Promise.all([work(), work(), work()]);
  if (failures.length === 0) return answers;
  throw new Error([`It failed for ${failures.length} of ${names.length}.`, ...failures.slice(0, 10)].join('\n'));
}

export const refreshAll = (names: string[]) =>
  forEachApplication(names, (name) => get(argoPath(name), { refresh: 'normal' }));

export const releaseAll = (names: string[]) =>
  forEachApplication(names, (name) => send('DELETE', ownPath(name, '/hold')));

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
