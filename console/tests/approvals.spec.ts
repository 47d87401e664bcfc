import { expect, expectAccessible, test } from './harness';

const object = (kind: string, name: string) => `{apiVersion: v1, kind: ${kind}, metadata: {name: ${name}}}\n`;

test('a held deletion shows all that it would take along, and is approved', async ({ page, fleet }) => {
  const onCluster = (...words: string[]) => fleet.kubectl('--context', 'cluster01', '-n', 'archive', ...words);
  const lookAgain = () =>
    fleet.kubectl('annotate', '--overwrite', 'application/ledger', 'argocd.argoproj.io/refresh=normal');
  fleet.commit({
    'ledger/map.yaml': object('ConfigMap', 'ledger'),
    'ledger/archive.yaml': object('Namespace', 'archive'),
  });
  fleet.addApplication('ledger', { syncPolicy: { automated: { prune: true }, syncOptions: ['CreateNamespace=true'] } });
  await page.goto('/approvals');
  await expect(page.getByText('Nothing waits for approval')).toBeVisible();
  await expectAccessible(page, 'approvals-empty');

  onCluster('wait', '--for=create', 'namespace/archive');
  for (const year of [2021, 2022, 2023, 2024]) onCluster('create', 'configmap', `accounts-${year}`);
  fleet.commit({ 'ledger/archive.yaml': null });
  await expect(page.getByRole('row', { name: /ledger.*Namespace archive/ })).toBeVisible();
  await expectAccessible(page, 'approvals');
  await page.getByRole('link', { name: 'ledger' }).click();
  await expect(page.getByText('ConfigMap archive/accounts-2024')).toBeVisible();
  await expectAccessible(page, 'approval');

  onCluster('create', 'configmap', 'accounts-2025');
  lookAgain();
  await expect(page.getByText('ConfigMap archive/accounts-2025')).toBeVisible();
  const approve = page.getByRole('button', { name: 'Approve…' });
  await expect(approve).toBeDisabled();
  await page.getByRole('button', { name: 'I have read the new list' }).click();
  await approve.click();
  await expect(page.getByRole('dialog')).toContainText('5 more objects to delete');
  await expectAccessible(page, 'approval-dialog');
  await page.getByRole('dialog').getByRole('button', { name: 'Approve' }).click();

  await expect(page.getByText('The controller has gone ahead')).toBeVisible();
  await expect.poll(() => onCluster('get', 'namespace/archive', '--ignore-not-found')).toBe('');
  fleet.kubectl('delete', 'application/ledger');
});
