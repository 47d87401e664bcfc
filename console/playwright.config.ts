import { execSync } from 'node:child_process';

import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'tests',
  globalSetup: './tests/setup.ts',
  // The tests share one fleet.
  workers: 1,
  forbidOnly: true,
  reporter: 'list',
  timeout: 180_000,
  expect: { timeout: 45_000 },
  use: {
    launchOptions: { executablePath: execSync('command -v chromium', { encoding: 'utf8' }).trim() },
    ignoreHTTPSErrors: true,
    viewport: { width: 1366, height: 800 },
    actionTimeout: 45_000,
    screenshot: 'only-on-failure',
  },
});
