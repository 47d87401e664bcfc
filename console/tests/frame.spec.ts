import { expect, expectAccessible, test } from './harness';

test.describe('without a login', () => {
  test.use({ user: 'nobody' });

  test('a deep link survives the login, and a logout ends it', async ({ page, fleet }) => {
    await page.goto('/?search=reports');
    await page.getByLabel('Username').fill('admin');
    await page.getByLabel('Password').fill('wrong');
    await page.keyboard.press('Enter');
    await expect(page.getByText('You could not be logged in')).toBeVisible();
    await expectAccessible(page, 'login');

    await page.getByLabel('Password').fill(fleet.adminPassword);
    await page.getByRole('button', { name: 'Log in' }).click();
    await expect(page.getByRole('rowheader')).toHaveText(['reports(1)']);

    await page.getByRole('button', { name: 'Use the dark theme' }).click();
    await page.reload();
    await expect(page.getByRole('button', { name: 'Use the light theme' })).toBeVisible();

    await page.getByRole('button', { name: 'Log out' }).click();
    await expect(page.getByRole('heading', { name: 'Log in to Drover' })).toBeVisible();
    expect((await page.request.get('/api/drover/v1/fleet')).status()).toBe(401);
  });

  test('the files are compressed, cached by their hash, and under a strict policy', async ({ request }) => {
    const index = await request.get('/applications/any/diff');
    expect(index.headers()).toMatchObject({ 'cache-control': 'no-cache', 'content-encoding': 'gzip' });
    expect(index.headers()['content-security-policy']).toContain("default-src 'none'; script-src 'self';");
    const script = /src="(\/assets\/[^"]+\.js)"/.exec(await index.text())?.[1] ?? '';

    const compressed = await request.get(script);
    expect(compressed.headers()['cache-control']).toContain('immutable');
    const plain = await request.get(script, { headers: { 'Accept-Encoding': 'identity' } });
    expect(plain.headers()['content-encoding']).toBeUndefined();
    expect((await plain.body()).equals(await compressed.body())).toBe(true);

    for (const path of ['/assets/gone.js', '/api/v1/misspelt']) expect((await request.get(path)).status()).toBe(404);
  });
});

test('it says when the server is away, when a page does not exist, and when the login has ended', async ({ page }) => {
  await page.goto('/applicationsets');
  await expect(page.getByRole('link', { name: 'storefront' })).toBeVisible();
  await page.context().setOffline(true);
  await expect(page.getByText('Disconnected.')).toBeVisible();
  await expect(page.getByRole('link', { name: 'storefront' })).toBeVisible();
  await expectAccessible(page, 'disconnected');
  await page.context().setOffline(false);
  await expect(page.getByText('Disconnected.')).toBeHidden();

  await page.goto('/nowhere');
  await expect(page.getByText('There is no page at this address')).toBeVisible();
  await expectAccessible(page, 'not-found');

  await page.context().clearCookies();
  await page.getByRole('link', { name: 'Go to the fleet' }).click();
  await expect(page.getByText('Your login has ended.')).toBeVisible();
});

test("the server's banner stands above the page, as text", async ({ page }) => {
  await page.route('**/api/v1/settings', (route) => route.fulfill({ json: { uiBannerContent: 'It is <b>read-only' } }));
  await page.goto('/applicationsets');
  await expect(page.getByText('It is <b>read-only')).toBeVisible();
  await expectAccessible(page, 'banner');
});
