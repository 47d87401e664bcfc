import { readFileSync } from 'node:fs';

import type { Page } from '@playwright/test';

import { repository } from './fleet';
import { expect, expectAccessible, test } from './harness';

const next = (page: Page) => page.getByRole('button', { name: 'Next' }).click();

async function fillTemplate(page: Page, namespace: string) {
  await page.getByLabel('Repository URL').fill(repository);
  await page.getByLabel('Revision').fill('main');
  await page.getByLabel('Path').fill('apps/storefront/base');
  await page.getByRole('textbox', { name: 'Namespace' }).fill(namespace);
}

test('a set is created on an existing Placement, and arrives on two clusters', async ({ page, fleet }) => {
  await page.goto('/applicationsets');
  await page.getByRole('button', { name: 'Create ApplicationSet' }).click();
  await expect(page.getByRole('textbox', { name: 'Name' })).toBeFocused();
  await page.keyboard.type('Kiosk');
  await page.keyboard.press('Enter');
  await expect(page.getByText('Use lower-case letters')).toBeVisible();
  await page.getByRole('textbox', { name: 'Name' }).fill('kiosk');
  await expectAccessible(page, 'wizard-general');
  await page.keyboard.press('Enter');

  await page.getByLabel('Helm').check();
  await expectAccessible(page, 'wizard-helm');
  await page.getByLabel('Git', { exact: true }).check();
  await fillTemplate(page, 'kiosk');
  await expectAccessible(page, 'wizard-template');
  await next(page);
  await page.getByLabel('Prune last').uncheck();
  await expect(page).toHaveURL('/create?step=sync-policy');
  await page.reload();
  await expect(page.getByLabel('Prune last')).not.toBeChecked();
  await expectAccessible(page, 'wizard-sync-policy');
  await next(page);
  await page.getByRole('combobox', { name: 'Placement' }).selectOption('europe');
  await expect(page.getByLabel('Matching clusters')).toContainText('2 of 3 clusters selected');
  await next(page);

  await expect(page.getByText('8 to create, on 2 clusters')).toBeVisible();
  await expect(page.getByRole('region', { name: 'YAML' })).toContainText('placement: europe');
  const changes = page.getByLabel('Changes').getByRole('listitem');
  await expect(changes).toHaveCount(4);
  await expect(changes.first()).toContainText(/Namespace kiosk.*on cluster01, cluster02/);
  await changes.getByText('Content').first().click();
  await expectAccessible(page, 'wizard-review');
  for (const [path, verb] of [
    ['apps/misspelt', 'Create anyway'],
    ['apps/storefront/base', 'Create'],
  ] as const) {
    await page.getByLabel('Steps').getByRole('button', { name: 'Template' }).click();
    await page.getByLabel('Path').fill(path);
    await page.getByLabel('Steps').getByRole('button', { name: 'Review' }).click();
    await expect(page.getByRole('button', { name: verb, exact: true })).toBeEnabled();
  }
  await page.getByRole('button', { name: 'Create', exact: true }).click();

  await expect(page).toHaveURL('/applicationsets/kiosk');
  const clusters = page
    .getByLabel('Topology')
    .getByRole('link', { name: /^On cluster0[12] kiosk-.*, Healthy, Synced/ });
  await expect(clusters).toHaveCount(2);
  expect(fleet.kubectl('get', 'applicationset/kiosk', '-ojsonpath={..syncOptions}')).toBe('["CreateNamespace=true"]');
  fleet.kubectl(
    'delete',
    'applicationset/kiosk',
    'application/kiosk-cluster01',
    'application/kiosk-cluster02',
    '--ignore-not-found',
  );
});

test.describe('somebody who may only read', () => {
  test.use({ user: 'viewer' });

  test('sees the clusters of a new Placement as they type, and downloads the files', async ({ page, fleet }) => {
    await page.goto('/create');
    await page.getByRole('textbox', { name: 'Name' }).fill('stall');
    await next(page);
    await fillTemplate(page, 'stall');
    await page.getByLabel('Steps').getByRole('button', { name: 'Placement' }).click();
    await page.getByLabel('A new Placement').check();
    const matches = page.getByLabel('Matching clusters');
    await expect(matches).toContainText('3 of 3 clusters selected');
    await page.getByLabel('sandbox').check();
    await page.getByRole('button', { name: 'Add a claim' }).click();
    await page.keyboard.type('region.open-cluster-management.io');
    await page.getByLabel('Claim 1 values').fill('us-east-1');
    await expect(matches).toContainText('1 of 3 clusters selected');
    await expect(matches).toContainText('it is "eu-west-1"');
    await expectAccessible(page, 'wizard-placement');

    await page.getByRole('link', { name: 'Sites' }).click();
    await page.getByRole('dialog', { name: 'Discard' }).getByRole('button', { name: 'Cancel' }).click();
    await next(page);
    const create = page.getByRole('button', { name: /^Create/ });
    await expect(create).toBeDisabled();
    await expect(create).toHaveAccessibleDescription(/p, viewer, applicationsets, create, default\/stall, allow/);

    const downloading = page.waitForEvent('download');
    await page.getByRole('button', { name: 'Download to commit' }).click();
    const file = await (await downloading).path();
    expect(readFileSync(file, 'utf8')).toContain('- us-east-1');
    expect(
      fleet.kubectl('apply', '--dry-run=server', '--validate=strict', '-oname', '-f', file).trim().split('\n'),
    ).toEqual(['applicationset.argoproj.io/stall', 'placement.cluster.open-cluster-management.io/stall-placement']);
  });
});
