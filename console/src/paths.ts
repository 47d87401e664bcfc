const join = (...parts: string[]) => `/${parts.map(encodeURIComponent).join('/')}`;

/** Where each thing is shown. An application outside the hub's namespace is NAMESPACE/NAME, and no name has a `_`. */
export const paths = {
  fleet: (filters: Record<string, string> = {}) => {
    const query = new URLSearchParams(filters).toString();
    return query ? `/?${query}` : '/';
  },
  application: (name: string, ...tab: string[]) => join('applications', name.replace('/', '_'), ...tab),
  sets: '/applicationsets',
  set: (name: string, ...tab: string[]) => join('applicationsets', name, ...tab),
  create: '/create',
  placements: '/placements',
  placement: (namespace: string, name: string) => join('placements', namespace, name),
  clusters: '/clusters',
  cluster: (name: string) => join('clusters', name),
  sites: '/sites',
  site: (namespace: string, name: string) => join('sites', namespace, name),
  approvals: '/approvals',
  approval: (kind: string, namespace: string, name: string) => join('approvals', kind, namespace, name),
};
