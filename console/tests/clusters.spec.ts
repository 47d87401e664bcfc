import { expect, expectAccessible, test } from './harness';

test('a label shows its effect before it is saved, and then an application arrives', async ({ page }) => {
  await page.goto('/clusters');
  await expect(page.getByRole('row', { name: /cluster03.*Available.*48 cores, 192 GiB.*1 healthy/ })).toBeVisible();
  await expectAccessible(page, 'clusters');
  await page.getByRole('link', { name: 'cluster03' }).click();
  await expect(page.getByRole('region', { name: 'Claims' })).toContainText('us-east-1');

  await page.getByRole('button', { name: 'Edit labels' }).click();
  const dialog = page.getByRole('dialog');
  const effect = dialog.getByRole('region', { name: 'Effect' });
  await dialog.getByRole('button', { name: 'Add a label' }).click();
  await page.keyboard.type('environment');
  await page.keyboard.press('Tab');
  await page.keyboard.type('in development');
  await expect(effect).toContainText('is not a valid label value');
  await expect(dialog.getByRole('button', { name: 'Save' })).toBeDisabled();
  await dialog.getByPlaceholder('value').last().fill('development');
  await expect(effect).toContainText('preview-cluster03 arrives on cluster03');
  await expectAccessible(page, 'cluster-labels');
  await dialog.getByRole('button', { name: 'Save' }).click();

  const arrival = page.getByRole('row', { name: /preview-cluster03/ });
  await expect(arrival).toContainText(/Synced.*Healthy/);
  await expectAccessible(page, 'cluster');

  await page.getByRole('button', { name: 'Edit labels' }).click();
  await dialog.getByRole('button', { name: 'Remove environment' }).click();
  await expect(effect).toContainText('preview-cluster03 leaves cluster03, and its objects are deleted');
  await dialog.getByRole('button', { name: 'Save' }).click();
  await expect(arrival).toBeHidden();
});

test('a Placement explains its choice, and tries other weights and labels', async ({ page }) => {
  await page.goto('/placements');
  await expect(page.getByRole('row', { name: /europe.*2 clusters.*storefront/ })).toBeVisible();
  await expectAccessible(page, 'placements');
  await page.getByRole('link', { name: 'largest' }).click();
  const row = (cluster: string) => page.getByRole('row', { name: cluster });
  await expect(row('cluster03')).toContainText(/Selected.*No. 1 by score.*1000100\s×\s10/);
  await expectAccessible(page, 'placement-scores');
  await page.getByLabel('Weight of CPU').selectText();
  await page.keyboard.type('-10');
  await expect(row('cluster01')).toContainText('Would be selected');
  const whatIf = page.getByRole('region', { name: 'What if' });
  const effect = page.getByRole('region', { name: 'Effect' });
  await expect(effect).toContainText('reports-cluster03 leaves cluster03');
  await expectAccessible(page, 'placement-what-if');

  await page.goto('/placements/argocd/development?search=cluster02');
  await expect(row('cluster02')).toContainText('Needs label environment=development, and it is absent');
  await expect(row('cluster01')).toBeHidden();
  await expectAccessible(page, 'placement');
  await whatIf.getByLabel('Cluster', { exact: true }).fill('cluster02');
  await whatIf.getByLabel('Key').fill('environment');
  await whatIf.getByLabel('Value').fill('development');
  await expect(effect).toContainText('preview-cluster02 arrives on cluster02');
});

test.describe('somebody who may only read', () => {
  test.use({ user: 'viewer' });

  test('filters the clusters, and is told why labels cannot be edited', async ({ page }) => {
    await page.goto('/clusters/-/sets');
    await expect(page.getByRole('row', { name: /sandbox.*3 available.*argocd/ })).toBeVisible();
    await expectAccessible(page, 'cluster-sets');
    await page.getByRole('link', { name: 'sandbox' }).click();
    await expect(page.getByRole('button', { name: 'All 3' })).toBeVisible();
    await page.getByLabel('Labels, such as').fill('vendor in (');
    await expect(page.getByText('This filter cannot be used')).toBeVisible();
    await page.keyboard.type('Other)');
    await page.getByLabel('Find by name').fill('02');
    await expect(page).toHaveURL(/search=02.*set=sandbox/);
    await expect(page.getByRole('button', { name: 'All 1' })).toBeVisible();

    await page.getByRole('link', { name: 'cluster02' }).click();
    await expect(page.getByRole('button', { name: 'Edit labels' })).toHaveAccessibleDescription(
      /p, viewer, clusters, update/,
    );
    await page.goBack();
    await expect(page.getByLabel('Find by name')).toHaveValue('02');
    await page.getByLabel('Main').getByRole('link', { name: 'Clusters' }).click();
    await expect(page.getByLabel('Find by name')).toHaveValue('');
  });
});
