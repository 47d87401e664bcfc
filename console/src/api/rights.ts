import { route } from './client';
import { useGet } from './queries';

/** As in a line of the policy: { resource: 'applications', action: 'sync', object: 'default/shop' }. */
export interface Permission {
  resource: string;
  action: string;
  object: string;
}

/** Why the user may not do this, or undefined if they may. The server checks again when they try. */
export function useRefusal(permission?: Permission): string | undefined {
  const { resource = '', action = '', object = '' } = permission ?? {};
  const path = route`/api/v1/account/can-i/${resource}/${action}/${object}`;
  const { data } = useGet<{ value: string; reason?: string }>(path, {}, { enabled: permission !== undefined });
  if (data?.value !== 'no') return undefined;
  return data.reason ?? `You may not ${action} ${resource} ${object}.`;
}
