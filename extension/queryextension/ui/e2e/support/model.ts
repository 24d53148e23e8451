import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, test as base } from './fixtures';

/** One request to the model, which the test answers at its own pace. */
export class Step {
  isClosed = false;

  constructor(
    readonly messages: { role: string; content?: string }[],
    private readonly response: ServerResponse,
  ) {
    response.on('close', () => (this.isClosed = true));
    response.setHeader('Content-Type', 'text/event-stream');
  }

  private send(choice: object) {
    this.response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
    return this;
  }

  say(content: string) {
    return this.send({ delta: { content } });
  }

  /** Ends the reply, with calls by the names of their tools. */
  finish(calls: Record<string, object> = {}) {
    const tool_calls = Object.entries(calls).map(([name, given], index) => ({
      index,
      id: `call_${index}`,
      type: 'function',
      function: { name, arguments: JSON.stringify(given) },
    }));
    this.send({ delta: { tool_calls }, finish_reason: tool_calls.length > 0 ? 'tool_calls' : 'stop' });
    this.response.end('data: [DONE]\n\n');
  }

  /** Reports the tokens that the step has read. */
  spend(tokens: number) {
    const usage = { prompt_tokens: tokens, completion_tokens: 0, total_tokens: tokens };
    this.response.write(`data: ${JSON.stringify({ choices: [], usage })}\n\n`);
    return this;
  }

  refuse(message: string) {
    this.response.writeHead(400, { 'Content-Type': 'application/json' }).end(JSON.stringify({ error: { message } }));
  }
}

interface Model {
  url: string;
  next: () => Promise<Step>;
}

/** Its `tarn` has the assistant on, with a loopback server that speaks OpenAI's Chat Completions. */
export const test = base.extend<{ model: Model }>({
  // oxlint-disable-next-line no-empty-pattern
  model: async ({}, provide) => {
    const steps: Step[] = [];
    const server = createServer((request, response) => {
      void text(request).then((body) => steps.push(new Step((JSON.parse(body) as Step).messages, response)));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    await provide({
      url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
      next: async () => {
        await expect.poll(() => steps.length).toBeGreaterThan(0);
        return steps.shift() as Step;
      },
    });
    server.close().closeAllConnections();
  },

  tarnOptions: ({ model }, provide) => {
    const settings = ['provider=openai', 'model=local-model', `base_url=${model.url}`];
    return provide({ args: settings.flatMap((setting) => ['--set', `extensions.query.assistant.${setting}`]) });
  },
});
