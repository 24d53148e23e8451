import type { Page } from '@playwright/test';
import { createHmac } from 'node:crypto';
import { join } from 'node:path';
import { act, button, store } from './support/dashboards';
import { expect } from './support/fixtures';
import { logIn, password, setUp, withLogin } from './support/login';
import { gaugeOf, logsOf, spansOf } from './support/otlp';
import { clipboardOf, expectAccessible, loaded } from './support/page';
import { test } from './support/receiver';
import { repository, type Tarn } from './support/tarn';

// Its name needs escaping in a path, a filter and HTML.
const service = 'pay/50% <b>off</b>';
const link = (page: Page, name: string) => page.getByRole('link', { name, exact: true });
const tab = (page: Page, name: string) => page.getByRole('tab', { name });

/** Three failed requests, each with a log, and a gauge at 7: old enough for every kind of rule to see. */
async function sendTrouble(tarn: Tarn) {
  const time = Date.now() - 100_000;
  const ids = [1, 2, 3];
  await tarn.send(
    'traces',
    spansOf(
      service,
      ids.map((id) => ({ trace: id, id, name: 'charge', start: time, millis: 900, error: 'no' })),
    ),
  );
  await tarn.send(
    'logs',
    logsOf(
      service,
      ids.map(() => ({ time, level: 'error', body: 'card declined' })),
    ),
  );
  await tarn.send('metrics', gaugeOf(service, { name: 'queue.depth' }, 7));
  await tarn.settle();
}

async function saveRule(page: Page, name: string) {
  await page.getByLabel('Name', { exact: true }).fill(name);
  await page.getByLabel('Check every').fill('1s');
  await button(page, 'Save the rule').click();
  await expect(page.getByRole('heading', { name, level: 1, exact: true })).toBeVisible();
}

test('a chart becomes a rule, which fires, is sent, is silenced and resolves', async ({ page, tarn, receiver }) => {
  const notices = () =>
    receiver.requests.map(({ body }) => (JSON.parse(body) as { data: Record<string, string> }).data);
  await sendTrouble(tarn);
  await page.goto(`${tarn.url}/alerts?view=channels`);
  await button(page, 'New channel').click();
  await page.getByLabel('Name', { exact: true }).fill('On call');
  await page.getByLabel('URL').fill(receiver.url);
  await button(page, 'Save the channel').click();
  await expect(link(page, 'On call')).toBeVisible();

  await page.goto(`${tarn.url}/logs?filter=declined`);
  await act(page, 'Log volume', 'Create alert');
  await expect(page.getByRole('combobox', { name: 'Filter' })).toHaveValue('declined');
  await page.getByLabel('Threshold').fill('3');
  await expect(page.getByText('It would not have fired')).toBeVisible();
  await page.getByLabel('Threshold').fill('2');
  await expect(page.getByText('It would have fired once')).toBeVisible();
  await page.getByLabel('On call').check();
  await saveRule(page, 'Cards are declined');
  await expect(page.getByRole('table', { name: 'History' })).toContainText('is 3, which is above 2');
  await expectAccessible(page);

  await expect.poll(() => notices()[0]?.status).toBe('firing');
  await page.goto(notices()[0]?.link ?? '');
  await expect(page.getByRole('combobox', { name: 'Filter' })).toHaveValue('declined level=error');
  await expect(page.getByText('That is all: 3 lines')).toBeVisible();

  await link(page, 'Overview').click();
  await page.getByRole('region', { name: 'Firing now' }).getByText('Cards are declined').click();
  const detail = page.getByRole('complementary', { name: 'Alert' });
  await expect(detail).toContainText('It goes to On call.');
  await expectAccessible(page);
  await button(page, 'Silence').click();
  await page.getByLabel('Reason').fill('Known');
  await button(page, 'Start the silence').click();
  await expect(detail).toContainText('keeps this alert from being sent');
  await link(page, 'silence').click();
  await expect(page.getByRole('row', { name: 'Active' })).toContainText(/level=error.*Known.*1 alert/);
  await button(page, 'End now').click();
  await expect(page.getByRole('row', { name: 'Ended' })).toContainText('0 alerts');

  await tab(page, 'Rules').click();
  await page.getByRole('link', { name: 'Cards are declined' }).click();
  await page.getByLabel('Threshold').fill('5');
  await button(page, 'Save the rule').click();
  await expect.poll(() => notices().map(({ status }) => status)).toEqual(['firing', 'resolved']);
  await button(page, 'Delete').click();
  await button(page, 'Delete the rule').click();
  await expect(page.getByRole('table', { name: 'Rules' })).not.toContainText('Cards are declined');
  await tab(page, 'History').click();
  await expect(page.getByRole('row', { name: 'Cards are declined' })).toHaveText([/Resolved/, /Firing/]);
});

test('a rule of each source fires, and its link opens its evidence', async ({ page, tarn }) => {
  await sendTrouble(tarn);
  const fromChart = async (path: string, title: string) => {
    await page.goto(tarn.url + path);
    await act(page, title, 'Create alert');
  };
  const sql = "SELECT date_trunc('minute', time) AS minute, service, count(*) AS n FROM logs GROUP BY ALL;";
  const cases = {
    service: { start: () => fromChart('/', 'Failed requests'), threshold: '50%', title: service, shows: '3 failed' },
    spans: {
      start: () => fromChart('/traces', 'Span durations'),
      threshold: '500ms',
      title: 'Traces',
      shows: '900 ms',
    },
    promql: {
      start: () => fromChart('/explore/metrics?query=queue_depth', 'Result'),
      threshold: '6',
      title: 'Metrics',
      shows: service,
    },
    sql: {
      start: () => fromChart(`/sql?sql=${encodeURIComponent(sql)}`, 'SQL result'),
      threshold: '2',
      title: 'SQL',
      shows: service,
    },
    lake: {
      start: async () => {
        await page.goto(`${tarn.url}/alerts/new`);
        await page.getByRole('radio', { name: 'Lake' }).check();
        await page.getByLabel('Measure').selectOption('rollup_delay');
        await page.getByLabel('Condition').selectOption('below');
      },
      threshold: '1h',
      title: 'Lake',
      shows: 'Rollup lag',
    },
  };
  for (const [source, { start, threshold }] of Object.entries(cases)) {
    await start();
    await page.getByLabel('Threshold').fill(threshold);
    await expect(page.getByText(/It would have fired once|The condition holds now/)).toBeVisible();
    await saveRule(page, `About ${source}`);
  }
  for (const [source, { title, shows }] of Object.entries(cases)) {
    await page.goto(`${tarn.url}/alerts`);
    await page.getByRole('row', { name: `Firing About ${source}` }).click();
    await link(page, 'Show the evidence').click();
    await expect(page.getByRole('heading', { level: 1 })).toHaveText(title);
    await expect(page.getByRole('main')).toContainText(shows);
  }
});

test('a rule from a dashboard’s SQL reads its own window, not the dashboard’s range', async ({ page, tarn }) => {
  await sendTrouble(tarn);
  const sql = `SELECT time_bucket($__interval, time) AS at, service, count(*) AS lines FROM logs
    WHERE time >= $__from AND time < $__to GROUP BY ALL`;
  await store(page, tarn, 'mine', { title: 'Mine', panels: [{ title: 'Lines', type: 'timeseries', query: { sql } }] });
  await page.goto(`${tarn.url}/dashboards/mine?from=now-2h&to=now-1h`);
  await act(page, 'Lines', 'Create alert');
  await page.getByLabel('Threshold').fill('2');
  await saveRule(page, 'Many lines');
  await expect(page.getByRole('table', { name: 'History' })).toContainText('The value is 3, which is above 2.');
});

test('a mistake or a conflict keeps the draft, and says why', async ({ page, tarn, allowConsoleError }) => {
  allowConsoleError(/status of (400|409).*alerts/);
  const url = `${tarn.url}/api/v1/alerts/rules/mine`;
  const spec = { name: 'Mine', query: { type: 'logs' }, threshold: '1', labels: { team: 'a' }, repeat: '1h' };
  await expect(await page.request.put(url, { data: { spec } })).toBeOK();
  await page.goto(`${tarn.url}/alerts/rules/mine`);
  await page.getByLabel('Threshold').fill('many');
  await button(page, 'Save the rule').click();
  await expect(page.getByText('The rule was not saved: threshold: "many" is not a number')).toBeVisible();
  await page.getByLabel('Threshold').fill('2');
  await button(page, 'Save the rule').click();
  await expect(page.getByText('Saved', { exact: true })).toBeVisible();
  expect(((await (await page.request.get(url)).json()) as { spec: object }).spec).toEqual({ ...spec, threshold: '2' });

  await expect(await page.request.put(url, { data: { version: 2, spec: { ...spec, name: 'Theirs' } } })).toBeOK();
  await button(page, 'Refresh').click();
  await expect(page.getByRole('heading', { name: 'Theirs' })).toBeVisible();
  await button(page, 'Save the rule').click();
  await expect(page.getByText(/The rule was not saved: .*version 3/)).toBeVisible();
  await expect(page.getByLabel('Name', { exact: true })).toHaveValue('Mine');
});

test('a channel is tested, and keeps secrets that it never shows again', async ({ page, tarn, receiver }) => {
  await page.goto(`${tarn.url}/alerts?view=channels`);
  await button(page, 'New channel').click();
  await page.getByLabel('Name', { exact: true }).fill('Hook');
  await page.getByLabel('URL').fill(`${receiver.url}/secret-path`);
  await button(page, 'Add a header').click();
  await page.getByLabel('Name of header 1').fill('Authorization');
  await page.getByLabel('Value of header 1').fill('secret-token');
  await button(page, 'Copy the secret').click();
  await expect(page.getByText('Copied')).toBeVisible();
  const secret = await clipboardOf(page);
  await expectAccessible(page);
  await button(page, 'Save the channel').click();

  await button(page, 'Edit Hook').click();
  await expect(page.getByLabel('URL')).toHaveValue(`${receiver.url}/********`);
  await expect(page.getByLabel('Signing secret')).toHaveValue('********');
  await expect(page.getByLabel('Value of header 1')).toHaveValue('********');
  expect(await page.content()).not.toMatch(/whsec_|secret-path|secret-token/);
  await page.getByLabel('Name', { exact: true }).fill('Pager');
  await button(page, 'Save the channel').click();

  await button(page, 'Test Pager').click();
  await expect(page.getByText('Pager took the test notice')).toBeVisible();
  const { path, headers = {}, body } = receiver.requests[0] ?? {};
  const signed = [headers['webhook-id'], headers['webhook-timestamp'], body].join('.');
  const signature = createHmac('sha256', Buffer.from(secret.slice('whsec_'.length), 'base64')).update(signed);
  expect([path, headers.authorization, headers['webhook-signature']]).toEqual([
    '/secret-path',
    'secret-token',
    `v1,${signature.digest('base64')}`,
  ]);
  receiver.status = 403;
  await button(page, 'Test Pager').click();
  await expect(page.getByText(/The test failed: .*403/)).toBeVisible();

  const others = {
    Slack: { URL: `${receiver.url}/slack` },
    PagerDuty: { 'Routing key': 'key', URL: receiver.url },
    Alertmanager: { URL: receiver.url },
    'E-mail': {
      'SMTP server': new URL(receiver.url).host,
      From: 'tarn@example.com',
      To: '"Ops, EU" <a@example.com>, b@example.com',
    },
  };
  for (const [type, fields] of Object.entries(others)) {
    await button(page, 'New channel').click();
    await page.getByLabel('Type').selectOption(type);
    for (const [label, value] of Object.entries({ Name: `My ${type}`, ...fields }))
      await page.getByLabel(label, { exact: true }).fill(value);
    await button(page, 'Save the channel').click();
    await expect(page.getByRole('row', { name: `My ${type}` })).toContainText(`${type} · `);
  }
  await button(page, 'Delete Pager').click();
  await button(page, 'Delete the channel').click();
  await expect(page.getByRole('table', { name: 'Channels' }).getByRole('link')).toHaveCount(4);
});

test.describe(() => {
  const files = `extensions.control.files=${join(repository, 'configs/files')}`;
  test.use({ tarnOptions: { args: [...withLogin.args, '--set', files] } });

  test('each role is offered only what it may do, and files are read-only', async ({ page, tarn, receiver }) => {
    await setUp(page, tarn);
    const post = async (path: string, data: object) =>
      expect(await page.request.post(`${tarn.url}/api/v1/${path}`, { data })).toBeOK();
    await post('alerts/channels', { spec: { name: 'Chat', type: 'slack', url: receiver.url } });
    await post('alerts/rules', { spec: { name: 'Mine', query: { type: 'logs' }, threshold: '1' } });
    for (const role of ['viewer', 'editor']) await post('users', { name: role, password, roles: { main: role } });

    await page.goto(`${tarn.url}/alerts/rules/checkout-errors`);
    await expect(page.getByText('This rule comes from the file shop-rules.yaml')).toBeVisible();
    await expect(page.getByLabel('Threshold')).toBeDisabled();
    await expect(button(page, 'Save the rule')).toHaveCount(0);
    await link(page, 'Duplicate').click();
    await expect(page.getByLabel('Name', { exact: true })).toHaveValue('Checkouts are failing (copy)');
    await expect(page.getByLabel('Threshold')).toBeEditable();

    for (const [role, offered] of [
      ['viewer', 0],
      ['editor', 1],
    ] as const) {
      await button(page, 'Log out').click();
      await page.waitForURL('**/login');
      await logIn(page, role);
      await link(page, 'Alerts').click();
      await tab(page, 'Silences').click();
      await expect(page.getByText('No silences')).toBeVisible();
      await expect(button(page, 'New silence')).toHaveCount(offered);
      await expect(link(page, 'New rule')).toHaveCount(offered);
      await tab(page, 'Channels').click();
      await expect(page.getByRole('row', { name: 'Chat' })).toHaveText('ChatSlack');
      await expect(button(page, 'New channel')).toHaveCount(0);
      await page.goto(`${tarn.url}/alerts/rules/mine`);
      await loaded(page);
      await expect(page.getByText('It would not have fired')).toBeVisible();
      await expect(button(page, 'Save the rule')).toHaveCount(offered);
    }
  });
});
