import type { Page } from '@playwright/test';

import { expect, expectAccessible, test } from './harness';

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const openTab = (page: Page, name: string) => page.getByLabel('Sections').getByRole('link', { name }).click();
const pods = (page: Page) => page.getByLabel('Topology').getByRole('link', { name: /^Pod .*Healthy/ });

const configMap = (name: string, value: string) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  greeting: ${value}\n`;

test('a manual scale stays under a hold, and is healed after it', async ({ page, fleet }) => {
  await page.goto('/applications/storefront-cluster01');
  await expect(pods(page)).toHaveCount(3);
  await expectAccessible(page, 'application');

  // Without a hold the heal is over before anybody could see the drift.
  await button(page, 'Hold').click();
  await page.getByLabel('Reason').fill('Trying <i>one</i> replica');
  await page.getByLabel('Ends').selectOption('1h');
  await expectAccessible(page, 'application-hold');
  await button(page, 'Hold').click();
  await expect(page.getByText('Trying <i>one</i> replica').first()).toBeVisible();

  const deployment = ['--context', 'cluster01', '-n', 'storefront', 'deployment/storefront'];
  fleet.kubectl('scale', ...deployment, '--replicas=1');
  await expect(pods(page)).toHaveCount(1);
  await openTab(page, 'Diff (1)');
  await expect(page.getByRole('deletion')).toHaveText(/replicas: 1/);
  await expect(page.getByRole('insertion')).toHaveText(/replicas: 3/);
  await expectAccessible(page, 'application-diff');

  await button(page, 'Release hold').click();
  await expect(page.getByText('No differences')).toBeVisible();
  await openTab(page, 'Topology');
  await expect(pods(page)).toHaveCount(3);
  expect(fleet.kubectl('get', ...deployment, '-ojsonpath={.spec.replicas}')).toBe('3');

  await openTab(page, 'Events');
  await page.getByLabel('Object').selectOption({ label: 'Deployment storefront' });
  await expect(page.getByText(/Scaled up replica set .* from 1 to 3/)).toBeVisible();
  await expectAccessible(page, 'application-events');

  // The sandbox has no kubelet, so each Pod's line is the API server's reason.
  await openTab(page, 'Logs');
  await expect(page.getByRole('log')).toContainText('storefront-');
  await expectAccessible(page, 'application-logs');
});

test('a value leads to the line that set it', async ({ page }) => {
  await page.goto('/applications/storefront-cluster02');
  await page.getByRole('link', { name: /^Deployment storefront/ }).click();
  await page.getByRole('button', { name: 'image: registry.example.test/storefront:1.0' }).click();
  await page.reload();
  const origin = page.getByLabel('Where the value came from');
  await expect(origin).toContainText('overlays/production/kustomization.yaml:');
  await expect(origin).toContainText('base/deployment.yaml:10');
  await expectAccessible(page, 'application-objects');
  await button(page, 'Live').click();
  await expectAccessible(page, 'application-live');
});

test('a misplaced field is shown at its file and line', async ({ page, fleet }) => {
  fleet.commit({
    'misplaced/deployment.yaml': `apiVersion: apps/v1
kind: Deployment
metadata:
  name: till
spec:
  selector: {matchLabels: {app: till}}
  template:
    metadata: {labels: {app: till}}
    spec:
      replicas: 2
      containers:
      - {name: till, image: registry.example.test/till:1}
`,
  });
  fleet.addApplication('misplaced');
  await page.goto('/?search=misplaced');
  await expect(page.getByRole('button', { name: /misplaced: Deployment .* has no field .*yaml:10:7/ })).toBeVisible();
  await page.getByRole('link', { name: 'Open', exact: true }).click();
  await page.getByRole('link', { name: 'Show the source' }).click();
  const diagnostic = page.getByLabel('Diagnostics');
  await expect(diagnostic).toContainText('misplaced/deployment.yaml:10:7');
  await expect(diagnostic.locator('mark')).toHaveText('replicas');
  await expectAccessible(page, 'application-diagnostics');

  await button(page, 'Sync').click();
  await expect(button(page, 'Sync')).toHaveAccessibleDescription('The plan has errors.');
  // A hidden tab has no stream, and must still learn of the deletion.
  const setHidden = (value: boolean) =>
    page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${String(value)}, configurable: true });
      document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))`);
  await setHidden(true);
  fleet.kubectl('delete', 'application', 'misplaced');
  await expect.poll(async () => (await page.request.get('/api/v1/applications/misplaced')).status()).toBe(404);
  await setHidden(false);
  await expect(page.getByText('This application has been deleted')).toBeVisible();
});

test('a sync, a rollback and a deletion each ask first, and show no secret', async ({ page, fleet }) => {
  const secret = 'open-sesame-4711';
  const replies: Promise<string>[] = [];
  page.on('requestfinished', (request) => {
    if (request.url().includes('/api/'))
      replies.push(
        request
          .response()
          .then((reply) => reply?.text() ?? '')
          .catch(() => ''),
      );
  });
  const first = fleet.commit(
    {
      'manual/map.yaml': configMap('settings', 'hello'),
      'manual/old.yaml': configMap('old', 'bye'),
      'manual/secret.yaml': `apiVersion: v1\nkind: Secret\nmetadata:\n  name: door\nstringData:\n  word: ${secret}\n`,
    },
    'Greet people',
  );
  fleet.addApplication('manual');
  const greeting = () =>
    fleet.kubectl('get', '--context', 'cluster01', '-n', 'manual', 'configmap/settings', '-ojsonpath={.data.greeting}');
  const dialog = page.getByRole('dialog');

  await page.goto('/applications/manual/history');
  await button(page, 'Sync').click();
  await expect(dialog).toContainText('4 to create');
  await button(page, 'Sync').click();
  await expect(page.getByRole('row', { name: /Greet people.*admin.*Current/ })).toBeVisible();

  fleet.commit({ 'manual/map.yaml': configMap('settings', 'howdy'), 'manual/old.yaml': null });
  await button(page, 'Sync').click();
  await expect(dialog).toContainText('left as it is: ConfigMap manual/old');
  await page.getByLabel('Prune').check();
  await expect(dialog).toContainText('1 to update, 1 to delete');
  await expectAccessible(page, 'application-sync');
  fleet.commit({ 'manual/map.yaml': configMap('settings', 'hi') }, 'Be brief');
  await button(page, 'Sync').click();
  await expect(dialog).toContainText('has changed since that plan was made');
  await expect(dialog).toContainText('hello → hi');
  expect(greeting()).toBe('hello');
  await button(page, 'Sync').click();
  await expect(page.getByRole('row', { name: /Be brief.*Current/ })).toBeVisible();
  await expectAccessible(page, 'application-history');

  await button(page, 'Roll back').click();
  await expect(dialog).toContainText(`Roll back manual to ${first.slice(0, 7)}`);
  await expect(dialog).toContainText('hi → hello');
  await button(page, 'Roll back').click();
  await expect.poll(greeting).toBe('hello');

  await openTab(page, 'Objects');
  await page.getByRole('button', { name: 'Secret door' }).click();
  await page.getByRole('button', { name: 'word:' }).click();
  await expect(page.getByLabel('Where the value came from')).toContainText('manual/secret.yaml:6');
  await button(page, 'Live').click();
  const everything = (await Promise.all(replies)).join();
  for (const form of [secret, btoa(secret)]) expect(everything.includes(form), form).toBe(false);

  await button(page, 'Delete').click();
  await expect(button(page, 'Delete')).toBeDisabled();
  await page.getByLabel('to confirm').fill('manual');
  await expectAccessible(page, 'application-delete');
  await button(page, 'Delete').click();
  await expect(page.getByText('This application has been deleted')).toBeVisible();
  expect(greeting).toThrow('not found');
});

test.describe('as a read-only user', () => {
  test.use({ user: 'viewer' });

  test('a sync is refused, with the reason', async ({ page }) => {
    await page.goto('/applications/reports-cluster03');
    const line = 'p, viewer, applications, sync, default/reports-cluster03, allow';
    await expect(button(page, 'Sync')).toBeDisabled();
    await button(page, 'Sync').focus();
    await expect(page.getByRole('tooltip')).toContainText(line);
    await expectAccessible(page, 'application-refused');
    await page.keyboard.press('Enter');
    await expect(page.getByRole('dialog')).toBeHidden();
    for (const name of ['Hold', 'Delete']) await expect(button(page, name)).toBeDisabled();

    // The server refuses too, whatever the page offers.
    const answer = await page.evaluate(async () => {
      const init = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: '{}' };
      const reply = await fetch('/api/v1/applications/reports-cluster03/sync', init);
      return `${reply.status} ${await reply.text()}`;
    });
    expect(answer).toMatch(/^403 /);
    expect(answer).toContain(line);
  });
});

test('an application in another namespace is reached from the fleet, held and synced', async ({ page, fleet }) => {
  const apiVersion = 'argoproj.io/v1alpha1';
  const destination = { name: 'cluster01', namespace: 'tenant' };
  fleet.commit({ 'tenant/a.yaml': configMap('a', 'hello') });
  fleet.apply(
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'team-a' } },
    {
      apiVersion,
      kind: 'AppProject',
      metadata: { name: 'tenants' },
      spec: { sourceRepos: ['*'], sourceNamespaces: ['team-a'], destinations: [destination] },
    },
  );
  fleet.addApplication('tenant', { project: 'tenants' }, 'team-a');
  await page.goto('/?search=tenant');
  await page.getByRole('link', { name: 'team-a/tenant' }).first().click();
  await expect(page.getByRole('heading', { name: 'team-a/tenant' })).toBeVisible();
  await button(page, 'Hold').click();
  await page.getByLabel('Reason').fill('Not today');
  await button(page, 'Hold').click();
  await expect(page.getByText('Not today').first()).toBeVisible();
  await button(page, 'Sync').click();
  await expect(page.getByRole('dialog')).toContainText('2 to create');
  await button(page, 'Sync').click();
  await expect(page.getByText('Synced', { exact: true }).first()).toBeVisible();
  fleet.kubectl('delete', '-n', 'team-a', 'application', 'tenant');
  fleet.kubectl('delete', 'appproject', 'tenants');
});
