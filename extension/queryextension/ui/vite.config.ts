import react from '@vitejs/plugin-react';
import { readFileSync } from 'node:fs';
import { defineConfig, type Plugin } from 'vitest/config';

const tarn = `http://${process.env.TARN_HTTP ?? '127.0.0.1:7480'}`;

// Vite's list of licences covers only what JavaScript imports.
const fontLicenses: Plugin = {
  name: 'font-licenses',
  generateBundle() {
    const read = (font: string) => readFileSync(`node_modules/@fontsource-variable/${font}/LICENSE`, 'utf8');
    const source = ['inter', 'jetbrains-mono'].map(read).join('\n\n');
    this.emitFile({ type: 'asset', fileName: 'licenses/fonts.txt', source });
  },
};

export default defineConfig({
  plugins: [react(), fontLicenses],
  build: {
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: 'licenses/code.txt' },
    // scripts/check-size.mjs holds the budget.
    reportCompressedSize: false,
    chunkSizeWarningLimit: Infinity,
  },
  server: { host: '127.0.0.1', proxy: { '/api': { target: tarn }, '/prometheus': { target: tarn } } },
  test: {
    include: ['src/**/*.test.ts'],
    // The tests are of pure functions, so the files can share a process.
    isolate: false,
    // This only ends a test that hangs.
    testTimeout: 120_000,
  },
});
