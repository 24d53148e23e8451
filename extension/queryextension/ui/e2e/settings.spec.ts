import type { Page } from '@playwright/test';
import { act, button, panel, store } from './support/dashboards';
import { expect, test } from './support/fixtures';
import { logIn, password, setUp, withLogin } from './support/login';

const tab = (page: Page, name: string) => page.getByRole('tab', { name }).click();

async function submit(page: Page, name: string) {
  await page.getByRole('dialog').getByRole('button', { name, exact: true }).click();
  await expect(page.getByRole('dialog').getByRole('button', { name, exact: true })).toHaveCount(0);
}

async function switchTo(page: Page, name: string, typed = password) {
  await button(page, 'Log out').click();
  await expect(page.getByRole('heading', { name: 'Log in to Tarn' })).toBeVisible();
  await logIn(page, name, typed);
  await expect(button(page, 'Log out')).toBeVisible();
}

test('with login off, Settings says how to turn it on', async ({ page, tarn }) => {
  await page.goto(`${tarn.url}/settings`);
  await expect(page.getByRole('status').filter({ hasText: 'Login is off' })).toContainText(
    '--config configs/server.yaml',
  );
  await tab(page, 'Files');
  await expect(page.getByText('No directory is set')).toBeVisible();
});

test.describe('with login', () => {
  test.use({ tarnOptions: withLogin });

  test('tenants, users and their roles are managed, and audited', async ({ page, tarn, allowConsoleError }) => {
    allowConsoleError(/status of 409/);
    await setUp(page, tarn);
    await page.getByRole('link', { name: 'Settings' }).click();
    await tab(page, 'Tenants');
    await button(page, 'Add a tenant').click();
    await page.getByLabel('Name').fill('shop');
    await submit(page, 'Add the tenant');
    await expect(page.getByRole('table', { name: 'Tenants' }).getByRole('link')).toHaveText(['main', 'shop']);

    await tab(page, 'Users');
    for (const name of ['bob', 'eve', 'gone']) {
      await button(page, 'Add a user').click();
      await page.getByLabel('Name').fill(name);
      await page.getByLabel('Password').fill(password);
      await submit(page, 'Add the user');
    }
    await expect(page.getByRole('row', { name: 'bob' })).toContainText('None');
    await act(page, 'bob', 'Change roles');
    await page.getByRole('combobox', { name: 'shop' }).selectOption('Admin');
    await submit(page, 'Save the roles');
    await expect(page.getByRole('row', { name: 'bob' }).getByRole('cell').nth(1)).toHaveText('admin in shop');
    await act(page, 'eve', 'Change roles');
    await page.getByRole('combobox', { name: 'shop' }).selectOption('Viewer');
    await submit(page, 'Save the roles');
    await act(page, 'bob', 'Set password');
    await page.getByLabel('New password').fill('a password from ada');
    await submit(page, 'Set the password');
    await act(page, 'gone', 'Remove');
    await submit(page, 'Remove');
    // A dialog hides every row from this locator, so another must be seen first.
    await expect(page.getByRole('row', { name: 'bob' })).toBeVisible();
    await expect(page.getByRole('row', { name: 'gone' })).toHaveCount(0);
    await act(page, 'ada', 'Remove');
    await button(page, 'Remove').click();
    await expect(page.getByRole('alert')).toContainText('administrator');
    await button(page, 'Cancel').click();

    await switchTo(page, 'bob', 'a password from ada');
    await page.getByRole('link', { name: 'Settings' }).click();
    await tab(page, 'Members');
    await expect(page.getByRole('tab', { name: 'Users' })).toHaveCount(0);
    await button(page, 'Change the role of eve').click();
    await page.getByRole('combobox', { name: 'Role' }).selectOption('Editor');
    await submit(page, 'Save the role');
    await expect(page.getByRole('row', { name: 'eve' })).toContainText('editor');
    await tab(page, 'Audit log');
    await expect(
      page
        .getByRole('row')
        .getByRole('cell')
        .filter({ hasText: /^(Set|Created) / }),
    ).toHaveText([
      'Set the role of eve (editor)',
      'Set the role of eve (viewer)',
      'Set the role of bob (admin)',
      'Created the tenant shop',
    ]);
  });

  test('with several tenants, no form presets one', async ({ page, tarn }) => {
    await setUp(page, tarn);
    await page.goto(`${tarn.url}/settings?view=users`);
    await button(page, 'Add a user').click();
    await expect(page.getByRole('combobox', { name: 'main' })).toHaveValue('viewer');

    await tarn.run('tenant', 'add', 'shop');
    await page.reload();
    await button(page, 'Add a user').click();
    await page.getByLabel('Name').fill('bob');
    await page.getByLabel('Password').fill(password);
    await page.getByRole('combobox', { name: 'shop' }).selectOption('Editor');
    await submit(page, 'Add the user');
    await expect(page.getByRole('row', { name: 'bob' }).getByRole('cell').nth(1)).toHaveText('editor in shop');

    await tab(page, 'Tokens');
    await button(page, 'Create a token').click();
    await page.getByLabel('Name').fill('grafana');
    await button(page, 'Create the token').click();
    await expect(page.locator('select[name=tenant]:invalid')).toBeVisible();
    await page.locator('select[name=tenant]').selectOption('The tenant main');
    await submit(page, 'Create the token');
    await submit(page, 'Done');
    await expect(page.getByRole('row', { name: 'grafana' })).toHaveCount(1);
  });

  test('a token is shown once, works, and is revoked', async ({ page, tarn, request }) => {
    await setUp(page, tarn);
    await page.goto(`${tarn.url}/settings?view=tokens`);
    await button(page, 'Create a token').click();
    await page.getByLabel('Name').fill('grafana');
    await page.getByRole('combobox', { name: 'Role' }).selectOption('viewer');
    await submit(page, 'Create the token');
    await button(page, 'Copy the token').click();
    const copied = () => page.evaluate(() => navigator.clipboard.readText());
    await expect.poll(copied).toMatch(/^tarn_\w+$/);
    const secret = await copied();
    const headers = { Authorization: `Bearer ${secret}` };
    const status = async () => (await request.get(`${tarn.url}/api/v1/dashboards`, { headers })).status();
    expect(await status()).toBe(200);

    await submit(page, 'Done');
    await expect(page.getByRole('row', { name: 'grafana' })).toContainText('viewer');
    expect(await page.content()).not.toContain(secret);
    await button(page, 'Revoke grafana').click();
    await submit(page, 'Revoke');
    await expect(page.getByText('No tokens')).toBeVisible();
    expect(await status()).toBe(401);
  });

  test('a user ends another login and changes their password', async ({ page, tarn, request }) => {
    await setUp(page, tarn);
    await expect(await request.post(`${tarn.url}/api/v1/login`, { data: { name: 'ada', password } })).toBeOK();
    const statusForOtherLogin = async () => (await request.get(`${tarn.url}/api/v1/dashboards`)).status();
    expect(await statusForOtherLogin()).toBe(200);
    await page.goto(`${tarn.url}/settings`);
    await button(page, 'End').click();
    await submit(page, 'End the login');
    expect(await statusForOtherLogin()).toBe(401);

    await button(page, 'Change password').click();
    await page.getByLabel('Current password').fill(password);
    await page.getByLabel('New password').fill('a brand new password');
    await submit(page, 'Change the password');
    await switchTo(page, 'ada', 'a brand new password');
  });

  test('a viewer is offered no edit', async ({ page, tarn }) => {
    await setUp(page, tarn);
    await expect(
      await page.request.post(`${tarn.url}/api/v1/users`, {
        data: { name: 'vic', password, roles: { main: 'viewer' } },
      }),
    ).toBeOK();
    const panels = [{ title: 'One', type: 'value' as const, query: { sql: 'SELECT 1' } }];
    await store(page, tarn, 'team', { title: 'Old', panels });
    await store(page, tarn, 'team', { title: 'Team', panels }, 1);
    const edits = page.getByRole('button', { name: /^(Edit|Duplicate|Import|New dashboard|Restore|Add|Arrange)/ });
    await page.getByRole('link', { name: 'Dashboards' }).click();
    await expect(edits, 'what an administrator is offered').toHaveText(['Import', 'New dashboard']);
    await switchTo(page, 'vic');

    await page.getByRole('link', { name: 'Dashboards' }).click();
    await expect(page.getByRole('table').getByRole('link')).toHaveText(['Team', 'Hosts', 'Services']);
    await expect(edits).toHaveCount(0);
    await page.getByRole('link', { name: 'Team' }).click();
    await expect(panel(page, 'One').getByRole('definition')).toHaveText('1');
    await expect(edits).toHaveCount(0);
    await button(page, 'Actions for One').click();
    await expect(page.getByRole('menuitem')).toHaveText(['Open in SQL']);
    await page.keyboard.press('Escape');
    await button(page, 'Actions for the dashboard Team').click();
    await expect(page.getByRole('menuitem')).toHaveText(['Versions', 'Export as JSON']);
    await page.getByRole('menuitem', { name: 'Versions' }).click();
    await page.getByRole('link', { name: 'Version 1' }).click();
    await expect(page.getByText('This is version 1 of 2')).toBeVisible();
    await expect(edits).toHaveCount(0);

    await page.goto(`${tarn.url}/settings?view=users`);
    await expect(page.getByRole('tab')).toHaveText(['Your account', 'Tenants']);
  });
});
