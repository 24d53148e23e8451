import { expect, test } from './support/fixtures';
import { logsOf } from './support/otlp';

const day = 86_400_000;
const dayOf = (time: number) => new Date(time).toISOString().slice(0, 10);

test('the Lake page shows the oldest data, what expires next, and where the size levels off', async ({
  page,
  tarn,
}) => {
  const now = Date.now();
  const level = page.locator('.stat', { hasText: 'Levels off at' });
  const logs = page.getByRole('table', { name: 'Expiry' }).getByRole('row', { name: 'main.logs' });
  const show = async (...ages: number[]) => {
    const records = ages.map((age) => ({ time: now - age * day, body: 'aged' }));
    await tarn.send('logs', logsOf('shop', records));
    await tarn.settle();
    await page.goto(`${tarn.url}/lake?tz=utc`);
  };

  await show(35, 35);
  await expect(logs.getByRole('cell').nth(1)).toHaveText(dayOf(now - 35 * day));
  await expect(logs.getByRole('cell').nth(2)).toHaveText(new RegExp(`^2 rows .* of ${dayOf(now - 35 * day)}$`));
  const expires = Date.parse(`${await logs.getByRole('cell').nth(3).innerText()}Z`);
  expect(Math.round((expires - now) / day), 'an import stays for max_age').toBe(30);
  await expect(level).toContainText('Needs an hour of recent data');

  await show(3, 2, 1, 0);
  await expect(level).toContainText(/\d K?i?B.*From around 20/);
});

test.describe(() => {
  test.use({ tarnOptions: { args: ['--set', 'extensions.maintenance.retention.max_age=0'] } });

  test('a lake without limits is not said to level off', async ({ page, tarn }) => {
    await tarn.send('logs', logsOf('shop', [{ time: Date.now() - day, body: 'kept' }]));
    await tarn.settle();
    await page.goto(`${tarn.url}/lake`);
    await expect(page.getByRole('table', { name: 'Expiry' })).toContainText('Never');
    await expect(page.locator('.stat', { hasText: 'Levels off at' })).toContainText('Some rows are kept for ever');
  });
});
