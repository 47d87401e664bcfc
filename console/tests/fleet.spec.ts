import type { Page } from '@playwright/test';

import { expect, expectAccessible, test } from './harness';

const cell = (page: Page, name: string) => page.getByRole('gridcell', { name });

test('the matrix is filtered by name, labels and status, and works by keyboard', async ({ page }) => {
  await page.goto('/');
  await expect(cell(page, 'storefront-cluster02 on cluster02: Healthy, Synced')).toBeVisible();
  await expect(cell(page, 'reports-cluster03 on cluster03: Healthy, Synced')).toBeVisible();
  await expectAccessible(page, 'fleet');

  await page.getByLabel('Cluster labels').fill('a in (');
  await expect(page.getByText('The filter cannot be read')).toBeVisible();
  await page.getByLabel('Cluster labels').fill('no-such-label');
  await expect(page.getByText('No application matches')).toBeVisible();
  await expectAccessible(page, 'fleet-no-match');
  await page.getByRole('button', { name: 'Clear filters' }).click();
  await expect(page.getByLabel('Cluster labels')).toHaveValue('');

  await page.getByRole('textbox', { name: 'Search' }).fill('storefront');
  await expect(page.getByRole('columnheader')).toHaveText(['Application', 'cluster01', 'cluster02']);
  await page.getByRole('button', { name: '2 Healthy' }).click();
  await expect(page).toHaveURL('/?search=storefront&status=Healthy');

  await page.getByRole('grid').focus();
  for (const key of ['ArrowRight', 'ArrowRight', 'Enter']) await page.keyboard.press(key);
  await expect(page.getByRole('heading', { name: 'storefront-cluster02' })).toBeVisible();
});

test('problems appear live, and one cause is one line', async ({ page, fleet }) => {
  await page.goto('/?search=storefront');
  await expect(cell(page, 'storefront-cluster02 on cluster02: Healthy, Synced')).toBeVisible();

  // No container runs in the sandbox, so the test says what a kubelet would.
  const image = '<b>registry.example.test/shop:2</b>';
  const waiting = { reason: 'ErrImagePull', message: 'manifest unknown' };
  const status = {
    conditions: [{ type: 'Ready', status: 'False' }],
    containerStatuses: [{ name: 'web', image, imageID: '', ready: false, restartCount: 0, state: { waiting } }],
  };
  const places = ['cluster01', 'cluster02'].map((cluster) => ['--context', cluster, '-n', 'storefront']);
  for (const place of places) {
    const pod = fleet.kubectl(...place, 'get', 'pods', '-ojsonpath={.items[0].metadata.name}');
    fleet.kubectl(
      ...place,
      'patch',
      'pod',
      pod,
      '--subresource=status',
      '--type=merge',
      '-p',
      JSON.stringify({ status }),
    );
  }
  const problem = page.getByRole('button', { name: `2 clusters: image not found: ${image}` });
  await problem.click();
  await expect(cell(page, 'Progressing, Synced, Warning')).toHaveCount(2);
  await expectAccessible(page, 'fleet-problem');

  for (const place of places) fleet.kubectl(...place, 'delete', 'pods', '--all');
  await expect(problem).toBeHidden();
});

test.describe('as a user with few rights', () => {
  test.use({ user: 'reporter' });

  test('only their applications are shown or counted', async ({ page }) => {
    await page.goto('/');
    await expect(page.getByText('1 application on 1 cluster')).toBeVisible();
    await expect(page.getByRole('rowheader')).toHaveText(['reports(1)']);
    expect(await (await page.request.get('/api/drover/v1/fleet')).text()).not.toMatch(/storefront|cluster01/);
  });
});
