import { readFileSync } from 'node:fs';

import { expect, test, type Page } from '@playwright/test';

import type { Fleet as Overview } from '../src/api/fleet';
import { Fleet } from '../tests/fleet';
import { simulatedHub, type Shape } from './hub';

const clusters = Number(process.env.CLUSTERS ?? 500);
const shapes: Shape[] = [
  { applicationsEach: 2, clusters: 5, inSets: true },
  { applicationsEach: 20, clusters, inSets: true },
  { applicationsEach: 20, clusters, inSets: false },
];
const visits = Number(process.env.VISITS ?? 5);

const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? NaN;

/** From the start of the navigation until the matrix has been painted and the page is idle. */
async function timeUntilUsable(page: Page, url: string) {
  await page.goto(url, { waitUntil: 'commit' });
  return page.evaluate(async () => {
    while (!document.querySelector('[role=gridcell]')) await new Promise(requestAnimationFrame);
    await new Promise((resolve) => requestIdleCallback(resolve));
    return performance.now();
  });
}

/** The time of each frame, while the matrix scrolls 20 pixels a frame both down and across. */
function timeFrames(page: Page) {
  return page.getByRole('grid').evaluate(async (grid) => {
    const times: number[] = [];
    for (let last = await new Promise(requestAnimationFrame); times.length < 300;) {
      grid.scrollBy(20, 20);
      const now = await new Promise(requestAnimationFrame);
      times.push(now - last);
      last = now;
    }
    return times;
  });
}

test('the fleet page', async ({ browser }) => {
  console.log(
    '| Applications | Simulated clusters | Rows | Usable after | Against the first | Goal | A frame: median, 95th percentile |',
  );
  console.log('|---|---|---|---|---|---|---|');
  let first: number | undefined;
  for (const shape of shapes) {
    const fleet = await Fleet.start(simulatedHub(shape));
    try {
      const context = await browser.newContext({ baseURL: fleet.url });
      const data = { username: 'admin', password: readFileSync(fleet.path('sandbox/password'), 'utf8') };
      await expect(await context.request.post('/api/v1/session', { data })).toBeOK();
      const total = shape.applicationsEach * shape.clusters;
      const read = async () => (await (await context.request.get('/api/drover/v1/fleet')).json()) as Overview;
      const settled = ({ totals, problems }: Overview) =>
        problems.reduce((sum, { applications }) => sum + applications, totals.Synced ?? 0);
      await expect.poll(async () => settled(await read()), { timeout: 600_000, intervals: [1000] }).toBe(total);

      // Each visit is a first one, with nothing in the browser's cache.
      const times: number[] = [];
      for (let visit = 0; visit < visits; ++visit) {
        const visitor = await browser.newContext({ storageState: await context.storageState() });
        times.push(await timeUntilUsable(await visitor.newPage(), fleet.url));
        await visitor.close();
      }
      const page = await context.newPage();
      await timeUntilUsable(page, fleet.url);
      const folder = process.env.DROVER_SCREENSHOTS;
      if (folder) await page.screenshot({ path: `${folder}/fleet-${shapes.indexOf(shape) + 1}.png` });
      const frames = await timeFrames(page);

      const usable = quantile(times, 0.5);
      first ??= usable;
      const cells = [total, shape.clusters, (await read()).rowCount].map((count) => count.toLocaleString('en'));
      cells.push(`${usable.toFixed(0)} ms`, `${(usable / first).toFixed(2)}x`);
      cells.push(shape === shapes[0] ? '' : `2x at most: ${usable <= 2 * first ? 'met' : '**missed**'}`);
      cells.push([0.5, 0.95].map((share) => `${quantile(frames, share).toFixed(1)} ms`).join(', '));
      console.log(`| ${cells.join(' | ')} |`);
      await context.close();
    } finally {
      await fleet.stop();
    }
  }
});
