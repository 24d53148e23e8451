import type { Page } from '@playwright/test';
import { expect, test as withoutModel } from './support/fixtures';
import { test } from './support/model';
import { hexId, logsOf, spansOf } from './support/otlp';
import { expectAccessible } from './support/page';
import type { Tarn } from './support/tarn';

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const messages = (page: Page) => page.getByRole('log', { name: 'Messages' });
const conversations = (page: Page) => page.getByRole('complementary', { name: 'Conversations' });

async function ask(page: Page, question: string) {
  await page.getByLabel('Question').fill(question);
  await button(page, 'Ask').click();
}

async function sendTrouble(tarn: Tarn) {
  const time = Date.now() - 100_000;
  await tarn.send('traces', spansOf('pay', [{ trace: 1, id: 1, name: 'charge', start: time, millis: 9, error: 'no' }]));
  await tarn.send('logs', logsOf('pay', [{ time, level: 'error', body: 'card declined' }]));
  await tarn.settle();
}

test('an answer streams, links its queries, and can be resumed and deleted', async ({ page, tarn, model }) => {
  await sendTrouble(tarn);
  await page.goto(`${tarn.url}/assistant`);
  await page.getByLabel('Question').fill('Why do payments fail?');
  await page.keyboard.press('Enter');
  const first = (await model.next()).say('I will **look**');
  await expect(messages(page).getByRole('strong')).toHaveText('look');
  await expect(page.getByLabel('Question')).toHaveValue('');
  first.finish({ search_logs: { filter: 'level=error' }, query_sql: { sql: 'FROM nowhere' } });

  // Following a link does not stop the answer.
  const second = await model.next();
  await messages(page).getByRole('link', { name: 'Search logs' }).click();
  await expect(page.getByRole('combobox', { name: 'Filter' })).toHaveValue('level=error');
  await expect(page.getByText('card declined')).toBeVisible();
  second.say('Cards are declined.').finish();
  await page.goBack();
  await expect(messages(page)).toContainText('Cards are declined.');
  await expect(messages(page).getByText('failed', { exact: true })).toBeVisible();
  await button(page, 'Details of Search logs').click();
  await expect(messages(page)).toContainText('"body":"card declined"');
  await expectAccessible(page);

  await page.goto(`${tarn.url}/assistant`);
  await conversations(page).getByRole('link', { name: 'Why do payments fail?' }).click();
  await expect(messages(page)).toContainText('Cards are declined.');
  await ask(page, 'Since when?');
  const third = (await model.next()).say('Since about');
  expect(third.messages.map(({ content }) => content)).toContain('Cards are declined.');
  await expect(messages(page)).toContainText('Since about');
  await button(page, 'Stop').click();
  await expect.poll(() => third.isClosed).toBe(true);
  await expect(messages(page)).toContainText('Since aboutStopped.');

  await ask(page, 'Go on.');
  (await model.next()).refuse('the context is too long');
  await expect(messages(page)).toContainText('status 400: the context is too long');

  await button(page, 'Delete Why do payments fail?').click();
  await button(page, 'Delete').click();
  await expect(conversations(page)).toContainText('No conversations');
  await expect(messages(page)).toContainText('Ask about your services');
});

test('a write waits for the user', async ({ page, tarn, model }) => {
  const dashboardStatus = async () => (await fetch(`${tarn.url}/api/v1/dashboards/payments`)).status;
  const write = { create_dashboard: { title: 'Payments', panels: [{ type: 'logs', query: { filter: 'declined' } }] } };
  await page.goto(`${tarn.url}/assistant`);
  await ask(page, 'Make a dashboard.');
  (await model.next()).finish(write);
  await button(page, 'Decline').click();
  (await model.next()).finish(write);
  await expect(messages(page).getByText('declined', { exact: true })).toBeVisible();
  await expect(button(page, 'Confirm')).toBeEnabled();

  await page.reload();
  await expect(page.getByRole('region', { name: 'Create a dashboard?' })).toContainText('"title": "Payments"');
  await expectAccessible(page);
  expect(await dashboardStatus()).toBe(404);
  await button(page, 'Confirm').click();
  (await model.next()).say('Saved.').finish();
  await messages(page).getByRole('link', { name: 'Create a dashboard' }).click();
  await expect(page.getByRole('heading', { name: 'Payments', level: 1, exact: true })).toBeVisible();
  expect(await dashboardStatus()).toBe(200);
});

test('a model can show no HTML, no image and no link to elsewhere', async ({ page, tarn, model }) => {
  const requested: string[] = [];
  page.on('request', (request) => requested.push(request.url()));
  const elsewhere = `${model.url}/leak`;
  await page.goto(`${tarn.url}/assistant`);
  await ask(page, '<i>Hello</i>');
  const markdown = [
    `<img src="${elsewhere}"> <b>bold</b> <a href="${elsewhere}">raw</a>`,
    `![picture](${elsewhere}) ![own](/api/v1/leak) ![by reference][far]`,
    `[plain](${elsewhere}) [no scheme](${elsewhere.slice('http:'.length)}) [script](javascript:alert(1)) <${elsewhere}>`,
    `${elsewhere} [mail](mailto:a@example.com) [logs](/logs?filter=level%3Derror)`,
    `[far]: ${elsewhere}`,
    '# Finding',
    '```x style="position:fixed;inset:0" id="cover" class="overlay"\nfenced\n```',
    'The end.',
  ];
  (await model.next()).say(markdown.join('\n\n')).finish();
  await expect(messages(page)).toContainText('The end.');
  await expect(messages(page)).toContainText('<b>bold</b>');
  await expect(messages(page).locator('img, b, i, h1, code[style], code[id], code[class]')).toHaveCount(0);
  await expect(messages(page).locator('pre code')).toHaveText('fenced');
  await expect(messages(page).getByRole('link')).toHaveText(['logs']);
  await expect(messages(page).getByRole('link')).toHaveAttribute('href', '/logs?filter=level%3Derror');
  expect(requested.filter((url) => url.includes('leak'))).toEqual([]);
});

test('Investigate starts from a trace, an error group and an alert', async ({ page, tarn, model }) => {
  await sendTrouble(tarn);
  const spec = { name: 'Declines', query: { type: 'logs', filter: 'declined' }, threshold: '0', every: '1s' };
  await expect(await page.request.post(`${tarn.url}/api/v1/alerts/rules`, { data: { spec } })).toBeOK();
  async function investigate(query: string, evidence: string) {
    await button(page, 'Investigate').click();
    const step = await model.next();
    expect(step.messages.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'tool']);
    expect(step.messages[3]?.content).toContain(evidence);
    step.say('Found.').finish();
    await expect(messages(page)).toContainText('Found.');
    await messages(page).getByRole('link', { name: query }).click();
  }

  await page.goto(`${tarn.url}/traces/${hexId(1, 32)}`);
  await investigate('Read a trace', '"name":"charge"');
  await expect(page.getByRole('heading', { name: 'charge', level: 1 })).toBeVisible();

  await page.goto(`${tarn.url}/errors`);
  await page.getByRole('link', { name: 'card declined' }).click();
  await investigate('Error groups', '"message":"card declined"');
  await expect(page.getByRole('complementary', { name: 'Error' })).toContainText('card declined');

  await page.goto(`${tarn.url}/alerts`);
  await page.getByRole('link', { name: 'Declines' }).click();
  await investigate('Alerts', '"state":"firing"');
  await expect(page.getByRole('heading', { name: 'Declines', level: 1, exact: true })).toBeVisible();
});

withoutModel('with no provider, the page says how to turn it on', async ({ page, tarn }) => {
  await sendTrouble(tarn);
  await page.goto(`${tarn.url}/traces/${hexId(1, 32)}`);
  await button(page, 'Investigate').click();
  const off = page.getByRole('region', { name: 'The assistant is off' });
  await expect(off).toContainText(`${tarn.url}/mcp`);
  await expect(page.getByLabel('Question')).toHaveCount(0);
  await expectAccessible(page);

  // Validating contacts nothing.
  const commands = await off.locator('pre').allTextContents();
  expect(commands).toHaveLength(2);
  for (const command of commands) {
    const settings = [...command.matchAll(/--set '(.*)'/g)].map(([, setting = '']) => setting.replace(/\$\{.*\}/, 'a'));
    expect(settings).toHaveLength(3);
    await tarn.run('validate', ...settings.flatMap((setting) => ['--set', setting]));
  }
});

test('past the daily limit, the page says when it resets', async ({ page, tarn, model, allowConsoleError }) => {
  allowConsoleError(/status of 429/);
  await page.goto(`${tarn.url}/assistant`);
  await ask(page, 'Is anything wrong?');
  (await model.next()).say('No.').spend(5_000_000).finish();
  await expect(messages(page)).toHaveAttribute('aria-busy', 'false');
  await ask(page, 'And now?');
  await expect(page.getByRole('alert')).toContainText(/daily limit .* resets at 00:00 UTC .* in \d+ h \d+ min/);
  await expect(page.getByLabel('Question')).toHaveValue('And now?');
});
