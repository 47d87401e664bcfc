import { existsSync, mkdirSync, writeFileSync } from 'node:fs';

import { expect } from '@playwright/test';

import { built, repository, type Fleet } from '../tests/fleet';

const services = `analytics backup billing catalog cert-manager checkout dns gateway identity ingress inventory logging
  loyalty metrics payments policies pricing search storefront tills`.split(/\s+/);
const cities = 'berlin dublin lisbon lyon madrid milan oslo porto turin vienna'.split(' ');

export interface Shape {
  applicationsEach: number;
  clusters: number;
  /** Otherwise each application stands alone, and has a row to itself. */
  inSets: boolean;
}

const argo = (kind: string, name: string, spec: object) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind,
  metadata: { name, namespace: 'argocd' },
  spec,
});

function delivery(service: string, cluster: string) {
  return {
    project: 'default',
    source: { repoURL: repository, targetRevision: 'main', path: `${service}/${cluster.replace(/-\d+$/, '')}` },
    destination: { name: cluster, namespace: 'default' },
    syncPolicy: { automated: { prune: true, selfHeal: true } },
  };
}

/** One ConfigMap an application, in a folder for each city. As in any fleet, a few have faults. */
function files() {
  const faults: Record<string, string> = {
    'checkout/lisbon': 'dta',
    'checkout/dublin': 'dta',
    'gateway/berlin': 'spec',
  };
  const folders = services.flatMap((service) => cities.map((city) => [service, `${service}/${city}`] as const));
  return Object.fromEntries(
    folders.map(([service, folder]) => [
      `${folder}/settings.yaml`,
      `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${service}\n${faults[folder] ?? 'data'}:\n  level: info\n`,
    ]),
  );
}

function objects({ applicationsEach, clusters, inSets }: Shape) {
  const names = Array.from({ length: clusters }, (_, index) => {
    const number = String(Math.floor(index / cities.length) + 1).padStart(2, '0');
    return `${cities[index % cities.length] ?? ''}-${number}`;
  });
  const managed = names.map((name) => ({
    apiVersion: 'cluster.open-cluster-management.io/v1',
    kind: 'ManagedCluster',
    metadata: { name },
    spec: { hubAcceptsClient: true },
  }));
  const elements = names.map((name) => ({ name, city: name.replace(/-\d+$/, '') }));
  const delivered = services.slice(0, applicationsEach).flatMap((service) => {
    if (!inSets) return names.map((name, index) => argo('Application', `${service}-${index}`, delivery(service, name)));
    const spec = { ...delivery(service, '{{city}}'), destination: { name: '{{name}}', namespace: 'default' } };
    const template = { metadata: { name: `${service}-{{name}}` }, spec };
    return [argo('ApplicationSet', service, { generators: [{ list: { elements } }], template })];
  });
  return [...managed, ...delivered];
}

/** For Fleet.start. */
export function simulatedHub(shape: Shape) {
  return async (fleet: Fleet) => {
    fleet.commit(files());
    mkdirSync(fleet.path('sandbox'));
    writeFileSync(fleet.path('sandbox/hub.json'), JSON.stringify(objects(shape)));
    fleet.keepRunning(built('bin/simulated_hub'), [fleet.path('sandbox')], 'hub.log');
    await expect.poll(() => existsSync(fleet.path('sandbox/kubeconfig')), { timeout: 60_000 }).toBe(true);
  };
}
