// Fails if the page that opens first needs too much JavaScript, or brings a library that should load on demand.
import { readdirSync, readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';

const budget = 300_000;
const onDemand = { CodeMirror: 'cm-scroller', dagre: 'network-simplex' };

const scripts = [...readFileSync('dist/index.html', 'utf8').matchAll(/"(\/assets\/[^"]+\.js)"/g)].map(([, path]) =>
  readFileSync(`dist${path}`),
);
const bytes = scripts.reduce((sum, script) => sum + gzipSync(script).length, 0);
const early = Object.keys(onDemand).filter((name) => scripts.some((script) => script.includes(onDemand[name])));

// A library is known by a text in its code. One that a new version has dropped would never be found early.
const assets = readdirSync('dist/assets')
  .filter((name) => name.endsWith('.js'))
  .map((name) => readFileSync(`dist/assets/${name}`));
const unknown = Object.keys(onDemand).filter((name) => !assets.some((script) => script.includes(onDemand[name])));

console.log(`The first page needs ${bytes} bytes of compressed JavaScript; the budget is ${budget}.`);
if (early.length > 0) console.error(`It must not load ${early.join(' or ')}.`);
if (unknown.length > 0) console.error(`No script has the text that marks ${unknown.join(' or ')}. Choose another.`);
if (bytes === 0 || unknown.length > 0 || bytes > budget || early.length > 0) process.exit(1);
