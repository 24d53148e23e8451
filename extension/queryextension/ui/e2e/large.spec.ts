import type { Page } from '@playwright/test';
import { expect, test } from './support/fixtures';
import { hexId, logsOf, spansOf } from './support/otlp';

const mostNodes = 2000;
const countNodes = (page: Page) => page.evaluate(() => document.querySelectorAll('*').length);
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

test('a trace of 50,000 spans scrolls, searches and collapses with few nodes', async ({ page, tarn }) => {
  const start = Date.now() - 120_000;
  // Under the root, each hundredth span is the parent of the next ninety-nine.
  const parentOf = (id: number) => (id === 1 ? undefined : id < 100 || id % 100 === 0 ? 1 : id - (id % 100));
  const spans = upTo(50_000).map((id) => ({
    trace: 1,
    id,
    parent: parentOf(id),
    name: `step ${id}`,
    start: start + id,
    millis: id === 1 ? 50_100 : id % 100 === 0 ? 100 : 1,
  }));
  await tarn.send('traces', spansOf('batch', spans));
  await tarn.settle();
  await page.goto(`${tarn.url}/traces/${hexId(1, 32)}`);
  await expect(page.getByText('50,000 spans in 1 service')).toBeVisible();

  const tree = page.getByRole('tree', { name: 'Spans' });
  for (const id of [1, 12_345, 25_000, 50_000]) {
    await tree.evaluate((list, share) => list.scrollTo(0, list.scrollHeight * share - 100), id / 50_000);
    await expect(tree.getByText(`step ${id}`, { exact: true })).toBeInViewport();
    expect(await countNodes(page)).toBeLessThan(mostNodes);
  }

  await page.getByRole('button', { name: 'Collapse all' }).click();
  await tree.press('End');
  await tree.press('ArrowUp');
  await expect(page.getByRole('treeitem', { selected: true, expanded: false })).toContainText('step 49900+99');
  await page.getByLabel('Find spans').fill('step 31415');
  await expect(page.getByText('1 found')).toBeVisible();
  await page.getByLabel('Find spans').press('Enter');
  await expect(page.getByRole('treeitem', { name: 'step 31415', selected: true })).toBeInViewport();
  expect(await countNodes(page)).toBeLessThan(mostNodes);
});

test('100,000 log lines load by scrolling, with few nodes', async ({ page, tarn }) => {
  const end = Date.now() - 60_000;
  await tarn.send(
    'logs',
    logsOf(
      'chatty',
      upTo(100_000).map((line) => ({ time: end - line, body: `line ${line}` })),
    ),
  );
  await tarn.settle();
  await page.goto(`${tarn.url}/logs`);
  const lines = page.getByRole('list', { name: 'Logs' });
  await expect(lines.getByText('line 1', { exact: true })).toBeVisible();

  const scroller = page.locator('.log-scroller');
  const peak = await scroller.evaluate(async (list) => {
    let nodes = 0;
    while (list.textContent.includes('Loading more')) {
      list.scrollTo(0, list.scrollHeight);
      await new Promise(requestAnimationFrame);
      nodes = Math.max(nodes, document.querySelectorAll('*').length);
    }
    return nodes;
  });
  expect(peak, 'nodes counted while scrolling').toBeGreaterThan(0);
  expect(peak).toBeLessThan(mostNodes);
  await expect(page.getByText('That is all: 100,000 lines.')).toBeAttached();
  for (const line of [100_000, 54_321, 1]) {
    await scroller.evaluate((list, share) => list.scrollTo(0, list.scrollHeight * share - 150), line / 100_000);
    await expect(lines.locator(`[aria-posinset="${line}"] .log-body`)).toHaveText(`line ${line}`);
    expect(await countNodes(page)).toBeLessThan(mostNodes);
  }
});
