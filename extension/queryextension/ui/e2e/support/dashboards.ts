import type { Page } from '@playwright/test';
import type { Schemas } from '../../src/api/types';
import { expect } from './fixtures';
import type { Tarn } from './tarn';

type Spec = Schemas['Dashboard'];

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const panel = (page: Page, name: string) => page.getByRole('region', { name, exact: true });

/** Opens the menu "Actions for ...", and chooses an item. */
export async function act(page: Page, subject: string, item: string) {
  await button(page, `Actions for ${subject}`).click();
  await page.getByRole('menuitem', { name: item }).click();
}

export async function stored(page: Page, tarn: Tarn, id: string) {
  const response = await page.request.get(`${tarn.url}/api/v1/dashboards/${id}`);
  await expect(response).toBeOK();
  return (await response.json()) as Schemas['EntryDashboard'];
}

/** Saves as someone else would, behind the page's back. */
export async function store(page: Page, tarn: Tarn, id: string, spec: Spec, version = 0) {
  await expect(await page.request.put(`${tarn.url}/api/v1/dashboards/${id}`, { data: { version, spec } })).toBeOK();
}
