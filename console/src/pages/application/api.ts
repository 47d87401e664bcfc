import { useMemo, useState } from 'react';

import { nameOf, type Application, type ManagedObject, type Tree } from '../../api/argo';
import { get, route, send, statusOf } from '../../api/client';
import { useGet, useStream } from '../../api/queries';
import type { List } from '../../api/types';

function partsOf(listed: string) {
  const slash = listed.indexOf('/');
  return { appNamespace: listed.slice(0, Math.max(slash, 0)), name: listed.slice(slash + 1) };
}

function pathUnder(base: string, parameter: string) {
  return (listed: string, rest = '') => {
    const { appNamespace, name } = partsOf(listed);
    return base + route`/applications/${name}` + rest + (appNamespace && route`?${parameter}=${appNamespace}`);
  };
}

export const argoPath = pathUnder('/api/v1', 'appNamespace');
export const ownPath = pathUnder('/api/drover/v1', 'namespace');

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
  useStream<{ type: string; application: Application }>('/api/v1/stream/applications', partsOf(name), (events) => {
    const last = events.at(-1);
    setStreamed({ application: last?.type === 'DELETED' ? null : last?.application, time: Date.now() });
  });
  const latest = streamed ? streamed.application : query.data;
  const application = useMemo(() => latest && { ...latest, listedAs: name }, [latest, name]);
  // A stream says nothing of what went while it was closed, so a later refusal counts for more.
  const refusal = query.errorUpdatedAt > (streamed?.time ?? 0) ? statusOf(query.error) : undefined;
  if (refusal === 404 || refusal === 403) return { application: streamed && refusal === 404 ? null : undefined, query };
  return { application, query };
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
  const path = argoPath(nameOf(application), '/managed-resources');
  return useGet<List<ManagedObject>>(path, {}, { version: versionOf(application) });
}

/** Pods change without the application, so this is also asked again now and then. */
export function useTree(application: Application) {
  const version = JSON.stringify(application.status?.resources);
  return useGet<Tree>(argoPath(nameOf(application), '/resource-tree'), {}, { live: 5000, version });
}

export function parseState(state?: string) {
  return (JSON.parse(state || 'null') as Record<string, unknown> | null) ?? undefined;
}
