import { Store } from '../store';

export type Query = Record<string, string | number | boolean | readonly string[] | undefined>;

/** The server's refusal. The status is 0 if it gave no answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const statusOf = (error: unknown) => (error instanceof ApiError ? error.status : undefined);

/** False from a request that got no answer until one that did. */
export const isConnected = new Store(true);
/** True once the server has stopped taking the login. */
export const loginHasEnded = new Store(false);

/** A path whose values are escaped: route`/api/v1/applications/${name}`. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

function withQuery(path: string, query: Query): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    for (const item of [value].flat()) if (item !== undefined && item !== '') parameters.append(name, String(item));
  }
  return parameters.size > 0 ? `${path}${path.includes('?') ? '&' : '?'}${parameters.toString()}` : path;
}

async function request(url: string, init: RequestInit): Promise<Response> {
  let response: Response;
  try {
    response = await fetch(url, init);
  } catch (error) {
    if (init.signal?.aborted) throw error;
    isConnected.set(false);
    throw new ApiError(0, 'the server does not answer');
  }
  isConnected.set(true);
  if (response.ok) return response;
  if (response.status === 401 && !url.startsWith('/api/v1/session')) loginHasEnded.set(true);
  // A proxy's error is not JSON.
  const failure = (await response.json().catch(() => ({}))) as { message?: string };
  throw new ApiError(response.status, failure.message ?? `the server answered with status ${response.status}`);
}

export async function get<T>(path: string, query: Query = {}, signal?: AbortSignal): Promise<T> {
  return (await (await request(withQuery(path, query), { signal })).json()) as T;
}

export async function send<T = unknown>(
  method: 'POST' | 'PUT' | 'PATCH' | 'DELETE',
  path: string,
  { body, query = {}, signal }: { body?: unknown; query?: Query; signal?: AbortSignal } = {},
): Promise<T> {
  // The server takes a cookie for a write only with this type, which no other site's form can send.
  const headers = { 'Content-Type': 'application/json' };
  const text = body === undefined && method === 'DELETE' ? undefined : JSON.stringify(body ?? {});
  return (await (await request(withQuery(path, query), { method, headers, body: text, signal })).json()) as T;
}

/** A stream's messages, in the batches in which they arrive. The first batch is empty, and says that it is open. */
export async function* stream<T>(path: string, query: Query, signal: AbortSignal): AsyncGenerator<T[]> {
  const { body } = await request(withQuery(path, query), { signal });
  if (!body) return;
  yield [];
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const end = piece.value.lastIndexOf('\n') + 1;
    const lines = end > 0 ? (unfinished + piece.value.slice(0, end)).split('\n') : [];
    unfinished = (end > 0 ? '' : unfinished) + piece.value.slice(end);
    const messages = lines
      .filter((line) => line.startsWith('{'))
      .map((line) => JSON.parse(line) as { result?: T; error?: { message: string; http_code?: number } });
    const results = messages.flatMap(({ result }) => (result === undefined ? [] : [result]));
    if (results.length > 0) yield results;
    const error = messages.find((message) => message.error)?.error;
    if (error) throw new ApiError(error.http_code ?? 500, error.message);
  }
}
