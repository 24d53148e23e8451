import type { Page } from '@playwright/test';
import { expect } from './fixtures';
import type { Tarn } from './tarn';

export const withLogin = { args: ['--set', 'extensions.query.login=true'] };
/** Senders need a token too. */
export const withTokens = {
  args: [...withLogin.args, '--set', 'receivers.otlp.protocols.http.auth.authenticator=control'],
};
export const password = 'correct horse battery';

/** Follows the link in the log, and leaves the page logged in as the administrator ada. */
export async function setUp(page: Page, tarn: Tarn) {
  const link = () => /http:\S+\/setup#\w+/.exec(tarn.output)?.[0] ?? '';
  await expect.poll(link).not.toBe('');
  await page.goto(link());
  await page.getByLabel('Name').fill('ada');
  await page.getByLabel('Password').fill(password);
  await page.getByRole('button', { name: 'Create the administrator' }).click();
  await expect(page.getByRole('button', { name: 'Log out' })).toBeVisible();
}

export async function logIn(page: Page, name: string, typed = password) {
  await page.getByLabel('Name').fill(name);
  await page.getByLabel('Password').fill(typed);
  await page.getByRole('button', { name: 'Log in' }).click();
}
