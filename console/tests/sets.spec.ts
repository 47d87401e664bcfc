import { repository } from './fleet';
import { expect, expectAccessible, test } from './harness';

test('the topology leads from a set through its Placement and two clusters to Pods', async ({ page }) => {
  await page.goto('/applicationsets');
  await expect(page.getByRole('row', { name: /storefront.*Placement europe/ })).toBeVisible();
  await expectAccessible(page, 'sets');

  await page.getByRole('link', { name: 'storefront' }).click();
  const nodes = (name: RegExp) => page.getByLabel('Topology').getByRole('link', { name });
  await expect(nodes(/^Placement europe/)).toBeVisible();
  await expect(nodes(/^Cluster cluster0[12], Healthy, Synced/)).toHaveCount(2);
  await expect(nodes(/^Pod storefront-/)).toHaveCount(6);
  await expectAccessible(page, 'set');
  await page.getByRole('button', { name: 'Objects of storefront-cluster01' }).click();
  await expect(nodes(/^Pod storefront-/)).toHaveCount(3);

  await page.getByRole('link', { name: 'Applications (2)' }).click();
  await expect(page.getByRole('gridcell')).toHaveCount(2);
  await expectAccessible(page, 'set-applications');
  await page.getByRole('link', { name: 'Events' }).click();
  await expect(page.getByText('No events')).toBeVisible();
  await page.getByRole('link', { name: 'Manifest' }).click();
  await expect(page.getByText('name: storefront-{{name}}')).toBeVisible();
  await expectAccessible(page, 'set-manifest');
});

test('a rollout is paused and resumed, and its set deleted', async ({ page, fleet }) => {
  const release = (version: number) =>
    fleet.commit({
      'tills/map.yaml': `{apiVersion: v1, kind: ConfigMap, metadata: {name: till}, data: {version: v${version}}}\n`,
    });
  const rings = ['cluster01', 'cluster02'];
  release(1);
  fleet.apply({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'ApplicationSet',
    metadata: { name: 'tills' },
    spec: {
      generators: [{ list: { elements: rings.map((ring) => ({ ring })) } }],
      strategy: {
        type: 'RollingSync',
        rollingSync: {
          steps: rings.map((ring) => ({ matchExpressions: [{ key: 'ring', operator: 'In', values: [ring] }] })),
        },
      },
      template: {
        metadata: { name: 'tills-{{ring}}', labels: { ring: '{{ring}}' } },
        spec: {
          project: 'default',
          source: { repoURL: repository, targetRevision: 'main', path: 'tills' },
          destination: { name: '{{ring}}', namespace: 'default' },
        },
      },
    },
  });
  await page.goto('/applicationsets/tills/rollout');
  await expect(page.getByText('1 of 1 healthy')).toHaveCount(2);

  await page.getByRole('button', { name: 'Pause' }).click();
  await expect(page.getByRole('button', { name: 'Resume' })).toBeVisible();
  release(2);
  await expect(page.getByText('0 of 1 healthy')).toHaveCount(2);
  await expectAccessible(page, 'set-rollout');
  await page.getByRole('button', { name: 'Resume' }).click();
  await expect(page.getByText('1 of 1 healthy')).toHaveCount(2);
  expect(fleet.kubectl('get', '--context', 'cluster02', 'configmap/till', '-ojsonpath={.data.version}')).toBe('v2');

  await page.getByRole('button', { name: 'Delete' }).click();
  await page.getByLabel('to confirm').fill('tills');
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await expect(page.getByRole('link', { name: 'storefront' })).toBeVisible();
  await expect(page.getByRole('link', { name: 'tills' })).toBeHidden();
});
