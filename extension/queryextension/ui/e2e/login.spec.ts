import { expect, test } from './support/fixtures';
import { logIn, setUp, withLogin } from './support/login';

test.use({ tarnOptions: withLogin });

test('set-up, a login that ends, and the way back to the same page', async ({ page, tarn, allowConsoleError }) => {
  allowConsoleError(/status of 401/);
  await page.goto(`${tarn.url}/login?error=<b>no role</b>`);
  await expect(page.getByText('There is no administrator yet')).toBeVisible();
  await expect(page.getByRole('alert')).toHaveText('Single sign-on failed: <b>no role</b>');
  await setUp(page, tarn);
  expect(page.url()).toBe(`${tarn.url}/`);

  await expect(await page.request.post(`${tarn.url}/api/v1/tenants`, { data: { name: 'acme' } })).toBeOK();
  await page.goto(`${tarn.url}/logs`);
  const asked = page.waitForRequest((request) => request.headers()['tarn-tenant'] === 'acme');
  await page.getByLabel('Tenant').selectOption('acme');
  await asked;

  await expect(await page.request.post(`${tarn.url}/api/v1/logout`)).toBeOK();
  // Any request now finds that the login has ended.
  await page.evaluate(() => document.querySelector<HTMLElement>('nav a[href^="/errors"]')?.click());
  await logIn(page, 'ada', 'not the password');
  await expect(page.getByRole('alert')).toHaveText('the name or the password is wrong');
  await logIn(page, 'ada');
  await expect(page.getByLabel('Tenant')).toHaveValue('acme');
  await page.getByRole('button', { name: 'Log out' }).click();
  await expect(page.getByRole('heading', { name: 'Log in to Tarn' })).toBeVisible();
});
