import { repository } from './fleet';
import { expect, expectAccessible, test } from './harness';

test('the topology leads from a set through its Placement and two clusters to Pods', async ({ page }) => {
  await page.goto('/applicationsets');
  await expect(page.getByRole('row', { name: /storefront.*Placement europe/ })).toBeVisible();
  await expectAccessible(page, 'sets');

  await page.getByRole('link', { name: 'storefront' }).click();
  const nodes = (name: RegExp) => page.getByLabel('Topology').getByRole('link', { name });
  await expect(nodes(/^Placement europe/)).toBeVisible();
  await expect(nodes(/^On cluster0[12] storefront-.*, Healthy, Synced/)).toHaveCount(2);
  await expect(nodes(/^Pod storefront-/)).toHaveCount(6);
  await expect(page.getByLabel('Legend')).toContainText('Synced');
  await expectAccessible(page, 'set');
  await page.getByRole('button', { name: 'Objects of storefront-cluster01' }).click();
  await expect(nodes(/^Pod storefront-/)).toHaveCount(3);

  await page.getByRole('link', { name: 'Applications (2)' }).click();
  await expect(page.getByRole('gridcell')).toHaveCount(2);
  await expectAccessible(page, 'set-applications');
  await page.getByRole('link', { name: 'Events' }).click();
  await expect(page.getByText('No events')).toBeVisible();
  await expectAccessible(page, 'set-events');
  await page.getByRole('link', { name: 'Manifest' }).click();
  await expect(page.getByText('name: storefront-{{name}}')).toBeVisible();
  await expectAccessible(page, 'set-manifest');
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await page.getByRole('button', { name: 'Copy' }).click();
  await expect(page.getByRole('button', { name: 'Copied' })).toBeVisible();
  const copied = await page.evaluate<string>('navigator.clipboard.readText()');
  expect(copied).toContain('kind: ApplicationSet\n');
  expect(copied).not.toContain('last-applied-configuration');
});

test('a whole set is held, released, and synced to the commit that was planned', async ({ page, fleet }) => {
  const dialog = page.getByRole('dialog');
  const press = (name: string) => page.getByRole('button', { name, exact: true }).click();
  const ofBoth = (field: string) =>
    fleet.kubectl(
      'get',
      'application',
      'storefront-cluster01',
      'storefront-cluster02',
      `-ojsonpath={.items[*]${field}}`,
    );
  const commit = fleet.commit({ 'notes.txt': 'Nothing to deliver.' });
  await page.goto('/applicationsets/storefront/manifest');
  await press('Hold');
  await page.getByLabel('Reason').fill('stocktaking');
  await press('Hold');
  await expect(dialog).toBeHidden();
  expect(ofBoth('.metadata.annotations.drover\\.io/hold')).toBe('stocktaking stocktaking');
  await press('Release 2 holds');
  await press('Release');
  await expect(page.getByRole('button', { name: /^Release/ })).toHaveCount(0);

  await press('Sync');
  await expect(dialog).toContainText(`Sync storefront to ${commit.slice(0, 7)}`);
  await expect(dialog.getByText('Nothing would change')).toHaveCount(2);
  await expectAccessible(page, 'set-sync');
  const request = page.waitForRequest('**/storefront-cluster01/sync');
  await press('Sync');
  expect((await request).postDataJSON()).toMatchObject({ revision: commit });
  await expect(dialog).toBeHidden();
  await expect.poll(() => ofBoth('.status.operationState.operation.sync.revision')).toBe(`${commit} ${commit}`);

  // Had a push come in between, the pin would be behind the target.
  fleet.commit({ 'notes.txt': null });
  const late = await page.request.post('/api/v1/applications/storefront-cluster01/sync', {
    data: { revision: commit },
  });
  expect(await late.text()).toContain('cannot sync to another revision');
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
  await expectAccessible(page, 'set-delete');
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await expect(page.getByRole('link', { name: 'storefront' })).toBeVisible();
  await expect(page.getByRole('link', { name: 'tills' })).toBeHidden();
});
