import { defineConfig } from '@playwright/test';

import forTests from '../playwright.config';

export default defineConfig({ use: forTests.use, outputDir: '../test-results', reporter: 'dot', timeout: 900_000 });
