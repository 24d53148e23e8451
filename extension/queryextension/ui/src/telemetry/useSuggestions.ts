import { useApi } from '../api/queries';
import type { Schemas } from '../api/types';
import { builtInKeys, type Signal, type Typing } from '../lib/filter';
import { useDebounced } from '../lib/hooks';
import { useTimeRange } from '../lib/time';

type Suggestion = Schemas['Suggestion'];

const maxSuggestions = 10;
const durations = ['100ms', '500ms', '1s', '5s'].map((text) => ({ text, spelled: text, count: 0 }));

/** Every key in the time range, the built-in ones first. */
export function useKeys(signal: Signal, enabled = true): Suggestion[] {
  const keys = useApi('/api/v1/keys', { ...useTimeRange(), signal, limit: 1000 }, { enabled, staleTime: 60_000 });
  const builtIn = builtInKeys[signal].map((text) => ({ text, spelled: text, count: 0 }));
  return [
    ...builtIn,
    ...(keys.data?.suggestions ?? []).filter(({ spelled }) => !builtInKeys[signal].includes(spelled)),
  ];
}

/** Keys or values for what is being typed in a filter. */
export function useSuggestions(signal: Signal, typing: Typing | undefined): Suggestion[] {
  const keys = useKeys(signal, typing !== undefined);
  const { key, prefix = '' } = typing ?? {};
  const contains = useDebounced(key ? prefix : '');
  const params = { ...useTimeRange(), signal, key: key ?? '', contains, limit: 50 };
  const options = { enabled: key !== undefined && key !== 'duration', keepPrevious: false };
  const narrowed = useApi('/api/v1/values', params, options);
  // These stay while the narrowed ones load, or the list would blink and lose a key press.
  const common = useApi('/api/v1/values', { ...params, contains: '' }, options);
  const values = narrowed.data ? narrowed : common;
  if (!typing) return [];
  return matching(key === undefined ? keys : key === 'duration' ? durations : (values.data?.suggestions ?? []), prefix);
}

export function matching(candidates: Suggestion[], typed: string, limit = maxSuggestions): Suggestion[] {
  const place = ({ text }: Suggestion) => text.toLowerCase().indexOf(typed.toLowerCase());
  const found = candidates.filter((candidate) => place(candidate) >= 0);
  return found.sort((a, b) => Math.sign(place(a)) - Math.sign(place(b))).slice(0, limit);
}
