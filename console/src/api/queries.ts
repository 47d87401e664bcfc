import { keepPreviousData, QueryClient, useMutation, useQuery } from '@tanstack/react-query';
import { useEffect, useEffectEvent, useState, useSyncExternalStore } from 'react';

import { ApiError, get, send, statusOf, stream, type Query } from './client';

export const queryClient = new QueryClient({
  // The server may be on this machine, so the browser's idea of being offline says nothing.
  defaultOptions: { queries: { retry: false, networkMode: 'always' }, mutations: { networkMode: 'always' } },
});

interface Options {
  /** Asks again every two seconds, or at this many milliseconds, while the tab is in view. */
  live?: boolean | number;
  enabled?: boolean;
  /** Shows the last answer until the one to a changed question comes, as for a search. */
  keep?: boolean;
  /** Shows no answer from an earlier visit, and does not ask again by itself: for what a person then agrees to. */
  once?: boolean;
  /** It asks again whenever this changes. */
  version?: string;
}

export function useAnswer<T>(question: unknown[], ask: (signal: AbortSignal) => Promise<T>, options: Options) {
  const { live = false, enabled = true, keep = false, once = false, version } = options;
  const identity = JSON.stringify(question);
  return useQuery<T>({
    queryKey: [identity, version],
    queryFn: ({ signal }) => ask(signal),
    enabled,
    gcTime: once ? 0 : 60_000,
    staleTime: once ? 'static' : 0,
    refetchInterval: live === true ? 2000 : live,
    placeholderData: (earlier, query) =>
      keep || query?.queryKey[0] === identity ? keepPreviousData(earlier) : undefined,
  });
}

export function useGet<T>(path: string, query: Query = {}, options: Options = {}) {
  return useAnswer([path, query], (signal) => get<T>(path, query, signal), options);
}

/** For a POST that changes nothing, such as a preview. */
export function useAsk<T>(path: string, body: unknown, options: Options = {}) {
  return useAnswer([path, body], (signal) => send<T>('POST', path, { body, signal }), options);
}

/** A change. All that the page shows is asked for again after it. */
export function useChange<Input = void, Output = unknown>(change: (input: Input) => Promise<Output>) {
  return useMutation({ mutationFn: change, onSuccess: () => void queryClient.invalidateQueries() });
}

function subscribeToVisibility(listener: () => void) {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

/**
 * Follows a stream, and opens it again when it breaks. `isFirst` marks the start of each connection, after which the
 * server sends everything anew. Answers the error that keeps it closed, if any. Without a path it is closed.
 *
 * A browser has six connections for all of a server's tabs, so a hidden tab gives its own up.
 */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- the caller knows the route's type
export function useStream<T>(
  path: string | undefined,
  query: Query,
  onMessages: (messages: T[], isFirst: boolean) => void,
) {
  const [error, setError] = useState<ApiError>();
  const isVisible = useSyncExternalStore(subscribeToVisibility, () => !document.hidden);
  const deliver = useEffectEvent(onMessages);
  const question = JSON.stringify(query);

  useEffect(() => {
    if (!isVisible || path === undefined) return;
    const leaving = new AbortController();
    let retry: number | undefined;
    const follow = async (delay: number) => {
      let isFirst = true;
      try {
        for await (const messages of stream<T>(path, JSON.parse(question) as Query, leaving.signal)) {
          setError(undefined);
          if (messages.length === 0) continue;
          deliver(messages, isFirst);
          isFirst = false;
        }
      } catch (failure) {
        if (failure instanceof ApiError && !leaving.signal.aborted) setError(failure);
        if (statusOf(failure) === 403) return;
      }
      const next = isFirst ? Math.min(delay * 2, 8000) : 500;
      if (!leaving.signal.aborted) retry = window.setTimeout(() => void follow(next), next);
    };
    setError(undefined);
    void follow(250);
    return () => {
      leaving.abort();
      clearTimeout(retry);
    };
  }, [path, question, isVisible]);

  return error;
}

/** The value once it has stood still for a moment, so that typing does not ask at each key. */
export function useSettled<T>(value: T, milliseconds = 200): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}
