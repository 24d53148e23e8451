import type { Locator, Page } from '@playwright/test';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { act, button, panel, store, stored } from './support/dashboards';
import { expect, test } from './support/fixtures';
import { gaugeOf, logsOf, spansOf } from './support/otlp';
import { repository, type Tarn } from './support/tarn';

const markup = '<img src=x onerror=alert(1)>';
const notes = (title: string, text = title) => ({ type: 'text' as const, title, text });

/** Three spans of cart and one of mail, a log and a gauge. */
async function sendShop(tarn: Tarn) {
  const start = Date.now() - 120_000;
  const span = (id: number, name: string) => ({ trace: id, id, name, start, millis: 10 * id });
  await tarn.send('traces', spansOf('cart', [span(1, 'add'), span(2, 'add'), span(3, markup)]));
  await tarn.send('traces', spansOf('mail', [span(4, 'send')]));
  await tarn.send('logs', logsOf('cart', [{ time: start, body: markup, attributes: { order: 9007199254740993n } }]));
  await tarn.send('metrics', gaugeOf('cart', { name: 'queue' }, 42));
  await tarn.settle();
}

async function drag(page: Page, handle: Locator, right: number, down: number) {
  await handle.hover();
  const box = await handle.boundingBox();
  if (!box) throw new Error('The handle is not in view.');
  await page.mouse.down();
  await page.mouse.move(box.x + box.width / 2 + right, box.y + box.height / 2 + down, { steps: 4 });
  await page.mouse.up();
}

async function save(page: Page) {
  await button(page, 'Save').click();
  await expect(button(page, 'Edit')).toBeVisible();
}

test('a dashboard is built, arranged, saved and found again by its link', async ({ page, tarn }) => {
  await sendShop(tarn);
  await page.goto(`${tarn.url}/dashboards`);
  await button(page, 'New dashboard').click();
  await page.getByLabel('Title').fill('Shop');
  await button(page, 'Create').click();

  await button(page, 'Variables').click();
  await page.getByLabel('Name').fill('service');
  await page.getByLabel('Key', { exact: true }).fill('service');
  await page.getByLabel('Several can be chosen').check();
  await expect(page.getByText('2 values: cart, mail')).toBeVisible();
  await button(page, 'Add the variable').click();
  await button(page, 'Done').click();

  const preview = panel(page, 'Preview');
  await button(page, 'Add a panel').click();
  await page.getByLabel('Title').fill('Spans');
  await page.getByRole('radio', { name: 'Bars' }).check();
  await page.getByRole('combobox', { name: 'Filter' }).fill('service=$service');
  await page.keyboard.press('Escape');
  await button(page, 'Group by: Nothing').click();
  await page.getByRole('checkbox', { name: 'service', exact: true }).check();
  await page.keyboard.press('Escape');
  await expect(preview.getByRole('listitem')).toHaveText(['cart3', 'mail1']);
  await button(page, 'Add the panel').click();

  await button(page, 'Add a panel').click();
  await page.getByLabel('Title').fill('Queue');
  await page.getByRole('radio', { name: 'Value' }).check();
  await page.getByRole('radio', { name: 'PromQL' }).check();
  await expect(button(page, 'Add the panel')).toBeDisabled();
  await page.getByRole('textbox', { name: 'PromQL query' }).fill('queue');
  await page.keyboard.press('Control+Space');
  await expect(page.getByRole('listbox')).toBeVisible();
  await page.keyboard.press('Escape');
  await expect(page.getByRole('listbox')).toBeHidden();
  await expect(preview.getByRole('definition')).toHaveText('42');
  await button(page, 'Add the panel').click();

  // At this size, a column is 92 pixels and a row 42.
  await drag(page, panel(page, 'Queue').getByRole('heading'), 3 * 92, 0);
  await drag(page, page.getByTitle('Drag to resize').first(), 2 * 92, 42);
  await page.getByRole('button', { name: 'Arrange Queue' }).press('ArrowLeft');
  await page.keyboard.press('Shift+ArrowRight');
  await page.keyboard.press('Shift+ArrowDown');
  await expect(page.getByText('Column 9, row 1, 4 wide, 4 high')).toBeAttached();
  await act(page, 'Spans', 'Remove');
  await button(page, 'Undo').click();
  await save(page);
  expect((await stored(page, tarn, 'shop')).spec.panels?.map(({ title, grid }) => [title, grid])).toEqual([
    ['Spans', { x: 0, y: 0, width: 8, height: 7 }],
    ['Queue', { x: 8, y: 0, width: 4, height: 4 }],
  ]);

  const bars = panel(page, 'Spans').getByRole('listitem');
  await button(page, 'service: All').click();
  await page.getByRole('checkbox', { name: 'mail' }).check();
  await expect(page).toHaveURL(/\/dashboards\/shop\?var-service=mail$/);
  await page.reload();
  await expect(bars).toHaveText(['mail1']);
  await page.goBack();
  await expect(bars).toHaveText(['cart3', 'mail1']);
});

test('a conflict is shown, loses no edit, and leaves the other version to restore', async ({
  page,
  tarn,
  allowConsoleError,
}) => {
  allowConsoleError(/status of (409|404)/);
  page.on('dialog', (leaving) => void leaving.accept());
  await store(page, tarn, 'team', { title: 'Team', panels: [notes('Plan')] });
  await page.goto(`${tarn.url}/dashboards/team`);
  async function write(text: string) {
    await button(page, 'Edit').click();
    await button(page, 'Edit Plan').click();
    await page.getByLabel('Markdown').fill(text);
    await page.keyboard.press('Escape');
    await button(page, 'Apply').click();
  }
  await write('my words');
  await store(page, tarn, 'team', { title: 'Team', panels: [notes('Plan'), notes('Rota')] }, 1);
  await button(page, 'Save').click();
  await expect(panel(page, 'Their changes')).toContainText(/Version 2, saved by .*Added “Rota”/);
  await expect(panel(page, 'Your changes')).toContainText('Changed “Plan”');
  await button(page, 'Keep editing').click();

  await page.reload();
  await expect(panel(page, 'Plan')).toContainText('my words');
  await button(page, 'Save').click();
  await button(page, 'Save over theirs').click();
  await expect(button(page, 'Edit')).toBeVisible();

  await act(page, 'the dashboard Team', 'Versions');
  await page.getByRole('link', { name: 'Version 2' }).click();
  await expect(panel(page, 'Rota')).toBeVisible();
  await button(page, 'Restore').click();
  await expect(page).toHaveURL(/team$/);
  expect(await stored(page, tarn, 'team')).toMatchObject({
    version: 4,
    spec: { panels: [notes('Plan'), notes('Rota')] },
  });

  await write('after the end');
  await expect(await page.request.delete(`${tarn.url}/api/v1/dashboards/team`)).toBeOK();
  await button(page, 'Save').click();
  await expect(page.getByRole('dialog', { name: 'This dashboard was deleted meanwhile' })).toBeVisible();
  await button(page, 'Save as a copy').click();
  await expect(page).toHaveURL(/team-copy$/);
  await expect(panel(page, 'Plan')).toContainText('after the end');
});

test('a mistake shows in the preview, and saving names its panel', async ({ page, tarn, allowConsoleError }) => {
  allowConsoleError(/status of 400/);
  await store(page, tarn, 'a', { title: 'A', panels: [{ title: 'Lines', type: 'logs' }] });
  await page.goto(`${tarn.url}/dashboards/a`);
  await button(page, 'Edit').click();
  await button(page, 'Edit Lines').click();
  await page.getByRole('combobox', { name: 'Filter' }).fill('service=$nothing');
  await page.keyboard.press('Enter');
  await expect(panel(page, 'Preview')).toContainText('there is no variable $nothing');
  await button(page, 'Apply').click();
  await button(page, 'Save').click();
  await expect(page.getByText(/Not saved\. In the panel “Lines”, .*no variable \$nothing/)).toBeVisible();
});

test('charts of other pages are added to a new dashboard and to that one again', async ({ page, tarn }) => {
  await sendShop(tarn);
  await page.goto(`${tarn.url}/traces?chart=rate&by=name&filter=service%3Dmail`);
  await act(page, 'Span rate', 'Add to dashboard');
  await page.getByLabel('Its title').fill('Picked');
  await button(page, 'Add').click();
  await expect(page).toHaveURL(/\/dashboards\/picked$/);
  await expect(panel(page, 'Span rate').getByRole('listitem')).toHaveText(['send']);

  await page.goto(`${tarn.url}/sql?sql=${encodeURIComponent('SELECT count(*) AS spans FROM spans')}`);
  await act(page, 'SQL result', 'Add to dashboard');
  await page.getByLabel('Show as').selectOption('Value');
  await button(page, 'Add').click();
  await expect(panel(page, 'SQL result').getByRole('definition')).toHaveText('4');
  await expect(panel(page, 'Span rate')).toBeVisible();

  await button(page, 'Edit').click();
  await act(page, 'SQL result', 'Remove');
  await page.getByRole('link', { name: 'Traces' }).click();
  await act(page, 'Span durations', 'Add to dashboard');
  await button(page, 'Add').click();
  await save(page);
  await expect(page.getByRole('heading', { level: 2 })).toHaveText(['Span rate', 'Span durations']);
});

test('every type of panel draws, with markup as text and every digit', async ({ page, tarn }) => {
  await sendShop(tarn);
  const byName = { aggregate: { group_by: ['name'] } };
  const order = { sql: `SELECT body, (attributes->>'order')::BIGINT AS "order" FROM logs` };
  const text = `**Bold** ${markup} ![chart](${tarn.otlpUrl}/a.png) [run](javascript:alert(1)) [own](/logs?filter=x)`;
  await store(page, tarn, 'all', {
    title: markup,
    variables: [{ name: 'name', key: 'name' }],
    panels: [
      { type: 'timeseries', query: byName },
      { type: 'bars', query: order },
      { type: 'value', query: order },
      { type: 'table', query: order },
      { type: 'logs' },
      { type: 'traces', query: { filter: 'name=$name' } },
      { type: 'heatmap' },
      { type: 'text', text },
    ],
  });
  await page.goto(`${tarn.url}/dashboards/all?from=now-30m`);
  for (const name of ['Time series', 'Bars', 'Value', 'Table', 'Logs', 'Traces', 'Text']) {
    await panel(page, name).scrollIntoViewIfNeeded();
    await expect(panel(page, name)).toContainText(markup);
    if (['Bars', 'Value', 'Table'].includes(name)) await expect(panel(page, name)).toContainText('9007199254740993');
  }
  await expect(panel(page, 'Heatmap').locator('canvas')).toBeVisible();
  await expect(page.locator('main img')).toHaveCount(0);
  await expect(panel(page, 'Text').locator('strong')).toHaveText('Bold');
  await expect(panel(page, 'Text').getByRole('link')).toHaveText(['chart', 'own']);
  await expect(page.getByRole('link', { name: 'own' })).toHaveAttribute('href', '/logs?from=now-30m&filter=x');
});

test.describe('with files', () => {
  test.use({ tarnOptions: { args: ['--set', `extensions.control.files=${join(repository, 'configs/files')}`] } });

  test('a read-only dashboard is duplicated, exported, deleted and imported', async ({
    page,
    tarn,
    allowConsoleError,
  }) => {
    allowConsoleError(/status of 400/);
    await page.goto(`${tarn.url}/dashboards`);
    await expect(page.getByRole('row', { name: 'Checkout' })).toContainText('from a file');
    await page.getByRole('link', { name: 'Hosts' }).click();
    await expect(page.getByRole('heading', { name: 'Hosts', level: 1, exact: true })).toBeVisible();
    await expect(button(page, 'Duplicate')).toBeVisible();
    await expect(button(page, 'Edit')).toHaveCount(0);
    await button(page, 'Duplicate').click();
    await page.getByRole('dialog').getByRole('button', { name: 'Duplicate' }).click();
    await expect(button(page, 'Edit')).toBeVisible();

    const download = page.waitForEvent('download');
    await act(page, 'the dashboard Hosts (copy)', 'Export as JSON');
    const buffer = await readFile(await (await download).path());
    await act(page, 'the dashboard Hosts (copy)', 'Delete');
    await button(page, 'Delete').click();
    await expect(page.getByRole('table').getByRole('link')).toHaveText([
      'Checkout',
      'Hosts',
      'Lake health',
      'Services',
    ]);

    await button(page, 'Import').click();
    const submit = page.getByRole('dialog').getByRole('button', { name: 'Import' });
    await page.getByLabel('Or its text').fill('{"schemaVersion": 39}');
    await submit.click();
    await expect(page.getByRole('alert')).toContainText('this is a Grafana dashboard');
    await page
      .getByLabel('A JSON or YAML file')
      .setInputFiles({ name: 'a.json', mimeType: 'application/json', buffer });
    await submit.click();
    await expect(page).toHaveURL(/hosts-copy$/);
    const { spec } = await stored(page, tarn, 'hosts');
    expect((await stored(page, tarn, 'hosts-copy')).spec).toEqual({ ...spec, title: 'Hosts (copy)' });
  });
});
