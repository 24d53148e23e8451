// Telemetry stays the text, and the numbers, that were sent.
import type { Page } from '@playwright/test';
import { readFile } from 'node:fs/promises';
import { expect, test } from './support/fixtures';
import { gaugeOf, hexId, logsOf, spansOf } from './support/otlp';
import { clipboardOf, loaded, parameterOf } from './support/page';

const markup = (field: string) => `"'><img src=x onerror=alert(1)><u>${field}</u>&amp;`;
const trace = `/traces/${hexId(1, 32)}?span=${hexId(2, 16)}`;
const sqlPath = (sql: string) => `/sql?sql=${encodeURIComponent(sql)}`;

test('markup in every field shows as text', async ({ page, tarn }) => {
  const time = Date.now() - 180_000;
  const pair = (name: string) => ({ [markup(`${name} key`)]: markup(`${name} value`) });
  const sender = { resource: pair('resource'), scope: markup('scope') };
  const exception = Object.fromEntries(
    ['type', 'message', 'stacktrace'].map((key) => [`exception.${key}`, markup(key)]),
  );
  const span = { trace: 1, start: time, millis: 5 };
  const failed = { ...span, id: 2, parent: 1, name: markup('name'), error: markup('status'), attributes: pair('span') };
  const events = { exception, [markup('event')]: pair('event') };
  const log = { time, body: markup('body'), level: markup('severity'), event: markup('log event'), span: failed };
  await tarn.send('traces', spansOf(markup('caller'), [{ ...span, id: 1, name: markup('root') }]));
  await tarn.send('traces', spansOf(markup('service'), [{ ...failed, events }], sender));
  await tarn.send('logs', logsOf(markup('service'), [{ ...log, attributes: pair('log') }], sender));
  const metric = { name: markup('metric'), description: markup('description'), unit: markup('unit') };
  await tarn.send('metrics', gaugeOf(markup('service'), metric, 1, { label: markup('label') }));
  await tarn.settle();

  async function shows(...fields: string[]) {
    for (const field of fields) await expect(page.locator('body')).toContainText(markup(field));
    await loaded(page);
    await expect(page.locator('img[src=x], u')).toHaveCount(0);
  }
  const visit = (path: string) => page.goto(tarn.url + path);
  const ofSender = ['scope', 'resource key', 'resource value'];

  await visit('/');
  await shows('service', 'caller');
  await page.getByRole('application', { name: 'Chart of Requests' }).hover();
  await expect(page.locator('.chart-tooltip')).toContainText(markup('service'));
  await shows();
  await page.getByRole('link', { name: markup('service') }).click();
  await shows('name', 'caller', 'type', 'message');
  await expect(page).toHaveTitle(`${markup('service')} · Tarn`);
  await page.getByRole('table', { name: 'Errors' }).getByRole('link').first().click();
  await shows('stacktrace');
  await visit('/map');
  await shows('service', 'caller');
  await visit('/traces');
  await shows('root', 'name');
  await page.getByRole('combobox', { name: 'Filter' }).fill('img');
  await shows('span key');
  await visit(trace);
  await shows('root', 'name', 'status', 'span key', 'span value', ...ofSender);
  await visit(`${trace}&tab=events`);
  await shows('event', 'event key', 'event value', 'stacktrace');
  await visit(`${trace}&tab=logs`);
  await shows('body');
  await visit('/logs');
  await page.getByRole('list', { name: 'Logs' }).getByRole('button').click();
  await shows('body', 'severity', 'log event', 'log key', 'log value', ...ofSender);
  await page.getByRole('button', { name: `Filter for this ${markup('log key')}` }).press('Enter');
  await expect.poll(() => parameterOf(page, 'filter')).toContain('log value');
  await loaded(page);
  await shows('body');
  await visit('/explore/metrics');
  await page.getByRole('link', { name: markup('metric') }).click();
  await shows('description', 'unit', 'label');
  await visit(sqlPath('SELECT body, 1 AS n FROM logs'));
  await shows('body');
  await page.getByRole('tab', { name: 'Chart' }).click();
  await expect(page.getByRole('cell')).toHaveCount(0);
  await shows('body');
});

test('9007199254740993 shows, copies and filters exactly', async ({ page, tarn }) => {
  const [id, time] = [9007199254740993n, Date.now() - 60_000];
  const logs = [id, id - 1n].map((order) => ({ time, body: `ends in ${order % 10n}`, attributes: { order } }));
  await tarn.send('logs', logsOf('shop', logs));
  await tarn.send(
    'traces',
    spansOf('shop', [{ trace: 1, id: 2, name: 'buy', start: time, millis: 1, attributes: { order: id } }]),
  );
  await tarn.settle();

  async function showsAndCopies() {
    await page.evaluate(() => navigator.clipboard.writeText(''));
    await expect(page.locator('.field-row', { hasText: /^order/ })).toHaveText(`order${id}`);
    await page.getByRole('button', { name: 'Copy order' }).press('Enter');
    await expect.poll(() => clipboardOf(page)).toBe(String(id));
  }

  await page.goto(`${tarn.url}/logs?column=order`);
  await page.getByRole('button', { name: `${id} ends in 3` }).click();
  await showsAndCopies();
  await page.getByRole('button', { name: 'Copy as JSON' }).click();
  await expect.poll(() => clipboardOf(page)).toContain(`"order": ${id}`);
  await page.getByRole('button', { name: 'Filter for this order' }).press('Enter');
  await expect(page.getByRole('list', { name: 'Logs' }).locator('.log-body')).toHaveText(['ends in 3']);

  await page.goto(tarn.url + trace);
  await showsAndCopies();

  await page.goto(tarn.url + sqlPath(`SELECT (attributes->>'order')::BIGINT AS "order" FROM spans`));
  await expect(page.getByRole('cell')).toHaveText(String(id));
  await page.getByRole('button', { name: 'Open row 1' }).click();
  await showsAndCopies();
});

async function download(page: Page, format: string) {
  await page.getByRole('button', { name: 'Download', exact: true }).click();
  const started = page.waitForEvent('download');
  await page.getByRole('menuitem', { name: format }).click();
  return readFile(await (await started).path(), 'utf8');
}

test('CSV for spreadsheets keeps formulas as text, and numbers as numbers', async ({ page, tarn }) => {
  const formulas = ['=1+1', '+1+1', '-1+1', '@SUM(A1)'];
  await tarn.send(
    'logs',
    logsOf(
      'shop',
      formulas.map((body, index) => ({ time: Date.now() - 60_000 + index * 1000, body })),
    ),
  );
  await tarn.settle();
  await page.goto(tarn.url + sqlPath('SELECT body, -5 AS n FROM logs ORDER BY time'));
  const rowsOf = async (format: string) => (await download(page, format)).trim().split(/\r?\n/).slice(1);
  expect(await rowsOf('CSV for spreadsheets')).toEqual(formulas.map((formula) => `'${formula},-5`));
  expect(await rowsOf('CSV, unchanged')).toEqual(formulas.map((formula) => `${formula},-5`));
});
