import { test as base, expect } from '@playwright/test';
import { Tarn, type TarnOptions } from './tarn';

interface TestFixtures {
  /** Set with `test.use`. */
  tarnOptions: TarnOptions;
  /** An empty server for this test alone. */
  tarn: Tarn;
  /** Any console error fails the test. One that the test provokes, such as /status of 400/, is declared here. */
  allowConsoleError: (pattern: RegExp) => void;
}

interface WorkerFixtures {
  /** A server with half an hour of the demo, which tests share and so must not change. Tag them `@demo`. */
  demo: Tarn;
}

// Playwright reads a fixture's needs from its first parameter, so that is a pattern even when it is empty.
/* oxlint-disable no-empty-pattern */
export const test = base.extend<TestFixtures, WorkerFixtures>({
  tarnOptions: [{}, { option: true }],

  tarn: async ({ tarnOptions, context }, provide) => {
    const tarn = await Tarn.start(tarnOptions);
    await provide(tarn);
    // A page that outlived its server would report failed requests.
    await Promise.all(context.pages().map((page) => page.close()));
    await tarn.stop();
  },

  demo: [
    async ({}, provide, { project }) => {
      if (project.name !== 'demo') throw new Error('Tag this test @demo, or each worker loads a demo of its own.');
      const tarn = await Tarn.start();
      await tarn.run('demo', '--once', '--history', '30m');
      await tarn.settle();
      await provide(tarn);
      await tarn.stop();
    },
    { scope: 'worker', timeout: 180_000 },
  ],

  allowConsoleError: [
    async ({ context }, provide) => {
      const errors: string[] = [];
      const allowed: RegExp[] = [];
      context.on('console', (message) => {
        if (message.type() === 'error') errors.push(`${message.text()} (${message.location().url})`);
      });
      context.on('weberror', (error) => errors.push(String(error.error().stack)));
      await provide((pattern) => allowed.push(pattern));
      const unexpected = errors.filter((error) => !allowed.some((pattern) => pattern.test(error)));
      expect(unexpected, 'console errors').toEqual([]);
    },
    { auto: true },
  ],
});

export { expect };
