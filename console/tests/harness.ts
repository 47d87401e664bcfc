import { join } from 'node:path';

import { AxeBuilder } from '@axe-core/playwright';
import { test as base, expect, type Page } from '@playwright/test';

import { Fleet } from './fleet';

export { expect };

/** Of `viewer`, who may read everything, and of `reporter`, who may read only the applications reports-*. */
export const password = 'a-password-for-tests';

interface Fixtures {
  fleet: Fleet;
  /** Whom `page` is logged in as. Choose another with `test.use({ user: 'viewer' })`. */
  user: 'admin' | 'viewer' | 'reporter' | 'nobody';
}

/** A test also fails if a script throws, breaks the content security policy, or asks another host for anything. */
export const test = base.extend<Fixtures>({
  user: ['admin', { option: true }],
  // eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern for the fixtures that it needs
  fleet: ({}, use) => use(new Fleet(process.env.DROVER_TEST_FLEET ?? '')),
  baseURL: ({ fleet }, use) => use(fleet.url),
  page: async ({ page, fleet, user }, use, info) => {
    const faults: string[] = [];
    const { url } = fleet;
    page.on('pageerror', (error) => faults.push(error.message));
    page.on(
      'console',
      (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
    );
    page.on(
      'request',
      (request) =>
        !request
          .url()
          .replace(/^blob:/, '')
          .startsWith(url) && faults.push(request.url()),
    );
    if (user !== 'nobody') {
      const data = { username: user, password: user === 'admin' ? fleet.adminPassword : password };
      await expect(await page.request.post('/api/v1/session', { data })).toBeOK();
    }
    await use(page);
    if (info.status !== info.expectedStatus) await info.attach('serve.log', { path: fleet.path('serve.log') });
    expect(faults).toEqual([]);
  },
});

/**
 * Scans what the page shows with axe, in both themes. If the variable DROVER_SCREENSHOTS names a folder, it also
 * leaves NAME-light.png and NAME-dark.png there.
 */
export async function expectAccessible(page: Page, name: string) {
  await expect(page.locator('.dr-loading')).toHaveCount(0);
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
    // Colours on their way from one theme to the other have any contrast. In a closed <details> they never arrive.
    await page.waitForFunction(
      (isDark) =>
        document.documentElement.classList.contains('pf-v6-theme-dark') === isDark &&
        // A tooltip is in the page before it starts to fade in.
        [...document.querySelectorAll('[role=tooltip]')].every((tip) => getComputedStyle(tip).opacity === '1') &&
        !document
          .getAnimations()
          .some(
            (animation) =>
              animation instanceof CSSTransition && (animation.effect as KeyframeEffect).target?.checkVisibility(),
          ),
      colorScheme === 'dark',
    );
    const folder = process.env.DROVER_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
    // Only colours differ between the themes.
    const axe = new AxeBuilder({ page }).setLegacyMode();
    const { violations } = await (colorScheme === 'dark' ? axe.withRules('color-contrast') : axe).analyze();
    const serious = violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary = '' }) => `${id}: ${html}\n${failureSummary}`));
    expect.soft(serious, `${name}, ${colorScheme}`).toEqual([]);
  }
}
