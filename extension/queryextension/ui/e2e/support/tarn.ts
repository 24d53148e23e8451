import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

export const repository = resolve(import.meta.dirname, '../../../../..');
const binary = process.env.TARN_BINARY ?? join(repository, 'bin/tarn');

export interface TarnOptions {
  args?: string[];
}

async function freeAddresses(count: number): Promise<string[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const addresses = servers.map((server) => `127.0.0.1:${(server.address() as AddressInfo).port}`);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return addresses;
}

/** The real binary, on free loopback ports, with a data directory of its own. */
export class Tarn {
  /** All that the server has printed. */
  output = '';
  readonly url: string;
  readonly otlpUrl: string;

  private constructor(
    readonly directory: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly server: ChildProcess,
  ) {
    this.url = `http://${env.TARN_HTTP}`;
    this.otlpUrl = `http://${env.TARN_OTLP_HTTP}`;
    for (const stream of [server.stdout, server.stderr]) stream?.on('data', (text) => (this.output += text));
  }

  static async start(options: TarnOptions = {}): Promise<Tarn> {
    for (let attempt = 1; ; attempt++) {
      const tarn = await Tarn.spawn(options);
      if (await tarn.becomesReady()) return tarn;
      await tarn.stop();
      // Another worker can take a port between our finding it free and the server's binding it.
      const lostPort = tarn.output.includes('address already in use');
      if (!lostPort || attempt === 3) throw new Error(`Tarn did not start:\n${tarn.output}`);
    }
  }

  private static async spawn({ args = [] }: TarnOptions): Promise<Tarn> {
    const directory = await mkdtemp(join(tmpdir(), 'tarn-ui-'));
    const [TARN_HTTP, TARN_OTLP_HTTP, TARN_OTLP_GRPC] = await freeAddresses(3);
    const env = {
      ...process.env,
      TARN_DATA_DIR: join(directory, 'data'),
      TARN_HTTP,
      TARN_OTLP_HTTP,
      TARN_OTLP_GRPC,
    };
    const tarn = new Tarn(directory, env, spawn(binary, args, { env }));
    await once(tarn.server, 'spawn');
    return tarn;
  }

  /** False if the server ends first, and then `output` is complete. */
  async becomesReady() {
    const closed = once(this.server, 'close');
    while (this.isRunning()) {
      const response = await fetch(`${this.url}/readyz`).catch(() => undefined);
      if (response?.ok) return true;
      await sleep(50);
    }
    await closed;
    return false;
  }

  private isRunning() {
    return this.server.exitCode === null && this.server.signalCode === null;
  }

  /** Runs a subcommand, such as demo or import, against this server, and gives what it printed. */
  async run(...args: string[]): Promise<string> {
    return (await promisify(execFile)(binary, args, { env: this.env })).stdout;
  }

  /** Sends OTLP/JSON. */
  async send(signal: 'traces' | 'logs' | 'metrics', request: object) {
    await post(`${this.otlpUrl}/v1/${signal}`, request);
  }

  /** Makes all that was sent visible, in the rollups too. */
  async settle() {
    await post(`${this.url}/api/v1/maintenance/run`, { task: 'rollup' });
  }

  async stop() {
    if (this.isRunning()) {
      this.server.kill('SIGKILL');
      await once(this.server, 'exit');
    }
    await rm(this.directory, { recursive: true, force: true });
  }
}

async function post(url: string, body: object) {
  const headers = { 'Content-Type': 'application/json' };
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
  const text = await response.text();
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${text}`);
}
