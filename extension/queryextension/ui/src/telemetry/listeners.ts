import type { Schemas } from '../api/types';

export type Listener = Schemas['Listener'];

export const isLoopback = (host: string) => /^(localhost|127(\.\d+){3}|\[?::1]?)$/.test(host);

/** One that listens on every interface is reached by the name that the browser used. */
export function urlOf({ host, port, tls }: Listener, browserHost = location.hostname): string {
  if (port === 0) return `unix:${host}`;
  const name = host.includes(':') ? `[${host}]` : host || browserHost;
  return `${tls ? 'https' : 'http'}://${name}:${port}`;
}

/** The paths that a sender must be told, since it would not add them by itself. */
export const customPathsOf = (listener: Listener) =>
  Object.entries(listener.paths ?? {}).filter(([signal, path]) => path !== `/v1/${signal}`);

/** The one for examples: HTTP before gRPC, and then the one that takes the most signals. */
export function bestOf(listeners: Listener[]): Listener | undefined {
  const rank = ({ transport, signals }: Listener) => (transport === 'http' ? 10 : 0) + (signals?.length ?? 0);
  return listeners.filter(({ port }) => port > 0).toSorted((a, b) => rank(b) - rank(a))[0];
}
