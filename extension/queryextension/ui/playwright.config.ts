import { defineConfig } from '@playwright/test';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const chromium = (process.env.PATH ?? '')
  .split(delimiter)
  .map((directory) => join(directory, 'chromium'))
  .find(existsSync);
if (!chromium) throw new Error('These tests need chromium on PATH.');

export default defineConfig({
  testDir: 'e2e',
  // Much of a test is waiting for a poll or a timer, which another test can use.
  workers: 2,
  projects: [
    // One worker takes all of these, so that the demo is loaded once.
    { name: 'demo', grep: /@demo/, workers: 1 },
    { name: 'own-server', grepInvert: /@demo/, fullyParallel: true },
  ],
  forbidOnly: Boolean(process.env.CI),
  reporter: 'list',
  // These only end a test that hangs: a loaded machine must not reach them.
  timeout: 180_000,
  expect: { timeout: 45_000 },
  use: {
    viewport: { width: 1280, height: 800 },
    timezoneId: 'Asia/Kolkata',
    permissions: ['clipboard-read', 'clipboard-write'],
    actionTimeout: 45_000,
    screenshot: 'only-on-failure',
    launchOptions: { executablePath: chromium, args: ['--disable-gpu', '--disable-quic'] },
  },
});
