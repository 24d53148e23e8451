import { expect, test } from 'vitest';
import { bestOf, urlOf, type Listener } from './listeners';

const http: Listener = { transport: 'http', host: '', port: 14318, tls: false, needs_token: false, signals: ['logs'] };

test('an address is the one that a sender can use', () => {
  expect(urlOf(http, 'tarn.test')).toBe('http://tarn.test:14318');
  expect(urlOf(http, '[::1]')).toBe('http://[::1]:14318');
  expect(urlOf({ ...http, host: '10.0.0.7', tls: true }, 'tarn.test')).toBe('https://10.0.0.7:14318');
  expect(urlOf({ ...http, host: '::1' }, 'tarn.test')).toBe('http://[::1]:14318');
});

test('examples use HTTP where there is a port for it', () => {
  const grpc: Listener = { ...http, transport: 'grpc', signals: ['logs', 'traces'] };
  expect(bestOf([grpc, http])).toBe(http);
  expect(bestOf([grpc, { ...http, host: '/run/otlp', port: 0 }])).toBe(grpc);
  expect(bestOf([])).toBeUndefined();
});
