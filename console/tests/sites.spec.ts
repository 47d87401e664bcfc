import { expect, expectAccessible, test } from './harness';

/** Stands in for an installer's CRD. The test plays the installer's part. */
function definition([kind, group, version]: readonly [string, string, string]) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: kind === 'ClusterImageSet' ? 'Cluster' : 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  };
}

const installerKinds = [
  ['AgentClusterInstall', 'extensions.hive.openshift.io', 'v1beta1'],
  ['BareMetalHost', 'metal3.io', 'v1alpha1'],
  ['ClusterDeployment', 'hive.openshift.io', 'v1'],
  ['ClusterImageSet', 'hive.openshift.io', 'v1'],
  ['InfraEnv', 'agent-install.openshift.io', 'v1beta1'],
  ['KlusterletAddonConfig', 'agent.open-cluster-management.io', 'v1'],
  ['NMStateConfig', 'agent-install.openshift.io', 'v1beta1'],
] as const;

test('a site shows its provisioning and the removal of a node, and is torn down once approved', async ({
  page,
  fleet,
}) => {
  const patch = (name: string, changes: object, type = 'merge') =>
    fleet.kubectl('patch', '-n', 'harbor', name, `--type=${type}`, '-p', JSON.stringify(changes));
  await page.goto('/sites');
  await expect(page.getByText('There are no sites yet')).toBeVisible();
  fleet.apply(...installerKinds.map(definition));
  fleet.kubectl('wait', '--for=condition=Established', 'crd', '--all');
  fleet.kubectl('apply', '-k', fleet.path('work/sites'));
  const row = page.getByRole('row', { name: /harbor/ });
  await expect(row.getByRole('img')).toHaveAccessibleName(/Apply: done, Install: not started/);

  const conditions = [
    { type: 'ClusterInstallStopped', status: 'False' },
    { type: 'ClusterInstallFailed', status: 'False' },
    { type: 'ClusterInstallCompleted', status: 'False', message: 'Writing the image to disk' },
  ];
  patch('clusterdeployment/harbor', { status: { conditions } });
  await expect(row).toContainText(/Installing.*Writing the image to disk/);
  await expectAccessible(page, 'sites');

  await page.getByRole('link', { name: 'harbor' }).click();
  patch('clusterdeployment/harbor', { spec: { installed: true } });
  await expect(page.getByLabel('Install: done')).toBeVisible();
  const worker = 'crane.harbor.example.com';
  patch(`baremetalhost/${worker}`, { metadata: { finalizers: ['bmac.agent-install.openshift.io/deprovision'] } });
  const removal = [
    { op: 'add', path: '/metadata/annotations/drover.io~1remove-nodes', value: worker },
    { op: 'remove', path: '/spec/nodes/1' },
  ];
  patch('clusterinstance/harbor', removal, 'json');
  await expect(page.getByLabel('Deprovision: in progress')).toBeVisible();
  await expectAccessible(page, 'site');
  patch(`baremetalhost/${worker}`, { metadata: { finalizers: null } });
  await expect(page.getByRole('heading', { name: `Removed ${worker}` })).toBeVisible();

  fleet.kubectl('delete', '-n', 'harbor', 'clusterinstance/harbor', '--wait=false');
  await page.getByRole('link', { name: 'Review it' }).click();
  await expect(page.getByRole('row', { name: /Delete BareMetalHost harbor.main/ })).toBeVisible();
  await expectAccessible(page, 'approval-of-a-site');
  await page.getByRole('button', { name: 'Approve…' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Approve' }).click();
  await expect(page.getByText('The controller has gone ahead')).toBeVisible();
  await page.getByRole('link', { name: 'Sites' }).click();
  await expect(page.getByText('There are no sites yet')).toBeVisible();
});
