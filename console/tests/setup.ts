import { expect, request } from '@playwright/test';

import { Fleet } from './fleet';
import { password } from './harness';

const configMap = (name: string, data: Record<string, string>) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data,
});

async function addAccounts(fleet: Fleet) {
  fleet.apply(
    configMap('argocd-cm', { 'accounts.viewer': 'login', 'accounts.reporter': 'login' }),
    configMap('argocd-rbac-cm', {
      'policy.csv': 'g, viewer, role:readonly\np, reporter, applications, get, default/reports-*, allow',
    }),
  );
  const api = await request.newContext({ baseURL: fleet.url, ignoreHTTPSErrors: true });
  const currentPassword = fleet.adminPassword;
  const login = await api.post('/api/v1/session', { data: { username: 'admin', password: currentPassword } });
  const headers = { Authorization: `Bearer ${((await login.json()) as { token: string }).token}` };
  for (const name of ['viewer', 'reporter']) {
    const data = { name, currentPassword, newPassword: password };
    await expect(async () => expect(await api.put('/api/v1/account/password', { headers, data })).toBeOK()).toPass({
      timeout: 30_000,
    });
  }
}

/** The tests start from examples/hub on three clusters, as scripts/demo does. */
export default async function setUp() {
  const fleet = await Fleet.start((starting) => starting.startSandbox(3));
  try {
    const clusters = fleet.path('sandbox/clusters.yaml');
    fleet.kubectl('apply', '-f', fleet.path('sandbox/cluster-secrets.yaml'), '-f', clusters);
    fleet.kubectl('apply', '--server-side', '--subresource=status', '-f', clusters);
    fleet.kubectl('apply', '-f', fleet.path('work/hub'));
    await addAccounts(fleet);
  } catch (error) {
    await fleet.stop();
    throw error;
  }
  process.env.DROVER_TEST_FLEET = fleet.folder;
  return () => fleet.stop();
}
