import { execSync } from 'node:child_process';
import { expect, test } from './support/fixtures';
import { setUp, withTokens } from './support/login';
import { logsOf } from './support/otlp';

test('the first run offers a snippet that works, and changes when data arrives', async ({ page, tarn }) => {
  await page.clock.install();
  await page.goto(tarn.url);
  await expect(page.getByRole('heading', { name: 'Send Tarn some telemetry' })).toBeVisible();
  await page.getByRole('tab', { name: 'One log line' }).click();
  await page.getByRole('button', { name: 'Copy snippet' }).click();
  await expect(page.getByText('Copied')).toBeVisible();

  const snippet = await page.evaluate(() => navigator.clipboard.readText());
  expect(snippet).toContain(`${tarn.otlpUrl}/v1/logs`);
  execSync(snippet, { stdio: 'pipe' });
  await expect(page.getByRole('table', { name: 'Services' }).getByRole('link', { name: 'hello' })).toBeVisible();

  await tarn.send('logs', logsOf('latecomer', [{ time: Date.now() - 60_000, body: 'late' }]));
  await tarn.settle();
  await page.clock.fastForward('01:00');
  await expect(page.getByRole('link', { name: 'latecomer' })).toBeVisible();
});

test('data that lies before the time range is pointed to', async ({ page, tarn }) => {
  await tarn.send('logs', logsOf('yesterday', [{ time: Date.now() - 86_400_000, body: 'old' }]));
  await tarn.settle();
  await page.goto(tarn.url);
  await page.getByRole('button', { name: 'Show that hour' }).click();
  await expect(page.getByRole('link', { name: 'yesterday' })).toBeVisible();
});

test.describe(() => {
  test.use({ tarnOptions: withTokens });

  test('with login on, the snippets send a token', async ({ page, tarn }) => {
    await setUp(page, tarn);
    await expect(page.getByText('tarn token create NAME --tenant main')).toBeVisible();
    for (const way of ['Your application', 'A Collector', 'One log line']) {
      await page.getByRole('tab', { name: way }).click();
      await expect(page.locator('pre')).toContainText(/Authorization.+Bearer .+TARN_TOKEN/);
    }
  });
});
