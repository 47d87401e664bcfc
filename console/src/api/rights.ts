import { useGet } from './queries';

/** As in a line of the policy: { resource: 'applications', action: 'sync', object: 'default/shop' }. */
export interface Permission {
  resource: string;
  action: string;
  object: string;
}

/** Why the user may not do this, or undefined if they may. The server checks again when they try. */
export function useRefusal(permission?: Permission): string | undefined {
  const permissions = permission && [permission.resource, permission.action, permission.object].join(',');
  const { data } = useGet<{ items: { refusal?: string }[] }>(
    '/api/drover/v1/rights',
    { permissions },
    { enabled: permission !== undefined },
  );
  return data?.items[0]?.refusal;
}
