import type { Schemas } from '../../api/types';

export type Sender = Schemas['Sender'];
export type Problem = Schemas['SenderProblem'];

export const tones = { refused: 'danger', warning: 'warning', repaired: 'neutral' } as const;

const effects = Object.keys(tones);

export const keyOf = ({ tenant, service, protocol, address }: Sender) =>
  JSON.stringify([tenant, service, protocol, service ? '' : address]);

export const nameOf = ({ service, address }: Sender) => service || `Unknown, at ${address || 'a Unix socket'}`;

export const storedBy = ({ stored }: Sender) => stored.spans + stored.logs + stored.points;

export const totalOf = (sender: Sender, effect: Problem['effect'], field: 'requests' | 'records') =>
  (sender.problems ?? []).reduce((sum, problem) => sum + (problem.effect === effect ? problem[field] : 0), 0);

/** The worst first, and among equals the latest. */
export const problemsOf = (sender: Sender) =>
  (sender.problems ?? []).toSorted((a, b) => effects.indexOf(a.effect) - effects.indexOf(b.effect));

/** Senders with the worst problems first. The order does not depend on time, so rows hold still as the page refreshes. */
export function worstFirst(senders: Sender[]) {
  const rank = (sender: Sender) =>
    Math.min(effects.length, ...(sender.problems ?? []).map(({ effect }) => effects.indexOf(effect)));
  return senders.toSorted((a, b) => rank(a) - rank(b));
}
