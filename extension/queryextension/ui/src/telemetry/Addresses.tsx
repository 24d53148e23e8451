import { Notice } from '../components/surfaces';
import { customPathsOf, isLoopback, urlOf, type Listener } from './listeners';

/** Where this node takes OTLP. */
export function Addresses({ listeners }: { listeners: Listener[] }) {
  if (listeners.length === 0) {
    return (
      <Notice>
        This node has no OTLP receiver. Send to one that has, such as a writer, and look for its senders there.
      </Notice>
    );
  }
  return (
    <ul aria-label="Addresses">
      {listeners.map((listener) => (
        <li key={urlOf(listener)}>
          OTLP over {listener.transport === 'http' ? 'HTTP' : 'gRPC'} at <code>{urlOf(listener)}</code>{' '}
          <span className="muted">{notesOn(listener).join('; ')}</span>
        </li>
      ))}
    </ul>
  );
}

function notesOn(listener: Listener): string[] {
  const signals = listener.signals ?? [];
  return [
    ...customPathsOf(listener).map(([signal, path]) => `${signal} at ${path}`),
    signals.length < 3 && `only ${signals.join(' and ')}`,
    listener.needs_token && 'with a token',
    isLoopback(listener.host) && 'from Tarn’s own machine, and not from a container on it',
  ].filter((note) => note !== false);
}
